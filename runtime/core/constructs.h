/* The entry points for regions and data constructs: what they lock and when they wait. */
#pragma once
#include "core/keeping.h"

enum { O2C_DO_MAP, O2C_DO_UNMAP, O2C_DO_UPDATE };

/* Mapping is atomic with no `depend` clause to ask for it. So a task follows the task that brought its data to the
   device, and one that takes data away or changes a pointer in it follows all that use it. */
static void o2c_order_plan(const o2c_lane *lane, const o2c_plan *plan, int action, int form) {
  int i;
  if (o2c_queued.task && form == O2C_STRUCTURED && action == O2C_DO_UNMAP) return;
  for (i = 0; i < plan->count; i++) {
    const o2c_map *map = &plan->maps[i];
    const o2c_item *item = &plan->items[i];
    const o2c_address slot = (o2c_address)map->o2c_pointer;
    const o2c_entry *entry = o2c_entry_of_item(lane->device, map, item);
    if (slot && action != O2C_DO_UPDATE && o2c_containing(lane->device, slot))
      o2c_use_data(lane, slot, slot + sizeof slot, action == O2C_DO_UNMAP || !o2c_attachment_of(lane->device, map));
    if (entry && (action == O2C_DO_UNMAP || item->begin == item->end))
      o2c_use_data(lane, entry->range.key, entry->end, action == O2C_DO_UNMAP);
    else if (entry || (action == O2C_DO_MAP && form == O2C_STANDALONE))
      o2c_use_data(lane, item->begin, item->end, !entry || map->o2c_flags & O2C_ALWAYS);
  }
}

static void o2c_carry_out(o2c_lane *lane, o2c_plan *plan, int action, int form) {
  O2C_DEFER_CANCELLATION;
  o2c_device *device = lane->device;
  const int maps_memory = plan->count && !o2c_memory_is_shared();
  /* Waiting for a kernel with `traffic` held would stall the other threads. */
  if (o2c_is_crowded(device)) o2c_finish(lane);
  o2c_hold(&device->traffic);
  if (maps_memory && o2c_has_tasks()) o2c_order_plan(lane, plan, action, form);
  if (maps_memory && action == O2C_DO_MAP) o2c_map_and_keep(lane, plan, form);
  if (maps_memory && action == O2C_DO_UNMAP) o2c_unmap_plan(lane, plan, form);
  if (maps_memory && action == O2C_DO_UPDATE) o2c_update_plan(lane, plan);
  const int may_be_seen = (O2C_LOAD(device->exposed) && !o2c_queued.task) || o2c_memory_is_shared();
  if (o2c_is_crowded(device) || (form == O2C_STANDALONE && may_be_seen)) o2c_finish(lane);
  o2c_let_go(&device->traffic);
}

O2C_SHARED int o2c_begin_in(const char *function, o2c_region *region, int device, const o2c_map *maps, int count) {
  o2c_lane *lane = o2c_lane_for_construct(function, device);
  region->o2c_function = function;
  region->o2c_device = lane ? lane->device->number : (int)O2C_HOST;
  region->o2c_maps = maps;
  region->o2c_map_count = count;
  region->o2c_state = NULL;
  if (!lane) return 0;
  o2c_plan *plan = o2c_take_plan(function, maps, count);
  region->o2c_state = plan;
  o2c_carry_out(lane, plan, O2C_DO_MAP, O2C_STRUCTURED);
  return 1;
}

/* Data that is only kept may be given back at any region's start. */
static int o2c_may_fuse(o2c_lane *lane, const o2c_plan *plan) {
  o2c_size absent = 0;
  int i, j;
  for (i = 0; i < plan->count; i++) {
    const o2c_item *item = &plan->items[i];
    const o2c_entry *entry = o2c_entry_of_item(lane->device, &plan->maps[i], item);
    for (j = 0; j < o2c_kept.count && o2c_kept.ranges[j].entry != entry;) j++;
    if (plan->maps[i].o2c_flags & O2C_PRESENT && (!entry || j < o2c_kept.count)) return 0;
    if (!entry && !(plan->maps[i].o2c_flags & O2C_SINGLE)) absent += item->end - item->begin;
  }
  return !absent || (absent <= lane->device->memory / 8 && o2c_has_room(lane, plan, 0));
}

O2C_SHARED int o2c_begin_fused_in(const char *function, o2c_region *region, const o2c_map *maps, int count) {
  O2C_DEFER_CANCELLATION;
  o2c_lane *lane = o2c_lane_for_construct(function, O2C_DEFAULT_DEVICE);
  region->o2c_state = NULL;
  if (!lane) return 0;
  o2c_plan *plan = o2c_take_plan(function, maps, count);
  o2c_hold(&lane->device->traffic);
  const int may_fuse = o2c_memory_is_shared() || o2c_may_fuse(lane, plan);
  o2c_let_go(&lane->device->traffic);
  o2c_return_plan(plan);
  return may_fuse && o2c_begin_in(function, region, lane->device->number, maps, count);
}

static void o2c_finish_lanes(void) {
  O2C_DEFER_CANCELLATION;
  o2c_lane **lanes = o2c_this_thread()->lanes;
  int i;
  for (i = 0; lanes && i < o2c_all.device_count; i++)
    if (lanes[i]) o2c_finish(lanes[i]);
}

O2C_SHARED void o2c_end_queued(o2c_region *region) {
  o2c_plan *plan = (o2c_plan *)region->o2c_state;
  if (!plan) return;
  o2c_carry_out(o2c_lane_on(region->o2c_function, region->o2c_device), plan, O2C_DO_UNMAP, O2C_STRUCTURED);
  o2c_return_plan(plan);
  region->o2c_state = NULL;
  /* The host would see the kernels at work in its own variables. */
  if (o2c_memory_is_shared() || o2c_queued.shares_memory) o2c_finish_lanes();
  o2c_queued.shares_memory = 0;
}

O2C_SHARED void o2c_wait(void) {
  if (!o2c_queued.task && !o2c_queued.callers_wait[O2C_FOR_REGIONS]) o2c_finish_lanes();
}

O2C_SHARED void o2c_end(o2c_region *region) {
  if (!region->o2c_state) return;
  o2c_end_queued(region);
  o2c_wait();
}

static void o2c_stand_alone(const char *function, int device, const o2c_map *maps, int count, int action) {
  o2c_lane *lane = o2c_lane_for_construct(function, device);
  if (!lane) return;
  o2c_plan *plan = o2c_take_plan(function, maps, count);
  o2c_carry_out(lane, plan, action, O2C_STANDALONE);
  o2c_return_plan(plan);
}

O2C_SHARED void o2c_enter_data_in(const char *function, int device, const o2c_map *maps, int count) {
  o2c_stand_alone(function, device, maps, count, O2C_DO_MAP);
}

O2C_SHARED void o2c_exit_data_in(const char *function, int device, const o2c_map *maps, int count) {
  o2c_stand_alone(function, device, maps, count, O2C_DO_UNMAP);
}

O2C_SHARED void o2c_update_in(const char *function, int device, const o2c_map *maps, int count) {
  o2c_stand_alone(function, device, maps, count, O2C_DO_UPDATE);
}

/* Turns a host pointer into the device's. The region's own items come first, because the base of a
   section may lie inside another entry. */
static void o2c_translate(o2c_device *device, const o2c_plan *plan, o2c_address host, o2c_parameter *result) {
  int i;
  result->pointer = result->anchor = host;
  for (i = 0; plan && i < plan->count; i++) {
    const o2c_item *item = &plan->items[i];
    if ((o2c_address)plan->maps[i].o2c_base != host || !item->anchor) continue;
    result->pointer = host + item->shift;
    result->anchor = item->anchor;
    return;
  }
  o2c_hold(&device->table);
  const o2c_entry *entry = o2c_entry_for_pointer(device, host);
  if (entry) {
    result->pointer = host + entry->shift;
    result->anchor = entry->range.key + entry->shift;
  }
  o2c_let_go(&device->table);
}

/* The program may hand a device address to a library that does not follow our stream. */
static void o2c_expose(o2c_lane *lane) {
  O2C_DEFER_CANCELLATION;
  O2C_STORE(lane->device->exposed, 1);
  o2c_finish(lane);
}

O2C_SHARED void *o2c_device_address(const o2c_region *region, const volatile void *host) {
  o2c_parameter result;
  if (region->o2c_device == O2C_HOST) return (void *)(o2c_address)host;
  o2c_lane *lane = o2c_lane_on(region->o2c_function, region->o2c_device);
  o2c_expose(lane);
  o2c_translate(lane->device, (const o2c_plan *)region->o2c_state, (o2c_address)host, &result);
  return (void *)result.pointer;
}
