/* `declare target` variables and the static locals of device functions. */
#pragma once
#include "core/transfer.h"

static o2c_variable *o2c_find_variable(o2c_variable *list, const char *key) {
  while (list && strcmp(list->key, key)) list = list->next;
  return list;
}

static o2c_variable *o2c_new_variable(o2c_variable *next, const char *key, o2c_address address, o2c_size bytes) {
  o2c_variable *variable = O2C_NEW(o2c_variable, 1);
  variable->next = next;
  variable->key = o2c_copy_text(key);
  variable->address = address;
  variable->bytes = bytes;
  return variable;
}

static int o2c_is_all_zero(const char *bytes, o2c_size count) {
  return !count || (!bytes[0] && !memcmp(bytes, bytes + 1, count - 1));
}

O2C_SHARED void o2c_declare(const char *key, const volatile void *object, o2c_size bytes, int kind) {
  const o2c_address host = (o2c_address)object;
  o2c_hold(&o2c_program_lock);
  if (!o2c_find_variable(o2c_all.variables, key)) {
    o2c_variable *variable = o2c_new_variable(o2c_all.variables, key, host, bytes);
    variable->linked = kind == O2C_LINKED;
    if (kind == O2C_INITIALIZED && !o2c_is_all_zero((const char *)host, bytes))
      variable->image = o2c_host_copy((const void *)host, bytes);
    O2C_STORE(o2c_all.variables, variable);
  }
  o2c_let_go(&o2c_program_lock);
}

/* Each pointer joins the list of variables with no key, and with its kind as `linked`, so it gets no entry. Its
   `image` is its first value. */
O2C_SHARED void o2c_declare_pointers(const volatile void *object, o2c_size bytes, o2c_size offset, o2c_size stride, int kind) {
  o2c_hold(&o2c_program_lock);
  for (; offset < bytes; offset += stride) {
    void *value;
    memcpy(&value, (const void *)((o2c_address)object + offset), sizeof value);
    if (!value) continue;
    o2c_variable *pointer = o2c_new_variable(o2c_all.variables, "", (o2c_address)object + offset, sizeof value);
    pointer->linked = kind;
    pointer->image = value;
    O2C_STORE(o2c_all.variables, pointer);
  }
  o2c_let_go(&o2c_program_lock);
}

/* Makes an entry with new memory. The base keeps its place within 16 bytes, and otherwise starts a
   block: that serves every alignment the host's object has, and wide loads of whole arrays. */
static o2c_entry *o2c_create_entry(o2c_lane *lane, const char *name, o2c_address base, o2c_address begin, o2c_address end) {
  const o2c_size padding = (begin - base + base % 16) % O2C_ALIGNMENT;
  const o2c_block block = o2c_allocate(lane, name, padding + (end - begin));
  o2c_entry *entry = o2c_add_entry(lane->device, name, base, begin, end, block.address + padding);
  if (padding) o2c_driver_label(lane, name, block.address + padding, end - begin);
  entry->block = block;
  return entry;
}

static void o2c_initialize(o2c_lane *lane, const char *name, o2c_address copy, const void *image, o2c_size bytes) {
  if (image) o2c_upload(lane, name, copy, (o2c_address)image, bytes, 0);
  else o2c_zero(lane, name, copy, bytes);
}

/* Makes a pointer in a declared variable lead to the device's copy of what it leads to on the host. */
static void o2c_place_pointer(o2c_lane *lane, const o2c_variable *pointer) {
  const char *name = "a table's pointer";
  o2c_address value = (o2c_address)pointer->image;
  const o2c_entry *table = o2c_overlapping(lane->device, pointer->address, pointer->address + 1);
  const o2c_entry *target = o2c_overlapping(lane->device, value, value + 1);
  if (!target && pointer->linked != O2C_TO_TEXT) target = o2c_overlapping(lane->device, value - 1, value);
  if (!table) return;
  if (target) {
    value += target->shift;
  } else if (pointer->linked == O2C_TO_TEXT) {
    const o2c_size bytes = strlen((const char *)pointer->image) + 1;
    value = o2c_allocate(lane, name, bytes).address;
    o2c_initialize(lane, name, value, pointer->image, bytes);
  } else {
    o2c_fail("in %s: a `declare target` variable points to one that no translated file defines as such", lane->function);
  }
  o2c_initialize(lane, name, pointer->address + table->shift, &value, sizeof value);
}

/* Gives the device the variables declared since it last looked, as a library that is loaded late
   declares its own. The caller holds `traffic`. */
static void o2c_place_variables(o2c_lane *lane) {
  o2c_device *device = lane->device;
  o2c_variable *const newest = O2C_LOAD(o2c_all.variables), *variable;
  for (variable = newest; variable != device->placed && !o2c_memory_is_shared(); variable = variable->next) {
    const o2c_address begin = variable->address, end = begin + variable->bytes;
    if (variable->linked || begin == end || o2c_overlapping(device, begin, end)) continue;
    o2c_entry *entry = o2c_create_entry(lane, variable->key, begin, begin, end);
    entry->permanent = 1;
    o2c_initialize(lane, variable->key, begin + entry->shift, variable->image, variable->bytes);
  }
  for (variable = newest; variable != device->placed; variable = variable->next)
    if (variable->linked >= O2C_TO_VARIABLE) o2c_place_pointer(lane, variable);
  if (o2c_is_crowded(device)) o2c_finish(lane);
  O2C_STORE(device->placed, newest);
}

/* device/opencl/heap.cl counts units of 16 bytes in 32 bits, and doubles them. */
static o2c_size o2c_own_heap_bytes(const o2c_device *device) {
  const int asked = o2c_all.settings.heap_mib;
  return asked > 0 ? o2c_least((o2c_size)asked, 16 << 10) * O2C_MIB : o2c_least(256 * O2C_MIB, device->memory / 16);
}

/* Only its first words are set: its size, the end of those words, and empty lists. */
static o2c_address o2c_new_heap(o2c_lane *lane) {
  const o2c_size bytes = o2c_own_heap_bytes(lane->device);
  const o2c_address heap = o2c_allocate(lane, O2C_HEAP_KEY, bytes).address;
  unsigned first[64] = {0};
  first[0] = (unsigned)(bytes / 16);
  first[1] = sizeof first / 16;
  o2c_initialize(lane, O2C_HEAP_KEY, heap, first, sizeof first);
  o2c_finish(lane);
  return heap;
}

static const o2c_variable *o2c_static_local(o2c_lane *lane, const o2c_ambient *ambient) {
  o2c_device *device = lane->device;
  const char *key = ambient->o2c_key;
  o2c_hold(&device->traffic);
  o2c_variable *variable = o2c_find_variable(device->statics, key);
  if (!variable && !strcmp(key, O2C_HEAP_KEY)) {
    variable = device->statics = o2c_new_variable(device->statics, key, o2c_new_heap(lane), 0);
  } else if (!variable) {
    const o2c_address copy = o2c_allocate(lane, key, ambient->o2c_bytes).address;
    variable = device->statics = o2c_new_variable(device->statics, key, copy, ambient->o2c_bytes);
    o2c_initialize(lane, key, copy, ambient->o2c_image, ambient->o2c_bytes);
    if (o2c_is_crowded(device) || o2c_queued.task) o2c_finish(lane);
  }
  o2c_let_go(&device->traffic);
  return variable;
}
