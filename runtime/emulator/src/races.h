// Finds two accesses of a launch that share a byte and are not ordered, where one writes and not both
// are atomic. Each word of memory keeps a short list of the accesses that a later one could race with.
#pragma once
#include "scheduler.h"
#include "streams.h"

namespace {

class Races {
public:
  void begin_launch() {
    order.begin_launch();
    records.length = lists.length = 0;
    page_at.clear();
    unused = 0;
    last_page = 0;
    first_block = order.now(0).block + 1;
  }

  NEVER_INLINE void note(Access access, bool is_atomic) {
    if (current_stack.holds(access.address) || is_launch_constant(access.address, access.bytes)) return;
    if (!shared.storage.holds(access.address)) stream_races.note({access.address, access.bytes, is_atomic ? Use::atomic : access.use});
    const bool writes = access.use != Use::read;
    const unsigned thread = current->number;
    const Record fresh = {writes && is_atomic ? order.of_atomic_store(thread) : order.now(thread), 0, writes, is_atomic, site(), 0};
    for (Address word = access.address / 4 * 4; word < access.address + access.bytes; word += 4) {
      Record record = fresh;
      for (unsigned byte = 0; byte < 4; byte++) record.bytes |= Range{access.address, access.bytes}.holds(word + byte) << byte;
      add(word, record, access);
    }
  }

  // Follows an atomic access. Each block has its own copy of shared memory.
  void synchronize(Address address, bool loads, bool stores) {
    if (shared.storage.holds(address)) address = mix(address, order.now(0).block);
    if (loads) order.load(current->number, address);
    if (stores) order.store(current->number, address);
  }

  // Memory that a kernel frees may be handed to another thread.
  void forget(Range range) {
    stream_races.forget(range);
    for (Address word = range.begin; word < range.end(); word += 4) list_of(word) = 0;
  }

private:
  struct Record {
    Moment moment;
    unsigned char bytes; // a mask
    bool writes : 1, is_atomic : 1;
    unsigned site, next;
  };
  // So many unordered accesses of one kind stand for all: a later one is unordered with one of them, as a rule.
  static constexpr unsigned most_alike = 2;
  static constexpr size_t page_words = 256;

  // Indices count from 1, so that 0 ends a list.
  List<Record> records;
  unsigned unused;
  struct Page {
    unsigned first[page_words];
  };
  List<Page> lists;
  HashTable page_at;
  Address last_page;
  unsigned last_index, first_block;
  List<Trace> sites;
  HashTable site_of;

  unsigned &list_of(Address word) {
    const Address page = word / 4 / page_words;
    if (page != last_page) {
      unsigned &index = page_at[page];
      if (!index) lists.push({}), index = (unsigned)lists.length;
      last_page = page;
      last_index = index;
    }
    return lists[last_index - 1].first[word / 4 % page_words];
  }

  ALWAYS_INLINE unsigned site() {
    const Trace trace = Trace::from(THIS_FRAME);
    Bits hash = 0;
    for (Address call : trace.calls) hash = hash * 0x100000001b3 + call;
    unsigned &index = site_of[hash];
    if (!index) sites.push(trace), index = (unsigned)sites.length;
    return index - 1;
  }

  void add(Address word, Record fresh, Access access) {
    unsigned &first = list_of(word);
    const bool is_shared = shared.storage.holds(word);
    unsigned alike = 0;
    for (unsigned *link = &first; *link;) {
      Record &old = records[*link - 1];
      const bool is_stale = is_shared && old.moment.block != fresh.moment.block;
      const bool is_ordered = is_stale || order.is_before(old.moment, fresh.moment.thread);
      if (!is_ordered && old.bytes & fresh.bytes && (old.writes || fresh.writes) && !(old.is_atomic && fresh.is_atomic))
        report(old, access);
      const bool races_with_no_less = fresh.writes >= old.writes && fresh.is_atomic <= old.is_atomic;
      if (is_stale || (is_ordered && races_with_no_less && !(old.bytes & ~fresh.bytes))) {
        const unsigned index = *link;
        *link = old.next;
        old.next = unused;
        unused = index;
        continue;
      }
      alike += old.bytes == fresh.bytes && old.writes == fresh.writes && old.is_atomic == fresh.is_atomic;
      link = &old.next;
    }
    if (alike >= most_alike) return;
    fresh.next = first;
    if (unused) {
      first = unused;
      unused = records[unused - 1].next;
      records[first - 1] = fresh;
    } else {
      records.push(fresh);
      first = (unsigned)records.length;
    }
  }

  [[noreturn]] void report(const Record &old, Access access) const {
    const SourcePlace place = place_of(sites[old.site]);
    const Position thread = position(block.threads[old.moment.thread].index, running->block);
    const Position team = position(block_index(old.moment.block - first_block), running->grid);
    refuse(access, "%sraces with %s by block %s, thread %s%s%s", memory_name(access.address).text,
           old.is_atomic ? "an atomic access" : old.writes ? "a write" : "a read", team.text, thread.text,
           *place.line ? " at " : "", place.line);
  }
} races;

} // namespace

void o2c_emu_fence() {
  if (settings.races && in_kernel()) order.fence(current->number);
}
