// Ranges, lists, tables and the way out.
#pragma once

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

#include "../cublas_v2.h"
#include "../cuda_runtime_api.h"
#include "../hip/hip_runtime_api.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))

// Every report ends here, which makes it the place for a debugger's breakpoint.
O2C_EMU_API NEVER_INLINE __attribute__((noreturn)) void o2c_emu_stop(const char *message) {
  fflush(stdout);
  fprintf(stderr, "omp2cuda: emulator: %s\n", message);
  fflush(stderr);
  // Exit handlers would call back into the emulator, whose lock this thread may hold.
  _exit(1);
}

o2c_emu_bits o2c_emu_nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}

namespace {

using Address = uintptr_t;
using Bits = o2c_emu_bits;

[[noreturn]] PRINTF_LIKE(1) void stop(const char *format, ...) {
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  o2c_emu_stop(message);
}

struct Range {
  Address begin;
  size_t size;

  Address end() const { return begin + size; }
  bool holds(Address address) const { return address - begin < size; }
  bool holds(Address address, size_t bytes) const { return holds(address) && bytes <= end() - address; }
};

constexpr size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

size_t page_size() { return (size_t)sysconf(_SC_PAGESIZE); }

void *present(void *memory) {
  if (!memory) stop("the host is out of memory");
  return memory;
}

template <class T> T *zeroed(size_t count = 1) { return (T *)present(calloc(count ? count : 1, sizeof(T))); }

// Address space that costs nothing until it is touched; 0 if there is none.
Address reserve(size_t bytes, int protection) {
  void *memory = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? 0 : (Address)memory;
}

void protect(Address begin, size_t bytes, int protection) {
  if (mprotect((void *)begin, bytes, protection)) stop("cannot change the protection of memory: %s", strerror(errno));
}

// A NaN as a float and as a double, huge as an integer, and no address.
constexpr uint32_t poison_word = 0x7ff5a5a5;
constexpr Bits poison_bits = (Bits)poison_word << 32 | poison_word;

void poison(Address begin, size_t bytes) {
  static_assert(sizeof(wchar_t) == 4, "wmemset fills words");
  const Address end = begin + bytes;
  const auto fill_byte = [](Address at) { *(unsigned char *)at = (unsigned char)(poison_word >> at % 4 * 8); };
  for (; begin < end && begin % 4; begin++) fill_byte(begin);
  const size_t words = (end - begin) / 4;
  wmemset((wchar_t *)begin, (wchar_t)poison_word, words);
  for (begin += words * 4; begin < end; begin++) fill_byte(begin);
}

// A growing array of plain values. All zeros is an empty one.
template <class T> struct List {
  T *items;
  size_t length, capacity;

  T *begin() const { return items; }
  T *end() const { return items + length; }
  T &operator[](size_t index) const { return items[index]; }

  T &insert(size_t index, const T &item) {
    if (length == capacity) {
      capacity = capacity ? 2 * capacity : 16;
      items = (T *)present(realloc(items, capacity * sizeof(T)));
    }
    memmove(items + index + 1, items + index, (length++ - index) * sizeof(T));
    return items[index] = item;
  }
  T &push(const T &item) { return insert(length, item); }
  void remove(T *item) { memmove(item, item + 1, (--length - (item - items)) * sizeof(T)); }

  // For items that have a `range` and are sorted by it: how many begin at or before the address.
  size_t count_up_to(Address address) const {
    size_t low = 0, high = length;
    while (low < high) {
      const size_t middle = (low + high) / 2;
      if (items[middle].range.begin <= address) low = middle + 1;
      else high = middle;
    }
    return low;
  }
  T *last_up_to(Address address) const {
    const size_t count = count_up_to(address);
    return count ? items + count - 1 : nullptr;
  }
  T *holding(Address address) const {
    T *item = last_up_to(address);
    return item && item->range.holds(address) ? item : nullptr;
  }
};

Bits mix(Bits state, Bits value) {
  Bits bits = (state ^ value) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

// A number for each 64-bit key, which starts as 0. All zeros is an empty table.
class HashTable {
public:
  unsigned &operator[](Bits key) {
    if (2 * length >= capacity) grow();
    Entry &entry = place_for(key);
    if (entry.age != age) {
      entry = {key, 0, age};
      length++;
    }
    return entry.value;
  }
  const unsigned *find(Bits key) const {
    const Entry *entry = length ? &place_for(key) : nullptr;
    return entry && entry->age == age ? &entry->value : nullptr;
  }
  void clear() {
    age++;
    length = 0;
  }

private:
  struct Entry {
    Bits key;
    unsigned value, age; // an entry of another age is empty
  };
  Entry *entries;
  size_t length, capacity;
  unsigned age;

  Entry &place_for(Bits key) const {
    size_t index = mix(key, 0) & (capacity - 1);
    while (entries[index].age == age && entries[index].key != key) index = (index + 1) & (capacity - 1);
    return entries[index];
  }
  void grow() {
    Entry *old = entries;
    const size_t old_capacity = capacity;
    age += !age;
    capacity = capacity ? 2 * capacity : 4096;
    entries = zeroed<Entry>(capacity);
    for (size_t i = 0; i < old_capacity; i++)
      if (old[i].age == age) place_for(old[i].key) = old[i];
    free(old);
  }
};

} // namespace
