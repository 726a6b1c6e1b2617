// test: no-oclgrind
// What a region gets from the host without a `map`: `firstprivate` variables that it changes, and constant tables.
#include "../cases/expect.h"
#include <omp.h>

#define N 300

struct range { int low, high; };

static const int primes[] = {2, 3, 5};
static const char *const words[] = {"one", "three"};
static const char *const greeting = "hello";
static const int *const tails[] = {primes, primes + 1};

// The team's first thread changes the copies, and all its threads read them.
static void changed_before_a_loop(void) {
  int cells[N] = {7}, end = 2;
  double shift = 3;
  struct range range = {1, 2};
#pragma omp target map(cells) firstprivate(shift, range, end)
  {
    shift += cells[0], range.high += cells[0], end += 14 * cells[0];
#pragma omp parallel for
    for (int i = 1; i < end; i++) cells[i] = shift + range.high;
  }
  EXPECT(cells[1] == 19 && cells[99] == 19 && cells[100] == 0);
  EXPECT(shift == 3 && range.high == 2 && end == 2);
}

// The host's value is not the loop's bound.
static void bound_that_grows(void) {
  int cells[N] = {0}, end = 2;
#pragma omp target map(cells) firstprivate(end)
  {
    end *= N / 2;
#pragma omp parallel for
    for (int i = 0; i < end; i++) cells[i] = i;
  }
  EXPECT(cells[N - 1] == N - 1 && end == 2);
}

// With these clauses each thread has 8 neighbouring iterations, and its copy counts them.
static void carried_by_each_thread(void) {
  int cells[64], done = 0;
#pragma omp target teams distribute parallel for num_teams(2) num_threads(4) dist_schedule(static, 32) schedule(static) \
    firstprivate(done) map(from: cells)
  for (int i = 0; i < 64; i++) cells[i] = done++;
  for (int i = 0; i < 64; i++) EXPECT(cells[i] == i % 8);
}

static void tables_of_addresses(int second) {
  static const char *const own[] = {"left", "right"};
  int got[4];
#pragma omp target map(from: got)
  {
    got[0] = words[second][2], got[1] = greeting[second], got[2] = own[second][0];
    got[3] = tails[second][1];
  }
  EXPECT(got[0] == 'r' && got[1] == 'e' && got[2] == 'r' && got[3] == 5);
#pragma omp target map(to: words) map(from: got)
  got[0] = words[second][0];
  EXPECT(got[0] == 't');
}

int main(void) {
  changed_before_a_loop();
  bound_that_grows();
  if (omp_get_num_devices()) carried_by_each_thread();
  tables_of_addresses(1);
}
