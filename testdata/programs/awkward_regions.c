// test: no-oclgrind
/* Variables that strain a team's lowering, and regions in odd places. */
#include <omp.h>
#include <stdint.h>
#include <string.h>
#include "../cases/expect.h"

#define N 12

typedef struct {
  int low, high;
} Span;

static int last_of(const int *pair) { return pair[1]; }

static void variables_of_a_team(int n) {
  int sums[N];
#pragma omp target teams distribute map(from: sums)
  for (int t = 0; t < N; t++) {
    int own[n], *cursor = own, digits[] = {3, 1, 4};
    Span span = {0, n}, *which = &span;
    int high = last_of((int[]){1, t});
    const char *word = t % 2 ? "odd" : "even";
#pragma omp parallel for
    for (int i = span.low; i < span.high; i++) own[i] = digits[i % 3] + high + which->low;
    cursor += 2;
    int total = ({
      int length = strlen(word);
      length + *cursor + (int)(sizeof own / sizeof *own);
    });
#pragma omp parallel
    {
#pragma omp parallel
      if (omp_get_ancestor_thread_num(1) == 0 && omp_get_thread_num() == 0) sums[t] = total + omp_get_team_size(0);
    }
  }
  EXPECT(sums[0] == 4 + 4 + n + 1 && sums[5] == 3 + 9 + n + 1);
}

static void variables_of_a_thread(int n) {
  struct {
    double weights[100];
  } big = {{0, 2}};
  double scratch[n], wide[2000], got[N];
#pragma omp target teams distribute parallel for firstprivate(big) private(scratch, wide) map(from: got) thread_limit(8)
  for (int i = 0; i < N; i++) {
    double row[n];
    for (int k = 0; k < n; k++) row[k] = scratch[k] = wide[1999 - k] = i + k;
    got[i] = row[1] + scratch[2] + wide[1999] * big.weights[1];
  }
  EXPECT(got[3] == 4 + 5 + 6);
}

static void odd_counters(void) {
  enum { RED, GREEN, BLUE };
  char colour;
  int cells[N] = {0}, *end = cells + N;
  uint64_t sum = 0;
#pragma omp target teams distribute parallel for map(cells)
  for (int *p = cells + 1; p < end; p += 2) *p = 1;
#pragma omp target parallel for
  for (colour = RED; colour <= BLUE; colour++) cells[colour] += 10;
#pragma omp target teams distribute parallel for collapse(3) reduction(+: sum)
  for (uint64_t a = UINT64_MAX - 3; a < UINT64_MAX; a++)
    for (unsigned char b = 200; b > 100; b -= 50)
      for (int64_t c = -5000000000; c <= 5000000000; c += 5000000000) sum += a % 2 + b + (c > 0);
  EXPECT(cells[1] == 11 && cells[2] == 10 && cells[N - 1] == 1 && sum == 6 + 9 * 350 + 6);
}

static void odd_places(int n) {
  int cells[N] = {0}, calls = 0;
  register int step = 2;
#pragma omp parallel num_threads(2) default(none) shared(cells) firstprivate(n)
#pragma omp for
  for (int t = 0; t < 2; t++)
#pragma omp target map(cells[t:1])
    cells[t] = n;
  switch (n) {
  case 5:
#pragma omp target teams distribute parallel for if(calls++ >= 0)
    for (int i = 0; i < N; i += step) cells[i]++;
  default:
    if (n)
#pragma omp target data map(cells)
#pragma omp target
      cells[3] = 1;
    else
      cells[3] = 2;
  }
  EXPECT(cells[0] == 6 && cells[1] == 5 && cells[3] == 1 && calls == 1);
}

static void thread_counts(int wanted) {
  int got[2];
#pragma omp target map(from: got)
  for (int round = 0; round < 2; round++) {
    omp_set_num_threads(wanted + round);
#pragma omp parallel
#pragma omp master
    got[round] = omp_get_num_threads();
  }
  EXPECT(got[0] == wanted && got[1] == wanted + 1);
}

int main(void) {
  variables_of_a_team(5);
  variables_of_a_thread(5);
  odd_counters();
  odd_places(5);
  thread_counts(3);
}
