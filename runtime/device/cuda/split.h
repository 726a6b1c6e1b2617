/* A long reduction that several blocks share, as one of a few that a kernel has. Each block folds its part, and the last
   of them to finish folds the parts, in a fixed order. */
#pragma once
#include "device/cuda/lanes.h"
#include "device/cuda/reduce.h"

/* How many blocks share each of so many reductions. Each of those that are shared needs one of the launch's counters. */
O2C_ON_DEVICE unsigned o2c_parts_of(long long o2c_reductions, int o2c_counters) {
  const bool o2c_are_few = o2c_reductions > 0 && o2c_reductions <= o2c_counters && o2c_reductions < gridDim.x;
  return o2c_are_few ? gridDim.x / (unsigned)o2c_reductions : 1;
}

/* The terms of each part. That is a multiple of the block's size, so that all parts are aligned alike. */
O2C_ON_DEVICE long long o2c_part_length(long long o2c_terms, unsigned o2c_parts) {
  return o2c_terms > 0 ? ((o2c_terms - 1) / o2c_parts / blockDim.x + 1) * blockDim.x : 0;
}

/* A minimum or maximum, and the least of the places that have it. */
template <class o2c_t, class o2c_op, class o2c_index> struct o2c_extremum : o2c_of_placed<o2c_op> {
  typedef o2c_placed<o2c_t, o2c_index> o2c_value;
  o2c_t *o2c_target;
  o2c_index *o2c_place;
  o2c_value o2c_own;

  __device__ o2c_value o2c_load() const { return {*o2c_target, *o2c_place}; }
  __device__ void o2c_finish(const o2c_value &o2c_old, const o2c_value &o2c_total) const {
    const o2c_value o2c_best = (*this)(o2c_old, o2c_total);
    *o2c_target = o2c_best.o2c_value;
    *o2c_place = o2c_best.o2c_place;
  }
};

/* Further items like that of o2c_into_object. */
template <class o2c_t, class o2c_op>
O2C_ON_DEVICE o2c_object<o2c_t, o2c_of_numbers<o2c_op>> o2c_into_number(o2c_t *o2c_target, o2c_plain<o2c_t> o2c_own, o2c_op) {
  return {o2c_target, o2c_own, {}};
}
template <class o2c_t, class o2c_op, class o2c_index>
O2C_ON_DEVICE o2c_extremum<o2c_t, o2c_op, o2c_index> o2c_into_extremum(o2c_t *o2c_target, o2c_t o2c_own, o2c_op, o2c_index *o2c_place,
                                                                       o2c_index o2c_own_place) {
  o2c_extremum<o2c_t, o2c_op, o2c_index> o2c_item;
  o2c_item.o2c_target = o2c_target;
  o2c_item.o2c_place = o2c_place;
  o2c_item.o2c_own = {o2c_own, o2c_own_place};
  return o2c_item;
}

/* Every thread of the block makes the call. It returns true in the one thread that then has the whole result. */
template <class o2c_item> O2C_ON_DEVICE bool o2c_join_parts(void *o2c_arrivals, void *o2c_partials, unsigned o2c_parts, o2c_item o2c_all) {
  const unsigned o2c_part = blockIdx.x % o2c_parts;
  o2c_all.o2c_own = o2c_fold_block(o2c_all.o2c_own, o2c_team_size(), o2c_all);
  return o2c_join_blocks((unsigned *)o2c_arrivals + (o2c_parts > 1 ? blockIdx.x / o2c_parts : 0),
                         (o2c_slot_of<o2c_item> *)o2c_partials + (blockIdx.x - o2c_part), o2c_part, o2c_parts, o2c_all);
}

template <class o2c_one, class o2c_other, class... o2c_items>
O2C_ON_DEVICE bool o2c_join_parts(void *o2c_arrivals, void *o2c_partials, unsigned o2c_parts, o2c_one o2c_first, o2c_other o2c_second,
                                  o2c_items... o2c_rest) {
  return o2c_join_parts(o2c_arrivals, o2c_partials, o2c_parts, o2c_pair_of(o2c_first, o2c_second), o2c_rest...);
}
