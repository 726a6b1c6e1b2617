// Counts the 32-byte sectors of global memory that warps touch. The k-th executions of one
// instruction by the lanes of a warp are one request, and a request fetches each sector once.
#pragma once
#include "report.h"

namespace {

constexpr size_t sector_bytes = 32;

class SectorCounter {
public:
  void begin_launch(const o2c_emu_kernel *kernel) {
    for (total = totals.begin(); total != totals.end() && total->kernel != kernel;) total++;
    if (total == totals.end()) total = &totals.push({kernel, name_of(kernel), 0, 0, 0});
    total->launches++;
    earlier_sectors = total->sectors;
  }

  void count(unsigned thread, const void *instruction, Access access) {
    const Bits site = mix((Address)instruction, 0) + (Bits)access.use;
    const unsigned execution = executions[mix(site, (Bits)thread << 8)]++;
    const Bits request = mix(mix(site, (Bits)(thread / o2c_emu_warp_size) << 8), execution);
    total->requests += !seen[request]++;
    for (Address sector = access.address / sector_bytes; sector * sector_bytes < access.address + access.bytes; sector++)
      total->sectors += !seen[mix(request, sector)]++;
  }

  void end_block() {
    executions.clear();
    seen.clear();
  }

  void print_launch(const Launch &launch) const {
    const auto volume = [](dim3 size) { return (Bits)size.x * size.y * size.z; };
    fprintf(stderr, "omp2cuda: counted launch threads=%llu sectors=%llu at=%zu %s\n",
            volume(launch.grid) * volume(launch.block), total->sectors - earlier_sectors,
            (size_t)((Address)launch.kernel->o2c_function - module_of(launch.kernel).base), total->name.text);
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
  Bits earlier_sectors = 0; // of the running kernel, before this launch
  HashTable executions, seen;
} sectors;

void count_copy(size_t bytes) {
  if (settings.counts) fprintf(stderr, "omp2cuda: counted copy bytes=%zu\n", bytes);
}

void count_wait() {
  if (settings.counts) fputs("omp2cuda: counted wait\n", stderr);
}

} // namespace
