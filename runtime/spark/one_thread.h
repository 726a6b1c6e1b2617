/* Atomics and locks. A task has one thread, and so has sequential code, so they are plain accesses. */
#pragma once
#include "spark/builtins.h"
#include "device/cuda/base.h"

template <class o2c_t> O2C_ON_DEVICE o2c_plain<o2c_t> o2c_atomic_load(o2c_t *o2c_address) { return *o2c_address; }

template <class o2c_t> O2C_ON_DEVICE void o2c_atomic_store(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value) {
  *o2c_address = o2c_value;
}

template <class o2c_t> O2C_ON_DEVICE bool o2c_compare_exchange(o2c_t *o2c_address, o2c_plain<o2c_t> *, o2c_plain<o2c_t> o2c_desired) {
  return *o2c_address = o2c_desired, true;
}

template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_plain<o2c_t> o2c_atomic_update(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine) {
  const o2c_plain<o2c_t> o2c_old = *o2c_address;
  return *o2c_address = o2c_combine(o2c_old, o2c_value), o2c_old;
}

#define o2c_atomic_add(...) o2c_atomic_update(__VA_ARGS__, o2c_sum())
#define o2c_atomic_sub(...) o2c_atomic_update(__VA_ARGS__, o2c_difference())
#define o2c_atomic_min(...) o2c_atomic_update(__VA_ARGS__, o2c_min())
#define o2c_atomic_max(...) o2c_atomic_update(__VA_ARGS__, o2c_max())
#define o2c_atomic_and(...) o2c_atomic_update(__VA_ARGS__, o2c_bit_and())
#define o2c_atomic_or(...) o2c_atomic_update(__VA_ARGS__, o2c_bit_or())
#define o2c_atomic_xor(...) o2c_atomic_update(__VA_ARGS__, o2c_bit_xor())

/* A lock counts how often it is held. */
O2C_ON_DEVICE void o2c_device_init_lock(void *o2c_lock) { *(int *)o2c_lock = 0; }
O2C_ON_DEVICE void o2c_device_destroy_lock(void *) {}
O2C_ON_DEVICE int o2c_device_set_lock(void *o2c_lock) { return ++*(int *)o2c_lock; }
O2C_ON_DEVICE void o2c_device_unset_lock(void *o2c_lock) { --*(int *)o2c_lock; }
O2C_ON_DEVICE int o2c_device_test_lock(void *o2c_lock) { return !*(int *)o2c_lock && o2c_device_set_lock(o2c_lock); }
#define o2c_device_init_nest_lock o2c_device_init_lock
#define o2c_device_destroy_nest_lock o2c_device_destroy_lock
#define o2c_device_set_nest_lock o2c_device_set_lock
#define o2c_device_unset_nest_lock o2c_device_unset_lock
#define o2c_device_test_nest_lock o2c_device_set_lock

O2C_ON_DEVICE double o2c_device_get_wtick() { return 1e-9; }

O2C_ON_DEVICE double o2c_device_get_wtime() {
  timespec o2c_now;
  clock_gettime(CLOCK_MONOTONIC, &o2c_now);
  return (double)o2c_now.tv_sec + 1e-9 * (double)o2c_now.tv_nsec;
}
