// Runs a grid: one block after another, and within a block each thread for as long as it can go.
// That is the schedule most likely to show a missing barrier. A thread that ends without waiting
// passes its fibre on, so simple kernels never switch stacks.
#pragma once
#include "shared_memory.h"
#include "sectors.h"
#include "fibre.h"
#include "order.h"

namespace {

// A warp function that a lane is waiting in.
struct Rendezvous {
  int kind, width, line;
  bool lockstep;
  unsigned source; // the lane that a shuffle reads
  Bits mask, value;
};

struct Thread {
  uint3 index;
  unsigned number, warp, lane;
  Fibre *fibre;   // null until it starts
  unsigned polls; // atomics and volatile reads since it last changed anything or yielded
  Rendezvous call;
  Bits result;
  ptrdiff_t heap_held, heap_peak;
};

// Sets of lanes.
struct Warp {
  Bits live, in_call, at_barrier;
};

struct Block {
  Thread threads[max_block_threads];
  Warp warps[max_block_threads / 32];
  unsigned size, live;
  Bits started; // blocks of this launch

  // A ring of the threads that can run.
  Thread *ready[max_block_threads];
  unsigned first_ready, ready_count;

  const o2c_emu_site *barrier;
  const Thread *first_at_barrier;
  unsigned at_barrier, votes, last_votes;
} block;

Thread *current;
Context host_context;

void run_last(Thread *thread) { block.ready[(block.first_ready + block.ready_count++) % max_block_threads] = thread; }

void run_next(Thread *thread) {
  block.ready[--block.first_ready % max_block_threads] = thread;
  block.ready_count++;
}

Thread &lane_of(unsigned warp, Bits lanes) { return block.threads[warp * o2c_emu_warp_size + __builtin_ctzll(lanes)]; }

// ---- Barriers and warp functions ----

void release_barrier() {
  for (unsigned i = 0; i < block.size; i++) {
    Thread &thread = block.threads[settings.reverse ? block.size - 1 - i : i];
    if (block.warps[thread.warp].at_barrier >> thread.lane & 1) run_last(&thread);
  }
  for (Warp &warp : block.warps) warp.at_barrier = 0;
  if (settings.races) order.barrier(block.size);
  block.last_votes = block.votes;
  block.at_barrier = block.votes = 0;
}

// The lanes of the warp that wait in the same call as this one.
Bits lanes_with(unsigned warp, const Rendezvous &call) {
  Bits group = 0;
  for (Bits rest = block.warps[warp].in_call; rest; rest &= rest - 1) {
    const Rendezvous &other = lane_of(warp, rest).call;
    if (other.kind == call.kind && other.lockstep == call.lockstep &&
        (call.lockstep ? other.line == call.line : other.mask == call.mask))
      group |= rest & -rest;
  }
  return group;
}

// Gives the lanes their results, and lets them run ahead of other warps.
void complete(unsigned warp, Bits group) {
  // Shuffles and votes order no memory, but AMD's lanes run in lockstep.
  const Rendezvous &call = lane_of(warp, group).call;
  if (settings.races && (call.kind == O2C_EMU_SYNC || (call.kind == O2C_EMU_BALLOT && running->dialect == O2C_EMU_HIP)))
    order.meet(warp * o2c_emu_warp_size, group);
  Bits ballot = 0;
  for (Bits rest = group; rest; rest &= rest - 1)
    if (lane_of(warp, rest).call.value) ballot |= rest & -rest;
  for (Bits rest = group; rest;) {
    const Bits lane = settings.reverse ? rest & -rest : 1ull << (63 - __builtin_clzll(rest));
    rest ^= lane;
    Thread &thread = lane_of(warp, lane);
    const Bits source = group & 1ull << thread.call.source;
    thread.result = thread.call.kind <= O2C_EMU_BALLOT ? ballot : source ? lane_of(warp, source).call.value : poison_bits;
    run_next(&thread);
  }
  block.warps[warp].in_call &= ~group;
}

void complete_if_all_arrived(unsigned warp, const Rendezvous &call) {
  const Bits needed = call.mask & block.warps[warp].live;
  if (!(needed & ~block.warps[warp].in_call) && lanes_with(warp, call) == needed) complete(warp, needed);
}

// Calls without a mask join whichever lanes come, so they end when no lane of the warp can move.
// Lanes in different calls have diverged, and a card would bring them together again. Votes steer
// loops and shuffles need every lane, so votes go first, then the narrower shuffle, then the earlier line.
void advance_lockstep(unsigned warp) {
  const Warp &lanes = block.warps[warp];
  if (!lanes.in_call || (lanes.in_call | lanes.at_barrier) != lanes.live) return;
  const auto rank = [](const Rendezvous &call) { return (Bits)(call.kind == O2C_EMU_BALLOT ? 0 : call.width) << 32 | call.line; };
  const Rendezvous *first = nullptr;
  for (Bits rest = lanes.in_call; rest; rest &= rest - 1) {
    const Rendezvous &call = lane_of(warp, rest).call;
    if (call.lockstep && (!first || rank(call) < rank(*first))) first = &call;
  }
  if (first) complete(warp, lanes_with(warp, *first));
}

// A thread that has returned is waited for no longer.
void retire(const Thread &thread) {
  Warp &warp = block.warps[thread.warp];
  warp.live &= ~(1ull << thread.lane);
  block.live--;
  if (UNLIKELY(warp.in_call)) {
    for (Bits rest = warp.in_call; rest; rest &= rest - 1) {
      const Rendezvous &call = lane_of(thread.warp, rest).call;
      if (warp.in_call & rest & -rest && !call.lockstep) complete_if_all_arrived(thread.warp, call);
    }
    advance_lockstep(thread.warp);
  }
  if (block.at_barrier && block.at_barrier == block.live) release_barrier();
}

// No thread can run, though some have not returned. One of them must be in a warp function.
[[noreturn]] void report_deadlock() {
  unsigned warp = 0;
  while (!block.warps[warp].in_call) warp++;
  const Thread &thread = lane_of(warp, block.warps[warp].in_call);
  o2c_emu_thread_index = thread.index;
  fault("divergent warp: the call at line %d waits for lanes 0x%llx, which wait somewhere else", thread.call.line,
        thread.call.mask & block.warps[warp].live & ~lanes_with(warp, thread.call));
}

// ---- Threads and blocks ----

Bits block_count() { return (Bits)running->grid.x * running->grid.y * running->grid.z; }

// Of the block that runs after so many others.
uint3 block_index(Bits earlier) {
  const dim3 grid = running->grid;
  const Bits number = settings.reverse ? block_count() - 1 - earlier : earlier;
  return {(unsigned)(number % grid.x), (unsigned)(number / grid.x % grid.y), (unsigned)(number / grid.x / grid.y)};
}

bool begin_block() {
  if (block.started == block_count()) return false;
  o2c_emu_block_index = block_index(block.started++);
  if (settings.races) order.begin_block(block.size);
  block.live = block.size;
  for (unsigned i = 0; i < block.size; i++) {
    Thread &thread = block.threads[settings.reverse ? block.size - 1 - i : i];
    thread.fibre = nullptr;
    thread.polls = 0;
    thread.heap_held = thread.heap_peak = 0;
    block.warps[thread.warp].live |= 1ull << thread.lane;
    run_last(&thread);
  }
  return true;
}

// Makes the next thread current. Returns false at the end of the grid.
bool pick_thread() {
  if (UNLIKELY(!block.ready_count)) {
    if (block.live) report_deadlock();
    shared.end_block();
    sectors.end_block();
    if (!begin_block()) return false;
  }
  current = block.ready[block.first_ready++ % max_block_threads];
  block.ready_count--;
  o2c_emu_thread_index = current->index;
  return true;
}

void run_threads();

void resume_current(Context &from) {
  if (!current->fibre) current->fibre = fibres.take(run_threads);
  current_stack = current->fibre->stack;
  from.switch_to(current->fibre->context);
}

// The body of every fibre. One that has been given back is never resumed, but prepared anew.
void run_threads() {
  Fibre *fibre = current->fibre;
  const o2c_emu_kernel &kernel = *running->kernel;
  bool more;
  do {
    current->fibre = fibre;
    kernel.o2c_call(kernel.o2c_function, (void **)running->arguments.begin);
    retire(*current);
    more = pick_thread();
  } while (more && !current->fibre);
  fibres.give_back(fibre);
  if (more) resume_current(fibre->context);
  else fibre->context.switch_to(host_context);
}

// Returns when the calling thread has been made ready and its turn has come.
void suspend() {
  Thread *self = current;
  pick_thread();
  if (current != self) resume_current(self->fibre->context);
}

void yield() {
  current->polls = 0;
  run_last(current);
  suspend();
}

void run_grid() {
  const dim3 size = o2c_emu_block_size = running->block;
  o2c_emu_grid_size = running->grid;
  const unsigned lanes = o2c_emu_warp_size = warp_size(running->dialect);
  block.size = size.x * size.y * size.z;
  block.started = 0;
  for (unsigned number = 0; number < block.size; number++) {
    Thread &thread = block.threads[number];
    thread.index = {number % size.x, number / size.x % size.y, number / size.x / size.y};
    thread.number = number;
    thread.warp = number / lanes;
    thread.lane = number % lanes;
  }
  pick_thread();
  resume_current(host_context);
}

void require_kernel(const char *what) {
  if (!in_kernel()) stop("host code called %s, which only a kernel can do", what);
}

// A lane whose source lies outside its group of `width` lanes keeps its own value.
unsigned shuffle_source(int kind, unsigned lane, unsigned operand, unsigned width) {
  if (!width || width & (width - 1) || width > (unsigned)o2c_emu_warp_size)
    fault("the width of a shuffle is %d, but must be a power of two up to the warp size", (int)width);
  const unsigned first = lane & ~(width - 1), within = lane - first;
  switch (kind) {
  case O2C_EMU_SHUFFLE_UP: return operand <= within ? lane - operand : lane;
  case O2C_EMU_SHUFFLE_DOWN: return operand < width - within ? lane + operand : lane;
  case O2C_EMU_SHUFFLE_XOR: return (lane ^ operand) < first + width ? lane ^ operand : lane;
  default: return first + operand % width;
  }
}

} // namespace

int o2c_emu_barrier(const o2c_emu_site *site, int vote) {
  require_kernel("__syncthreads");
  if (!block.at_barrier++) {
    block.barrier = site;
    block.first_at_barrier = current;
  } else if (site != block.barrier) {
    fault("divergent barrier: this thread waits at %s:%d, but thread %s at %s:%d", site->o2c_file, site->o2c_line,
          position(block.first_at_barrier->index, running->block).text, block.barrier->o2c_file, block.barrier->o2c_line);
  }
  block.votes += vote != 0;
  block.warps[current->warp].at_barrier |= 1ull << current->lane;
  advance_lockstep(current->warp);
  if (block.at_barrier == block.live) release_barrier();
  suspend();
  return (int)block.last_votes;
}

o2c_emu_bits o2c_emu_warp(int kind, const o2c_emu_bits *mask, o2c_emu_bits value, int operand, int width, int line) {
  require_kernel("a warp function");
  Thread &self = *current;
  if (mask && !(*mask >> self.lane & 1)) fault("the mask 0x%llx at line %d leaves out the calling lane", *mask, line);
  const unsigned source = kind <= O2C_EMU_BALLOT ? 0 : shuffle_source(kind, self.lane, operand, width);
  self.call = {kind, width, line, !mask, source, mask ? *mask : 0, value};
  block.warps[self.warp].in_call |= 1ull << self.lane;
  if (mask) complete_if_all_arrived(self.warp, self.call);
  advance_lockstep(self.warp);
  suspend();
  return self.result;
}

void o2c_emu_yield() {
  if (in_kernel()) yield();
}
