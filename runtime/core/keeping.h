/* Data that stays on the device from one region of a host loop to the next.

   The translator has proved that the loop's host code touches no array, and that its kernels write only
   what they map `from`, `tofrom` or `alloc`. So an entry that a region creates may outlive the region, by
   one more reference, and be copied back when the loop ends. What depends on addresses is decided here. */
#pragma once
#include "core/mapping.h"

enum {
  O2C_KEPT_RANGES = 32,
  /* The proof lets the host touch variables that are smaller than this. */
  O2C_LEAST_KEPT = 64
};

typedef struct {
  o2c_entry *entry;
  int is_changed;
} o2c_kept_range;

typedef struct {
  int loops, count;
  o2c_lane *lane;
  o2c_kept_range ranges[O2C_KEPT_RANGES];
} o2c_kept_data;

O2C_API __thread o2c_kept_data o2c_kept O2C_SYMBOL(kept);
O2C_SHARED __thread o2c_kept_data o2c_kept;

/* The caller holds `traffic`, here and below. */
static void o2c_return_kept(void) {
  o2c_lane *lane = o2c_kept.lane;
  int i;
  for (i = 0; i < o2c_kept.count; i++) {
    const o2c_entry *entry = o2c_kept.ranges[i].entry;
    const o2c_address begin = entry->range.key;
    if (o2c_kept.ranges[i].is_changed) o2c_download(lane, entry->name, begin, begin + entry->shift, entry->end - begin, 1);
  }
  if (lane->delivery_count) o2c_finish(lane);
  while (o2c_kept.count) {
    o2c_entry *entry = o2c_kept.ranges[--o2c_kept.count].entry;
    entry->references--;
    o2c_remove_dying(lane, entry->range.key, entry->end);
  }
}

static int o2c_touches(const o2c_item *item, const o2c_entry *entry) {
  return item->begin < item->end && item->begin < entry->end && entry->range.key < item->end;
}

/* Whether each item that touches the entry lies within it, and copies in some direction. */
static int o2c_suits(const o2c_plan *plan, const o2c_entry *entry) {
  int i;
  for (i = 0; i < plan->count; i++) {
    const o2c_item *item = &plan->items[i];
    const unsigned flags = plan->maps[i].o2c_flags;
    const int is_plain = (flags & O2C_TOFROM) && !(flags & (O2C_PARTS | O2C_JOINED));
    if (o2c_touches(item, entry) && !(is_plain && o2c_covers(entry, item->begin, item->end))) return 0;
  }
  return 1;
}

/* Whether the device can hold the items from this one on, beside all that it holds now. */
static int o2c_has_room(o2c_lane *lane, const o2c_plan *plan, int first) {
  for (; first < plan->count; first++) {
    const o2c_item *item = &plan->items[first];
    if (item->begin == item->end || o2c_overlapping(lane->device, item->begin, item->end)) continue;
    const o2c_block block = o2c_try_allocate(lane, plan->maps[first].o2c_name, item->end - item->begin);
    const int has_room = block.address && o2c_has_room(lane, plan, first + 1);
    o2c_release(lane, block);
    return has_room;
  }
  return 1;
}

/* Before a region's maps: gives everything back if any of it is in the region's way. */
static void o2c_make_way(o2c_lane *lane, const o2c_plan *plan) {
  o2c_size idle_bytes = 0;
  int suits = 1, i, j;
  for (i = 0; i < o2c_kept.count; i++) {
    const o2c_entry *entry = o2c_kept.ranges[i].entry;
    for (j = 0; j < plan->count && !o2c_touches(&plan->items[j], entry);) j++;
    if (j == plan->count) idle_bytes += entry->end - entry->range.key;
    suits &= o2c_suits(plan, entry);
  }
  if (!suits || idle_bytes > lane->device->memory / 8 || (idle_bytes && !o2c_has_room(lane, plan, 0))) o2c_return_kept();
}

/* After them: keeps each new entry that is one whole item, and notes which the region would copy back. */
static void o2c_keep_entries(o2c_lane *lane, const o2c_plan *plan) {
  int i, j;
  o2c_kept.lane = lane;
  for (i = 0; i < plan->count; i++) {
    const o2c_item *item = &plan->items[i];
    o2c_entry *entry = item->entry;
    const int is_new = entry && entry->created_by == lane->device->construct && entry->references == 1;
    if (!is_new || item->begin != entry->range.key || item->end != entry->end || !entry->block.address) continue;
    if (item->end - item->begin < O2C_LEAST_KEPT || o2c_kept.count == O2C_KEPT_RANGES || !o2c_suits(plan, entry)) continue;
    const o2c_kept_range range = {entry, 0};
    entry->references++;
    o2c_kept.ranges[o2c_kept.count++] = range;
  }
  for (i = 0; i < plan->count; i++)
    for (j = 0; j < o2c_kept.count; j++)
      o2c_kept.ranges[j].is_changed |= o2c_moves(&plan->maps[i], O2C_FROM) && o2c_touches(&plan->items[i], o2c_kept.ranges[j].entry);
}

static void o2c_map_and_keep(o2c_lane *lane, o2c_plan *plan, int form) {
  /* Another thread might find data present that it means to copy. */
  const int keeps = o2c_kept.loops && !o2c_is_crowded(lane->device);
  if (o2c_kept.count) o2c_make_way(lane, plan);
  o2c_map_plan(lane, plan, form);
  if (keeps) o2c_keep_entries(lane, plan);
}

O2C_SHARED void o2c_keep_data(void) { o2c_kept.loops++; }

O2C_SHARED void o2c_return_data_in(const char *function) {
  O2C_DEFER_CANCELLATION;
  if (!o2c_kept.loops || --o2c_kept.loops || !o2c_kept.count) return;
  o2c_kept.lane->function = function;
  o2c_hold(&o2c_kept.lane->device->traffic);
  o2c_return_kept();
  o2c_let_go(&o2c_kept.lane->device->traffic);
}
