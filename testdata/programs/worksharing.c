// test: no-oclgrind
/* Worksharing and synchronization inside one team. Each check holds for any number of threads. */
#include <omp.h>
#include "../cases/expect.h"

#define N 100

static void schedules(void) {
  int owner[4][N], seen[N] = {0}, threads = 0, chunk = 3;
#pragma omp target parallel num_threads(8) map(from: owner, threads)
  {
#pragma omp single nowait
    threads = omp_get_num_threads();
#pragma omp for schedule(static)
    for (int i = 0; i < N; i++) owner[0][i] = omp_get_thread_num();
#pragma omp for schedule(static, chunk) nowait
    for (int i = 0; i < N; i++) owner[1][i] = omp_get_thread_num();
#pragma omp for schedule(dynamic, 7)
    for (int i = N - 1; i >= 0; i--) seen[i]++;
#pragma omp for schedule(guided)
    for (int i = 0; i < N; i += 2) seen[i] += 2;
#pragma omp for schedule(runtime)
    for (int i = 1; i < N; i += 2) seen[i] += 2;
  }
  EXPECT(threads == 8);
  for (int i = 0; i < N; i++) {
    EXPECT(seen[i] == 3 && owner[1][i] == i / chunk % threads);
    EXPECT(i == 0 || owner[0][i] >= owner[0][i - 1]);
  }
}

static void distribution(void) {
  int team[N], teams = 0;
#pragma omp target teams distribute dist_schedule(static, 5) num_teams(4) map(from: team, teams)
  for (int i = 0; i < N; i++) {
    team[i] = omp_get_team_num();
    if (i == 0) teams = omp_get_num_teams();
  }
  for (int i = 0; i < N; i++) EXPECT(team[i] == i / 5 % teams);
}

static void one_at_a_time(void) {
  int order[N], next = 0, parts[3] = {0}, masters = 0, handed = 0, exclusive = 0, threads = 0, last = 0;
#pragma omp target map(from: order, threads) map(tofrom: next, parts, masters, handed, exclusive, last)
#pragma omp parallel num_threads(40)
  {
    int mine;
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < N; i++) {
#pragma omp ordered
      order[next++] = i;
    }
#pragma omp sections lastprivate(last)
    {
      parts[0]++;
#pragma omp section
      parts[1] += 2;
#pragma omp section
      last = parts[2] += 3;
    }
#pragma omp master
    {
      masters++;
      threads = omp_get_num_threads();
    }
#pragma omp single copyprivate(mine)
    mine = 7;
#pragma omp atomic
    handed += mine;
#pragma omp critical(count)
    exclusive++;
#pragma omp barrier
#pragma omp flush
  }
  for (int i = 0; i < N; i++) EXPECT(order[i] == i);
  EXPECT(parts[0] == 1 && parts[1] == 2 && parts[2] == 3 && last == 3);
  EXPECT(masters == 1 && handed == 7 * threads && exclusive == threads);
}

static void copies(void) {
  int last = -1, i = -1, step = 10, at[N], row[3] = {1, 2, 3}, sum = 0, scratch = 5;
#pragma omp target parallel for lastprivate(last, i) linear(step : 2) map(from: at)
  for (i = 0; i < N; i++) {
    at[i] = step;
    step += 2;
    last = i * i;
  }
  EXPECT(last == 99 * 99 && i == N && step == 10 + 2 * N && at[7] == 24);
#pragma omp target teams distribute parallel for firstprivate(row) private(scratch) reduction(+: sum)
  for (int k = 0; k < N; k++) {
    scratch = row[k % 3];
    sum += scratch;
  }
  EXPECT(sum == 199 && scratch == 5);
#pragma omp target firstprivate(row) map(from: sum)
  {
    row[0] = 50;
    scratch = 6;
    sum = row[0] + row[2] + scratch;
  }
  EXPECT(sum == 59 && row[0] == 1 && scratch == 5);
}

#pragma omp declare target
static void fill(int *values, int with) {
#pragma omp for
  for (int i = 0; i < N; i++) values[i] = with + i;
}

static int total(const int *values) {
  int sum = 0;
#pragma omp parallel for reduction(+: sum)
  for (int i = 0; i < N; i++) sum += values[i];
  return sum;
}
#pragma omp end declare target

static void orphans(int wanted) {
  int values[N], sums[3], widths[2];
#pragma omp target map(from: values, sums, widths)
  {
    fill(values, 0);
    sums[0] = total(values);
#pragma omp parallel num_threads(wanted)
    {
      fill(values, 1);
#pragma omp single
      widths[0] = omp_get_num_threads();
    }
    sums[1] = total(values);
#pragma omp parallel if(sums[1] < 0)
    {
      fill(values, 2);
      widths[1] = omp_get_num_threads();
    }
    sums[2] = total(values);
  }
  EXPECT(sums[0] == 4950 && sums[1] == 5050 && sums[2] == 5150);
  EXPECT(widths[0] == wanted && widths[1] == 1);
}

static void tasks(void) {
  int cells[N] = {0}, sum = 0, kept = 0;
#pragma omp target parallel map(tofrom: cells, sum, kept)
#pragma omp single
  {
    int own = 1;
#pragma omp task depend(out: cells[0])
    cells[0] = own++;
#pragma omp task depend(in: cells[0])
    cells[1] = cells[0] + 1;
#pragma omp taskwait
    kept = own;
#pragma omp taskgroup
#pragma omp taskloop grainsize(4)
    for (int i = 2; i < N; i++) cells[i] = 1;
    for (int i = 0; i < N; i++) sum += cells[i];
  }
  EXPECT(sum == 101 && kept == 1);
}

int main(void) {
  schedules();
  distribution();
  one_at_a_time();
  copies();
  orphans(5);
  tasks();
}
