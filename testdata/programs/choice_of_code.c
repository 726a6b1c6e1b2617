// test: no-host
/* Metadirectives and variants, on both sides. */
#include <omp.h>
#include "../cases/expect.h"

#define N 20

static int on_a_gpu(void) { return 1; }
static int in_parallel(void) { return 2; }
#pragma omp declare variant(on_a_gpu) match(device={kind(gpu)})
#pragma omp declare variant(in_parallel) match(construct={parallel}, device={kind(host)})
static int place(void) { return 0; }

static int through_a_call(void) { return place(); }

static int width(void) { return 1; }
#pragma omp begin declare variant match(device={kind(nohost)})
static int width(void) { return 32; }
#pragma omp end declare variant

static void variants(void) {
  int got[3] = {0}, parallel = 0;
#pragma omp target
  {
    got[0] = place();
    got[1] = through_a_call();
    got[2] = width();
  }
#pragma omp parallel num_threads(1)
  parallel = place();
  EXPECT(got[0] == 1 && got[1] == 1 && got[2] == 32);
  EXPECT(place() == 0 && through_a_call() == 0 && width() == 1 && parallel == 2);
}

static void clear_on_device(int *values) {
#pragma omp target teams distribute parallel for is_device_ptr(values)
  for (int i = 0; i < N; i++) values[i] = 1;
}
#pragma omp declare variant(clear_on_device) match(construct={dispatch}) adjust_args(need_device_ptr: values)
static void clear(int *values) { values[0] = 2; }

static void dispatches(int plain) {
  int values[N] = {0}, *p = values, on_host;
#pragma omp target data map(tofrom: values)
  {
#pragma omp dispatch novariants(plain) device(omp_get_default_device())
    clear(p);
    on_host = values[0];
  }
  EXPECT(plain ? on_host == 2 && values[5] == 0 : on_host == 0 && values[5] == 1);
}

static void count(int *cells) {
#pragma omp metadirective when(construct={target}: distribute parallel for) otherwise(simd)
  for (int i = 0; i < N; i++) cells[i]++;
}

static void metadirectives(int offload) {
  int cells[N] = {0}, host[N];
#pragma omp metadirective when(user={condition(offload)}: target teams loop map(from: host)) default(parallel for)
  for (int i = 0; i < N; i++) host[i] = omp_is_initial_device();
  EXPECT(host[N - 1] == !offload);
#pragma omp target
#pragma omp metadirective when(device={kind(cpu)}: nothing) when(device={kind(nohost)}: teams num_teams(3))
  count(cells);
  count(cells);
  EXPECT(cells[0] == 2 && cells[N - 1] == 2);
}

static int only_there(void) { return 5; }
#pragma omp declare target enter(only_there) device_type(nohost)
static int only_here(void) { return 6; }
#pragma omp declare target enter(only_here) device_type(host)

static void device_types(void) {
  int got = 0;
#pragma omp target map(from: got)
  {
#pragma omp error at(compilation) severity(warning) message("only a warning")
    got = only_there();
  }
  EXPECT(got == 5 && only_here() == 6);
}

int main(void) {
  variants();
  device_types();
  for (int either = 0; either < 2; either++) {
    dispatches(either);
    metadirectives(either);
  }
}
