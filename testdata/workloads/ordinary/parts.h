/* Shared by the ordinary programs and their reference. Each has several parts, which are timed apart. Most parts
   change their own input, so the whole program is repeated instead of each part. */
#ifndef PARTS_H
#define PARTS_H
#include "../workload.h"

#define LAPS 3

static struct { const char *name; double laps[LAPS]; } timed_parts[32];
static int part_count, lap_number, wrong_values;

static inline void begin_part(const char *name) {
  mark("begin");
  timed_parts[part_count].name = name;
  timed_parts[part_count].laps[lap_number] = -now();
}

static inline void end_part(void) {
  timed_parts[part_count++].laps[lap_number] += now();
  mark("end");
}

#define PART(name, ...) (begin_part(name), (void)(__VA_ARGS__), end_part())

static inline void expect_within(double got, double want, double tolerance) {
  if (!(fabs(got - want) <= tolerance) && !wrong_values++) fprintf(stderr, "got %.9g, want %.9g\n", got, want);
}
static inline void expect(double got, double want) { expect_within(got, want, 1e-4 * (1e-3 + fabs(want))); }
static inline void expect_exactly(double got, double want) { expect_within(got, want, 0); }

/* Prints a line for each part. Only the full size is repeated, and its median leaves out the cold first lap. */
static inline int run_parts(const char *program, void (*run)(int), int argc, char **argv,
                            int test, int medium, int full) {
  const int size = pick_size(argc, argv, test, medium, full), laps = size == full && REPEATS ? LAPS : 1;
  wrong_values = 0;
  for (lap_number = 0; lap_number < laps; lap_number++) part_count = 0, run(size);
  for (int part = 0; part < part_count; part++) {
    char name[128];
    snprintf(name, sizeof name, "%s:%s", program, timed_parts[part].name);
    qsort(timed_parts[part].laps, laps, sizeof(double), ascending);
    report(name, timed_parts[part].laps[laps / 2], !wrong_values);
  }
  return wrong_values != 0;
}

static inline double *sample_doubles(long count, long seed) {
  double *values = (double *)malloc(count * sizeof(double));
  for (long i = 0; i < count; i++) values[i] = sample(i + seed);
  return values;
}
#endif
