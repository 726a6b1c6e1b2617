/* Large copies. A card reaches pageable memory through one thread of its driver, at a fraction of
   the link's speed; several threads that each feed two page-locked buffers keep the link full. */
#pragma once
#include "core/driver.h"
#include "core/table.h"

enum { O2C_STAGE_CHUNK = 2 << 20, O2C_STAGE_LEAST = 8 << 20 };

/* One thread's share of a copy: the chunks at `first`, `first + stride`, and so on. */
typedef struct {
  o2c_device *device;
  o2c_stage_pair *pair;
  o2c_address host, copy;
  o2c_size first, stride, bytes;
  int direction;
  o2c_fault fault;
  const o2c_delivery *pieces; /* for a copy within the host's memory, in the place of `host` and `copy` */
  o2c_size piece_count;
} o2c_stage_share;

static o2c_size o2c_chunk_bytes(const o2c_stage_share *share, o2c_size at) {
  return o2c_least(share->bytes - at, O2C_STAGE_CHUNK);
}

static o2c_fault o2c_stage_up(const o2c_stage_share *share) {
  const o2c_stage_pair *pair = share->pair;
  o2c_fault fault = NULL;
  o2c_size at;
  int side = 0;
  for (at = share->first; at < share->bytes && !fault; at += share->stride, side = !side) {
    const o2c_size bytes = o2c_chunk_bytes(share, at);
    memcpy(pair->buffer[side], (const void *)(share->host + at), bytes);
    fault = o2c_driver_copy(share->device, pair->stream[side], share->copy + at, (o2c_address)pair->buffer[side], bytes,
                            O2C_TO_DEVICE);
    if (!fault) fault = o2c_driver_wait(share->device, pair->stream[!side]);
  }
  return fault ? fault : o2c_driver_wait(share->device, pair->stream[!side]);
}

static o2c_fault o2c_stage_request(const o2c_stage_share *share, int side, o2c_size at) {
  if (at >= share->bytes) return NULL;
  return o2c_driver_copy(share->device, share->pair->stream[side], (o2c_address)share->pair->buffer[side],
                         share->copy + at, o2c_chunk_bytes(share, at), O2C_TO_HOST);
}

static o2c_fault o2c_stage_down(const o2c_stage_share *share) {
  o2c_fault fault = o2c_stage_request(share, 0, share->first);
  o2c_size at;
  int side = 0;
  for (at = share->first; at < share->bytes && !fault; at += share->stride, side = !side) {
    fault = o2c_stage_request(share, !side, at + share->stride);
    if (!fault) fault = o2c_driver_wait(share->device, share->pair->stream[side]);
    if (!fault) memcpy((void *)(share->host + at), share->pair->buffer[side], o2c_chunk_bytes(share, at));
  }
  return fault;
}

static void *o2c_stage_work(void *argument) {
  o2c_stage_share *share = (o2c_stage_share *)argument;
  share->fault = share->direction == O2C_TO_DEVICE ? o2c_stage_up(share) : o2c_stage_down(share);
  return NULL;
}

static o2c_fault o2c_open_pair(o2c_device *device, o2c_stage_pair *pair) {
  if (pair->buffer[1]) return NULL;
  o2c_fault fault = o2c_driver_new_stream(device, &pair->stream[0]);
  if (!fault) fault = o2c_driver_new_stream(device, &pair->stream[1]);
  if (!fault) fault = o2c_driver_lock_pages(device, 2 * O2C_STAGE_CHUNK, &pair->buffer[0]);
  if (!fault) pair->buffer[1] = pair->buffer[0] + O2C_STAGE_CHUNK;
  return fault;
}

static int o2c_should_stage(const o2c_device *device, o2c_size bytes) {
  return bytes >= O2C_STAGE_LEAST && device->can_stage && o2c_all.settings.stage;
}

/* The caller does the first share, and any for which no thread could be made. */
static void o2c_work_in_parallel(void *(*work)(void *), o2c_stage_share *shares, o2c_size count) {
  pthread_t helpers[O2C_STAGE_THREADS];
  int started[O2C_STAGE_THREADS] = {0};
  o2c_size i;
  for (i = 1; i < count; i++) started[i] = !pthread_create(&helpers[i], NULL, work, &shares[i]);
  for (i = 0; i < count; i++) {
    if (started[i]) pthread_join(helpers[i], NULL);
    else work(&shares[i]);
  }
}

/* Deals the chunks of a copy out, at least so many to each share, and gives the number of shares. */
static o2c_size o2c_share_out(o2c_stage_share whole, o2c_size chunks, o2c_stage_share *shares) {
  const o2c_size threads = o2c_least(o2c_least(O2C_STAGE_THREADS, (o2c_size)o2c_processors()), whole.bytes / O2C_STAGE_CHUNK / chunks);
  o2c_size i;
  for (i = 0; i < threads; i++) {
    shares[i] = whole;
    shares[i].first = i * O2C_STAGE_CHUNK;
    shares[i].stride = threads * O2C_STAGE_CHUNK;
  }
  return threads;
}

/* The copy is complete on return. It does not follow any lane's order. */
static o2c_fault o2c_stage_copy(o2c_device *device, o2c_address host, o2c_address copy, o2c_size bytes, int direction) {
  const o2c_stage_share whole = {device, NULL, host, copy, 0, 0, bytes, direction, NULL, NULL, 0};
  o2c_stage_share shares[O2C_STAGE_THREADS];
  const o2c_size count = o2c_share_out(whole, 2, shares);
  o2c_fault fault = NULL;
  o2c_size i;
  o2c_hold(&device->stage);
  for (i = 0; i < count && !fault; i++) fault = o2c_open_pair(device, shares[i].pair = &device->pairs[i]);
  if (!fault) o2c_work_in_parallel(o2c_stage_work, shares, count);
  for (i = 0; i < count && !fault; i++) fault = shares[i].fault;
  o2c_let_go(&device->stage);
  return fault;
}

static void *o2c_store_work(void *argument) {
  const o2c_stage_share *share = (const o2c_stage_share *)argument;
  const o2c_delivery *piece;
  o2c_size at;
  for (piece = share->pieces; piece < share->pieces + share->piece_count; piece++)
    for (at = share->first; at < piece->bytes; at += share->stride)
      o2c_store_changes(piece->host + at, piece->mail + at, o2c_least(piece->bytes - at, O2C_STAGE_CHUNK));
  return NULL;
}

/* As o2c_store_changes for each piece. Threads take long to start, so the same ones do all pieces. */
static void o2c_store_in_parallel(const o2c_delivery *pieces, o2c_size count) {
  o2c_stage_share whole = {NULL, NULL, 0, 0, 0, O2C_STAGE_CHUNK, 0, O2C_TO_HOST, NULL, pieces, count};
  o2c_stage_share shares[O2C_STAGE_THREADS];
  o2c_size i;
  for (i = 0; i < count; i++) whole.bytes = o2c_most(whole.bytes, pieces[i].bytes);
  if (whole.bytes < O2C_STAGE_LEAST || !o2c_all.settings.stage) o2c_store_work(&whole);
  else o2c_work_in_parallel(o2c_store_work, shares, o2c_share_out(whole, 1, shares));
}
