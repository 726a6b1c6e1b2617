/* A scan in one pass over memory. Blocks of 256 threads take tiles of iterations in order, and each publishes its tile's
   total at once. Tiles form groups of 256. A block adds up the earlier totals of its group, and the last block of a
   group publishes the running total for the next. So the order of the additions never depends on the blocks' timing.

   `state` is from O2C_CLEARED: a counter, and then two posts for each tile. */
#pragma once
#include "device/cuda/lanes.h"

enum { O2C_EXCLUSIVE, O2C_INCLUSIVE };

/* A block waits only for tiles that other blocks have taken, so the scan ends however few blocks run at once. */
O2C_ON_DEVICE long long o2c_take_tile(void *o2c_state) {
  return o2c_team_broadcast(threadIdx.x == 0 ? (long long)atomicAdd((unsigned long long *)o2c_state, 1ull) : 0);
}

/* A value that one block passes to others. Each word holds 32 of its bits and a flag, so it needs no fence. */
template <class o2c_t> struct o2c_post {
  typedef o2c_pieces<o2c_t, unsigned> o2c_bits;
  volatile unsigned long long o2c_words[o2c_bits::o2c_length];

  __device__ void o2c_publish(o2c_t o2c_value) {
    const o2c_bits o2c_parts = o2c_bits::o2c_of(o2c_value);
    for (int o2c_i = 0; o2c_i < o2c_bits::o2c_length; o2c_i++) o2c_words[o2c_i] = 1ull << 32 | o2c_parts.o2c_at[o2c_i];
  }
  __device__ o2c_t o2c_receive() const {
    o2c_bits o2c_parts;
    for (int o2c_i = 0; o2c_i < o2c_bits::o2c_length; o2c_i++) {
      unsigned long long o2c_word;
      do o2c_word = o2c_words[o2c_i];
      while (!o2c_word);
      o2c_parts.o2c_at[o2c_i] = (unsigned)o2c_word;
    }
    return o2c_parts.o2c_get();
  }
};

/* Gives every thread the original, combined with all tiles before this one. The last tile updates the original.
   Only thread 0 has the tile's total. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_t o2c_look_back(o2c_t *o2c_target, o2c_t o2c_total, o2c_op o2c_combine, void *o2c_state, long long o2c_tile,
                                  long long o2c_tiles, o2c_t *o2c_result) {
  o2c_post<o2c_t> *o2c_totals = (o2c_post<o2c_t> *)((unsigned long long *)o2c_state + 1);
  o2c_post<o2c_t> *o2c_start = o2c_totals + o2c_tiles + o2c_tile / O2C_STAGING_THREADS;
  const unsigned o2c_earlier = (unsigned)(o2c_tile % O2C_STAGING_THREADS);
  if (threadIdx.x == 0) {
    o2c_totals[o2c_tile].o2c_publish(o2c_total);
    if (o2c_tile == 0) o2c_start->o2c_publish(*o2c_target);
  }
  /* The group's start comes last, since it is the last to be known. */
  o2c_t o2c_before = o2c_total;
  if (threadIdx.x < o2c_earlier) o2c_before = o2c_totals[o2c_tile - o2c_earlier + threadIdx.x].o2c_receive();
  o2c_before = o2c_fold_block(o2c_before, o2c_earlier, o2c_combine);
  if (threadIdx.x == 0) {
    o2c_before = o2c_earlier ? o2c_combine(o2c_start->o2c_receive(), o2c_before) : o2c_start->o2c_receive();
    if (o2c_tile == o2c_tiles - 1) *o2c_target = o2c_combine(o2c_before, o2c_total);
    else if (o2c_earlier == O2C_STAGING_THREADS - 1) o2c_start[1].o2c_publish(o2c_combine(o2c_before, o2c_total));
    *o2c_result = o2c_before;
  }
  __syncthreads();
  return *o2c_result;
}

/* In a team of so many lanes, the value of the lane with this number, or of the one that is so many places lower. */
enum { O2C_AT_LANE, O2C_LOWER_BY };
template <int o2c_way, class o2c_t> O2C_ON_DEVICE o2c_t o2c_of_lane(o2c_t o2c_value, int o2c_number, int o2c_lanes) {
  typedef o2c_pieces<o2c_t, unsigned> o2c_bits;
  o2c_bits o2c_parts = o2c_bits::o2c_of(o2c_value);
  for (unsigned &o2c_word : o2c_parts.o2c_at)
    o2c_word = o2c_way == O2C_AT_LANE ? O2C_SHUFFLE_IN_TEAM(__shfl, o2c_word, o2c_number, o2c_lanes)
                                      : O2C_SHUFFLE_IN_TEAM(__shfl_up, o2c_word, o2c_number, o2c_lanes);
  return o2c_parts.o2c_get();
}

/* Combines the values of the team's lower lanes with the caller's own. */
template <class o2c_t, class o2c_op> O2C_ON_DEVICE o2c_t o2c_total_up_to_lane(o2c_t o2c_value, o2c_op o2c_combine, int o2c_lanes) {
  const int o2c_lane = threadIdx.x % o2c_lanes;
  for (int o2c_distance = 1; o2c_distance < o2c_lanes; o2c_distance *= 2) {
    const o2c_t o2c_lower = o2c_of_lane<O2C_LOWER_BY>(o2c_value, o2c_distance, o2c_lanes);
    if (o2c_lane >= o2c_distance) o2c_value = o2c_combine(o2c_lower, o2c_value);
  }
  return o2c_value;
}

/* A scan within such a team. It turns the values into running totals from each lane's `*target`, which ends as the total
   of all. The first of every lane comes first, then the second, and so on. */
template <int o2c_kind, class o2c_t, int o2c_turns, class o2c_op>
O2C_ON_DEVICE void o2c_scan_lanes(o2c_t *o2c_target, o2c_t (&o2c_values)[o2c_turns], o2c_op o2c_combine, int o2c_lanes) {
  const int o2c_lane = threadIdx.x % o2c_lanes;
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) {
    o2c_t o2c_value = o2c_total_up_to_lane(o2c_values[o2c_turn], o2c_combine, o2c_lanes);
    const o2c_t o2c_all = o2c_of_lane<O2C_AT_LANE>(o2c_value, o2c_lanes - 1, o2c_lanes);
    if (o2c_kind == O2C_EXCLUSIVE) o2c_value = o2c_of_lane<O2C_LOWER_BY>(o2c_value, 1, o2c_lanes);
    o2c_values[o2c_turn] = o2c_kind == O2C_EXCLUSIVE && o2c_lane == 0 ? *o2c_target : o2c_combine(*o2c_target, o2c_value);
    *o2c_target = o2c_combine(*o2c_target, o2c_all);
  }
}

/* Turns each iteration's value into the running total, with that value or without. A thread has every 256th of the
   tile's iterations, but sums neighbours; an odd number of those spreads the threads over the banks. */
template <bool o2c_is_inclusive, class o2c_t, int o2c_turns, class o2c_op>
O2C_ON_DEVICE void o2c_scan(o2c_t *o2c_target, o2c_t (&o2c_values)[o2c_turns], o2c_op o2c_combine, void *o2c_state,
                            long long o2c_tile, long long o2c_tiles) {
  static_assert((o2c_turns + 2) * sizeof(o2c_t) <= O2C_STAGING_BYTES, "the tile is too large for shared memory");
  enum { o2c_threads = O2C_STAGING_THREADS };
  const unsigned o2c_width = O2C_WARP, o2c_lane = threadIdx.x % o2c_width, o2c_warp = threadIdx.x / o2c_width;
  o2c_t *o2c_all = (o2c_t *)o2c_staging(), *o2c_run = o2c_all + threadIdx.x * o2c_turns;
  o2c_t *o2c_of_warps = o2c_all + o2c_threads * o2c_turns;
  __syncthreads();
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) o2c_all[o2c_turn * o2c_threads + threadIdx.x] = o2c_values[o2c_turn];
  __syncthreads();
  o2c_t o2c_total = o2c_run[0];
  for (int o2c_i = 1; o2c_i < o2c_turns; o2c_i++) o2c_total = o2c_combine(o2c_total, o2c_run[o2c_i]);
  o2c_total = o2c_total_up_to_lane(o2c_total, o2c_combine, o2c_width);
  if (o2c_lane == o2c_width - 1) o2c_of_warps[o2c_warp] = o2c_total;
  const o2c_t o2c_of_lanes = o2c_of_lane<O2C_LOWER_BY>(o2c_total, 1, o2c_width);
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned o2c_i = 1; o2c_i < o2c_threads / o2c_width; o2c_i++) o2c_of_warps[o2c_i] = o2c_combine(o2c_of_warps[o2c_i - 1], o2c_of_warps[o2c_i]);
    o2c_total = o2c_of_warps[o2c_threads / o2c_width - 1];
  }
  o2c_total = o2c_look_back(o2c_target, o2c_total, o2c_combine, o2c_state, o2c_tile, o2c_tiles, o2c_of_warps + o2c_threads);
  if (o2c_warp) o2c_total = o2c_combine(o2c_total, o2c_of_warps[o2c_warp - 1]);
  if (o2c_lane) o2c_total = o2c_combine(o2c_total, o2c_of_lanes);
  for (int o2c_i = 0; o2c_i < o2c_turns; o2c_i++) {
    const o2c_t o2c_next = o2c_combine(o2c_total, o2c_run[o2c_i]);
    o2c_run[o2c_i] = o2c_is_inclusive ? o2c_next : o2c_total;
    o2c_total = o2c_next;
  }
  __syncthreads();
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) o2c_values[o2c_turn] = o2c_all[o2c_turn * o2c_threads + threadIdx.x];
}
