/* The loops and constructs of OpenMP 5. */
#include <omp.h>
#include "../cases/expect.h"

#define N 30

static void loops(void) {
  int grid[N][N] = {{0}}, cells = 0, i, j;
#pragma omp target teams loop collapse(2) order(concurrent)
  for (i = 0; i < N; i++)
    for (j = 0; j != N; j++) grid[i][j] = 1;
#pragma omp target teams
#pragma omp loop bind(teams)
  for (int r = 0; r < N; r++) {
#pragma omp parallel loop
    for (int c = N - 1; c != -1; c--) {
#pragma omp loop bind(thread)
      for (int k = 0; k < 2; k++) grid[r][c]++;
    }
  }
#pragma omp target teams distribute parallel for collapse(2) reduction(+: cells)
  for (i = 0; i < N; i++)
    for (j = 0; j <= i; j++) cells += grid[i][j];
  EXPECT(cells == 3 * N * (N + 1) / 2);

#pragma omp target
  {
#pragma omp tile sizes(4, 4)
    for (int r = 0; r < N; r++)
      for (int c = 0; c < N; c++) grid[r][c] += r;
#pragma omp unroll partial(2)
    for (int c = 0; c < N; c++) grid[0][c] = c;
  }
  EXPECT(grid[29][29] == 32 && grid[0][7] == 7);
}

static void scans(void) {
  int through[N], before[N], sum = 0, other = 0, found = -1;
#pragma omp target map(from: through, before) map(tofrom: sum, other, found)
  {
#pragma omp parallel for reduction(inscan, +: sum)
    for (int i = 0; i < N; i++) {
      sum += i;
#pragma omp scan inclusive(sum)
      through[i] = sum;
    }
#pragma omp parallel for reduction(inscan, +: other)
    for (int i = 0; i < N; i++) {
      before[i] = other;
#pragma omp scan exclusive(other)
      other += i;
    }
#pragma omp parallel for lastprivate(conditional: found)
    for (int i = 0; i < N; i++)
      if (i % 7 == 3) found = i;
  }
  EXPECT(through[4] == 10 && before[4] == 6 && sum == 435 && other == 435 && found == 24);
}

static void inside_regions(void) {
  int chosen = -1, threads = 0, own = 3, seen = 0;
#pragma omp target parallel num_threads(4) map(tofrom: chosen, threads, seen) firstprivate(own) \
    uses_allocators(omp_default_mem_alloc) allocate(omp_default_mem_alloc: own)
  {
#pragma omp masked filter(2)
    chosen = omp_get_thread_num();
#pragma omp scope reduction(+: threads)
    threads++;
#pragma omp nothing
#pragma omp assume holds(own == 3)
    {
#pragma omp atomic write relaxed
      seen = own;
    }
  }
  EXPECT(chosen == 2 && threads == 4 && seen == 3);
}

static void asynchronous_copies(void) {
  int from[N] = {6}, to[N] = {0}, host = omp_get_initial_device(), device = omp_get_default_device();
  int *room = omp_target_alloc(sizeof from, device);
  omp_depend_t copied;
  omp_interop_t queue = omp_interop_none;
#pragma omp depobj(copied) depend(inout: room)
#pragma omp interop init(targetsync: queue) device(device)
  EXPECT((queue != omp_interop_none) == (device < omp_get_num_devices()));
  EXPECT(omp_target_memcpy_async(room, from, sizeof from, 0, 0, device, host, 1, &copied) == 0);
#pragma omp target is_device_ptr(room) depend(depobj: copied) nowait
  room[0]++;
#pragma omp interop use(queue) depend(depobj: copied)
  EXPECT(omp_target_memcpy(to, room, sizeof to, 0, 0, host, device) == 0 && to[0] == 7);
#pragma omp interop destroy(queue)
#pragma omp depobj(copied) destroy
  omp_target_free(room, device);
}

static void team_settings(void) {
  int teams = 0, limit = 0;
  omp_set_num_teams(2);
  omp_set_teams_thread_limit(3);
  EXPECT(omp_get_max_teams() == 2 && omp_get_teams_thread_limit() == 3);
#pragma omp target teams reduction(+: teams) reduction(max: limit)
#pragma omp parallel masked
  teams++, limit = omp_get_num_threads();
  EXPECT(teams >= 1 && teams <= 2 && limit >= 1 && limit <= 3);
}

/* One region asks how many threads there may be, and the next relies on it. */
static void room_for_every_thread(void) {
  int most = 0, n = 5000, highest = -1;
#pragma omp target map(from: most)
  most = omp_get_max_threads();
  int *seen = calloc(most, sizeof *seen);
#pragma omp target parallel for map(tofrom: seen[:most]) reduction(max: highest)
  for (int i = 0; i < n; i++) {
    const int thread = omp_get_thread_num();
    if (thread > highest) highest = thread;
    if (thread < most) seen[thread]++;
  }
  for (int i = 0; i < most; i++) n -= seen[i];
  EXPECT(highest < most && n == 0);
  free(seen);
}

static void narrow_binding_under_teams(void) {
  int sum = 0;
#pragma omp target teams loop bind(thread) reduction(+: sum)
  for (int i = 0; i < N; i++) sum += i;
  EXPECT(sum == N * (N - 1) / 2);
}

int main(void) {
  room_for_every_thread();
  narrow_binding_under_teams();
  loops();
  scans();
  inside_regions();
  asynchronous_copies();
  team_settings();
}
