// What may run at the same time in different streams: which pairs overlap, and which of them race for want of an event.
#pragma once
#include "device_memory.h"
#include "shared_memory.h"

namespace {

// For each stream, the last ticket that some work is ordered after. Streams beyond these are not checked.
struct StreamClock {
  static constexpr unsigned streams = 128;
  Bits tickets[streams];

  void merge(const StreamClock &other) {
    for (unsigned i = 0; i < streams; i++) tickets[i] = other.tickets[i] > tickets[i] ? other.tickets[i] : tickets[i];
  }
  bool follows(unsigned stream, Bits ticket) const { return stream >= streams || tickets[stream] >= ticket; }
};

// A launch, a copy or a fill.
struct Operation {
  const o2c_emu_kernel *kernel;
  const char *kind; // if it is no kernel
  unsigned stream;
  Bits ticket;
  Bits last_queued; // when it ran. The host queued any later ticket knowing that this was done.

  KernelName name() const {
    KernelName result;
    snprintf(result.text, sizeof result.text, "%s%.200s", kernel ? "kernel " : "", kernel ? name_of(kernel).text : kind);
    return result;
  }
};

class Overlaps {
public:
  void count(const Operation &earlier, const Operation &later) {
    const auto key = [](const Operation &each) { return each.kernel ? (Address)each.kernel : (Address)each.kind; };
    unsigned &index = index_of[mix(key(earlier), 0) + mix(key(later), 0)];
    if (!index) pairs.push({earlier.name(), later.name(), 0}), index = (unsigned)pairs.length;
    pairs[index - 1].count++;
  }

  void print() const {
    for (const Pair &pair : pairs)
      fprintf(stderr, "omp2cuda: overlap of %s and %s pairs=%llu\n", pair.first.text, pair.second.text, pair.count);
  }

private:
  struct Pair {
    KernelName first, second;
    Bits count;
  };
  List<Pair> pairs;
  HashTable index_of;
} overlaps;

// "in `x` ", if the memory has a name.
Reason memory_name(Address address) {
  Reason result = {};
  const int device = device_at(address);
  const Slot *slot = device < 0 ? nullptr : devices[device].memory.slot_near(address);
  const SharedVariable *variable = running && shared.storage.holds(address)
                                       ? variables_of(module_of(running->kernel)).holding(address - shared.storage.begin)
                                       : nullptr;
  const char *name = slot ? slot->label.name : variable ? variable->name : "";
  if (*name) snprintf(result.text, sizeof result.text, "in `%s` ", name);
  return result;
}

// Each line of memory keeps a list of the bytes that operations touched while other streams had work queued.
class StreamRaces {
public:
  void begin(const Operation &operation, const StreamClock *its_clock, bool others_have_work) {
    operations.push(operation);
    clock = its_clock;
    remembers = others_have_work;
  }

  // With nothing queued, all later work follows what has run.
  void clear() {
    operations.length = records.length = 0;
    first_of.clear();
  }

  void note(Access access) {
    if (remembers || records.length) for_each_line({access.address, access.bytes}, [&](Address line, Bits bytes) { add(line, bytes, access); });
  }

  void forget(Range range) {
    if (records.length) for_each_line(range, [&](Address line, Bits) { first_of[line] = 0; });
  }

private:
  struct Record {
    Bits bytes; // a mask
    Use use;
    unsigned operation, next; // `next` counts from 1
  };
  List<Operation> operations;
  List<Record> records;
  HashTable first_of;
  const StreamClock *clock;
  bool remembers;

  template <class Visit> static void for_each_line(Range range, Visit visit) {
    for (Address at = range.begin, end; at < range.end(); at = end) {
      end = (at / 64 + 1) * 64 < range.end() ? (at / 64 + 1) * 64 : range.end();
      visit(at / 64, ~(Bits)0 >> (64 - (end - at)) << at % 64);
    }
  }

  void add(Address line, Bits bytes, Access access) {
    const unsigned running_operation = (unsigned)operations.length - 1;
    const Operation &now = operations[running_operation];
    Record *own = nullptr;
    unsigned &first = first_of[line];
    for (unsigned *link = &first; *link;) {
      Record &old = records[*link - 1];
      const Operation &then = operations[old.operation];
      const bool conflicts = old.bytes & bytes && (old.use != access.use || old.use == Use::write);
      if (conflicts && then.last_queued >= now.ticket && !clock->follows(then.stream, then.ticket)) report(then, old.use, access);
      if (old.operation == running_operation && old.use == access.use) own = &old;
      // What races with the older access of a stream also races with the newer.
      else if (then.stream == now.stream && old.use == access.use) old.bytes &= ~bytes;
      if (old.bytes) link = &old.next;
      else *link = old.next;
    }
    if (own) own->bytes |= bytes;
    else if (remembers) records.push({bytes, access.use, running_operation, first}), first = (unsigned)records.length;
  }

  [[noreturn]] void report(const Operation &then, Use use, Access access) const {
    const Operation &now = operations.end()[-1];
    char reason[700];
    snprintf(reason, sizeof reason, "%sraces with %s by %s in another stream: an event is missing", memory_name(access.address).text,
             use == Use::atomic ? "an atomic access" : use == Use::write ? "a write" : "a read", then.name().text);
    if (now.kernel) refuse(access, "%s", reason);
    stop("%s: %s of %zu bytes at 0x%zx %s", now.kind, access.use == Use::read ? "read" : "write", access.bytes, (size_t)access.address, reason);
  }
} stream_races;

} // namespace
