/* Copies between the host and a device. An upload has read its source when it returns. A download
   has written its destination after the lane's next o2c_finish, or when its task completes.

   Small copies go through the lane's mailbox, so that a region needs only one wait. For `mapped`
   data the caller holds `traffic`, and attached pointers keep their values on both sides. */
#pragma once
#include "core/profile.h"
#include "core/results.h"
#include "core/tasks.h"

static char *o2c_reserve_mail(o2c_lane *lane, const char *name, o2c_size bytes) {
  if (!lane->mailbox)
    o2c_check(lane, o2c_driver_lock_pages(lane->device, O2C_MAILBOX_BYTES, &lane->mailbox), "lock pages for", name);
  if (lane->mailbox_used + bytes > O2C_MAILBOX_BYTES || lane->delivery_count == O2C_DELIVERIES) o2c_finish(lane);
  char *mail = lane->mailbox + lane->mailbox_used;
  lane->mailbox_used += o2c_round_up(bytes, 64);
  return mail;
}

static void o2c_copy_now(o2c_lane *lane, const char *name, o2c_address host, o2c_address copy, o2c_size bytes,
                         int direction) {
  const int up = direction == O2C_TO_DEVICE;
  if (o2c_should_stage(lane->device, bytes)) {
    o2c_finish(lane);
    o2c_check(lane, o2c_stage_copy(lane->device, host, copy, bytes, direction), up ? "copy in" : "copy back", name);
  } else {
    o2c_queue_copy(lane, name, up ? copy : host, up ? host : copy, bytes, direction);
    o2c_finish(lane);
  }
}

static double o2c_announce_copy(const o2c_lane *lane, const char *name, const char *direction, o2c_size bytes) {
  if (o2c_all.settings.trace)
    o2c_say("copy %s %s device %d, %zu bytes, in %s", name, direction, lane->device->number, bytes, lane->function);
  return o2c_profile_start();
}

static void o2c_upload(o2c_lane *lane, const char *name, o2c_address copy, o2c_address host, o2c_size bytes, int mapped) {
  if (!bytes) return;
  o2c_await_deliveries(lane->function, host, host + bytes);
  const double start = o2c_announce_copy(lane, name, "to", bytes);
  if (bytes <= O2C_SMALL_COPY) {
    char *mail = (char *)memcpy(o2c_reserve_mail(lane, name, bytes), (const void *)host, bytes);
    if (mapped) o2c_patch_image(lane->device, mail, host, bytes);
    o2c_queue_copy(lane, name, copy, (o2c_address)mail, bytes, O2C_TO_DEVICE);
  } else if (mapped && o2c_next_attachment(lane->device, host, host + bytes)) {
    char *image = (char *)o2c_host_copy((const void *)host, bytes);
    o2c_patch_image(lane->device, image, host, bytes);
    o2c_copy_now(lane, name, (o2c_address)image, copy, bytes, O2C_TO_DEVICE);
    free(image);
  } else {
    /* With nothing to wait for, staging a large copy holds the host up no longer than filling a task's buffers. */
    const int is_queued = o2c_queued.task && (lane->busy || !o2c_should_stage(lane->device, bytes));
    (is_queued ? o2c_copy_in_task : o2c_copy_now)(lane, name, host, copy, bytes, O2C_TO_DEVICE);
  }
  o2c_profile_stop(lane, start, "to device", name, bytes);
}

/* For a cell that was just taken, which no queued work knows. */
static void o2c_seed_result(o2c_lane *lane, const char *name, o2c_address copy, o2c_address host, o2c_size bytes) {
  o2c_await_deliveries(lane->function, host, host + bytes);
  const double start = o2c_announce_copy(lane, name, "to", bytes);
  memcpy((void *)copy, (const void *)host, bytes);
  o2c_profile_stop(lane, start, "to device", name, bytes);
}

static void o2c_download(o2c_lane *lane, const char *name, o2c_address host, o2c_address copy, o2c_size bytes, int mapped) {
  if (!bytes) return;
  const int has_pointers = mapped && o2c_next_attachment(lane->device, host, host + bytes);
  const int is_later = o2c_queued.task && o2c_queued.task->stream->lane == lane && !has_pointers && !o2c_is_result(lane->device, copy);
  if (!is_later) o2c_await_deliveries(lane->function, host, host + bytes);
  const double start = o2c_announce_copy(lane, name, "from", bytes);
  if (is_later) {
    o2c_copy_in_task(lane, name, host, copy, bytes, O2C_TO_HOST);
  } else if (o2c_is_result(lane->device, copy)) {
    const o2c_delivery delivery = {host, (const char *)copy, bytes, mapped};
    if (lane->delivery_count == O2C_DELIVERIES) o2c_finish(lane);
    lane->deliveries[lane->delivery_count++] = delivery;
    lane->busy = 1;
  } else if (bytes <= O2C_SMALL_COPY) {
    const o2c_delivery delivery = {host, o2c_reserve_mail(lane, name, bytes), bytes, mapped};
    o2c_queue_copy(lane, name, (o2c_address)delivery.mail, copy, bytes, O2C_TO_HOST);
    lane->deliveries[lane->delivery_count++] = delivery;
  } else if (has_pointers) {
    char *image = (char *)o2c_host_resize(NULL, bytes);
    o2c_copy_now(lane, name, (o2c_address)image, copy, bytes, O2C_TO_HOST);
    o2c_store_image(lane->device, image, host, bytes);
    free(image);
  } else {
    o2c_copy_now(lane, name, host, copy, bytes, O2C_TO_HOST);
  }
  o2c_profile_stop(lane, start, "to host", name, bytes);
}

static void o2c_zero(o2c_lane *lane, const char *name, o2c_address copy, o2c_size bytes) {
  if (!bytes) return;
  o2c_check(lane, o2c_driver_zero(lane->device, lane->stream, copy, bytes), "clear", name);
  lane->busy = 1;
}
