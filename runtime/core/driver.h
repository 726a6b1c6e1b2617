/* What a back end supplies. Any thread may call any of these. */
#pragma once
#include "core/state.h"

/* Null, or what went wrong, in text that stays valid. */
typedef const char *o2c_fault;

enum { O2C_TO_DEVICE, O2C_TO_HOST, O2C_WITHIN_DEVICE };

/* Teams, and threads of a team, along x, y and z. Only CUDA and HIP kernels have more than x. */
typedef struct {
  o2c_size grid[3], block[3];
} o2c_dimensions;

/* Counts the devices, or says why there are none. */
static o2c_fault o2c_driver_count(int *count);
static o2c_fault o2c_driver_open(o2c_device *);

static o2c_fault o2c_driver_new_stream(o2c_device *, void **stream);
static o2c_fault o2c_driver_wait(o2c_device *, void *stream);

/* Makes an event that happens when the stream's work so far is done. */
static o2c_fault o2c_driver_record(o2c_device *, void *stream, void **event);
/* Holds the stream's later work back until an event of the same device. */
static o2c_fault o2c_driver_follow(o2c_device *, void *stream, void *event);
static o2c_fault o2c_driver_await(o2c_device *, void *event);
/* Streams may still be following it. */
static o2c_fault o2c_driver_drop_event(o2c_device *, void *event);

/* Gives a multiple of 128. Running out of memory is no fault: it gives 0. */
static o2c_fault o2c_driver_allocate(o2c_device *, o2c_size bytes, o2c_address *);
static o2c_fault o2c_driver_free(o2c_device *, o2c_address);
/* Says which part of a block the lane's later kernels may touch, for a driver that checks accesses. */
static void o2c_driver_label(const o2c_lane *, const char *name, o2c_address, o2c_size bytes);
/* Host memory that the device copies from and to at full speed. It is never freed. */
static o2c_fault o2c_driver_lock_pages(o2c_device *, o2c_size bytes, char **);

/* These queue their work: it may touch its memory at any time until the next wait. */
static o2c_fault o2c_driver_copy(o2c_device *, void *stream, o2c_address to, o2c_address from, o2c_size bytes,
                                 int direction);
/* Sets `is_queued` if the device can copy straight from the other one's memory. */
static o2c_fault o2c_driver_copy_from_peer(o2c_device *, void *stream, o2c_address to, o2c_device *peer, o2c_address from,
                                           o2c_size bytes, int *is_queued);
static o2c_fault o2c_driver_zero(o2c_device *, void *stream, o2c_address, o2c_size bytes);
/* The parameters are the lane's first `count`; they are read before it returns. */
static o2c_fault o2c_driver_launch(o2c_lane *, const o2c_kernel *, o2c_loaded *, const o2c_dimensions *, int count);

/* Gives each thread this much stack, or as much as the device can spare. */
static o2c_fault o2c_driver_raise_stack(o2c_device *, o2c_size bytes);
/* Enlarges the heap behind `malloc` in kernels if it still can, and gives its size: 0 if it has no bound. */
static o2c_fault o2c_driver_raise_heap(o2c_device *, o2c_size *bytes);

/* Sets `native` and `max_threads`. It runs under the program's lock. */
static o2c_fault o2c_driver_load(o2c_device *, const o2c_kernel *, o2c_loaded *);
/* How many teams of this size one multiprocessor holds. */
static o2c_fault o2c_driver_occupancy(o2c_device *, const o2c_kernel *, o2c_size threads, o2c_size *teams);
