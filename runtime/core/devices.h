/* Start-up, the choice of a device, and each thread's lanes. */
#pragma once
#include "core/variables.h"

/* A thread that ends leaves its lanes, streams and all, to later threads. */
static void o2c_leave_lanes(o2c_lane **lanes) {
  O2C_DEFER_CANCELLATION;
  int i;
  for (i = 0; lanes && i < o2c_all.device_count; i++) {
    if (!lanes[i]) continue;
    o2c_device *device = lanes[i]->device;
    o2c_finish(lanes[i]);
    o2c_hold(&device->traffic);
    lanes[i]->taken = 0;
    O2C_STORE(device->lanes_taken, device->lanes_taken - 1);
    o2c_let_go(&device->traffic);
  }
  free(lanes);
}

static void o2c_free_plans(o2c_plan *);

static void o2c_end_thread(void *argument) {
  o2c_thread *thread = (o2c_thread *)argument;
  o2c_leave_tasks();
  o2c_leave_lanes(thread->lanes);
  o2c_free_plans(thread->spare_plans);
  free(thread);
}

static o2c_settings *o2c_get_settings(void) {
  if (O2C_LOAD(o2c_all.has_settings)) return &o2c_all.settings;
  O2C_DEFER_CANCELLATION;
  o2c_hold(&o2c_program_lock);
  if (!o2c_all.has_settings) {
    o2c_read_settings(&o2c_all.settings);
    if (o2c_all.settings.profile) o2c_open_profile(o2c_all.settings.profile);
    if (pthread_key_create(&o2c_all.thread_key, o2c_end_thread)) o2c_fail("cannot create a key for thread data");
    o2c_all.initial_thread = pthread_self();
    O2C_STORE(o2c_all.has_settings, 1);
  }
  o2c_let_go(&o2c_program_lock);
  return &o2c_all.settings;
}

static o2c_thread *o2c_this_thread(void) {
  o2c_get_settings();
  o2c_thread *thread = (o2c_thread *)pthread_getspecific(o2c_all.thread_key);
  if (!thread) {
    thread = O2C_NEW(o2c_thread, 1);
    if (pthread_setspecific(o2c_all.thread_key, thread)) o2c_fail("out of host memory for thread data");
  }
  return thread;
}

static void o2c_find_devices(void) {
  int count = 0, i;
  const o2c_fault fault = o2c_all.settings.offload == O2C_OFFLOAD_DISABLED ? NULL : o2c_driver_count(&count);
  __builtin_snprintf(o2c_all.why_no_device, sizeof o2c_all.why_no_device, "%s", fault ? fault : "none was found");
  o2c_all.device_count = fault ? 0 : count;
  o2c_tasks.are_known = 1;
  o2c_all.devices = O2C_NEW(o2c_device, (o2c_size)o2c_all.device_count);
  for (i = 0; i < o2c_all.device_count; i++) {
    o2c_device *device = &o2c_all.devices[i];
    device->number = i;
    pthread_mutex_init(&device->traffic, NULL);
    pthread_mutex_init(&device->table, NULL);
    pthread_mutex_init(&device->pool, NULL);
    pthread_mutex_init(&device->stage, NULL);
  }
}

O2C_SHARED int o2c_get_num_devices(void) {
  if (O2C_LOAD(o2c_all.has_devices)) return o2c_all.device_count;
  O2C_DEFER_CANCELLATION;
  o2c_get_settings();
  o2c_hold(&o2c_program_lock);
  if (!o2c_all.has_devices) o2c_find_devices();
  O2C_STORE(o2c_all.has_devices, 1);
  o2c_let_go(&o2c_program_lock);
  return o2c_all.device_count;
}

/* The caller holds `traffic`. */
static void o2c_open(const char *function, o2c_device *device) {
  const int pool_mib = o2c_all.settings.pool_mib;
  if (device->is_open) return;
  const o2c_fault fault = o2c_driver_open(device);
  if (fault) o2c_fail("in %s: cannot start device %d: %s", function, device->number, fault);
  device->pool_bound = pool_mib < 0 ? device->memory / 8 : (o2c_size)pool_mib * O2C_MIB;
  device->is_open = 1;
}

static void o2c_check_stream(const char *function, const o2c_device *device, o2c_fault fault) {
  if (fault) o2c_fail("in %s: cannot get a stream on device %d: %s", function, device->number, fault);
}

/* The caller holds `traffic`. */
static o2c_lane *o2c_new_lane(const char *function, o2c_device *device) {
  o2c_lane *lane = O2C_NEW(o2c_lane, 1);
  lane->device = device;
  lane->next = device->lanes;
  o2c_check_stream(function, device, o2c_driver_new_stream(device, &lane->stream));
  return device->lanes = lane;
}

static o2c_lane *o2c_take_lane(const char *function, o2c_device *device) {
  O2C_DEFER_CANCELLATION;
  o2c_lane *lane, *spare = NULL;
  o2c_hold(&device->traffic);
  o2c_open(function, device);
  for (lane = device->lanes; lane; lane = lane->next) {
    if (!lane->taken) spare = lane;
    /* The thread that had the device to itself may have left work queued. */
    else if (device->lanes_taken == 1) o2c_check_stream(function, device, o2c_driver_wait(device, lane->stream));
  }
  if (!spare) spare = o2c_new_lane(function, device);
  spare->taken = 1;
  O2C_STORE(device->lanes_taken, device->lanes_taken + 1);
  o2c_let_go(&device->traffic);
  return spare;
}

/* This thread's lane on a device that exists. */
static o2c_lane *o2c_lane_on(const char *function, int number) {
  o2c_thread *thread = o2c_this_thread();
  o2c_device *device = &o2c_all.devices[number];
  if (!thread->lanes) thread->lanes = O2C_NEW(o2c_lane *, (o2c_size)o2c_all.device_count);
  if (!thread->lanes[number]) thread->lanes[number] = o2c_take_lane(function, device);
  o2c_lane *lane = thread->lanes[number];
  lane->function = function;
  if (O2C_LOAD(device->placed) != O2C_LOAD(o2c_all.variables)) {
    O2C_DEFER_CANCELLATION;
    o2c_hold(&device->traffic);
    o2c_place_variables(lane);
    o2c_let_go(&device->traffic);
  }
  return lane;
}

/* The lane for a routine's device argument; null for the host. */
static o2c_lane *o2c_lane_for_routine(const char *function, int number) {
  const int count = o2c_get_num_devices();
  if (number == O2C_HOST || number == count) return NULL;
  if (number < 0 || number > count)
    o2c_fail("in %s: there is no device %d: the program has %d, and the host is number %d", function, number, count, count);
  return o2c_lane_on(function, number);
}

/* The lane for a construct's device argument; null if the construct stays on the host. */
static o2c_lane *o2c_lane_for_construct(const char *function, int asked) {
  if (asked == O2C_HOST) return NULL;
  const int number = asked == O2C_DEFAULT_DEVICE ? o2c_get_default_device() : asked;
  if (o2c_get_num_devices() || number < 0) return o2c_lane_for_routine(function, number);
  if (o2c_all.settings.offload == O2C_OFFLOAD_DISABLED) return NULL;
  /* Without devices the host's number is 0, so `device(0)` does ask for the host. */
  if (o2c_all.settings.offload == O2C_OFFLOAD_MANDATORY && asked != 0)
    o2c_fail("in %s: OMP_TARGET_OFFLOAD is MANDATORY, but there is no usable device: %s", function, o2c_all.why_no_device);
  if (!__atomic_exchange_n(&o2c_all.said_why, 1, __ATOMIC_RELAXED))
    o2c_say("running on the host, because there is no usable device: %s", o2c_all.why_no_device);
  return NULL;
}

O2C_SHARED void o2c_require(unsigned flags) {
  O2C_DEFER_CANCELLATION;
  const int count = o2c_get_num_devices(), shared = (flags & O2C_UNIFIED_SHARED_MEMORY) != 0;
  int i;
  for (i = 0; i < count; i++) {
    o2c_device *device = &o2c_all.devices[i];
    o2c_hold(&device->traffic);
    o2c_open("a `requires` directive", device);
    if (flags & ~device->meets)
      o2c_fail("the program requires %s, but device %d %s", shared ? "unified_shared_memory" : "unified_address", i,
               shared ? "cannot access the host's pageable memory" : "has an address space of its own");
    if (shared && !o2c_memory_is_shared() && device->lanes)
      o2c_fail("a file requires unified_shared_memory, but device %d is in use without it already", i);
    o2c_let_go(&device->traffic);
  }
  __atomic_fetch_or(&o2c_all.required, flags, __ATOMIC_RELEASE);
}

O2C_SHARED void o2c_expect_recursion(void) { O2C_STORE(o2c_all.kernels_recurse, 1); }

/* The default device belongs to a task, and only the host's OpenMP library knows tasks. Where it is
   linked, it stores the number for parallel regions; a weak reference does not draw it in. */
static int o2c_host_level(void) __attribute__((__weakref__("omp_get_level")));
static int o2c_host_default(void) __attribute__((__weakref__("omp_get_default_device")));
static void o2c_set_host_default(int) __attribute__((__weakref__("omp_set_default_device")));

static int o2c_host_has_tasks(void) {
  int (*volatile level)(void) = o2c_host_level, (*volatile get)(void) = o2c_host_default;
  void (*volatile set)(int) = o2c_set_host_default;
  return level && get && set;
}

O2C_SHARED void o2c_set_default_device(int number) {
  o2c_thread *thread = o2c_this_thread();
  const int has_tasks = o2c_host_has_tasks();
  /* libgomp turns negative numbers into 0, so they are stored as very large ones. */
  if (has_tasks) o2c_set_host_default(number < 0 ? INT_MAX + number : number);
  O2C_STORE(o2c_all.default_device_was_set, 1);
  if (has_tasks && o2c_host_level() > 0) return;
  thread->has_default_device = 1;
  thread->default_device = number;
  if (pthread_equal(pthread_self(), o2c_all.initial_thread)) O2C_STORE(o2c_all.settings.default_device, number);
}

O2C_SHARED int o2c_get_default_device(void) {
  const o2c_thread *thread = o2c_this_thread();
  if (O2C_LOAD(o2c_all.default_device_was_set) && o2c_host_has_tasks() &&
      (thread->has_default_device || o2c_host_level() > 0)) {
    const int stored = o2c_host_default();
    if (stored >= 0) return stored > INT_MAX / 2 ? stored - INT_MAX : stored;
  }
  return thread->has_default_device ? thread->default_device : O2C_LOAD(o2c_all.settings.default_device);
}

/* Host `teams` constructs read the same two controls, from the host's library. */
static void o2c_set_host_teams(int) __attribute__((__weakref__("omp_set_num_teams")));
static void o2c_set_host_limit(int) __attribute__((__weakref__("omp_set_teams_thread_limit")));

static void o2c_set_control(int *control, int value, void (*volatile tell_host)(int)) {
  if (value <= 0) return;
  O2C_STORE(*control, value);
  if (tell_host) tell_host(value);
}

O2C_SHARED void o2c_set_num_teams(int teams) { o2c_set_control(&o2c_get_settings()->teams, teams, o2c_set_host_teams); }
O2C_SHARED int o2c_get_max_teams(void) { return O2C_LOAD(o2c_get_settings()->teams); }

O2C_SHARED void o2c_set_teams_thread_limit(int threads) {
  o2c_set_control(&o2c_get_settings()->teams_thread_limit, threads, o2c_set_host_limit);
}
O2C_SHARED int o2c_get_teams_thread_limit(void) { return O2C_LOAD(o2c_get_settings()->teams_thread_limit); }
