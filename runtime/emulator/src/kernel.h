// Kernels, launches, and the variables through which a thread knows where it is.
#pragma once
#include "settings.h"

#pragma GCC visibility push(default)
uint3 o2c_emu_thread_index, o2c_emu_block_index;
dim3 o2c_emu_block_size, o2c_emu_grid_size;
int o2c_emu_warp_size;
unsigned o2c_emu_device_words[64];
#pragma GCC visibility pop

namespace {

struct Launch {
  const o2c_emu_kernel *kernel;
  int dialect, device;
  dim3 grid, block;
  size_t dynamic_shared;
  // One allocation: a pointer to each argument, then their values.
  Range arguments;
};

// The launch that is being executed, and the host thread that does it.
const Launch *running;
pthread_t runner;

// What that launch has used up.
struct Usage {
  size_t printed, heap;
  Bits wave; // the one that `heap` is for, counted from 1
} usage;

// How many blocks of this size one multiprocessor holds.
size_t resident_blocks(size_t threads) {
  const size_t blocks = max_multiprocessor_threads / round_up(threads, 32);
  return blocks < max_multiprocessor_blocks ? blocks : max_multiprocessor_blocks;
}

bool is_launch_constant(Address address, size_t bytes) {
  const auto within = [=](const auto &object) { return Range{(Address)&object, sizeof object}.holds(address, bytes); };
  return running->arguments.holds(address, bytes) || within(o2c_emu_thread_index) || within(o2c_emu_block_index) ||
         within(o2c_emu_block_size) || within(o2c_emu_grid_size) || within(o2c_emu_warp_size);
}

struct KernelName {
  char text[256];
};

KernelName name_of(const o2c_emu_kernel *kernel) {
  const char *signature = kernel->o2c_signature();
  const char *name = strstr(signature, "= ");
  name = name ? name + 2 + (name[2] == '&') : signature;
  KernelName result;
  snprintf(result.text, sizeof result.text, "%.*s", (int)strcspn(name, "]"), name);
  return result;
}

const o2c_emu_kernel *kernel_at(const void *address) {
  Bits magic = 0;
  if (address) memcpy(&magic, address, sizeof magic);
  if (magic != O2C_EMU_MAGIC) stop("%p is not a kernel: pass O2C_KERNEL_ADDRESS(kernel)", address);
  return (const o2c_emu_kernel *)address;
}

// Reads __launch_bounds__ back from the no-ops before the kernel. Padding adds too few to count.
unsigned max_threads_of(const o2c_emu_kernel *kernel) {
#if defined(__x86_64__)
  const unsigned char nop = 0x90;
#elif defined(__aarch64__)
  const uint32_t nop = 0xd503201f;
#else
#error "the emulator runs on x86-64 and AArch64"
#endif
  const auto *entry = (decltype(&nop))kernel->o2c_function;
  ptrdiff_t nops = 0;
  while (entry[-1 - nops] == nop) nops++;
  const unsigned bound = (unsigned)(nops / O2C_EMU_NOPS_PER_THREAD);
  return bound && bound < max_block_threads ? bound : max_block_threads;
}

} // namespace
