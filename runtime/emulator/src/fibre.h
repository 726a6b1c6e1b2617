// Stacks for the threads of a block, and the switch between them.
#pragma once
#include "kernel.h"

#if defined(__x86_64__) && !defined(O2C_EMULATOR_UCONTEXT)

// swapcontext makes a system call at each switch, which costs more than most threads do.
extern "C" __attribute__((visibility("hidden"))) void o2c_emu_switch(void **save, void *resume);
__asm__(R"(
  .pushsection .text
  .type o2c_emu_switch, @function
o2c_emu_switch:
  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
  ret
  .size o2c_emu_switch, . - o2c_emu_switch
  .popsection
)");

namespace {

struct Context {
  void *stack_pointer;

  void prepare(Range stack, void (*entry)()) {
    void **top = (void **)stack.end();
    // A null return address ends a debugger's backtrace.
    top[-1] = nullptr;
    top[-2] = (void *)entry;
    top[-3] = nullptr;
    stack_pointer = top - 8;
  }
  void switch_to(Context &next) { o2c_emu_switch(&stack_pointer, next.stack_pointer); }
};

} // namespace

#else

namespace {

struct Context {
  ucontext_t state;

  void prepare(Range stack, void (*entry)()) {
    getcontext(&state);
    state.uc_stack.ss_sp = (void *)stack.begin;
    state.uc_stack.ss_size = stack.size;
    state.uc_link = nullptr;
    makecontext(&state, entry, 0);
  }
  void switch_to(Context &next) { swapcontext(&state, &next.state); }
};

} // namespace

#endif

namespace {

// The most local memory that CUDA gives a thread, and room for the C library below it.
constexpr size_t stack_bytes = (512 + 64) << 10;
constexpr size_t guard_bytes = 64 << 10;

struct Fibre {
  Range stack;
  Context context;
};

class Fibres {
public:
  // All stacks and their guards. Other host threads read it, so it shares no cache line.
  alignas(64) Range space;

  void reserve_space() {
    const size_t size = max_block_threads * (guard_bytes + stack_bytes);
    const Address begin = reserve(size, PROT_NONE);
    if (!begin) stop("cannot reserve %zu bytes of address space for the stacks of threads", size);
    space = {begin, size};
  }

  Fibre *take(void (*entry)()) {
    Fibre *fibre = idle_count ? idle[--idle_count] : make();
    fibre->context.prepare(fibre->stack, entry);
    return fibre;
  }
  void give_back(Fibre *fibre) { idle[idle_count++] = fibre; }

private:
  alignas(64) Fibre all[max_block_threads];
  Fibre *idle[max_block_threads];
  unsigned made, idle_count;

  Fibre *make() {
    const Address begin = space.begin + made * (guard_bytes + stack_bytes) + guard_bytes;
    protect(begin, stack_bytes, PROT_READ | PROT_WRITE);
    // Staggered, or the tops of all stacks would compete for the same cache sets.
    all[made].stack = {begin, stack_bytes - made % 64 * 448};
    return &all[made++];
  }
} fibres;

// Host code in the same file as kernels calls the same hooks. Only kernels run on these stacks.
ALWAYS_INLINE bool in_kernel() {
  char here;
  return fibres.space.holds((Address)&here);
}

} // namespace
