/* The parts of core/driver.h for a device that has none of CUDA's stack, heap, peers and emulator. */
#pragma once
#include "core/variables.h"

static o2c_fault o2c_driver_copy_from_peer(o2c_device *device, void *stream, o2c_address to, o2c_device *peer, o2c_address from,
                                           o2c_size bytes, int *is_queued) {
  (void)device, (void)stream, (void)to, (void)peer, (void)from, (void)bytes;
  *is_queued = 0;
  return NULL;
}

static o2c_fault o2c_driver_raise_stack(o2c_device *device, o2c_size bytes) {
  (void)device, (void)bytes;
  return NULL;
}

static o2c_fault o2c_driver_raise_heap(o2c_device *device, o2c_size *bytes) {
  *bytes = o2c_own_heap_bytes(device);
  return NULL;
}

static void o2c_driver_label(const o2c_lane *lane, const char *name, o2c_address address, o2c_size bytes) {
  (void)lane, (void)name, (void)address, (void)bytes;
}
