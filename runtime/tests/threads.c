/* Several host threads on one device, for ThreadSanitizer. */
#include "mock.h"

enum { THREADS = 4, ROUNDS = 300, LENGTH = 20000 };

static int common[LENGTH], early = 5;

static void on_threads(void *(*work)(void *)) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) EXPECT(!pthread_create(&threads[i], NULL, work, NULL));
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* sum(result, values, index, partials) */
KERNEL(sum_kernel) {
  int *counter = p[3].pointer;
  EXPECT(++*counter == 1);
  *counter = 0;
  *(int *)p[0].pointer += ((int *)p[1].pointer)[p[2].number];
}
static O2C_HANDLE(sum, sum_kernel)

static int read_on_device(const int *values, int count) {
  const int last = count - 1;
  int result = 0;
  BEGIN(O2C_OBJECT(O2C_TOFROM | O2C_RESULT, result), O2C_SECTION(O2C_TO, values, 0, count));
  o2c_launch(&region, sum, o2c_cover(count), O2C_DEVICE(&result, maps[0]), O2C_LOOKUP(values), O2C_VALUE(last),
             O2C_PARTIALS("result", 4));
  o2c_end(&region);
  return result;
}

static void *read_early(void *unused) {
  EXPECT(read_on_device(&early, 1) == 5 && omp_get_default_device() == 1);
  return unused;
}

static void new_threads_see_what_the_first_left_queued(void) {
  omp_set_default_device(1);
  ENTER(O2C_OBJECT(O2C_TO, early));
  EXPECT(mock.waits == 0);
  on_threads(read_early);
  EXIT(O2C_OBJECT(O2C_DELETE, early));
  omp_set_default_device(0);
}

static void *share(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    int own[8] = {round};
    EXPECT(read_on_device(common, LENGTH) == 7 && read_on_device(&early, 1) == 5);
    add_to(own, 8, 1);
    EXPECT(own[0] == round + 1);
    omp_target_free(omp_target_alloc(100, round % 2), round % 2);
  }
  return unused;
}

static void no_thread_runs_ahead_of_anothers_copy(void) {
  common[LENGTH - 1] = 7;
  on_threads(share);
  EXPECT(table_is_empty());
}

static void *stage(void *unused) {
  const int n = (2 << 20) + 12345;
  int *values = calloc(n, sizeof *values);
  omp_set_default_device(1);
  add_to(values, n, 3);
  EXPECT(values[0] == 3 && !memcmp(values, values + 1, (n - 1) * sizeof *values));
  free(values);
  return unused;
}

static void threads_stage_at_once(void) {
  on_threads(stage);
  EXPECT(omp_get_default_device() == 0);
}

int main(int argc, char **argv) {
  const test_case cases[] = {
      CASE(new_threads_see_what_the_first_left_queued),
      CASE(no_thread_runs_ahead_of_anothers_copy),
      CASE(threads_stage_at_once),
  };
  return run_cases(LIST(cases), argc, argv);
}
