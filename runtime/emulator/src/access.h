// Decides whether a kernel may make a memory access.
#pragma once
#include "device_memory.h"
#include "scheduler.h"

namespace {

// What the running kernel can reach, kept together for the fast path.
struct Reach {
  // The open part of its device's memory. Empty while sectors are counted, which the slow path does.
  Range window;
  const Granule *allocated; // from the window's first granule on
  // Reads until the running thread is made to yield, in case it waits in a way that shows no other sign.
  unsigned reads_left;
  Range last_pinned;
  Module module;
} reach;

constexpr unsigned reads_per_turn = 20011;

void begin_checking() {
  reach = {{}, nullptr, reads_per_turn, {}, module_of(running->kernel)};
  shared.attach(reach.module.thread_storage.begin ? reach.module.thread_storage : Range{});
}

void check_device_access(int device, Access access, const void *instruction) {
  if (device != running->device)
    refuse(access, "is in the memory of device %d, but the kernel runs on device %d", device, running->device);
  DeviceMemory &memory = devices[device].memory;
  Reason reason;
  const Slot *slot = allocation_holding(memory, access.address, access.bytes, &reason);
  if (!slot) refuse(access, "%s", reason.text);
  if (!slot->label.range.holds(access.address, access.bytes)) refuse(access, "%s", outside(slot->label, access.address).text);
  memory.open(slot->range);
  if (settings.sectors) return sectors.count(current->number, instruction, access);
  reach.window = memory.window;
  reach.allocated = memory.allocated + (memory.window.begin - memory.space.begin) / granule;
}

void check_host_access(Access access) {
  if (fibres.space.holds(access.address)) refuse(access, "is in the local memory of another thread");
  if (const Pinned *memory = pinned.holding(access.address)) {
    if (!memory->range.holds(access.address, access.bytes))
      refuse(access, "is out of bounds: offset %zu in %zu bytes of page-locked memory",
             (size_t)(access.address - memory->range.begin), memory->range.size);
    reach.last_pinned = memory->range;
    return;
  }
  if (Range{(Address)o2c_emu_device_words, sizeof o2c_emu_device_words}.holds(access.address, access.bytes)) return;
  if (reach.module.has_constant(access.address, access.bytes) || is_launch_constant(access.address, access.bytes)) {
    if (access.use != Use::read) refuse(access, "is in read-only memory");
    return;
  }
  if (!reach.module.thread_storage.begin && reach.module.thread_storage.size) {
    reach.module = module_of(running->kernel);
    if (reach.module.thread_storage.begin) shared.attach(reach.module.thread_storage);
    if (shared.storage.holds(access.address, access.bytes)) return shared.claim(reach.module, access);
  }
  if (access.address < 4096) refuse(access, "is through a null pointer");
  if (access.address >> 48 == poison_word >> 16) refuse(access, "is through a pointer that was never set");
  if (!settings.unified) refuse(access, "is in host memory, which the device cannot reach; is a map missing?");
}

// For any size and alignment.
NEVER_INLINE void check_range(Access access, const void *instruction) {
  if (!access.bytes || current_stack.holds(access.address, access.bytes)) return;
  if (shared.storage.holds(access.address, access.bytes)) return shared.claim(reach.module, access);
  if (reach.last_pinned.holds(access.address, access.bytes)) return;
  const int device = device_at(access.address);
  if (device >= 0) check_device_access(device, access, instruction);
  else check_host_access(access);
}

void check_alignment(Access access, size_t alignment) {
  if (access.address % alignment) refuse(access, "is misaligned: it needs a multiple of %zu", alignment);
}

// The compiler reports a structure of 16 bytes like a scalar, though it may be aligned to 8.
constexpr size_t alignment_for(size_t bytes) { return bytes < 8 ? bytes : 8; }

template <size_t bytes> ALWAYS_INLINE bool is_plainly_allowed(Address address) {
  if (UNLIKELY(address % alignment_for(bytes))) return false;
  const size_t offset = address - reach.window.begin;
  if (offset < reach.window.size) {
    const Granule usable = reach.allocated[offset / granule];
    return offset % granule >= usable.begin && offset % granule + bytes <= usable.end;
  }
  if (current_stack.holds(address)) return true;
  return shared.storage.holds(address) &&
         !__builtin_memcmp(shared.claimed + (address - shared.storage.begin), "\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1", bytes);
}

NEVER_INLINE void check_scalar(Address address, size_t bytes, Use use, const void *instruction) {
  if (!reach.reads_left) {
    reach.reads_left = reads_per_turn;
    yield();
  }
  check_range({address, bytes, use}, instruction);
  check_alignment({address, bytes, use}, alignment_for(bytes));
}

// A thread that keeps looking at memory without changing any is probably waiting for another.
void note_poll() {
  if (current->polls++ == 3) yield();
}

void check_atomic(Access access, bool is_word_swap, const void *instruction) {
  if (current_stack.holds(access.address)) refuse(access, "is in the thread's local memory, where atomics do not work");
  check_alignment(access, access.bytes);
  // A byte or a short is swapped through the word around it, of which the rest may be no one's.
  if (is_word_swap) {
    if (shared.storage.holds(access.address) && memchr(shared.claimed + (access.address - shared.storage.begin), 1, 4))
      return;
    const int device = device_at(access.address);
    const Slot *slot = device < 0 ? nullptr : devices[device].memory.slot_near(access.address);
    if (slot && slot->label.range.begin - access.address < 4) access.address = slot->label.range.begin;
    access.bytes = 1;
  }
  check_range(access, instruction);
}

} // namespace
