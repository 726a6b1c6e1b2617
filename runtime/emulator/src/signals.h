// Faults that the processor finds: host code in device memory, and what a kernel does that no hook sees.
#pragma once
#include "access.h"

namespace {

constexpr int caught_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
struct sigaction previous_actions[NSIG];

Trace trace_of(const ucontext_t &context) {
#ifdef __x86_64__
  return Trace::from((const Frame *)context.uc_mcontext.gregs[REG_RBP], context.uc_mcontext.gregs[REG_RIP] + 1);
#else
  return Trace::from((const Frame *)context.uc_mcontext.regs[29], context.uc_mcontext.pc + 1);
#endif
}

// Returns only if the access was right and can be repeated.
void on_kernel_signal(int signal, Address address, Trace trace) {
  interrupted = &trace;
  if (signal == SIGFPE) fault("integer division by zero, or one that overflows");
  if (signal == SIGILL || signal == SIGTRAP) fault("the kernel aborted, or reached code that has no defined meaning");
  if (address < current_stack.begin && address >= current_stack.begin - guard_bytes)
    fault("stack overflow: a thread has at most 512 KiB of local memory");
  // Functions such as frexp write through a pointer without a hook, perhaps outside the window.
  const int device = device_at(address);
  if (device < 0) fault("invalid memory access at 0x%zx", (size_t)address);
  check_device_access(device, {address, 1, Use::write}, nullptr);
  interrupted = nullptr;
}

void on_signal(int signal, siginfo_t *info, void *context) {
  const Address address = (Address)info->si_addr;
  const bool from_processor = info->si_code > 0;
  if (from_processor && running && pthread_equal(runner, pthread_self()))
    return on_kernel_signal(signal, address, trace_of(*(const ucontext_t *)context));
  if (from_processor && signal == SIGSEGV && device_at(address) >= 0)
    stop("host code touched 0x%zx, which is in the memory of device %d", (size_t)address, device_at(address));

  const struct sigaction &previous = previous_actions[signal];
  if (previous.sa_flags & SA_SIGINFO) return previous.sa_sigaction(signal, info, context);
  if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) return previous.sa_handler(signal);
  sigaction(signal, &previous, nullptr);
  raise(signal);
}

bool catching_signals;

void catch_signals() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int signal : caught_signals) sigaction(signal, &action, &previous_actions[signal]);
  catching_signals = true;
}

// The handler goes away with a library that is unloaded.
__attribute__((destructor)) void release_signals() {
  for (int signal : caught_signals) {
    struct sigaction action;
    if (catching_signals && !sigaction(signal, nullptr, &action) && action.sa_sigaction == on_signal)
      sigaction(signal, &previous_actions[signal], nullptr);
  }
}

// A thread that has overflowed its stack needs another to be reported on.
template <class Body> void with_signal_stack(Body body) {
  static char memory[256 << 10];
  stack_t ours = {}, previous;
  ours.ss_sp = memory;
  ours.ss_size = sizeof memory;
  const bool replaced = !sigaltstack(&ours, &previous);
  body();
  if (replaced) sigaltstack(&previous, nullptr);
}

} // namespace
