/* Reductions across teams. Every thread of the grid makes each call. Each block leaves its part in memory that
   O2C_PARTIALS provides, and the last block to finish folds the parts, in a fixed order.

   An item is a list item's original, a thread's copy and an operator. Two items make a larger one, so any number of
   them take one fold. */
#pragma once
#include "device/cuda/team.h"

/* So many numbers under a built-in operator. Their update is atomic, since other kernels may share the original. */
template <class o2c_t, int o2c_length, class o2c_op> struct o2c_numbers {
  struct o2c_value { o2c_t o2c_at[o2c_length]; };
  o2c_t *o2c_target;
  o2c_value o2c_own;

  __device__ o2c_value operator()(o2c_value o2c_a, const o2c_value &o2c_b) const {
    for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) o2c_a.o2c_at[o2c_i] = o2c_op()(o2c_a.o2c_at[o2c_i], o2c_b.o2c_at[o2c_i]);
    return o2c_a;
  }
  __device__ o2c_value o2c_load() const {
    o2c_value o2c_old;
    for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) o2c_old.o2c_at[o2c_i] = o2c_atomic_load(o2c_target + o2c_i);
    return o2c_old;
  }
  __device__ void o2c_finish(o2c_value o2c_old, const o2c_value &o2c_total) const {
    O2C_UNROLL
    for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) {
      o2c_t o2c_seen = o2c_old.o2c_at[o2c_i];
      while (!o2c_compare_exchange(o2c_target + o2c_i, &o2c_seen, o2c_op()(o2c_seen, o2c_total.o2c_at[o2c_i]))) {}
    }
  }
};

/* An object whose update is not atomic, as under the combiner of a `declare reduction`. */
template <class o2c_t, class o2c_op> struct o2c_object {
  typedef o2c_t o2c_value;
  o2c_t *o2c_target;
  o2c_t o2c_own;
  o2c_op o2c_combine;

  __device__ o2c_t operator()(const o2c_t &o2c_a, const o2c_t &o2c_b) const { return o2c_combine(o2c_a, o2c_b); }
  __device__ o2c_t o2c_load() const { return *o2c_target; }
  __device__ void o2c_finish(const o2c_t &o2c_old, const o2c_t &o2c_total) const { *o2c_target = o2c_combine(o2c_old, o2c_total); }
};

template <class o2c_one, class o2c_other> struct o2c_both {
  struct o2c_value {
    typename o2c_one::o2c_value o2c_first;
    typename o2c_other::o2c_value o2c_second;
  };
  o2c_one o2c_first;
  o2c_other o2c_second;
  o2c_value o2c_own;

  __device__ o2c_value operator()(const o2c_value &o2c_a, const o2c_value &o2c_b) const {
    return {o2c_first(o2c_a.o2c_first, o2c_b.o2c_first), o2c_second(o2c_a.o2c_second, o2c_b.o2c_second)};
  }
  __device__ o2c_value o2c_load() const { return {o2c_first.o2c_load(), o2c_second.o2c_load()}; }
  __device__ void o2c_finish(const o2c_value &o2c_old, const o2c_value &o2c_total) const {
    o2c_first.o2c_finish(o2c_old.o2c_first, o2c_total.o2c_first);
    o2c_second.o2c_finish(o2c_old.o2c_second, o2c_total.o2c_second);
  }
};

template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_numbers<o2c_plain<o2c_t>, 1, o2c_op> o2c_into(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_own, o2c_op) {
  return {(o2c_plain<o2c_t> *)o2c_target, {{o2c_own}}};
}
template <class o2c_t, int o2c_length, class o2c_op>
O2C_ON_DEVICE o2c_numbers<o2c_t, o2c_length, o2c_op> o2c_into(o2c_t *o2c_target, const o2c_t (&o2c_own)[o2c_length], o2c_op) {
  o2c_numbers<o2c_t, o2c_length, o2c_op> o2c_item = {o2c_target, {}};
  for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) o2c_item.o2c_own.o2c_at[o2c_i] = o2c_own[o2c_i];
  return o2c_item;
}
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_object<o2c_t, o2c_op> o2c_into_object(o2c_t *o2c_target, const o2c_plain<o2c_t> &o2c_own, o2c_op o2c_combine) {
  return {o2c_target, o2c_own, o2c_combine};
}

template <class o2c_one, class o2c_other> O2C_ON_DEVICE o2c_both<o2c_one, o2c_other> o2c_pair_of(o2c_one o2c_first, o2c_other o2c_second) {
  return {o2c_first, o2c_second, {o2c_first.o2c_own, o2c_second.o2c_own}};
}

template <class o2c_item> using o2c_slot_of = o2c_pieces<typename o2c_item::o2c_value, unsigned>;

/* Combines thread 0's value of each of so many blocks with the original. Each block has a slot, and they share a counter.
   Returns true in the thread that has updated the original. */
template <class o2c_item>
O2C_ON_DEVICE bool o2c_join_blocks(unsigned *o2c_arrivals, o2c_slot_of<o2c_item> *o2c_slots, unsigned o2c_own_slot, unsigned o2c_blocks,
                                   const o2c_item &o2c_all) {
  typedef o2c_slot_of<o2c_item> o2c_slot;
  const unsigned o2c_thread = o2c_thread_in_team();
  auto o2c_value = o2c_all.o2c_own;
  if (o2c_blocks > 1) {
    bool o2c_is_last = false;
    if (o2c_thread == 0) {
      o2c_slot::o2c_of(o2c_value).o2c_store(o2c_slots + o2c_own_slot);
      __threadfence();
      /* The last increment wraps the counter round to zero. */
      o2c_is_last = atomicInc(o2c_arrivals, o2c_blocks - 1) == o2c_blocks - 1;
      __threadfence();
    }
    if (!o2c_team_any(o2c_is_last)) return false;
  }
  /* The original may be in host memory, so the load starts now and the fold hides its delay. */
  const auto o2c_old = o2c_thread == 0 ? o2c_all.o2c_load() : o2c_value;
  if (o2c_blocks > 1) {
    for (unsigned o2c_block = o2c_thread; o2c_block < o2c_blocks; o2c_block += o2c_team_size()) {
      const auto o2c_partial = o2c_slot::o2c_load(o2c_slots + o2c_block).o2c_get();
      o2c_value = o2c_block == o2c_thread ? o2c_partial : o2c_all(o2c_value, o2c_partial);
    }
    o2c_value = o2c_fold_block(o2c_value, o2c_blocks < o2c_team_size() ? o2c_blocks : o2c_team_size(), o2c_all);
  }
  if (o2c_thread == 0) o2c_all.o2c_finish(o2c_old, o2c_value);
  return o2c_thread == 0;
}

/* The same for all blocks of the grid. */
template <class o2c_item> O2C_ON_DEVICE void o2c_reduce_leaders(void *o2c_partials, const o2c_item &o2c_all) {
  o2c_join_blocks((unsigned *)o2c_partials, (o2c_slot_of<o2c_item> *)((char *)o2c_partials + O2C_PARTIALS_HEADER), o2c_team_in_grid(),
                  gridDim.x * gridDim.y * gridDim.z, o2c_all);
}

/* Combines the values of all threads of the grid with the originals. */
template <class o2c_item> O2C_ON_DEVICE void o2c_reduce_all(void *o2c_partials, o2c_item o2c_all) {
  o2c_all.o2c_own = o2c_fold_block(o2c_all.o2c_own, o2c_team_size(), o2c_all);
  o2c_reduce_leaders(o2c_partials, o2c_all);
}

#define O2C_OF_SEVERAL(o2c_reduce)                                                                                   \
  template <class o2c_one, class o2c_other, class... o2c_items>                                                      \
  O2C_ON_DEVICE void o2c_reduce(void *o2c_partials, o2c_one o2c_first, o2c_other o2c_second, o2c_items... o2c_rest) { \
    o2c_reduce(o2c_partials, o2c_pair_of(o2c_first, o2c_second), o2c_rest...);                                       \
  }
O2C_OF_SEVERAL(o2c_reduce_leaders)
O2C_OF_SEVERAL(o2c_reduce_all)
#undef O2C_OF_SEVERAL

/* The same two for one number. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE void o2c_reduce_teams(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine, void *o2c_partials) {
  o2c_reduce_leaders(o2c_partials, o2c_into(o2c_target, o2c_value, o2c_combine));
}
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE void o2c_reduce_grid(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_value, o2c_op o2c_combine, void *o2c_partials) {
  o2c_reduce_all(o2c_partials, o2c_into(o2c_target, o2c_value, o2c_combine));
}
