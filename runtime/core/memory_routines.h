/* OpenMP's device memory routines. Under unified shared memory all memory is the host's. */
#pragma once
#include "core/constructs.h"

/* The lane that reaches a device's memory; null if the host does. */
static o2c_lane *o2c_memory_lane(const char *routine, int device) {
  o2c_lane *lane = o2c_lane_for_routine(routine, device);
  if (!lane || !o2c_memory_is_shared()) return lane;
  o2c_finish(lane);
  return NULL;
}

/* A full device gives null, as the specification says. */
O2C_SHARED void *o2c_target_alloc(o2c_size bytes, int number) {
  O2C_DEFER_CANCELLATION;
  o2c_lane *lane = o2c_memory_lane("omp_target_alloc", number);
  if (!bytes || o2c_is_negative(bytes)) return NULL;
  if (!lane) return malloc(bytes);
  const o2c_block block = o2c_try_allocate(lane, "the requested memory", bytes);
  if (block.address) o2c_driver_label(lane, "omp_target_alloc", block.address, bytes);
  if (!block.address) return NULL;
  o2c_expose(lane);
  o2c_allocation *allocation = O2C_NEW(o2c_allocation, 1);
  allocation->node.key = block.address;
  allocation->block = block;
  o2c_hold(&lane->device->pool);
  o2c_tree_insert(&lane->device->allocations, &allocation->node);
  o2c_let_go(&lane->device->pool);
  return (void *)block.address;
}

O2C_SHARED void o2c_target_free(void *pointer, int number) {
  O2C_DEFER_CANCELLATION;
  o2c_lane *lane = o2c_memory_lane("omp_target_free", number);
  if (!lane || !pointer) {
    free(pointer);
    return;
  }
  o2c_hold(&lane->device->pool);
  o2c_allocation *allocation = (o2c_allocation *)o2c_tree_find(lane->device->allocations, (o2c_address)pointer);
  if (!allocation)
    o2c_fail("in omp_target_free: %p did not come from omp_target_alloc on device %d, or is freed already", pointer, number);
  o2c_tree_remove(&lane->device->allocations, &allocation->node);
  o2c_let_go(&lane->device->pool);
  o2c_release(lane, allocation->block);
  free(allocation);
}

/* One end of a copy. */
typedef struct {
  o2c_lane *lane;
  o2c_address address;
  const o2c_size *offsets, *shape;
} o2c_copy_end;

static int o2c_copy_directly(o2c_copy_end to, o2c_copy_end from, o2c_size bytes) {
  o2c_lane *lane = to.lane;
  int is_queued = 0;
  o2c_finish(from.lane);
  const double start = o2c_profile_start();
  o2c_check(lane, o2c_driver_copy_from_peer(lane->device, lane->stream, to.address, from.lane->device, from.address, bytes, &is_queued),
            "copy", "memory");
  if (!is_queued) return 0;
  lane->busy = 1;
  if (o2c_all.settings.trace)
    o2c_say("copy memory between device %d and device %d, %zu bytes, in %s", from.lane->device->number, lane->device->number, bytes,
            lane->function);
  o2c_profile_stop(lane, start, "from peer", "memory", bytes);
  return 1;
}

static void o2c_copy_through_host(o2c_copy_end to, o2c_copy_end from, o2c_size bytes) {
  const o2c_size step = o2c_least(bytes, 64 * O2C_MIB);
  char *buffer = (char *)o2c_host_resize(NULL, step);
  o2c_size at;
  for (at = 0; at < bytes; at += step) {
    o2c_download(from.lane, "memory", (o2c_address)buffer, from.address + at, o2c_least(step, bytes - at), 0);
    o2c_finish(from.lane);
    o2c_upload(to.lane, "memory", to.address + at, (o2c_address)buffer, o2c_least(step, bytes - at), 0);
  }
  free(buffer);
}

static void o2c_copy_between(o2c_copy_end to, o2c_copy_end from, o2c_size bytes) {
  if (!bytes) return;
  if (!to.lane && !from.lane) {
    memmove((void *)to.address, (const void *)from.address, bytes);
  } else if (!from.lane) {
    o2c_upload(to.lane, "memory", to.address, from.address, bytes, 0);
  } else if (!to.lane) {
    o2c_download(from.lane, "memory", to.address, from.address, bytes, 0);
  } else if (to.lane != from.lane) {
    if (!o2c_copy_directly(to, from, bytes)) o2c_copy_through_host(to, from, bytes);
  } else {
    const double start = o2c_announce_copy(to.lane, "memory", "within", bytes);
    o2c_queue_copy(to.lane, "memory", to.address, from.address, bytes, O2C_WITHIN_DEVICE);
    o2c_profile_stop(to.lane, start, "on device", "memory", bytes);
  }
}

O2C_SHARED int o2c_target_memcpy(void *destination, const void *source, o2c_size bytes, o2c_size to_offset,
                                 o2c_size from_offset, int to_device, int from_device) {
  O2C_DEFER_CANCELLATION;
  const char *routine = "omp_target_memcpy";
  const o2c_copy_end to = {o2c_memory_lane(routine, to_device), (o2c_address)destination + to_offset, NULL, NULL};
  const o2c_copy_end from = {o2c_memory_lane(routine, from_device), (o2c_address)source + from_offset, NULL, NULL};
  if (bytes && (!destination || !source || o2c_is_negative(bytes))) return 1;
  o2c_copy_between(to, from, bytes);
  o2c_wait();
  return 0;
}

/* Steps to one index of the outermost of `rank` dimensions. */
static o2c_copy_end o2c_slice(o2c_copy_end end, o2c_size element, int rank, o2c_size index) {
  o2c_size stride = element;
  int i;
  for (i = 1; i < rank; i++) stride *= end.shape[i];
  end.address += (end.offsets[0] + index) * stride;
  end.offsets++;
  end.shape++;
  return end;
}

static void o2c_copy_rectangle(o2c_copy_end to, o2c_copy_end from, o2c_size element, int rank, const o2c_size *volume) {
  o2c_size i;
  if (rank == 1) {
    o2c_copy_between(o2c_slice(to, element, 1, 0), o2c_slice(from, element, 1, 0), volume[0] * element);
    return;
  }
  for (i = 0; i < volume[0]; i++)
    o2c_copy_rectangle(o2c_slice(to, element, rank, i), o2c_slice(from, element, rank, i), element, rank - 1, volume + 1);
}

O2C_SHARED int o2c_target_memcpy_rect(void *destination, const void *source, o2c_size element, int rank,
                                      const o2c_size *volume, const o2c_size *to_offsets, const o2c_size *from_offsets,
                                      const o2c_size *to_shape, const o2c_size *from_shape, int to_device, int from_device) {
  O2C_DEFER_CANCELLATION;
  const char *routine = "omp_target_memcpy_rect";
  const o2c_copy_end to = {o2c_memory_lane(routine, to_device), (o2c_address)destination, to_offsets, to_shape};
  const o2c_copy_end from = {o2c_memory_lane(routine, from_device), (o2c_address)source, from_offsets, from_shape};
  int i;
  /* Two null pointers ask how many dimensions are supported. */
  if (!destination && !source) return INT_MAX;
  if (!destination || !source || rank < 1 || !volume || !to_offsets || !from_offsets || !to_shape || !from_shape) return 1;
  for (i = 1; i < rank; i++)
    if (to_offsets[i] + volume[i] > to_shape[i] || from_offsets[i] + volume[i] > from_shape[i]) return 1;
  /* Whole rows make one longer element. */
  while (rank > 1 && volume[rank - 1] == to_shape[rank - 1] && volume[rank - 1] == from_shape[rank - 1])
    element *= volume[--rank];
  o2c_copy_rectangle(to, from, element, rank, volume);
  o2c_wait();
  return 0;
}

/* The device address of a mapped byte, or 0. It waits for a mapping that is under way. */
static o2c_address o2c_mapped_address(o2c_device *device, o2c_address host) {
  o2c_hold(&device->traffic);
  const o2c_entry *entry = o2c_containing(device, host);
  const o2c_address address = entry ? host + entry->shift : 0;
  o2c_let_go(&device->traffic);
  return address;
}

O2C_SHARED int o2c_target_is_present(const void *host, int number) {
  const o2c_lane *lane = o2c_memory_lane("omp_target_is_present", number);
  return !lane || o2c_mapped_address(lane->device, (o2c_address)host) != 0;
}

O2C_SHARED void *o2c_get_mapped_ptr(const void *host, int number) {
  o2c_lane *lane = o2c_memory_lane("omp_get_mapped_ptr", number);
  if (!lane) return (void *)(o2c_address)host;
  o2c_expose(lane);
  return (void *)o2c_mapped_address(lane->device, (o2c_address)host);
}

O2C_SHARED int o2c_target_is_accessible(const void *host, o2c_size bytes, int number) {
  const o2c_lane *lane = o2c_memory_lane("omp_target_is_accessible", number);
  (void)host, (void)bytes;
  return !lane || (lane->device->meets & O2C_UNIFIED_SHARED_MEMORY) != 0;
}

O2C_SHARED int o2c_target_associate_ptr(const void *host, const void *memory, o2c_size bytes, o2c_size offset, int number) {
  const o2c_lane *lane = o2c_memory_lane("omp_target_associate_ptr", number);
  const o2c_address begin = (o2c_address)host, copy = (o2c_address)memory + offset, end = begin + o2c_most(bytes, 1);
  if (!lane || !host || !memory || o2c_is_negative(bytes)) return 1;
  o2c_hold(&lane->device->traffic);
  const o2c_entry *entry = o2c_overlapping(lane->device, begin, end);
  const int conflict = entry && (entry->range.key != begin || begin + entry->shift != copy);
  if (!entry) o2c_add_entry(lane->device, "associated memory", begin, begin, end, copy)->permanent = 1;
  o2c_let_go(&lane->device->traffic);
  return conflict;
}

O2C_SHARED int o2c_target_disassociate_ptr(const void *host, int number) {
  const o2c_lane *lane = o2c_memory_lane("omp_target_disassociate_ptr", number);
  if (!lane) return 1;
  o2c_hold(&lane->device->traffic);
  o2c_entry *entry = (o2c_entry *)o2c_tree_find(lane->device->entries, (o2c_address)host);
  const int associated = entry && !entry->block.address;
  if (associated) o2c_remove_entry(lane->device, entry);
  o2c_let_go(&lane->device->traffic);
  return !associated;
}
