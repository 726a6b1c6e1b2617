// A device's memory: one stretch of address space that no one may touch, but for a window that is
// open while a kernel or a copy runs. Allocations are slots with a red zone at their end. A freed
// slot keeps its record and waits in quarantine, so that a stale pointer is known for one.
#pragma once
#include "settings.h"

namespace {

// CUDA aligns allocations to this.
constexpr size_t granule = 256;

enum class Origin { host_call, kernel_call };

// The part of an allocation that kernels may touch. The runtime rounds its blocks up, and says what they hold.
struct Label {
  Range range;
  char name[48];
};

// The bytes of a granule that kernels may touch.
struct Granule {
  uint16_t begin, end;
};

struct Slot {
  Range range; // what the program asked for
  Label label;
  unsigned size_class;
  Origin origin;
  bool live;
  size_t next_free;
};

class DeviceMemory {
public:
  Range space, window;
  Granule *allocated; // for all of the space
  size_t used;

  const Slot *slot_near(Address address) const { return slots.last_up_to(address); }

  // Returns 0 if the device is full.
  Address allocate(size_t bytes, Origin origin) {
    if (bytes > settings.memory - used || (!space.size && !reserve_space())) return 0;
    Slot *slot = take_slot(class_for(bytes + granule));
    if (!slot) return 0;
    slot->range.size = bytes;
    slot->label = {slot->range, ""};
    slot->origin = origin;
    slot->live = true;
    used += bytes;
    set_label({slot->range, ""});
    unpoisoned.push(slot->range);
    if (origin == Origin::kernel_call) open(slot->range);
    return slot->range.begin;
  }

  void set_label(const Label &label) {
    Slot &slot = *slots.last_up_to(label.range.begin);
    if (!slot.live || !slot.range.holds(label.range.begin, label.range.size)) return;
    slot.label = label;
    const auto within = [](Address at, Address start) { return (uint16_t)(at < start ? 0 : at - start < granule ? at - start : granule); };
    for (Address start = slot.range.begin; start < slot.range.end(); start += granule)
      allocated[(start - space.begin) / granule] = {within(label.range.begin, start), within(label.range.end(), start)};
  }

  void release(const Slot *which) {
    const size_t index = which - slots.items;
    Slot &slot = slots[index];
    if (unpoisoned.length && unpoisoned.end()[-1].begin == slot.range.begin) unpoisoned.length--;
    slot.live = false;
    used -= slot.range.size;
    memset(allocated + (slot.range.begin - space.begin) / granule, 0,
           round_up(slot.range.size, granule) / granule * sizeof *allocated);
    const Address first = round_up(slot.range.begin, page_size()), last = slot.range.end() / page_size() * page_size();
    if (first < last) madvise((void *)first, last - first, MADV_DONTNEED);
    Quarantine &queue = freed[slot.size_class];
    (queue.length++ ? slots[queue.last].next_free : queue.first) = index;
    queue.last = index;
  }

  // Widens the window to take in the range.
  void open(Range range) {
    poison_new();
    if (window.holds(range.begin, range.size) || !range.size) return;
    const Range wanted = in_steps(range);
    Address begin = wanted.begin, end = wanted.end();
    if (!window.size) window = {begin, 0};
    if (begin < window.begin) protect(begin, window.begin - begin, PROT_READ | PROT_WRITE);
    else begin = window.begin;
    if (end > window.end()) protect(window.end(), end - window.end(), PROT_READ | PROT_WRITE);
    else end = window.end();
    window = {begin, end - begin};
  }

  // Opens the range alone: a few small copies may lie far apart, and protection costs by the page.
  void open_for_copy(Range range) {
    poison_new();
    open_patch(range);
  }

  void close() {
    if (window.size) protect(window.begin, window.size, PROT_NONE);
    for (Range patch : patches) protect(patch.begin, patch.size, PROT_NONE);
    window = {};
    patches.length = 0;
  }

private:
  struct Quarantine {
    size_t first, last, length;
  };
  static constexpr size_t quarantine_slots = 1024, quarantine_bytes = 256 << 20;

  List<Slot> slots;
  Quarantine freed[4 * 40];
  size_t top;
  // Opening the window takes a system call, so new allocations wait for it together.
  List<Range> unpoisoned;
  // What is open beside the window.
  List<Range> patches;

  Range in_steps(Range range) const {
    constexpr size_t step = 64 << 10;
    const Address begin = space.begin + (range.begin - space.begin) / step * step;
    return {begin, round_up(range.end() - begin, step)};
  }

  void open_patch(Range range) {
    if (window.holds(range.begin, range.size)) return;
    for (size_t back = 1; back <= 4 && back <= patches.length; back++)
      if (patches[patches.length - back].holds(range.begin, range.size)) return;
    const Range patch = patches.push(in_steps(range));
    protect(patch.begin, patch.size, PROT_READ | PROT_WRITE);
  }

  void poison_new() {
    for (Range fresh : unpoisoned) {
      open_patch(fresh);
      poison(fresh.begin, fresh.size);
    }
    unpoisoned.length = 0;
  }

  // Four sizes to each power of two.
  static size_t class_bytes(unsigned size_class) { return (4 + size_class % 4) * granule << size_class / 4; }
  static unsigned class_for(size_t bytes) {
    unsigned size_class = 0;
    while (class_bytes(size_class) < bytes) size_class++;
    return size_class;
  }

  // Slots never merge, so the space is far larger than the device, where the process may have that.
  bool reserve_space() {
    for (size_t size = round_up(8 * settings.memory, 1 << 30) + (16ull << 30); size >= 16 << 20; size /= 2) {
      const size_t table = size / granule * sizeof *allocated;
      const Address begin = reserve(size + table, PROT_NONE);
      if (!begin) continue;
      protect(begin + size, table, PROT_READ | PROT_WRITE);
      allocated = (Granule *)(begin + size);
      space = {begin, size};
      top = granule;
      return true;
    }
    return false;
  }

  Slot *take_slot(unsigned size_class) {
    const size_t bytes = class_bytes(size_class);
    Quarantine &queue = freed[size_class];
    const bool has_room = bytes <= space.size - top;
    const bool overdue = queue.length > quarantine_slots || (queue.length > 1 && queue.length * bytes > quarantine_bytes);
    if (queue.length && (overdue || !has_room)) {
      Slot *slot = &slots[queue.first];
      queue.first = slot->next_free;
      queue.length--;
      return slot;
    }
    if (!has_room) return nullptr;
    top += bytes;
    return &slots.push({{space.begin + top - bytes, 0}, {}, size_class, Origin::host_call, false, 0});
  }
};

struct Device {
  DeviceMemory memory;
  size_t limits[3]; // by cudaLimit
  size_t heap_used;
  bool has_heap; // a kernel has called malloc, which fixes the heap's size
} devices[max_devices];

// The device in whose space the address lies, or -1.
int device_at(Address address) {
  for (int device = 0; device < settings.devices; device++)
    if (devices[device].memory.space.holds(address)) return device;
  return -1;
}

void close_device_memory() {
  for (int device = 0; device < settings.devices; device++) devices[device].memory.close();
}

struct Reason {
  char text[200];
};

Reason outside(const Label &label, Address address) {
  Reason reason;
  snprintf(reason.text, sizeof reason.text, "is out of bounds: offset %td in `%s`, of which %zu bytes are on the device",
           (ptrdiff_t)(address - label.range.begin), label.name, label.range.size);
  return reason;
}

// The live allocation that holds all the bytes; otherwise null, and what they are instead.
const Slot *allocation_holding(const DeviceMemory &memory, Address address, size_t bytes, Reason *reason) {
  const Slot *slot = memory.slot_near(address);
  if (slot && slot->live && slot->range.holds(address, bytes)) return slot;
  const Slot *next = memory.slot_near(address + granule);
  const bool is_before_next =
      next != slot && next->live &&
      (!slot || !slot->live || next->range.begin - address < address + bytes - (slot->range.begin + slot->range.size));
  const Slot *nearest = is_before_next ? next : slot;
  if (nearest && nearest->live && *nearest->label.name)
    *reason = outside(nearest->label, address);
  else if (is_before_next)
    snprintf(reason->text, sizeof reason->text, "is out of bounds: %zu bytes before an allocation of %zu bytes",
             (size_t)(next->range.begin - address), next->range.size);
  else if (!slot)
    snprintf(reason->text, sizeof reason->text, "is in device memory that is not allocated");
  else
    snprintf(reason->text, sizeof reason->text, "%s: offset %zu in an allocation of %zu bytes",
             slot->live ? "is out of bounds" : "is in freed device memory", (size_t)(address - slot->range.begin),
             slot->range.size);
  return nullptr;
}

} // namespace
