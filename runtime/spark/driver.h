/* The core's driver. Everything is done by the time that its call returns. A region's sequential code
   runs on a stack in the arena, so that tasks can be sent its variables like any other device memory. */
#pragma once
#include "core/interop.h"
#include "core/blas.h"
#include "spark/spread.h"

enum { O2C_STACK_BYTES = 256 << 20 };

/* Only Spark's absence counts as having no device, and only if nothing says that Spark is wanted. */
static o2c_fault o2c_driver_count(int *count) {
  const int is_wanted = o2c_environment("OMPCLOUD_CONF_PATH") || o2c_all.settings.offload == O2C_OFFLOAD_MANDATORY;
  *count = 1;
  return o2c_start_launcher() == O2C_ABSENT && !is_wanted ? o2c_session.fault : NULL;
}

/* With no memory to pool, every block starts as zeros, which cost nothing to send. */
static o2c_fault o2c_driver_open(o2c_device *device) {
  device->memory = 0;
  device->multiprocessors = device->warp = device->max_teams = device->max_grid_threads = 1;
  device->traces_launches = 1;
  device->meets = O2C_UNIFIED_ADDRESS;
  return *o2c_session.fault ? o2c_session.fault : NULL;
}

static o2c_fault o2c_driver_new_stream(o2c_device *device, void **stream) { return (void)device, *stream = NULL, NULL; }
static o2c_fault o2c_driver_wait(o2c_device *device, void *stream) { return (void)device, (void)stream, NULL; }
static o2c_fault o2c_driver_record(o2c_device *device, void *stream, void **event) { return (void)device, *event = stream, NULL; }
static o2c_fault o2c_driver_follow(o2c_device *device, void *stream, void *event) { return (void)event, o2c_driver_wait(device, stream); }
static o2c_fault o2c_driver_await(o2c_device *device, void *event) { return o2c_driver_wait(device, event); }
static o2c_fault o2c_driver_drop_event(o2c_device *device, void *event) { return (void)device, (void)event, NULL; }

static o2c_fault o2c_driver_allocate(o2c_device *device, o2c_size bytes, o2c_address *address) {
  return (void)device, *address = o2c_arena_take(bytes), NULL;
}

static o2c_fault o2c_driver_free(o2c_device *device, o2c_address address) {
  return (void)device, o2c_arena_give_back(address), NULL;
}

static o2c_fault o2c_driver_lock_pages(o2c_device *device, o2c_size bytes, char **memory) {
  return (void)device, *memory = o2c_host_resize(NULL, bytes), NULL;
}

static o2c_fault o2c_driver_copy(o2c_device *device, void *stream, o2c_address to, o2c_address from, o2c_size bytes,
                                 int direction) {
  return (void)device, (void)stream, (void)direction, memmove((void *)to, (const void *)from, bytes), NULL;
}

static o2c_fault o2c_driver_zero(o2c_device *device, void *stream, o2c_address address, o2c_size bytes) {
  return (void)device, (void)stream, memset((void *)address, 0, bytes), NULL;
}

static o2c_fault o2c_driver_load(o2c_device *device, const o2c_kernel *kernel, o2c_loaded *loaded) {
  return (void)device, (void)kernel, loaded->max_threads = 1, NULL;
}

static o2c_fault o2c_driver_occupancy(o2c_device *device, const o2c_kernel *kernel, o2c_size threads, o2c_size *teams) {
  return (void)device, (void)kernel, (void)threads, *teams = 1, NULL;
}

static void *o2c_run_kernel(void *arguments) {
  ((o2c_kernel_call *)(o2c_address)o2c_running.kernel->o2c_code)(arguments);
  return NULL;
}

static o2c_fault o2c_run_on_stack(void **arguments) {
  const o2c_address stack = o2c_running.stack = o2c_arena_take(O2C_STACK_BYTES);
  if (!stack) return "there is no memory for its stack";
  pthread_attr_t attributes;
  pthread_t thread;
  mprotect((void *)stack, O2C_PAGE, PROT_NONE);
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, (void *)stack, O2C_STACK_BYTES);
  const int error = pthread_create(&thread, &attributes, o2c_run_kernel, arguments);
  pthread_attr_destroy(&attributes);
  if (!error) pthread_join(thread, NULL);
  o2c_arena_give_back(stack);
  return error ? strerror(error) : NULL;
}

/* Each loop traces a launch of its own, with its tasks as the grid. */
static o2c_fault o2c_driver_launch(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded,
                                   const o2c_dimensions *sizes, int count) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  (void)loaded, (void)sizes;
  for (int i = 0; i < count; i++) {
    o2c_parameter *parameter = &lane->parameters[i];
    lane->addresses[i] = parameter->value ? (void *)(o2c_address)parameter->value : &parameter->pointer;
  }
  o2c_hold(&turn);
  o2c_running.lane = lane;
  o2c_running.kernel = kernel;
  o2c_running.parameter_count = count;
  o2c_running.loops = 0;
  const o2c_fault fault = o2c_run_on_stack(lane->addresses);
  if (o2c_all.settings.trace && !o2c_running.loops)
    o2c_say("launch %s grid=1,1,1 block=1,1,1 on device 0 in %s", kernel->o2c_name, lane->function);
  o2c_let_go(&turn);
  return fault;
}

static o2c_property o2c_driver_property(const o2c_foreign *foreign, int which, o2c_property missing) {
  return (void)foreign, (void)which, missing;
}

static o2c_fault o2c_driver_blas(o2c_blas_call *call) { return (void)call, "Spark has no BLAS"; }

static int o2c_driver_holds(o2c_device *device, o2c_address address) {
  return (void)device, address >= O2C_ARENA_BEGIN && address < O2C_ARENA_END;
}
