/* Relaxed atomic operations on any scalar type, in global, shared or thread-local memory. */
#pragma once
#include "api.h"
#include "device/cuda/base.h"

/* The same address, which is not thread-local. nvcc warns of an atomic on local memory before it
   removes the dead branch that holds it, unless the address has been through this. */
template <class o2c_t> O2C_ON_DEVICE o2c_t *o2c_not_local(o2c_t *o2c_address) {
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
  const bool o2c_in_team = __isShared(o2c_address);
  o2c_size o2c_offset = o2c_in_team ? __cvta_generic_to_shared(o2c_address) : __cvta_generic_to_global(o2c_address);
  __asm__("" : "+l"(o2c_offset));
  return (o2c_t *)(o2c_in_team ? __cvta_shared_to_generic(o2c_offset) : __cvta_global_to_generic(o2c_offset));
#else
  return o2c_address;
#endif
}

/* ---- Compare and swap. Each returns what it found. ---- */

O2C_ON_DEVICE unsigned o2c_swap(unsigned *o2c_address, unsigned o2c_expected, unsigned o2c_desired) {
  return atomicCAS(o2c_address, o2c_expected, o2c_desired);
}

O2C_ON_DEVICE unsigned long long o2c_swap(unsigned long long *o2c_address, unsigned long long o2c_expected,
                                          unsigned long long o2c_desired) {
  return atomicCAS(o2c_address, o2c_expected, o2c_desired);
}

/* A byte or a short, through the word around it. A first swap on a guess reads the neighbours. */
template <class o2c_t> O2C_ON_DEVICE o2c_t o2c_swap(o2c_t *o2c_address, o2c_t o2c_expected, o2c_t o2c_desired) {
  const unsigned o2c_offset = (unsigned)((o2c_size)o2c_address % 4), o2c_shift = 8 * o2c_offset;
  const unsigned o2c_mask = (unsigned)(o2c_t)~0u << o2c_shift;
  unsigned *o2c_word = (unsigned *)((char *)o2c_address - o2c_offset);
  for (unsigned o2c_neighbours = 0;;) {
    const unsigned o2c_guess = o2c_neighbours | (unsigned)o2c_expected << o2c_shift;
    const unsigned o2c_found = atomicCAS(o2c_word, o2c_guess, o2c_neighbours | (unsigned)o2c_desired << o2c_shift);
    if (o2c_found == o2c_guess || (o2c_found ^ o2c_guess) & o2c_mask) return (o2c_t)(o2c_found >> o2c_shift);
    o2c_neighbours = o2c_found & ~o2c_mask;
  }
}

/* ---- Loads, stores and exchanges, by one instruction or under a lock ---- */

template <class o2c_t, bool o2c_fits = sizeof(o2c_t) <= 8 && alignof(o2c_t) == sizeof(o2c_t)> struct o2c_atomic {
  typedef typename o2c_unsigned_of<sizeof(o2c_t)>::o2c_type o2c_word;
  typedef o2c_pieces<o2c_t, o2c_word> o2c_bits;

  __device__ static o2c_t o2c_load(const o2c_t *o2c_address) { return *(const volatile o2c_t *)o2c_address; }
  __device__ static void o2c_store(o2c_t *o2c_address, o2c_t o2c_value) { *(volatile o2c_t *)o2c_address = o2c_value; }
  __device__ static bool o2c_compare_exchange(o2c_t *o2c_address, o2c_t *o2c_expected, o2c_t o2c_desired) {
    const o2c_word o2c_wanted = o2c_bits::o2c_of(*o2c_expected).o2c_at[0];
    o2c_bits o2c_found;
    if (o2c_is_local(o2c_address)) {
      o2c_found = o2c_bits::o2c_of(*o2c_address);
      if (o2c_found.o2c_at[0] == o2c_wanted) *o2c_address = o2c_desired;
    } else {
      o2c_found.o2c_at[0] = o2c_swap(o2c_not_local((o2c_word *)o2c_address), o2c_wanted, o2c_bits::o2c_of(o2c_desired).o2c_at[0]);
    }
    *o2c_expected = o2c_found.o2c_get();
    return o2c_found.o2c_at[0] == o2c_wanted;
  }
};

enum { O2C_WIDE_LOCKS = 64 };

/* A template, so that only a program with wide atomics has the table. */
template <class o2c_t> __device__ unsigned *o2c_wide_locks() {
#ifdef O2C_EMULATOR
  return o2c_emu_device_words;
#else
  static unsigned o2c_table[O2C_WIDE_LOCKS];
  return o2c_table;
#endif
}

template <class o2c_t> struct o2c_atomic<o2c_t, false> {
  typedef o2c_pieces<o2c_t, typename o2c_unsigned_of<alignof(o2c_t)>::o2c_type> o2c_bits;

  /* Stores `*desired`, if there is one and the value is `*expected` or that is null. */
  __device__ static bool o2c_visit(const o2c_t *o2c_address, o2c_t *o2c_found, const o2c_t *o2c_expected, const o2c_t *o2c_desired) {
    unsigned *o2c_guard = o2c_wide_locks<void>() + (o2c_size)o2c_address / sizeof(o2c_t) % O2C_WIDE_LOCKS;
    const bool o2c_is_shared = !o2c_is_local(o2c_address);
    bool o2c_matches = true;
    for (bool o2c_waiting = true; o2c_any_lane(o2c_waiting);) {
      if (!o2c_waiting || (o2c_is_shared && atomicCAS(o2c_guard, 0u, 1u) != 0)) continue;
      __threadfence();
      const o2c_bits o2c_old = o2c_bits::o2c_load(o2c_address);
      for (int o2c_i = 0; o2c_expected && o2c_i < o2c_bits::o2c_length; o2c_i++)
        o2c_matches = o2c_matches && o2c_old.o2c_at[o2c_i] == o2c_bits::o2c_of(*o2c_expected).o2c_at[o2c_i];
      if (o2c_desired && o2c_matches) o2c_bits::o2c_of(*o2c_desired).o2c_store((o2c_t *)o2c_address);
      *o2c_found = o2c_old.o2c_get();
      __threadfence();
      if (o2c_is_shared) atomicExch(o2c_guard, 0u);
      o2c_waiting = false;
    }
    return o2c_matches;
  }

  __device__ static o2c_t o2c_load(const o2c_t *o2c_address) {
    o2c_t o2c_found = o2c_t();
    o2c_visit(o2c_address, &o2c_found, nullptr, nullptr);
    return o2c_found;
  }
  __device__ static void o2c_store(o2c_t *o2c_address, o2c_t o2c_value) {
    o2c_t o2c_found;
    o2c_visit(o2c_address, &o2c_found, nullptr, &o2c_value);
  }
  __device__ static bool o2c_compare_exchange(o2c_t *o2c_address, o2c_t *o2c_expected, o2c_t o2c_desired) {
    return o2c_visit(o2c_address, o2c_expected, o2c_expected, &o2c_desired);
  }
};

template <class o2c_t> O2C_ON_DEVICE o2c_plain<o2c_t> o2c_atomic_load(o2c_t *o2c_address) {
  return o2c_atomic<o2c_plain<o2c_t>>::o2c_load((const o2c_plain<o2c_t> *)o2c_address);
}

template <class o2c_t> O2C_ON_DEVICE void o2c_atomic_store(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value) {
  o2c_atomic<o2c_plain<o2c_t>>::o2c_store((o2c_plain<o2c_t> *)o2c_address, o2c_value);
}

/* Compares bits, so that a NaN matches itself and a retry loop ends. Leaves what it found in `*expected`. */
template <class o2c_t> O2C_ON_DEVICE bool o2c_compare_exchange(o2c_t *o2c_address, o2c_plain<o2c_t> *o2c_expected, o2c_plain<o2c_t> o2c_desired) {
  return o2c_atomic<o2c_plain<o2c_t>>::o2c_compare_exchange((o2c_plain<o2c_t> *)o2c_address, o2c_expected, o2c_desired);
}

/* ---- Updates. Each returns the old value. ---- */

template <class o2c_t, class o2c_op> O2C_ON_DEVICE o2c_t o2c_modify_by_swap(o2c_t *o2c_address, o2c_t o2c_value, o2c_op o2c_combine) {
  o2c_t o2c_old = o2c_atomic_load(o2c_address);
  while (!o2c_compare_exchange(o2c_address, &o2c_old, o2c_combine(o2c_old, o2c_value))) {}
  return o2c_old;
}

template <class o2c_t, class o2c_op> O2C_ON_DEVICE o2c_t o2c_modify(o2c_t *o2c_address, o2c_t o2c_value, o2c_op o2c_combine) {
  return o2c_modify_by_swap(o2c_address, o2c_value, o2c_combine);
}

#define O2C_NATIVE(o2c_t, o2c_op, o2c_function, o2c_as, o2c_sign)                                \
  O2C_ON_DEVICE o2c_t o2c_modify(o2c_t *o2c_address, o2c_t o2c_value, o2c_op) {                  \
    return (o2c_t)o2c_function(o2c_not_local((o2c_as *)o2c_address), o2c_sign(o2c_as)o2c_value); \
  }
#define O2C_NATIVE_SUM(o2c_t, o2c_as) O2C_NATIVE(o2c_t, o2c_sum, atomicAdd, o2c_as, ) O2C_NATIVE(o2c_t, o2c_difference, atomicAdd, o2c_as, -)
#define O2C_NATIVE_ORDER(o2c_t, o2c_as) O2C_NATIVE(o2c_t, o2c_min, atomicMin, o2c_as, ) O2C_NATIVE(o2c_t, o2c_max, atomicMax, o2c_as, )
#define O2C_NATIVE_INTEGER(o2c_t, o2c_as)             \
  O2C_NATIVE_SUM(o2c_t, o2c_as)                       \
  O2C_NATIVE(o2c_t, o2c_bit_and, atomicAnd, o2c_as, ) \
  O2C_NATIVE(o2c_t, o2c_bit_or, atomicOr, o2c_as, )   \
  O2C_NATIVE(o2c_t, o2c_bit_xor, atomicXor, o2c_as, ) \
  O2C_NATIVE(o2c_t, o2c_replace, atomicExch, o2c_as, )
O2C_NATIVE_INTEGER(int, unsigned)
O2C_NATIVE_INTEGER(unsigned, unsigned)
O2C_NATIVE_INTEGER(long, unsigned long long)
O2C_NATIVE_INTEGER(unsigned long, unsigned long long)
O2C_NATIVE_INTEGER(long long, unsigned long long)
O2C_NATIVE_INTEGER(unsigned long long, unsigned long long)
O2C_NATIVE_ORDER(int, int)
O2C_NATIVE_ORDER(unsigned, unsigned)
O2C_NATIVE_ORDER(unsigned long, unsigned long long)
O2C_NATIVE_ORDER(unsigned long long, unsigned long long)
#ifndef O2C_HIP
O2C_NATIVE_ORDER(long, long long)
O2C_NATIVE_ORDER(long long, long long)
#endif
O2C_NATIVE(float, o2c_replace, atomicExch, float, )
O2C_NATIVE_SUM(float, float)
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
O2C_NATIVE_SUM(double, double)
#endif
#undef O2C_NATIVE_INTEGER
#undef O2C_NATIVE_ORDER
#undef O2C_NATIVE_SUM
#undef O2C_NATIVE

template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_plain<o2c_t> o2c_atomic_update(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine) {
  o2c_plain<o2c_t> *o2c_place = (o2c_plain<o2c_t> *)o2c_address;
  if (!o2c_is_local(o2c_place)) return o2c_modify(o2c_place, o2c_value, o2c_combine);
  const o2c_plain<o2c_t> o2c_old = *o2c_place;
  *o2c_place = o2c_combine(o2c_old, o2c_value);
  return o2c_old;
}

#define O2C_ATOMIC(o2c_name, o2c_op)                                                                               \
  template <class o2c_t> O2C_ON_DEVICE o2c_plain<o2c_t> o2c_name(o2c_t *o2c_address, o2c_plain<o2c_t> o2c_value) { \
    return o2c_atomic_update(o2c_address, o2c_value, o2c_op());                                                    \
  }
O2C_ATOMIC(o2c_atomic_exchange, o2c_replace)
O2C_ATOMIC(o2c_atomic_add, o2c_sum)
O2C_ATOMIC(o2c_atomic_sub, o2c_difference)
O2C_ATOMIC(o2c_atomic_and, o2c_bit_and)
O2C_ATOMIC(o2c_atomic_or, o2c_bit_or)
O2C_ATOMIC(o2c_atomic_xor, o2c_bit_xor)
O2C_ATOMIC(o2c_atomic_min, o2c_min)
O2C_ATOMIC(o2c_atomic_max, o2c_max)
#undef O2C_ATOMIC
