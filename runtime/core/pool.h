/* Device memory, and the wait that frees it. A block that queued work may still touch stays with
   its lane, where stream order makes reuse safe, and joins the device's pool after a wait. */
#pragma once
#include "core/queued.h"
#include "core/table.h"

/* Sizes are rounded up by at most an eighth, or 2 MiB, so that similar requests share blocks. */
static o2c_size o2c_block_size(const o2c_device *device, o2c_size bytes) {
  o2c_size step = O2C_ALIGNMENT;
  if (!device->pool_bound) return bytes;
  while (step < 2 * O2C_MIB && step * 16 <= bytes) step *= 2;
  return o2c_round_up(bytes, step);
}

/* Takes the newest block of this size out of a list. */
static o2c_address o2c_take_block(o2c_block *blocks, int *count, o2c_size *total, o2c_size bytes) {
  int i = *count;
  while (i-- > 0) {
    if (blocks[i].bytes != bytes) continue;
    const o2c_address address = blocks[i].address;
    memmove(blocks + i, blocks + i + 1, (o2c_size)(--*count - i) * sizeof *blocks);
    *total -= bytes;
    return address;
  }
  return 0;
}

static void o2c_free_block(const o2c_lane *lane, o2c_block block) {
  const o2c_fault fault = o2c_driver_free(lane->device, block.address);
  if (fault) o2c_fail("in %s: cannot free memory on device %d: %s", lane->function, lane->device->number, fault);
}

/* The caller holds `pool`. */
static void o2c_free_oldest(const o2c_lane *lane) {
  o2c_device *device = lane->device;
  o2c_free_block(lane, device->free_blocks[0]);
  device->free_bytes -= device->free_blocks[0].bytes;
  memmove(device->free_blocks, device->free_blocks + 1, (o2c_size)--device->free_count * sizeof(o2c_block));
}

static void o2c_pool_block(const o2c_lane *lane, o2c_block block) {
  o2c_device *device = lane->device;
  if (block.bytes > device->pool_bound) {
    o2c_free_block(lane, block);
    return;
  }
  o2c_hold(&device->pool);
  while (device->free_count == O2C_POOL_BLOCKS || device->free_bytes + block.bytes > device->pool_bound)
    o2c_free_oldest(lane);
  device->free_blocks[device->free_count++] = block;
  device->free_bytes += block.bytes;
  o2c_let_go(&device->pool);
}

/* The lane's work is done. Mapped data is delivered only while `traffic` is held, because whoever queues such
   a delivery also waits for it. */
static void o2c_settle(o2c_lane *lane) {
  int i;
  for (i = 0; i < lane->delivery_count; i++) {
    const o2c_delivery *delivery = &lane->deliveries[i];
    if (delivery->mapped) o2c_store_image(lane->device, delivery->mail, delivery->host, delivery->bytes);
    else memcpy((void *)delivery->host, delivery->mail, delivery->bytes);
  }
  for (i = 0; i < lane->retired_count; i++) o2c_pool_block(lane, lane->retired[i]);
  lane->busy = lane->delivery_count = lane->retired_count = 0;
  lane->mailbox_used = lane->retired_bytes = 0;
  o2c_forget_kernels(lane);
}

/* Waits for the lane's work, if it has any. */
static void o2c_finish(o2c_lane *lane) {
  if (!lane->busy) return;
  if (o2c_all.settings.trace) o2c_say("wait for device %d in %s", lane->device->number, lane->function);
  o2c_check_wait(lane, o2c_driver_wait(lane->device, lane->stream));
  o2c_settle(lane);
}

static void o2c_queue_copy(o2c_lane *lane, const char *name, o2c_address to, o2c_address from, o2c_size bytes,
                           int direction) {
  static const char *const actions[] = {"copy in", "copy back", "copy"};
  o2c_check(lane, o2c_driver_copy(lane->device, lane->stream, to, from, bytes, direction), actions[direction], name);
  lane->busy = 1;
}

static void o2c_release(o2c_lane *lane, o2c_block block) {
  if (!block.address) return;
  const o2c_size bound = lane->device->pool_bound / (lane->taken == O2C_TAKEN_FOR_TASKS ? O2C_TASK_STREAMS : 1);
  o2c_driver_label(lane, "", block.address, block.bytes);
  if (lane->retired_count == O2C_RETIRED_BLOCKS || lane->retired_bytes + block.bytes > bound) o2c_finish(lane);
  if (lane->busy) {
    lane->retired[lane->retired_count++] = block;
    lane->retired_bytes += block.bytes;
  } else {
    o2c_pool_block(lane, block);
  }
}

static void o2c_finish_everything(o2c_lane *);

/* Gives an empty block if the device is full even with the pool given back. */
static o2c_block o2c_try_allocate(o2c_lane *lane, const char *name, o2c_size bytes) {
  o2c_device *device = lane->device;
  o2c_block block = {0, 0};
  if (o2c_is_negative(bytes)) return block;
  block.bytes = o2c_block_size(device, bytes);
  if (device->pool_bound) {
    block.address = o2c_take_block(lane->retired, &lane->retired_count, &lane->retired_bytes, block.bytes);
    if (block.address) return block;
    o2c_hold(&device->pool);
    block.address = o2c_take_block(device->free_blocks, &device->free_count, &device->free_bytes, block.bytes);
    o2c_let_go(&device->pool);
    if (block.address) return block;
  }
  o2c_check(lane, o2c_driver_allocate(device, block.bytes, &block.address), "allocate", name);
  if (block.address) return block;

  o2c_finish_everything(lane);
  o2c_hold(&device->pool);
  while (device->free_count) o2c_free_oldest(lane);
  block.bytes = bytes;
  o2c_check(lane, o2c_driver_allocate(device, bytes, &block.address), "allocate", name);
  o2c_let_go(&device->pool);
  return block;
}

static o2c_block o2c_allocate(o2c_lane *lane, const char *name, o2c_size bytes) {
  const o2c_block block = o2c_try_allocate(lane, name, o2c_most(bytes, 1));
  if (o2c_is_negative(bytes))
    o2c_fail("in %s: `%s` would take %zu bytes: its length is negative", lane->function, name, bytes);
  if (!block.address)
    o2c_fail("in %s: out of memory on device %d: `%s` needs %zu bytes", lane->function, lane->device->number, name, bytes);
  o2c_driver_label(lane, name, block.address, bytes);
  return block;
}
