/* What finding a mapped range costs, from a thousand ranges to a million.
     cc -O2 -I runtime runtime/bench/table_lookup.c -o table_lookup -pthread && ./table_lookup */
#include "tests/mock.h"

enum { MOST = 1000000, LOOKUPS = 2000000, STRIDE = 32 };

int main(void) {
  char *memory = malloc((size_t)MOST * STRIDE);
  uint64_t random = 1;
  int mapped = 0;
  for (int ranges = 1000; ranges <= MOST; ranges *= 10) {
    const int added = ranges - mapped;
    const double start = omp_get_wtime();
    for (; mapped < ranges; mapped++) {
      char *range = memory + (size_t)mapped * STRIDE;
      ENTER(O2C_SECTION(O2C_ALLOC, range, 0, STRIDE / 2));
    }
    const double middle = omp_get_wtime();
    for (int i = 0; i < LOOKUPS; i++) {
      random = random * 6364136223846793005u + 1442695040888963407u;
      EXPECT(omp_target_is_present(memory + (random >> 33) % ranges * STRIDE + 3, 0));
    }
    printf("%7d ranges: tree height %2d, %5.0f ns a mapping, %4.0f ns a random lookup\n", ranges,
           o2c_all.devices[0].entries->height, (middle - start) / added * 1e9, (omp_get_wtime() - middle) / LOOKUPS * 1e9);
  }
  free(memory);
  return 0;
}
