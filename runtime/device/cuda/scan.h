/* A scan in one pass over memory. Blocks of 256 threads take tiles of iterations in order. Each publishes its tile's
   total at once, and its running total as soon as it has found one among the tiles before it. It adds the totals in
   between from left to right, so the result does not depend on which one it finds.

   `state` is from O2C_CLEARED: a counter, a status for each tile, and then two totals for each. */
#pragma once
#include "device/cuda/team.h"

enum { O2C_EXCLUSIVE, O2C_INCLUSIVE };
enum { O2C_TILE_STARTED, O2C_TILE_TOTALLED, O2C_TILE_FINISHED };

/* A block waits only for tiles that other blocks have taken, so the scan ends however few blocks run at once. */
O2C_ON_DEVICE long long o2c_take_tile(void *o2c_state) {
  return o2c_team_broadcast(threadIdx.x == 0 ? (long long)atomicAdd((unsigned long long *)o2c_state, 1ull) : 0);
}

/* Gives every thread the original, combined with all tiles before this one. The last tile updates the original. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_t o2c_look_back(o2c_t *o2c_target, o2c_t o2c_total, o2c_op o2c_combine, void *o2c_state, long long o2c_tile,
                                  long long o2c_tiles, o2c_t *o2c_seen) {
  typedef o2c_pieces<o2c_t, unsigned> o2c_slot;
  volatile unsigned *o2c_statuses = (unsigned *)o2c_state + 2;
  o2c_slot *o2c_totals = (o2c_slot *)((unsigned *)o2c_state + 2 + o2c_tiles);
  unsigned *o2c_nearest = (unsigned *)o2c_team_slots();
  const unsigned o2c_window = o2c_tile < O2C_STAGING_THREADS ? (unsigned)o2c_tile : (unsigned)O2C_STAGING_THREADS;
  const auto o2c_publish = [=](unsigned o2c_status, o2c_t o2c_value) {
    o2c_slot::o2c_of(o2c_value).o2c_store(o2c_totals + (o2c_status - 1) * o2c_tiles + o2c_tile);
    __threadfence();
    o2c_statuses[o2c_tile] = o2c_status;
  };
  if (threadIdx.x == 0) {
    o2c_publish(O2C_TILE_TOTALLED, o2c_total);
    *o2c_nearest = o2c_window ? o2c_window - 1 : 0;
  }
  __syncthreads();
  if (threadIdx.x < o2c_window) {
    const long long o2c_earlier = o2c_tile - 1 - threadIdx.x;
    const unsigned o2c_needed = threadIdx.x == o2c_window - 1 ? O2C_TILE_FINISHED : O2C_TILE_TOTALLED;
    unsigned o2c_status;
    do o2c_status = o2c_statuses[o2c_earlier];
    while (o2c_status < o2c_needed);
    __threadfence();
    o2c_seen[threadIdx.x] = o2c_slot::o2c_load(o2c_totals + (o2c_status - 1) * o2c_tiles + o2c_earlier).o2c_get();
    if (o2c_status == O2C_TILE_FINISHED) atomicMin(o2c_nearest, threadIdx.x);
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    o2c_t o2c_before = o2c_window ? o2c_seen[*o2c_nearest] : *o2c_target;
    for (unsigned o2c_back = *o2c_nearest; o2c_back > 0; o2c_back--) o2c_before = o2c_combine(o2c_before, o2c_seen[o2c_back - 1]);
    o2c_publish(O2C_TILE_FINISHED, o2c_combine(o2c_before, o2c_total));
    if (o2c_tile == o2c_tiles - 1) *o2c_target = o2c_combine(o2c_before, o2c_total);
    o2c_seen[0] = o2c_before;
  }
  __syncthreads();
  return o2c_seen[0];
}

/* Turns each iteration's value into the running total, with that value or without. A thread has every 256th of the
   tile's iterations, but sums neighbours; an odd number of those spreads the threads over the banks. */
template <bool o2c_is_inclusive, class o2c_t, int o2c_turns, class o2c_op>
O2C_ON_DEVICE void o2c_scan(o2c_t *o2c_target, o2c_t (&o2c_values)[o2c_turns], o2c_op o2c_combine, void *o2c_state,
                            long long o2c_tile, long long o2c_tiles) {
  static_assert((o2c_turns + 2) * sizeof(o2c_t) <= O2C_STAGING_BYTES, "the tile is too large for shared memory");
  enum { o2c_threads = O2C_STAGING_THREADS, o2c_group = 16 };
  o2c_t *o2c_all = (o2c_t *)o2c_staging(), *o2c_run = o2c_all + threadIdx.x * o2c_turns;
  o2c_t *o2c_of_threads = o2c_all + o2c_threads * o2c_turns, *o2c_of_groups = (o2c_t *)o2c_team_slots() + 4;
  __syncthreads();
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) o2c_all[o2c_turn * o2c_threads + threadIdx.x] = o2c_values[o2c_turn];
  __syncthreads();
  o2c_t o2c_total = o2c_run[0];
  for (int o2c_i = 1; o2c_i < o2c_turns; o2c_i++) o2c_total = o2c_combine(o2c_total, o2c_run[o2c_i]);
  o2c_of_threads[threadIdx.x] = o2c_total;
  __syncthreads();
  /* The threads' totals become running totals within groups of 16, and the groups' within the tile. */
  if (threadIdx.x < o2c_threads / o2c_group) {
    o2c_t *o2c_members = o2c_of_threads + threadIdx.x * o2c_group;
    for (int o2c_i = 1; o2c_i < o2c_group; o2c_i++) o2c_members[o2c_i] = o2c_combine(o2c_members[o2c_i - 1], o2c_members[o2c_i]);
    o2c_of_groups[threadIdx.x] = o2c_members[o2c_group - 1];
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int o2c_i = 1; o2c_i < o2c_threads / o2c_group; o2c_i++) o2c_of_groups[o2c_i] = o2c_combine(o2c_of_groups[o2c_i - 1], o2c_of_groups[o2c_i]);
    o2c_total = o2c_of_groups[o2c_threads / o2c_group - 1];
  }
  o2c_total = o2c_look_back(o2c_target, o2c_total, o2c_combine, o2c_state, o2c_tile, o2c_tiles, o2c_of_threads + o2c_threads);
  if (threadIdx.x >= o2c_group) o2c_total = o2c_combine(o2c_total, o2c_of_groups[threadIdx.x / o2c_group - 1]);
  if (threadIdx.x % o2c_group) o2c_total = o2c_combine(o2c_total, o2c_of_threads[threadIdx.x - 1]);
  for (int o2c_i = 0; o2c_i < o2c_turns; o2c_i++) {
    const o2c_t o2c_next = o2c_combine(o2c_total, o2c_run[o2c_i]);
    o2c_run[o2c_i] = o2c_is_inclusive ? o2c_next : o2c_total;
    o2c_total = o2c_next;
  }
  __syncthreads();
  O2C_UNROLL
  for (int o2c_turn = 0; o2c_turn < o2c_turns; o2c_turn++) o2c_values[o2c_turn] = o2c_all[o2c_turn * o2c_threads + threadIdx.x];
}
