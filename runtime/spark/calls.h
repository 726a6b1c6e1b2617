/* What a kernel file calls: in the program for a region's sequential code, and in a task for a loop. */
#pragma once
#include "api.h"

/* A loop's arguments are scalars and pointers, one in each slot. */
typedef struct {
  char o2c_bytes[16];
} __attribute__((__aligned__(16))) o2c_slot;

/* Takes the iterations from the first number up to the second. */
typedef void o2c_range_call(o2c_count, o2c_count, const o2c_slot *);
typedef void o2c_kernel_call(void *const *);

typedef struct {
  const char *o2c_symbol;        /* of its o2c_range_call in the library */
  o2c_range_call *o2c_reach;     /* reports what a range may touch */
  const char *o2c_begin, *o2c_end; /* the library's bytes */
} o2c_loop;

typedef struct {
  o2c_count o2c_iterations;
  o2c_size o2c_partial_bytes; /* of all its reductions' copies */
  int o2c_may_split;
} o2c_loop_work;

/* Either the program or the library defines it. The other may hold calls of it, but never runs them. */
#define O2C_ONE_SIDE O2C_API __attribute__((__weak__))

/* Runs the loop on the cluster, and returns when its stores are in device memory. */
O2C_ONE_SIDE void o2c_spread_loop(const o2c_loop *, o2c_loop_work, const o2c_slot *, int) O2C_SYMBOL(spread_loop);

/* The range at hand may touch the bytes at these offsets from the pointer, both included. The last
   number is 0 if it only reads them, and otherwise the size of the objects that it stores. */
O2C_ONE_SIDE void o2c_touch(const char *, const volatile void *, o2c_count, o2c_count, o2c_size) O2C_SYMBOL(touch);
O2C_ONE_SIDE void o2c_touch_everything(void) O2C_SYMBOL(touch_everything);

/* A task keeps each run's part of a reduction, and the sequential code takes them in the same order. */
O2C_ONE_SIDE void o2c_keep_partial(const volatile void *, o2c_size) O2C_SYMBOL(keep_partial);
O2C_ONE_SIDE o2c_count o2c_partial_count(void) O2C_SYMBOL(partial_count);
O2C_ONE_SIDE void o2c_take_partial(volatile void *, o2c_size) O2C_SYMBOL(take_partial);

/* What sequential code allocates is device memory, so that tasks can be sent it. */
O2C_API void *o2c_region_malloc(o2c_size) O2C_SYMBOL(region_malloc);
O2C_API void o2c_region_free(void *) O2C_SYMBOL(region_free);

/* Device memory has the same addresses in the program and in every task, so pointers in it hold. */
#define O2C_ARENA_BEGIN ((o2c_size)1 << 45)
#define O2C_ARENA_END ((o2c_size)1 << 46)
#define O2C_PAGE 4096

/* What a task sends back, and what else the Spark driver tells the program. o2c_channel.py has the same numbers. */
enum { O2C_PATCH, O2C_PARTIAL_RESULTS, O2C_OUTPUT, O2C_READ, O2C_DONE, O2C_FAILED, O2C_ABSENT };
