/* The regions that scripts/bench-spark.sh times. The arguments are a region's name and its size. */
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A chain of dependent operations, which no compiler can shorten. */
static void compute(long steps) {
  enum { count = 4096 };
  double ends[count], sum = 0;
#pragma omp target map(from : ends) device(CLOUD)
#pragma omp parallel for
  for (int i = 0; i < count; i++) {
    double x = (i + 1.0) / (count + 2);
    for (long step = 0; step < steps; step++) x = 3.9 * x * (1 - x);
    ends[i] = x;
  }
  for (int i = 0; i < count; i++) sum += ends[i];
  printf("%a\n", sum);
}

static unsigned long noise(unsigned long i) { return i = (i + 1) * 0x9e3779b97f4a7c15, (i ^ i >> 29) * 0xbf58476d1ce4e5b9; }

/* Every byte goes out and comes back changed. Gives the region's seconds. */
static double round_trip(long bytes) {
  const long count = bytes / sizeof(long);
  unsigned long *values = malloc(bytes);
  for (long i = 0; i < count; i++) values[i] = noise(i);
  const double start = omp_get_wtime();
#pragma omp target map(values[ : count]) device(CLOUD)
#pragma omp parallel for
  for (long i = 0; i < count; i++) values[i] = ~values[i];
  const double seconds = omp_get_wtime() - start;
  for (long i = 0; i < count; i++) assert(values[i] == ~noise(i));
  free(values);
  return seconds;
}

int main(int argc, char **argv) {
  assert(argc == 3);
  const long size = atol(argv[2]);
  if (!strcmp(argv[1], "compute")) return compute(size), 0;
  printf("first region, with Spark's start: %.2f s\n", round_trip(8192));
  double seconds = 0;
  for (int i = 0; i < 5; i++) seconds += round_trip(8192);
  printf("each later region: %.2f s\n", seconds / 5);
  seconds = round_trip(size);
  printf("%ld bytes out and back: %.1f s, %.1f ns a byte\n", size, seconds, 1e9 * seconds / size);
}
