/* What the threads of a team do together: votes, broadcasts and folds. Every thread of the
   block makes each call. The order of a fold depends only on the sizes of warp, block and grid. */
#pragma once
#include "device/cuda/atomic.h"

enum { O2C_SLOT_BYTES = 16 };

/* To CUDA's compilers warpSize is no constant, and loops over it would not be unrolled. */
#if defined(__CUDA_ARCH__) && !defined(O2C_HIP)
#define O2C_WARP 32
#else
#define O2C_WARP warpSize
#endif

/* Numbers that hold in a grid of any dimensions. Warps are made of threads in this order. */
O2C_ON_DEVICE unsigned o2c_thread_in_team() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
O2C_ON_DEVICE unsigned o2c_team_size() { return blockDim.x * blockDim.y * blockDim.z; }
O2C_ON_DEVICE unsigned o2c_team_in_grid() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
O2C_ON_DEVICE long long o2c_thread_in_grid() { return (long long)o2c_team_in_grid() * o2c_team_size() + o2c_thread_in_team(); }

/* A loop's iterations, from a count that is negative if it has none. */
O2C_ON_DEVICE unsigned o2c_at_least_zero(long long o2c_number) { return o2c_number > 0 ? (unsigned)o2c_number : 0; }

/* Makes nvcc work out anew what depends on the number. It would rather spill the results of the last time. */
O2C_ON_DEVICE int o2c_afresh(int o2c_number) {
#if defined(__NVCC__) && defined(__CUDA_ARCH__)
  __asm__ __volatile__("" : "+r"(o2c_number));
#endif
  return o2c_number;
}

/* One slot for each warp, for all types and call sites. A barrier precedes each write to it. */
O2C_ON_DEVICE void *o2c_team_slots() {
  __shared__ __attribute__((__aligned__(O2C_SLOT_BYTES))) unsigned char o2c_slots[32 * O2C_SLOT_BYTES];
  return o2c_slots;
}

/* As o2c_team_slots, for a type that may be too large for those. */
template <class o2c_t> O2C_ON_DEVICE o2c_t *o2c_slots_for() {
  if (sizeof(o2c_t) <= O2C_SLOT_BYTES) return (o2c_t *)o2c_team_slots();
  __shared__ __attribute__((__aligned__(O2C_SLOT_BYTES))) unsigned char o2c_slots[sizeof(o2c_t) > O2C_SLOT_BYTES ? 32 * sizeof(o2c_t) : 1];
  return (o2c_t *)o2c_slots;
}

/* Where the threads of a block of up to 256 pass values to each other: 64 bytes for each, and 8 of padding. */
enum { O2C_STAGING_THREADS = 256, O2C_STAGING_BYTES = 72 };
template <class = void> O2C_ON_DEVICE void *o2c_staging() {
  __shared__ __attribute__((__aligned__(16))) unsigned char o2c_room[O2C_STAGING_THREADS * O2C_STAGING_BYTES];
  return o2c_room;
}

/* A barrier that tells whether any thread voted true. */
O2C_ON_DEVICE bool o2c_team_any(bool o2c_vote) {
#ifdef O2C_HIP
  /* HIP's own vote promises no fence, and hipcc 5.2 cannot compile it at -O0. */
  volatile int *o2c_slot = (int *)o2c_team_slots();
  __syncthreads();
  if (o2c_thread_in_team() == 0) *o2c_slot = 0;
  __syncthreads();
  if (o2c_vote) *o2c_slot = 1;
  __syncthreads();
  return *o2c_slot != 0;
#else
  return __syncthreads_or(o2c_vote) != 0;
#endif
}

/* A barrier for a branch in a `parallel` that leaves some of the block's threads idle. They get
   thread 0's condition, so that they reach the same barriers; active threads keep their own. */
O2C_ON_DEVICE bool o2c_follow(bool o2c_active, bool o2c_condition) {
  const bool o2c_first = o2c_team_any(o2c_thread_in_team() == 0 && o2c_condition);
  return o2c_active ? o2c_condition : o2c_first;
}

/* Thread 0's value. */
O2C_ON_DEVICE long long o2c_team_broadcast(long long o2c_value) {
  long long *o2c_slot = (long long *)o2c_team_slots();
  __syncthreads();
  if (o2c_thread_in_team() == 0) *o2c_slot = o2c_value;
  __syncthreads();
  return *o2c_slot;
}

/* How many of the block's first `threads` threads are in the caller's warp. */
O2C_ON_DEVICE unsigned o2c_lanes_below(unsigned o2c_threads) {
  const unsigned o2c_width = O2C_WARP, o2c_first = o2c_thread_in_team() / o2c_width * o2c_width;
  return o2c_threads <= o2c_first ? 0 : o2c_threads - o2c_first < o2c_width ? o2c_threads - o2c_first : o2c_width;
}

template <class o2c_t> O2C_ON_DEVICE o2c_t o2c_shuffle_down(o2c_t o2c_value, unsigned o2c_distance, unsigned o2c_in_warp) {
  typedef o2c_pieces<o2c_t, typename o2c_unsigned_of<sizeof(o2c_t) <= 4 ? 4 : 8>::o2c_type> o2c_bits;
  o2c_bits o2c_parts = o2c_bits::o2c_of(o2c_value);
  for (int o2c_i = 0; o2c_i < o2c_bits::o2c_length; o2c_i++) {
#ifdef O2C_HIP
    o2c_parts.o2c_at[o2c_i] = __shfl_down(o2c_parts.o2c_at[o2c_i], o2c_distance);
    (void)o2c_in_warp;
#else
    typedef decltype(__activemask()) o2c_lanes;
    const o2c_lanes o2c_present = ~(o2c_lanes)0 >> (8 * sizeof(o2c_lanes) - o2c_in_warp);
    o2c_parts.o2c_at[o2c_i] = __shfl_down_sync(o2c_present, o2c_parts.o2c_at[o2c_i], o2c_distance);
#endif
  }
  return o2c_parts.o2c_get();
}

/* Folds the values of the warp's first `count` lanes into lane 0's. A lower lane's is always the left operand. */
template <class o2c_t, class o2c_op> O2C_ON_DEVICE o2c_t o2c_fold_warp(o2c_t o2c_value, unsigned o2c_count, o2c_op o2c_combine) {
  const unsigned o2c_width = O2C_WARP, o2c_lane = o2c_thread_in_team() % o2c_width;
  const unsigned o2c_in_warp = o2c_lanes_below(o2c_team_size());
  const auto o2c_step = [&](unsigned o2c_distance, unsigned o2c_lanes) O2C_AT_EACH_CALL {
    const o2c_t o2c_other = o2c_shuffle_down(o2c_value, o2c_distance, o2c_lanes);
    if (o2c_lane + o2c_distance < o2c_count) o2c_value = o2c_combine(o2c_value, o2c_other);
  };
  /* A shuffle is much cheaper if its mask is a constant. Few blocks end in a part of a warp. */
  if (o2c_in_warp == o2c_width) {
    for (unsigned o2c_distance = 1; o2c_distance < o2c_width; o2c_distance *= 2)
      if (o2c_distance < o2c_count) o2c_step(o2c_distance, o2c_width);
  } else {
    O2C_KEEP_ROLLED
    for (unsigned o2c_distance = 1; o2c_distance < o2c_count; o2c_distance *= 2) o2c_step(o2c_distance, o2c_in_warp);
  }
  return o2c_value;
}

/* Folds the values of the block's first `count` threads into thread 0's. */
template <class o2c_t, class o2c_op> O2C_ON_DEVICE o2c_t o2c_fold_block(o2c_t o2c_value, unsigned o2c_count, o2c_op o2c_combine) {
  const unsigned o2c_width = O2C_WARP, o2c_warps = (o2c_count + o2c_width - 1) / o2c_width;
  o2c_t *o2c_slots = o2c_slots_for<o2c_t>();
  o2c_value = o2c_fold_warp(o2c_value, o2c_lanes_below(o2c_count), o2c_combine);
  __syncthreads();
  if (o2c_thread_in_team() % o2c_width == 0) o2c_slots[o2c_thread_in_team() / o2c_width] = o2c_value;
  __syncthreads();
  if (o2c_thread_in_team() >= o2c_width) return o2c_value;
  if (o2c_thread_in_team() < o2c_warps) o2c_value = o2c_slots[o2c_thread_in_team()];
  return o2c_fold_warp(o2c_value, o2c_warps, o2c_combine);
}

/* Combines all threads' values with thread 0's `*target`. The others see it after the caller's barrier. */
template <class o2c_t, class o2c_op> O2C_ON_DEVICE void o2c_reduce_team(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine) {
  o2c_plain<o2c_t> *o2c_place = (o2c_plain<o2c_t> *)o2c_target;
  o2c_value = o2c_fold_block(o2c_value, o2c_team_size(), o2c_combine);
  if (o2c_thread_in_team() == 0) *o2c_place = o2c_combine(*o2c_place, o2c_value);
}
