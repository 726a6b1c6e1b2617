// test: no-racecheck
/* Counters that are a team's own in one loop and its threads' in the next, so that one thread decides
   whether all go round again. */
enum colour { RED, GREEN, BLUE };

/* C++ has no `++` for an enum, and only the team's first thread takes the step. */
static int over_an_enum(void) {
  int last[1] = {BLUE}, sum = 0;
#pragma omp target map(sum)
  for (enum colour each = RED; each <= last[0]; ++each) {
#pragma omp parallel for reduction(+: sum)
    for (int i = 0; i < 4; i++) sum += each;
  }
  return sum;
}

/* gcc rejects a loop directive on these tests, which it folds. The host's version of the regions has to build. */
static int never_run(void) {
  int turns = 0;
#pragma omp target parallel for reduction(+: turns) map(turns)
  for (int i = 1; i < 0u; i++) turns++;
#pragma omp target simd reduction(+: turns) map(turns)
  for (unsigned i = 1; i < 0ul; i++) turns++;
  return turns;
}

/* Only each team's first thread enters the inner loop, and the device's compiler can tell. */
static long one_turn_each(void) {
  long sum = 0;
#pragma omp target teams distribute reduction(+: sum)
  for (int i = 1; i < 8; i++) {
    int before = -1, end = 1;
#pragma omp parallel for reduction(+: sum)
    for (int j = before + 1; j < end; j++) sum += i + j;
  }
  return sum;
}

int main(void) {
  int n = 2000, i, j, last = 0;
  static int a[2000];
#pragma omp target map(a, last)
  {
    for (i = 0; i < 3; i++) a[i] = 0;
#pragma omp parallel for lastprivate(j)
    for (j = 0; j < n; j++) a[j] += i;
    last = j;
    for (j = 0; j < 2; j++) {
#pragma omp parallel for firstprivate(j)
      for (i = 0; i < n; i++) a[i] += j;
    }
  }
  return a[5] != 4 || last != n || over_an_enum() != 12 || never_run() || one_turn_each() != 28;
}
