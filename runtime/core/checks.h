/* What a launch makes sure of before it picks an optimized kernel. In doubt, the answer is no. */
#pragma once
#include "core/launch.h"

static int o2c_span_of_entry(const o2c_entry *entry, o2c_block *span) {
  if (!entry) return 0;
  span->address = entry->range.key + entry->shift;
  span->bytes = entry->end - entry->range.key;
  return 1;
}

/* Finds all the device memory that a kernel may reach through a pointer of the host's. */
static int o2c_reach_of(o2c_device *device, const o2c_plan *plan, o2c_address host, o2c_block *span) {
  const o2c_entry *entry = NULL;
  int i, is_clear = 1;
  o2c_hold(&device->table);
  for (i = 0; i < plan->count; i++) {
    const o2c_item *item = &plan->items[i];
    if ((o2c_address)plan->maps[i].o2c_base != host || !item->anchor) continue;
    const o2c_entry *own = o2c_containing(device, item->anchor - item->shift);
    is_clear &= own && (!entry || entry == own);
    entry = own;
  }
  const int is_mapped = o2c_span_of_entry(entry ? entry : o2c_entry_for_pointer(device, host), span);
  o2c_let_go(&device->table);
  return is_mapped || !is_clear ? is_clear : o2c_find_allocation(device, host, span);
}

O2C_SHARED int o2c_apart_from(const o2c_region *region, const volatile void *written, ...) {
  o2c_device *device = &o2c_all.devices[region->o2c_device];
  const o2c_plan *plan = (const o2c_plan *)region->o2c_state;
  const void *next;
  o2c_block own = {0, 0}, other = {0, 0};
  int is_apart = !o2c_memory_is_shared() && o2c_reach_of(device, plan, (o2c_address)written, &own);
  va_list others;
  va_start(others, written);
  while (is_apart && (next = va_arg(others, const void *)) != region)
    is_apart = o2c_reach_of(device, plan, (o2c_address)next, &other) &&
               (other.address + other.bytes <= own.address || own.address + own.bytes <= other.address);
  va_end(others);
  return is_apart;
}

/* The device's addresses that a kernel may touch through one pointer. */
typedef struct {
  o2c_address first, end;
  int is_written;
  int is_present; /* all of its span lies in a block that the runtime knows */
} o2c_footprint;

/* Takes the rest of an O2C_FOOTPRINT. The kernel stays within its span, and also within the pointer's block. */
static o2c_footprint o2c_next_footprint(const o2c_region *region, int kind, va_list *list) {
  o2c_device *device = &o2c_all.devices[region->o2c_device];
  const o2c_plan *plan = (const o2c_plan *)region->o2c_state;
  const o2c_address host = (o2c_address)va_arg(*list, const volatile void *);
  const o2c_size size = va_arg(*list, o2c_size);
  const o2c_count first = va_arg(*list, o2c_count), end = va_arg(*list, o2c_count);
  o2c_footprint result = {0, ~(o2c_address)0, 0, 0};
  o2c_block block = {0, 0};
  o2c_parameter base;
  o2c_address low, high;
  o2c_count from, to;
  result.is_written = kind == O2C_IS_WRITTEN;
  o2c_translate(device, plan, host, &base);
  if (!o2c_memory_is_shared() && o2c_reach_of(device, plan, host, &block))
    result.first = block.address, result.end = block.address + block.bytes;
  else if (base.pointer != host)
    return result;
  if (!size || __builtin_mul_overflow(first, size, &from) || __builtin_mul_overflow(end, size, &to) ||
      __builtin_add_overflow(base.pointer, from, &low) || __builtin_add_overflow(base.pointer, to, &high))
    return result;
  result.is_present = block.bytes && low >= result.first && high <= result.end;
  if (low > result.first) result.first = low;
  if (high < result.end) result.end = high;
  return result;
}

O2C_SHARED int o2c_disjoint_list(const o2c_region *region, ...) {
  o2c_footprint all[O2C_MOST_FOOTPRINTS];
  int kind, count, i, is_disjoint = 1;
  va_list list;
  va_start(list, region);
  for (count = 0; is_disjoint && (kind = va_arg(list, int)) != O2C_LIST_END; count++) {
    const o2c_footprint own = all[count] = o2c_next_footprint(region, kind, &list);
    for (i = 0; i < count; i++)
      if ((own.is_written || all[i].is_written) && own.first < all[i].end && all[i].first < own.end) is_disjoint = 0;
  }
  va_end(list);
  return is_disjoint;
}

O2C_SHARED int o2c_are_present_list(const o2c_region *region, ...) {
  int kind, are_present = 1;
  va_list list;
  va_start(list, region);
  while (are_present && (kind = va_arg(list, int)) != O2C_LIST_END)
    are_present = o2c_next_footprint(region, kind, &list).is_present;
  va_end(list);
  return are_present;
}

O2C_SHARED int o2c_fits(const o2c_region *region, o2c_kernel *kernel, int threads) {
  O2C_DEFER_CANCELLATION;
  const int limit = o2c_get_teams_thread_limit();
  const o2c_loaded *loaded = o2c_load_kernel(o2c_lane_on(region->o2c_function, region->o2c_device), kernel);
  return loaded->max_threads >= (o2c_size)threads && (!limit || limit >= threads);
}

/* Half of what a multiprocessor holds is enough to hide the memory's delay. */
O2C_SHARED int o2c_fills(const o2c_region *region, o2c_count warps) {
  return warps >= 32 * (o2c_count)o2c_all.devices[region->o2c_device].multiprocessors;
}

O2C_SHARED int o2c_occupies(const o2c_region *region, o2c_count teams) {
  return teams >= (o2c_count)o2c_all.devices[region->o2c_device].multiprocessors;
}

/* The device's address for so many bytes of the host's, or 0 unless they are all mapped. */
static o2c_address o2c_copy_of(o2c_device *device, o2c_address host, o2c_size bytes) {
  o2c_hold(&device->table);
  const o2c_entry *entry = o2c_containing(device, host);
  const o2c_address copy = entry && host + bytes <= entry->end ? host + entry->shift : 0;
  o2c_let_go(&device->table);
  return copy;
}

/* A struct of which only later members are mapped is the base of its items. */
O2C_SHARED int o2c_is_mapped(const o2c_region *region, const volatile void *host) {
  o2c_parameter result;
  o2c_translate(&o2c_all.devices[region->o2c_device], (const o2c_plan *)region->o2c_state, (o2c_address)host, &result);
  return result.pointer != (o2c_address)host;
}

O2C_SHARED int o2c_are_attached_list(const o2c_region *region, ...) {
  O2C_DEFER_CANCELLATION;
  o2c_lane *lane = o2c_lane_on(region->o2c_function, region->o2c_device);
  o2c_address hosts[O2C_MOST_ATTACHED], stored[O2C_MOST_ATTACHED];
  const void *pointer;
  int count = 0, are_attached = !o2c_memory_is_shared();
  va_list list;
  va_start(list, region);
  while (are_attached && (pointer = va_arg(list, const void *)) != region) {
    const o2c_address copy = o2c_copy_of(lane->device, (o2c_address)pointer, sizeof *hosts);
    if (!(are_attached = copy != 0)) break;
    memcpy(&hosts[count], pointer, sizeof *hosts);
    o2c_download(lane, "a stored pointer", (o2c_address)&stored[count++], copy, sizeof *stored, 0);
  }
  va_end(list);
  if (count) o2c_finish(lane);
  while (are_attached && count--) {
    o2c_parameter expected;
    o2c_translate(lane->device, (const o2c_plan *)region->o2c_state, hosts[count], &expected);
    are_attached = expected.pointer == stored[count];
  }
  return are_attached;
}
