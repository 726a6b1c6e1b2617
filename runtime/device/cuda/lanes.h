/* What a team of a few lanes does together. Its size is a power of two that divides the warp's and the
   block's, and all its lanes make each call. Other teams of the warp may be anywhere. */
#pragma once
#include "device/cuda/team.h"

#ifdef O2C_HIP
/* AMD's lanes run in lockstep. The vote only keeps compilers from taking them apart. */
O2C_ON_DEVICE void o2c_meet_lanes(int) {
  __threadfence_block();
  (void)__any(1);
}
#define O2C_SHUFFLE_IN_TEAM(o2c_how, o2c_word, o2c_lane, o2c_lanes) o2c_how(o2c_word, o2c_lane, o2c_lanes)
#else
O2C_ON_DEVICE decltype(__activemask()) o2c_team_mask(int o2c_lanes) {
  typedef decltype(__activemask()) o2c_mask;
  return ~(o2c_mask)0 >> (8 * sizeof(o2c_mask) - o2c_lanes) << (threadIdx.x % O2C_WARP & -o2c_lanes);
}
O2C_ON_DEVICE void o2c_meet_lanes(int o2c_lanes) { __syncwarp(o2c_team_mask(o2c_lanes)); }
#define O2C_SHUFFLE_IN_TEAM(o2c_how, o2c_word, o2c_lane, o2c_lanes) \
  o2c_how##_sync(o2c_team_mask(o2c_lanes), o2c_word, o2c_lane, o2c_lanes)
#endif

/* Combines the lanes' values with each lane's `*target`. Both lanes of a pair put the lower one's
   value first, so all get the same bits. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE void o2c_reduce_lanes(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine, int o2c_lanes) {
  typedef o2c_pieces<o2c_t, typename o2c_unsigned_of<sizeof(o2c_t) <= 4 ? 4 : 8>::o2c_type> o2c_bits;
  for (int o2c_distance = o2c_lanes / 2; o2c_distance; o2c_distance /= 2) {
    o2c_bits o2c_other = o2c_bits::o2c_of(o2c_value);
    for (int o2c_i = 0; o2c_i < o2c_bits::o2c_length; o2c_i++)
      o2c_other.o2c_at[o2c_i] = O2C_SHUFFLE_IN_TEAM(__shfl_xor, o2c_other.o2c_at[o2c_i], o2c_distance, o2c_lanes);
    o2c_value = threadIdx.x & o2c_distance ? o2c_combine(o2c_other.o2c_get(), o2c_value)
                                           : o2c_combine(o2c_value, o2c_other.o2c_get());
  }
  *o2c_target = o2c_combine(*o2c_target, o2c_value);
}

/* As o2c_reduce_lanes for a minimum or maximum, and the least of the places that have it. */
template <class o2c_t, class o2c_index> struct o2c_placed { o2c_t o2c_value; o2c_index o2c_place; };
template <class o2c_op> struct o2c_of_placed {
  template <class o2c_t> __device__ o2c_t operator()(o2c_t o2c_a, o2c_t o2c_b) const {
    const bool o2c_is_tie = o2c_a.o2c_value == o2c_b.o2c_value;
    const bool o2c_is_better = o2c_op()(o2c_a.o2c_value, o2c_b.o2c_value) == o2c_b.o2c_value;
    return (o2c_is_tie ? o2c_b.o2c_place < o2c_a.o2c_place : o2c_is_better) ? o2c_b : o2c_a;
  }
};
template <class o2c_t, class o2c_op, class o2c_index>
O2C_ON_DEVICE void o2c_reduce_places(o2c_t *o2c_target, o2c_t o2c_value, o2c_op, o2c_index *o2c_place, o2c_index o2c_own, int o2c_lanes) {
  o2c_placed<o2c_t, o2c_index> o2c_best = {*o2c_target, *o2c_place};
  o2c_reduce_lanes(&o2c_best, {o2c_value, o2c_own}, o2c_of_placed<o2c_op>(), o2c_lanes);
  *o2c_target = o2c_best.o2c_value;
  *o2c_place = o2c_best.o2c_place;
}

/* As o2c_reduce_lanes for a minimum or maximum, which passes over NaN as fmin and fmax do. */
template <class o2c_op> struct o2c_of_numbers {
  template <class o2c_t> __device__ o2c_t operator()(o2c_t o2c_a, o2c_t o2c_b) const {
    return o2c_a != o2c_a ? o2c_b : o2c_op()(o2c_a, o2c_b);
  }
};
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE void o2c_reduce_numbers(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_value, o2c_op, int o2c_lanes) {
  o2c_reduce_lanes(o2c_target, o2c_value, o2c_of_numbers<o2c_op>(), o2c_lanes);
}

/* Combines values with each lane's `*target` one by one: the first of every lane, then the second, and so on. They
   pass through shared memory, from which one load brings several. The padding spreads the teams over the banks. */
template <int o2c_turns, class o2c_sum_t, class o2c_t, class o2c_op>
O2C_ON_DEVICE void o2c_fold_staged(o2c_sum_t *o2c_target, const o2c_t *o2c_values, o2c_op o2c_combine, int o2c_lanes, o2c_count o2c_most) {
  static_assert((o2c_turns + 1) * sizeof(o2c_t) <= O2C_STAGING_BYTES, "the terms are too many for shared memory");
  o2c_t *o2c_terms = (o2c_t *)o2c_staging() + threadIdx.x / o2c_lanes * o2c_lanes * (O2C_STAGING_BYTES / sizeof(o2c_t));
  o2c_meet_lanes(o2c_lanes);
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) o2c_terms[o2c_turn * o2c_lanes + threadIdx.x % o2c_lanes] = o2c_values[o2c_turn];
  o2c_meet_lanes(o2c_lanes);
  /* Unrolled in whole, this would take a register for each term. */
  const int o2c_all = o2c_turns * o2c_lanes, o2c_some = o2c_all % 32 ? o2c_all : 32;
  O2C_KEEP_ROLLED
  for (int o2c_first = 0; o2c_first < o2c_all; o2c_first += o2c_some) {
    O2C_UNROLL
    for (int o2c_term = 0; o2c_term < o2c_some; o2c_term++)
      if (o2c_most >= o2c_all || o2c_first + o2c_term < o2c_most)
        *o2c_target = (o2c_sum_t)o2c_combine((o2c_t)*o2c_target, o2c_terms[o2c_first + o2c_term]);
  }
}

/* The same, in two halves where shared memory has no room for all. */
template <class o2c_sum_t, class o2c_t, int o2c_turns, class o2c_op>
O2C_ON_DEVICE void o2c_fold_in_order(o2c_sum_t *o2c_target, const o2c_t (&o2c_values)[o2c_turns], o2c_op o2c_combine, int o2c_lanes,
                                     o2c_count o2c_most = o2c_turns * 32) {
  enum { o2c_some = (o2c_turns + 1) * sizeof(o2c_t) <= O2C_STAGING_BYTES ? o2c_turns : o2c_turns / 2 };
  static_assert(o2c_turns % o2c_some == 0, "the halves differ");
  O2C_UNROLL
  for (int o2c_first = 0; o2c_first < o2c_turns; o2c_first += o2c_some)
    o2c_fold_staged<o2c_some>(o2c_target, o2c_values + o2c_first, o2c_combine, o2c_lanes, o2c_most - o2c_first * o2c_lanes);
}

template <class o2c_op> struct o2c_reversed {
  template <class o2c_t> __device__ o2c_t operator()(o2c_t o2c_a, o2c_t o2c_b) const { return o2c_op()(o2c_b, o2c_a); }
};

/* For `m = m > e ? m : e`, in which even the least number replaces NaN. So only the values that exist are combined. */
template <class o2c_t, int o2c_turns, class o2c_op>
O2C_ON_DEVICE void o2c_fold_reversed(o2c_t *o2c_target, const o2c_t (&o2c_values)[o2c_turns], o2c_op, int o2c_lanes, o2c_count o2c_left) {
  o2c_fold_in_order(o2c_target, o2c_values, o2c_reversed<o2c_op>(), o2c_lanes, o2c_left);
}

/* Which element of a row has this address, or the row's length if none does. */
template <class o2c_t, class o2c_length>
O2C_ON_DEVICE o2c_length o2c_place_in_row(const o2c_t *o2c_address, const o2c_t *o2c_row, o2c_length o2c_all) {
  const o2c_size o2c_place = ((o2c_size)o2c_address - (o2c_size)o2c_row) / sizeof(o2c_t);
  return o2c_place < (o2c_size)o2c_all ? (o2c_length)o2c_place : o2c_all;
}

/* The bytes from one element to another, in either order. */
struct o2c_interval { o2c_size o2c_low, o2c_high; };
template <class o2c_t> O2C_ON_DEVICE o2c_interval o2c_between(const o2c_t *o2c_one, const o2c_t *o2c_other) {
  const o2c_size o2c_a = (o2c_size)o2c_one, o2c_b = (o2c_size)o2c_other;
  return {o2c_a < o2c_b ? o2c_a : o2c_b, (o2c_a < o2c_b ? o2c_b : o2c_a) + sizeof(o2c_t)};
}

/* Whether the first range overlaps none of the others. */
O2C_ON_DEVICE bool o2c_are_apart(o2c_interval) { return true; }
template <class... o2c_intervals> O2C_ON_DEVICE bool o2c_are_apart(o2c_interval o2c_own, o2c_interval o2c_other, o2c_intervals... o2c_rest) {
  return (o2c_own.o2c_high <= o2c_other.o2c_low || o2c_other.o2c_high <= o2c_own.o2c_low) && o2c_are_apart(o2c_own, o2c_rest...);
}
