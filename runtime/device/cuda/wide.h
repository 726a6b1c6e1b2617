/* Loads and stores of up to 16 bytes at once. */
#pragma once
#include "api.h"
#include "device/cuda/base.h"

template <int o2c_bytes> struct __attribute__((__aligned__(o2c_bytes), __may_alias__)) o2c_wide {
  typename o2c_unsigned_of<(o2c_bytes < 4 ? o2c_bytes : 4)>::o2c_type o2c_at[(o2c_bytes + 3) / 4];
};

/* Moves an object's bytes from `first` up to `end`, in the widest pieces that an alignment of `unit` allows. */
template <int o2c_first, int o2c_end, int o2c_unit, bool o2c_fits = o2c_first % o2c_unit == 0 && o2c_unit <= o2c_end - o2c_first>
struct o2c_mover {
  typedef o2c_wide<o2c_unit> o2c_piece;
  template <int o2c_widest> __device__ static void o2c_load(char *o2c_own, const char *o2c_from) {
    const o2c_piece o2c_part = *(const o2c_piece *)(o2c_from + o2c_first);
    __builtin_memcpy(o2c_own + o2c_first, &o2c_part, o2c_unit);
    o2c_mover<o2c_first + o2c_unit, o2c_end, o2c_widest>::template o2c_load<o2c_widest>(o2c_own, o2c_from);
  }
  template <int o2c_widest> __device__ static void o2c_store(char *o2c_to, const char *o2c_own) {
    o2c_piece o2c_part;
    __builtin_memcpy(&o2c_part, o2c_own + o2c_first, o2c_unit);
    *(o2c_piece *)(o2c_to + o2c_first) = o2c_part;
    o2c_mover<o2c_first + o2c_unit, o2c_end, o2c_widest>::template o2c_store<o2c_widest>(o2c_to, o2c_own);
  }
};
template <int o2c_first, int o2c_end, int o2c_unit>
struct o2c_mover<o2c_first, o2c_end, o2c_unit, false> : o2c_mover<o2c_first, o2c_end, o2c_unit / 2> {};
template <int o2c_end> struct o2c_mover<o2c_end, o2c_end, 1, false> {
  template <int> __device__ static void o2c_load(char *, const char *) {}
  template <int> __device__ static void o2c_store(char *, const char *) {}
};

/* The widest access that suits every element of an aligned array of this type. */
template <class o2c_t> struct o2c_width_of { enum { o2c_bytes = sizeof(o2c_t) % 16 ? sizeof(o2c_t) & -sizeof(o2c_t) : 16 }; };

/* Whether a run of so many elements may start at each of the addresses. */
O2C_ON_DEVICE bool o2c_are_aligned(int) { return true; }
template <class o2c_t, class... o2c_ts>
O2C_ON_DEVICE bool o2c_are_aligned(int o2c_length, const o2c_t *o2c_address, const o2c_ts *...o2c_others) {
  return (o2c_size)o2c_address % (o2c_length * sizeof(o2c_t)) == 0 && o2c_are_aligned(o2c_length, o2c_others...);
}

template <class o2c_t, int o2c_length>
struct __attribute__((__aligned__(o2c_length * sizeof(o2c_t) < 16 ? o2c_length * sizeof(o2c_t) : 16), __may_alias__)) o2c_run_of {
  o2c_t o2c_at[o2c_length];
};

/* A run of elements whose address is aligned. */
template <class o2c_t, int o2c_length> O2C_ON_DEVICE void o2c_load_wide(o2c_t (&o2c_own)[o2c_length], const o2c_t *o2c_from) {
  const o2c_run_of<o2c_t, o2c_length> o2c_run = *(const o2c_run_of<o2c_t, o2c_length> *)o2c_from;
  __builtin_memcpy(o2c_own, &o2c_run, sizeof o2c_own);
}
template <class o2c_t, int o2c_length> O2C_ON_DEVICE void o2c_store_wide(o2c_t *o2c_to, const o2c_t (&o2c_own)[o2c_length]) {
  o2c_run_of<o2c_t, o2c_length> o2c_run;
  __builtin_memcpy(&o2c_run, o2c_own, sizeof o2c_own);
  *(o2c_run_of<o2c_t, o2c_length> *)o2c_to = o2c_run;
}

/* The same at any address, where only `left` elements may remain. */
template <class o2c_t, int o2c_length> O2C_ON_DEVICE void o2c_load_wide(o2c_t (&o2c_own)[o2c_length], const o2c_t *o2c_from, int o2c_left) {
  if (o2c_left >= o2c_length && o2c_are_aligned(o2c_length, o2c_from)) return o2c_load_wide(o2c_own, o2c_from);
  for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++)
    if (o2c_i < o2c_left) o2c_own[o2c_i] = o2c_from[o2c_i];
}
template <class o2c_t, int o2c_length> O2C_ON_DEVICE void o2c_store_wide(o2c_t *o2c_to, const o2c_t (&o2c_own)[o2c_length], int o2c_left) {
  if (o2c_left >= o2c_length && o2c_are_aligned(o2c_length, o2c_to)) return o2c_store_wide(o2c_to, o2c_own);
  for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++)
    if (o2c_i < o2c_left) o2c_to[o2c_i] = o2c_own[o2c_i];
}

/* Fills an array from any address. Kernels of release 0.1.0 call it. */
template <class o2c_t, int o2c_length> O2C_ON_DEVICE void o2c_load_run(o2c_t (&o2c_own)[o2c_length], const o2c_t *o2c_from) {
  o2c_load_wide(o2c_own, o2c_from, o2c_length);
}

/* Fills 16 bytes of an array from an aligned address. */
template <class o2c_t> O2C_ON_DEVICE void o2c_load_run(o2c_t *o2c_own, int o2c_first, const o2c_t *o2c_from) {
  o2c_t o2c_run[16 / sizeof(o2c_t)];
  o2c_load_wide(o2c_run, o2c_from);
  for (unsigned o2c_i = 0; o2c_i < 16 / sizeof(o2c_t); o2c_i++) o2c_own[o2c_first + o2c_i] = o2c_run[o2c_i];
}

/* A struct's bytes from `first` up to `end`, at any address. */
template <int o2c_first, int o2c_end, class o2c_t> O2C_ON_DEVICE void o2c_load_members(o2c_t *o2c_own, const o2c_t *o2c_from) {
  enum { o2c_best = o2c_width_of<o2c_t>::o2c_bytes, o2c_sure = alignof(o2c_t) < 16 ? alignof(o2c_t) : 16 };
  if ((o2c_size)o2c_from % o2c_best == 0)
    o2c_mover<o2c_first, o2c_end, o2c_best>::template o2c_load<o2c_best>((char *)o2c_own, (const char *)o2c_from);
  else
    o2c_mover<o2c_first, o2c_end, o2c_sure>::template o2c_load<o2c_sure>((char *)o2c_own, (const char *)o2c_from);
}
template <int o2c_first, int o2c_end, class o2c_t> O2C_ON_DEVICE void o2c_store_members(o2c_t *o2c_to, const o2c_t *o2c_own) {
  enum { o2c_best = o2c_width_of<o2c_t>::o2c_bytes, o2c_sure = alignof(o2c_t) < 16 ? alignof(o2c_t) : 16 };
  if ((o2c_size)o2c_to % o2c_best == 0)
    o2c_mover<o2c_first, o2c_end, o2c_best>::template o2c_store<o2c_best>((char *)o2c_to, (const char *)o2c_own);
  else
    o2c_mover<o2c_first, o2c_end, o2c_sure>::template o2c_store<o2c_sure>((char *)o2c_to, (const char *)o2c_own);
}
