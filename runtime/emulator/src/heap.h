// malloc and free in kernels. Host code in the same file calls them too, and gets the host's.
#pragma once
#include "hooks.h"

namespace {

constexpr size_t heap_alignment = 16;

// Here one thread ends before the next begins. On a card a whole wave of blocks runs at once, so each
// thread of the wave is charged the most that it has held. HIP's heap grows as kernels ask.
bool charge_heap(const Device &device, size_t bytes) {
  const size_t limit = device.limits[cudaLimitMallocHeapSize];
  if (bytes > limit || device.heap_used + bytes > limit) return false;
  const Bits wave = 1 + (block.started - 1) / (card_multiprocessors * resident_blocks(block.size));
  if (usage.wave != wave) usage.wave = wave, usage.heap = device.heap_used;
  const ptrdiff_t held = current->heap_held + bytes, rise = held > current->heap_peak ? held - current->heap_peak : 0;
  if (running->dialect == O2C_EMU_CUDA && usage.heap + rise > limit) return false;
  usage.heap += rise;
  current->heap_peak += rise;
  current->heap_held = held;
  return true;
}

} // namespace

O2C_EMU_API void *o2c_emu_malloc(size_t bytes) {
  if (!in_kernel()) return malloc(bytes);
  Device &device = devices[running->device];
  device.has_heap = true;
  const bool fits = bytes < SIZE_MAX / 2 && charge_heap(device, round_up(bytes, heap_alignment));
  const Address address = fits ? device.memory.allocate(bytes, Origin::kernel_call) : 0;
  if (address) device.heap_used += round_up(bytes, heap_alignment);
  return (void *)address;
}

O2C_EMU_API void o2c_emu_free(void *pointer) {
  if (!in_kernel()) return free(pointer);
  if (!pointer) return;
  Device &device = devices[running->device];
  const Slot *slot = device.memory.slot_near((Address)pointer);
  if (!slot || slot->range.begin != (Address)pointer || slot->origin != Origin::kernel_call)
    fault("free of %p, which malloc on this device did not return", pointer);
  if (!slot->live) fault("free of %p, which is already freed", pointer);
  device.heap_used -= round_up(slot->range.size, heap_alignment);
  current->heap_held -= round_up(slot->range.size, heap_alignment);
  if (settings.races) races.forget(slot->range);
  device.memory.release(slot);
}
