/* Interop objects. `targetsync` is the stream of the thread that made the object, so the program's
   own work in it is ordered with that thread's copies and kernels. A stream outlives its thread. */
#pragma once
#include "omp/interop.h"
#include "core/constructs.h"

typedef struct {
  o2c_device *device;
  void *stream; /* null without `targetsync` */
} o2c_foreign;

typedef struct {
  const char *type;
  int kind; /* O2C_IRC_TYPE_INT and its kin, or why there is no value */
  o2c_address bits;
} o2c_property;

static o2c_property o2c_driver_property(const o2c_foreign *, int which, o2c_property missing);

static o2c_property o2c_int_property(const char *type, int number) {
  const o2c_property property = {type, O2C_IRC_TYPE_INT, (o2c_address)number};
  return property;
}

static o2c_property o2c_pointer_property(const char *type, const void *pointer) {
  const o2c_property property = {type, O2C_IRC_TYPE_PTR, (o2c_address)pointer};
  return property;
}

static o2c_property o2c_text_property(const char *text) {
  const o2c_property property = {"const char *", O2C_IRC_TYPE_STR, (o2c_address)text};
  return property;
}

O2C_SHARED void o2c_interop_init(o2c_interop *result, int asked, int with_stream) {
  const int number = asked == O2C_DEFAULT_DEVICE ? o2c_get_default_device() : asked;
  *result = NULL;
  if (number < 0 || number >= o2c_get_num_devices()) return;
  o2c_lane *lane = o2c_lane_on("an `interop` directive", number);
  o2c_foreign *foreign = O2C_NEW(o2c_foreign, 1);
  o2c_expose(lane);
  foreign->device = lane->device;
  foreign->stream = with_stream ? lane->stream : NULL;
  *result = foreign;
}

O2C_SHARED void o2c_interop_use(o2c_interop object) {
  O2C_DEFER_CANCELLATION;
  const o2c_foreign *foreign = (const o2c_foreign *)object;
  if (!foreign || !foreign->stream) return;
  if (o2c_all.settings.trace) o2c_say("wait for device %d in an `interop` directive", foreign->device->number);
  const o2c_fault fault = o2c_driver_wait(foreign->device, foreign->stream);
  if (fault) o2c_fail("work in an interop object's stream failed on device %d: %s", foreign->device->number, fault);
}

O2C_SHARED void o2c_interop_destroy(o2c_interop *object) {
  o2c_interop_use(*object);
  free(*object);
  *object = NULL;
}

static int o2c_is_property(int which) { return which >= O2C_IPR_TARGETSYNC && which < 0; }

static o2c_property o2c_property_of(o2c_interop object, int which) {
  const o2c_foreign *foreign = (const o2c_foreign *)object;
  o2c_property missing = {NULL, O2C_IRC_NO_VALUE, 0};
  if (!foreign) missing.kind = O2C_IRC_EMPTY;
  else if (!o2c_is_property(which)) missing.kind = O2C_IRC_OUT_OF_RANGE;
  else if (which == O2C_IPR_DEVICE_NUM) return o2c_int_property("int", foreign->device->number);
  else if (which != O2C_IPR_TARGETSYNC || foreign->stream) return o2c_driver_property(foreign, which, missing);
  return missing;
}

static o2c_address o2c_read_property(o2c_interop object, int which, int kind, int *status) {
  const o2c_property property = o2c_property_of(object, which);
  if (status) *status = property.kind == kind ? (int)O2C_IRC_SUCCESS : property.kind;
  return property.kind == kind ? property.bits : 0;
}

/* It counts only properties beyond OpenMP's own. */
O2C_SHARED int o2c_get_num_interop_properties(o2c_interop object) { return (void)object, 0; }

O2C_SHARED o2c_intptr o2c_get_interop_int(o2c_interop object, int which, int *status) {
  return (o2c_intptr)o2c_read_property(object, which, O2C_IRC_TYPE_INT, status);
}

O2C_SHARED void *o2c_get_interop_ptr(o2c_interop object, int which, int *status) {
  return (void *)o2c_read_property(object, which, O2C_IRC_TYPE_PTR, status);
}

O2C_SHARED const char *o2c_get_interop_str(o2c_interop object, int which, int *status) {
  return (const char *)o2c_read_property(object, which, O2C_IRC_TYPE_STR, status);
}

O2C_SHARED const char *o2c_get_interop_type_desc(o2c_interop object, int which) { return o2c_property_of(object, which).type; }

O2C_SHARED const char *o2c_get_interop_name(o2c_interop object, int which) {
  static const char *const names[] = {"targetsync",  "device_context", "device",  "platform", "device_num",
                                      "vendor_name", "vendor",         "fr_name", "fr_id"};
  (void)object;
  return o2c_is_property(which) ? names[which - O2C_IPR_TARGETSYNC] : NULL;
}

O2C_SHARED const char *o2c_get_interop_rc_desc(o2c_interop object, int status) {
  static const char *const texts[] = {"another error",
                                      "the property is a string",
                                      "the property is a pointer",
                                      "the property is an integer",
                                      "there is no such property",
                                      "the object is omp_interop_none",
                                      "success",
                                      "the property has no value for this object"};
  (void)object;
  return status >= O2C_IRC_OTHER && status <= O2C_IRC_NO_VALUE ? texts[status - O2C_IRC_OTHER] : NULL;
}
