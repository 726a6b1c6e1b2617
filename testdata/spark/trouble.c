/* Regions that fail, take long or are large. The first argument picks one. Results go straight into the
   file `data`, so that a test sees what the host's memory held when the program stopped. */
#include <assert.h>
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { count = 4096 };

static void crash(char *data, int *unmapped) {
#pragma omp target teams distribute parallel for map(data[ : count]) device(CLOUD)
  for (int i = 0; i < count; i++) data[i] = i == count - 1 ? *unmapped : '!';
}

static int after(const int *row) { return row[count]; }

static void wrong_hint(char *data) {
  int *rows = calloc(9 * count, sizeof *rows);
#pragma omp target teams distribute parallel for map(data[ : count]) map(to : rows[ : 9 * count])
  for (int i = 0; i < 8; i++) {
#pragma omp target data map(to : rows[i * count : i * count + 1])
    data[i] = after(rows + i * count);
  }
}

/* Each iteration takes so many seconds, and would show in the sum if it took effect twice. */
static void slow(char *data, double seconds) {
  long sum = 0;
#pragma omp target teams distribute parallel for map(data[ : count]) reduction(+ : sum)
  for (int i = 0; i < count; i++) {
    for (const double start = omp_get_wtime(); omp_get_wtime() < start + seconds;) {}
    data[i]++;
    sum += i;
  }
  assert(sum == count * (count - 1) / 2);
}

/* More results than the driver takes at once. */
static void large(void) {
  const long length = 9L << 20;
  long *values = malloc(length * sizeof *values);
  for (long i = 0; i < length; i++) values[i] = i;
#pragma omp target teams distribute parallel for map(values[ : length])
  for (long i = 0; i < length; i++) values[i] = ~values[i];
  for (long i = 0; i < length; i++) assert(values[i] == ~i);
}

int main(int argc, char **argv) {
  char *data = mmap(NULL, count, PROT_READ | PROT_WRITE, MAP_SHARED, open("data", O_RDWR), 0);
  assert(argc > 1 && data != MAP_FAILED);
  if (!strcmp(argv[1], "crash")) large(), puts("large is right"), crash(data, NULL);
  if (!strcmp(argv[1], "hint")) wrong_hint(data);
  if (!strcmp(argv[1], "slow")) slow(data, atof(argv[2]) / count);
}
