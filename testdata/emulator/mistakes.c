/* Mistakes in OpenMP code that the emulator reports. A scenario makes its mistake when MISTAKE is set, and
   otherwise comes as near to it as a right program can. The lines that its report names end in its name. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static double cells[1000];

static void set(double *p, int i) {
  p[i] = i; // past_a_section
}

static void past_a_section(int mistake) {
  double *x = cells;
#pragma omp target teams distribute parallel for map(x[:100])
  for (int i = 0; i < 100; i++) set(x, i + mistake);
}

static void before_a_section(int mistake) {
  double *x = cells;
#pragma omp target map(x[5:10])
  x[5 - mistake] = 1; // before_a_section
}

/* The second section gets the block of the first, whose kernel may not have run yet. */
static void past_a_reused_block(int mistake) {
  double *x = cells;
  for (int n = 100; n > 98; n--) {
#pragma omp target map(to: x[:n])
    x[mistake ? 99 : n - 1]++; // past_a_reused_block
  }
}

struct pair { double low, high; };
static struct pair pairs[100];

static double width(struct pair of) { return of.high - of.low; }
static struct pair around(double x) { return (struct pair){x - 1, x + 1}; }

/* The section fills its block, so the next block starts close behind it. `num_teams` keeps the load in the call. */
static void struct_argument(int mistake) {
  struct pair *p = pairs;
  double *x = cells;
#pragma omp target teams distribute parallel for map(p[:64], x[:64]) num_teams(1)
  for (int i = 0; i < 64; i++) x[i] = width(p[i + mistake]); // struct_argument
}

static void struct_result(int mistake) {
  struct pair *p = pairs;
#pragma omp target teams distribute parallel for map(p[:64]) num_teams(1)
  for (int i = 0; i < 64; i++) p[i + mistake] = around(i); // struct_result
}

static void past_a_local(int mistake) {
#pragma omp target
  {
    int first[4], second[3];
    for (int j = 0; j < 3 + mistake; j++) first[j] = j, second[j] = j; // past_a_local
    cells[0] = first[2] + second[2];
  }
}

static void division(int mistake) {
#pragma omp target
  cells[0] = 7 / (1 - mistake); // division
}

static void neighbour(int mistake) {
  double *x = cells;
#pragma omp target teams distribute parallel for map(x[:1000])
  for (int i = 0; i < 999; i++) {
    const double next = x[i + mistake]; // neighbour
    x[i] = next + 1; // neighbour
  }
}

/* A lock of a team's own does not order it with other teams. */
static void across_teams(int mistake) {
  int total = 0;
#pragma omp target teams num_teams(1 + mistake) map(total)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(40)
    {
      omp_set_lock(&lock);
      total++; // across_teams
      omp_unset_lock(&lock);
    }
  }
}

static void team_variable(int mistake) {
#pragma omp target teams num_teams(1)
  {
    int first = 0;
#pragma omp parallel num_threads(2)
    {
      if (omp_get_thread_num() == 0) first = 1; // team_variable
      if (!mistake) {
#pragma omp barrier
      }
      if (omp_get_thread_num() == 1) cells[0] = first; // team_variable
    }
  }
}

static void two_locks(int mistake) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 600; i++) {
    if (i == 300 && mistake) {
#pragma omp critical(other)
      cells[0] += 2; // two_locks
    } else {
#pragma omp critical
      cells[0] += 1; // two_locks
    }
  }
}

static void atomic_and_plain(int mistake) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 600; i++) {
    if (i == 300) cells[!mistake] = 0; // atomic_and_plain
#pragma omp atomic
    cells[0] += 1;
  }
}

/* Only a release and an acquire make a flag order other data. */
static void relaxed_flag(int mistake) {
  int flag = 0;
#pragma omp target parallel num_threads(2) map(flag)
  if (omp_get_thread_num() == 0) {
    cells[0] = 1; // relaxed_flag
    if (!mistake) {
#pragma omp flush
    }
#pragma omp atomic write
    flag = 1;
  } else {
    for (int seen = 0; !seen;) {
#pragma omp atomic read acquire
      seen = flag;
    }
    cells[1] = cells[0]; // relaxed_flag
  }
}

static void nowait(int mistake) {
#pragma omp target parallel num_threads(50)
  {
#pragma omp for nowait schedule(static)
    for (int i = 0; i < 100; i++) cells[i] = i; // nowait
#pragma omp for schedule(static)
    for (int i = 0; i < 100; i++) cells[100 + i] = cells[mistake ? 99 - i : i]; // nowait
  }
}

#define RUN(scenario) \
  if (!strcmp(argv[1], #scenario)) return scenario(getenv("MISTAKE") != NULL), 0

int main(int argc, char **argv) {
  RUN(past_a_section);
  RUN(before_a_section);
  RUN(past_a_reused_block);
  RUN(struct_argument);
  RUN(struct_result);
  RUN(past_a_local);
  RUN(division);
  RUN(neighbour);
  RUN(across_teams);
  RUN(team_variable);
  RUN(two_locks);
  RUN(atomic_and_plain);
  RUN(relaxed_flag);
  RUN(nowait);
  return 2;
}
