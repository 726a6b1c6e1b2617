/* What finding a mapped range costs, from a thousand ranges to a million. Lookups of all ranges also
   pay for cache misses; those of a hundred, spread over the table, show the search alone.
     cc -O2 -I runtime runtime/bench/table_lookup.c -o table_lookup -pthread && ./table_lookup */
#include "tests/mock.h"

enum { MOST = 1000000, LOOKUPS = 1000000, STRIDE = 32 };

static double nanoseconds_a_lookup(const char *memory, int ranges, int used) {
  const double start = processor_seconds();
  uint64_t random = 1;
  for (int i = 0; i < LOOKUPS; i++) {
    random = random * 6364136223846793005u + 1442695040888963407u;
    EXPECT(omp_target_is_present(memory + (random >> 33) % used * (ranges / used) * STRIDE + 3, 0));
  }
  return (processor_seconds() - start) / LOOKUPS * 1e9;
}

int main(void) {
  char *memory = malloc((size_t)MOST * STRIDE);
  int mapped = 0;
  for (int ranges = 1000; ranges <= MOST; ranges *= 10) {
    for (; mapped < ranges; mapped++) {
      char *range = memory + (size_t)mapped * STRIDE;
      ENTER(O2C_SECTION(O2C_ALLOC, range, 0, STRIDE / 2));
    }
    const double few = nanoseconds_a_lookup(memory, ranges, 100), all = nanoseconds_a_lookup(memory, ranges, ranges);
    printf("%7d ranges: at most %2d steps; %4.0f ns a lookup of a hundred ranges, %4.0f ns of all\n", ranges,
           o2c_all.devices[0].entries->height, few, all);
  }
  free(memory);
  return 0;
}
