/* Locks, and OpenMP's lock and timing routines on a device. A lock is a word that is 0 when free. */
#pragma once
#include "device/cuda/atomic.h"

O2C_ON_DEVICE bool o2c_take_word(unsigned *o2c_word, unsigned o2c_owner) {
  unsigned o2c_unowned = 0;
  if (!o2c_compare_exchange(o2c_word, &o2c_unowned, o2c_owner)) return false;
  __threadfence();
  return true;
}

O2C_ON_DEVICE bool o2c_try_lock(void *o2c_word) { return o2c_take_word((unsigned *)o2c_word, 1); }

O2C_ON_DEVICE void o2c_unlock(void *o2c_word) {
  __threadfence();
  o2c_atomic_exchange((unsigned *)o2c_word, 0);
}

/* A kernel that calls a set routine has O2C_WAITS_FOR_LOCKS. */
O2C_ON_DEVICE void o2c_device_init_lock(void *o2c_word) { o2c_atomic_store((unsigned *)o2c_word, 0); }
O2C_ON_DEVICE void o2c_device_destroy_lock(void *) {}
O2C_ON_DEVICE int o2c_device_test_lock(void *o2c_word) { return o2c_try_lock(o2c_word); }
O2C_ON_DEVICE void o2c_device_unset_lock(void *o2c_word) { o2c_unlock(o2c_word); }
O2C_ON_DEVICE void o2c_device_set_lock(void *o2c_word) {
  while (!o2c_try_lock(o2c_word)) {}
}

struct o2c_nest_lock {
  unsigned o2c_owner; /* never 0 for a thread */
  int o2c_depth;
};

O2C_ON_DEVICE void o2c_device_init_nest_lock(void *o2c_address) {
  o2c_nest_lock *o2c_nest = (o2c_nest_lock *)o2c_address;
  o2c_nest->o2c_depth = 0;
  o2c_atomic_store(&o2c_nest->o2c_owner, 0);
}

O2C_ON_DEVICE void o2c_device_destroy_nest_lock(void *) {}

O2C_ON_DEVICE int o2c_device_test_nest_lock(void *o2c_address) {
  o2c_nest_lock *o2c_nest = (o2c_nest_lock *)o2c_address;
  const unsigned o2c_self = (unsigned)(((unsigned long long)blockIdx.x * blockDim.x + threadIdx.x) % ~0u) + 1;
  return o2c_atomic_load(&o2c_nest->o2c_owner) == o2c_self || o2c_take_word(&o2c_nest->o2c_owner, o2c_self) ? ++o2c_nest->o2c_depth : 0;
}

O2C_ON_DEVICE void o2c_device_set_nest_lock(void *o2c_address) {
  while (!o2c_device_test_nest_lock(o2c_address)) {}
}

O2C_ON_DEVICE void o2c_device_unset_nest_lock(void *o2c_address) {
  o2c_nest_lock *o2c_nest = (o2c_nest_lock *)o2c_address;
  if (--o2c_nest->o2c_depth == 0) o2c_unlock(&o2c_nest->o2c_owner);
}

/* A kernel cannot ask for the rate of AMD's clock: it is 25 MHz up to gfx90a, and 100 MHz since. */
O2C_ON_DEVICE double o2c_device_get_wtick() {
#if !defined(O2C_HIP)
  return 1e-9;
#elif defined(__gfx900__) || defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__)
  return 4e-8;
#else
  return 1e-8;
#endif
}

O2C_ON_DEVICE double o2c_device_get_wtime() {
  long long o2c_ticks = 0;
#if defined(O2C_AMD_BUILTINS)
  o2c_ticks = wall_clock64();
#elif defined(O2C_EMULATOR)
  o2c_ticks = clock64();
#elif !defined(O2C_HIP)
  __asm__ __volatile__("mov.u64 %0, %%globaltimer;" : "=l"(o2c_ticks));
#endif
  return (double)o2c_ticks * o2c_device_get_wtick();
}
