// Counts the 32-byte sectors of global memory that warps touch. The k-th executions of one
// instruction by the lanes of a warp are one request, and a request fetches each sector once.

namespace {

constexpr size_t sector_bytes = 32;

Bits mix(Bits state, Bits value) {
  Bits bits = (state ^ value) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

// Counts how often it has seen each 64-bit hash. A collision is too rare to show in a total.
class Tally {
public:
  // Returns the count so far.
  unsigned add(Bits hash) {
    if (2 * length >= capacity) grow();
    Entry &entry = find(hash);
    if (entry.age != age) {
      entry = {hash, 0, age};
      length++;
    }
    return entry.count++;
  }
  void clear() {
    age++;
    length = 0;
  }

private:
  struct Entry {
    Bits hash;
    unsigned count, age; // an entry of another age is empty
  };
  Entry *entries = nullptr;
  size_t length = 0, capacity = 0;
  unsigned age = 1;

  Entry &find(Bits hash) const {
    size_t index = hash & (capacity - 1);
    while (entries[index].age == age && entries[index].hash != hash) index = (index + 1) & (capacity - 1);
    return entries[index];
  }
  void grow() {
    Entry *old = entries;
    const size_t old_capacity = capacity;
    capacity = capacity ? 2 * capacity : 4096;
    entries = zeroed<Entry>(capacity);
    for (size_t i = 0; i < old_capacity; i++)
      if (old[i].age == age) find(old[i].hash) = old[i];
    free(old);
  }
};

class SectorCounter {
public:
  void begin_launch(const o2c_emu_kernel *kernel) {
    for (total = totals.begin(); total != totals.end() && total->kernel != kernel;) total++;
    if (total == totals.end()) total = &totals.push({kernel, name_of(kernel), 0, 0, 0});
    total->launches++;
  }

  void count(unsigned thread, const void *instruction, Access access) {
    const Bits site = mix((Address)instruction, 0) + (Bits)access.use;
    const unsigned execution = executions.add(mix(site, (Bits)thread << 8));
    const Bits request = mix(mix(site, (Bits)(thread / o2c_emu_warp_size) << 8), execution);
    total->requests += !seen.add(request);
    for (Address sector = access.address / sector_bytes; sector * sector_bytes < access.address + access.bytes; sector++)
      total->sectors += !seen.add(mix(request, sector));
  }

  void end_block() {
    executions.clear();
    seen.clear();
  }

  void print() const {
    for (const Total &kernel : totals)
      fprintf(stderr, "omp2cuda: sectors %s sectors=%llu requests=%llu launches=%llu\n", kernel.name.text, kernel.sectors,
              kernel.requests, kernel.launches);
  }

private:
  struct Total {
    const o2c_emu_kernel *kernel;
    KernelName name;
    Bits sectors, requests, launches;
  };
  List<Total> totals = {};
  Total *total = nullptr;
  Tally executions, seen;
} sectors;

} // namespace
