/* Where O2C_RESULT items live: page-locked cells that kernels reach across the link. The host reads
   and writes a cell itself, so a reduction is one launch and one wait, with no copy queued around
   it. The caller holds `traffic`. */
#pragma once
#include "core/pool.h"

static int o2c_is_result(const o2c_device *device, o2c_address copy) {
  const o2c_address cells = (o2c_address)O2C_LOAD(device->results);
  return cells && copy - cells < O2C_RESULT_CELLS * O2C_RESULT_BYTES;
}

/* Gives 0 if the item must go to device memory after all, as a task's does: giving a cell back takes a wait. */
static o2c_address o2c_take_result(const o2c_lane *lane, const char *name, o2c_size bytes) {
  o2c_device *device = lane->device;
  if (!device->reaches_locked_pages || o2c_queued.task || bytes > O2C_RESULT_BYTES || !~device->results_taken) return 0;
  if (!device->results) {
    char *cells;
    o2c_check(lane, o2c_driver_lock_pages(device, O2C_RESULT_CELLS * O2C_RESULT_BYTES, &cells), "lock pages for", name);
    O2C_STORE(device->results, cells);
  }
  const int cell = __builtin_ctz(~device->results_taken);
  device->results_taken |= 1u << cell;
  return (o2c_address)(device->results + cell * O2C_RESULT_BYTES);
}

/* The next owner writes the cell at once, so no queued work may still touch it. */
static void o2c_release_result(o2c_lane *lane, o2c_address copy) {
  o2c_device *device = lane->device;
  o2c_finish(lane);
  device->results_taken &= ~(1u << (copy - (o2c_address)device->results) / O2C_RESULT_BYTES);
}
