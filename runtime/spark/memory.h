/* Device memory: blocks in the arena, in the program's own process, apart from the host's copies. */
#pragma once
#include "core/support.h"
#include "spark/calls.h"

#include <sys/mman.h>

typedef struct o2c_arena_block {
  struct o2c_arena_block *next; /* by address */
  o2c_address begin, end;
} o2c_arena_block;

/* The lock is held for the whole of a loop, while the Spark driver reads the blocks. */
static pthread_mutex_t o2c_arena_lock = PTHREAD_MUTEX_INITIALIZER;
static o2c_arena_block *o2c_arena;

/* A spare page follows each block. No task gets it, so a small overrun faults there. */
static o2c_size o2c_room_for(o2c_size bytes) { return o2c_round_up(bytes, O2C_PAGE) + O2C_PAGE; }

/* Zeroed memory, or 0. */
static o2c_address o2c_arena_take(o2c_size bytes) {
  if (bytes > O2C_ARENA_END - O2C_ARENA_BEGIN) return 0;
  const o2c_size room = o2c_room_for(bytes);
  o2c_address at = O2C_ARENA_BEGIN;
  o2c_hold(&o2c_arena_lock);
  o2c_arena_block **link = &o2c_arena;
  for (; *link && (*link)->begin < at + room; link = &(*link)->next) at = (*link)->begin + o2c_room_for((*link)->end - (*link)->begin);
  if (mmap((void *)at, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (void *)at) {
    const o2c_arena_block block = {*link, at, at + bytes};
    *link = o2c_host_copy(&block, sizeof block);
  } else {
    at = 0;
  }
  o2c_let_go(&o2c_arena_lock);
  return at;
}

static void o2c_arena_give_back(o2c_address begin) {
  o2c_hold(&o2c_arena_lock);
  o2c_arena_block **link = &o2c_arena;
  while (*link && (*link)->begin != begin) link = &(*link)->next;
  o2c_arena_block *block = *link;
  if (block) {
    munmap((void *)begin, o2c_room_for(block->end - begin));
    *link = block->next;
    free(block);
  }
  o2c_let_go(&o2c_arena_lock);
}

void *o2c_region_malloc(o2c_size bytes) { return (void *)o2c_arena_take(bytes); }
void o2c_region_free(void *memory) { o2c_arena_give_back((o2c_address)memory); }
