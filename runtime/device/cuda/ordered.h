/* Atomic operations that order other accesses too, for `_Atomic` objects and the compilers' builtins. */
#pragma once
#include "device/cuda/atomic.h"

template <class o2c_t> O2C_ON_DEVICE o2c_t o2c_then_fence(o2c_t o2c_result) {
  o2c_fence();
  return o2c_result;
}

template <class o2c_t> O2C_ON_DEVICE o2c_plain<o2c_t> o2c_ordered_load(o2c_t *o2c_address) {
  o2c_fence();
  return o2c_then_fence(o2c_atomic_load(o2c_address));
}

/* Gives the old value. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_plain<o2c_t> o2c_ordered_fetch(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine) {
  o2c_fence();
  return o2c_then_fence(o2c_atomic_update(o2c_address, o2c_value, o2c_combine));
}

/* Gives the new value. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_plain<o2c_t> o2c_ordered_update(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine) {
  return o2c_combine(o2c_ordered_fetch(o2c_address, o2c_value, o2c_combine), o2c_value);
}

/* After a success `*expected` may be another thread's to use, so only a failure stores into it. */
template <class o2c_t, class o2c_u>
O2C_ON_DEVICE bool o2c_ordered_compare_exchange(o2c_t *o2c_address, o2c_u *o2c_expected, o2c_plain<o2c_t> o2c_desired) {
  o2c_plain<o2c_t> o2c_found = (o2c_plain<o2c_t>)*o2c_expected;
  o2c_fence();
  if (o2c_then_fence(o2c_compare_exchange(o2c_address, &o2c_found, o2c_desired))) return true;
  *o2c_expected = (o2c_plain<o2c_u>)o2c_found;
  return false;
}

template <class o2c_t>
O2C_ON_DEVICE o2c_plain<o2c_t> o2c_ordered_swap(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_expected, o2c_plain<o2c_t> o2c_desired) {
  o2c_ordered_compare_exchange(o2c_address, &o2c_expected, o2c_desired);
  return o2c_expected;
}

template <class o2c_t>
O2C_ON_DEVICE bool o2c_ordered_try_swap(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_expected, o2c_plain<o2c_t> o2c_desired) {
  return o2c_ordered_compare_exchange(o2c_address, &o2c_expected, o2c_desired);
}
