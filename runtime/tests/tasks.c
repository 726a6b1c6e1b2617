/* Target tasks in streams. The mock runs work only when it is waited for, so a missing order gives a wrong value. */
#include "mock.h"

#define DEPEND(...) LIST(((const o2c_dependence[]){__VA_ARGS__}))
#define INDEPENDENT NULL, 0
#define TASK(dependences, construct) \
  do {                               \
    begin_task(dependences);         \
    construct;                       \
    o2c_end_task();                  \
  } while (0)

static void begin_task(const o2c_dependence *dependences, int count) { o2c_begin_task(O2C_DEFAULT_DEVICE, dependences, count); }

/* add_first(to, from) */
KERNEL(add_first_kernel) { *(int *)p[0].pointer += *(int *)p[1].pointer; }
static O2C_HANDLE(add_first, add_first_kernel)

static void add_present(int *to, const int *from) {
  o2c_region region;
  EXPECT(o2c_begin(&region, O2C_DEFAULT_DEVICE, NULL, 0));
  o2c_launch(&region, add_first, o2c_one_thread(), O2C_LOOKUP(to), O2C_LOOKUP(from));
  o2c_end(&region);
}

static void a_pipeline_waits_only_at_its_end(void) {
  enum { PARTS = 4, LENGTH = 100000 };
  static int x[PARTS * LENGTH];
  ENTER(O2C_OBJECT(O2C_ALLOC, x));
  const size_t waits = mock.waits, events = mock.events;
  for (int lower = 0; lower < PARTS * LENGTH; lower += LENGTH) {
    x[lower + 7] = lower;
    TASK(DEPEND(O2C_OUT(x[lower])), UPDATE(O2C_SECTION(O2C_TO, x, lower, LENGTH)));
    TASK(DEPEND(O2C_OUT(x[lower])), add_to(x + lower, LENGTH, 1));
    TASK(DEPEND(O2C_IN(x[lower])), UPDATE(O2C_SECTION(O2C_FROM, x, lower, LENGTH)));
  }
  EXPECT(mock.waits == waits && mock.events == events && x[7] == 0);
  o2c_await(&(o2c_dependence)O2C_OUT(x[LENGTH]), 1);
  EXPECT(x[LENGTH + 7] == LENGTH + 1 && x[2 * LENGTH + 7] == 2 * LENGTH);
  o2c_taskwait();
  EXPECT(x[3 * LENGTH + 7] == 3 * LENGTH + 1);
  EXIT(O2C_OBJECT(O2C_DELETE, x));
}

static void dependences_become_events(void) {
  int top = 1, left = 10, right = 100, bottom = 0;
  ENTER(O2C_OBJECT(O2C_TO, top), O2C_OBJECT(O2C_TO, left), O2C_OBJECT(O2C_TO, right), O2C_OBJECT(O2C_TO, bottom));
  const size_t waits = mock.waits;
  TASK(DEPEND(O2C_OUT(top)), add_to(&top, 1, 1));
  TASK(DEPEND(O2C_IN(top), O2C_OUT(left)), add_present(&left, &top));
  TASK(DEPEND(O2C_IN(top), O2C_OUT(right)), add_present(&right, &top));
  TASK(DEPEND(O2C_OUT(top)), add_to(&top, 1, 1000));
  TASK(DEPEND(O2C_IN(right), O2C_OUT(bottom)), add_present(&bottom, &right));
  TASK(DEPEND(O2C_ALL_MEMORY), add_present(&bottom, &left));
  EXPECT(mock.waits == waits);
  EXIT(O2C_OBJECT(O2C_FROM, top), O2C_OBJECT(O2C_FROM, left), O2C_OBJECT(O2C_FROM, right), O2C_OBJECT(O2C_FROM, bottom));
  EXPECT(top == 1002 && bottom == 114 && table_is_empty() && !o2c_queued.pending_tasks);
}

/* A reader does not replace the writer before it, so a second reader must not wait for the first. */
static void a_chain_needs_no_events(void) {
  int value = 1, left = 0, right = 0;
  ENTER(O2C_OBJECT(O2C_TO, value), O2C_OBJECT(O2C_TO, left), O2C_OBJECT(O2C_TO, right));
  /* After this wait, no task has to follow the copies. */
  UPDATE(O2C_OBJECT(O2C_FROM, left));
  const size_t records = mock.records;
  for (int turn = 0; turn < 4; turn++) TASK(DEPEND(O2C_OUT(value)), add_present(&value, &value));
  EXPECT(mock.records == records);
  TASK(DEPEND(O2C_IN(value), O2C_OUT(left)), add_present(&left, &value));
  EXPECT(mock.records == records + 1);
  TASK(DEPEND(O2C_IN(value), O2C_OUT(right)), add_present(&right, &value));
  EXIT(O2C_OBJECT(O2C_FROM, right), O2C_OBJECT(O2C_FROM, left), O2C_OBJECT(O2C_FROM, value));
  EXPECT(value == 16 && left == 16 && right == 16);
}

/* The last task's stream is made to run first. */
static void mapping_needs_no_depend_clause(void) {
  int shared = 5, sum = 1;
  TASK(INDEPENDENT, ENTER(O2C_OBJECT(O2C_TO, shared), O2C_OBJECT(O2C_TO, sum)));
  TASK(INDEPENDENT, add_present(&sum, &shared));
  TASK(INDEPENDENT, EXIT(O2C_OBJECT(O2C_DELETE, shared), O2C_OBJECT(O2C_FROM, sum)));
  run_until(*(mock_event *)o2c_task_numbered(o2c_newest_task())->event);
  o2c_taskwait();
  EXPECT(sum == 6);
}

static void a_copy_in_follows_a_copy_back(void) {
  int values[4] = {0};
  for (int i = 0; i < 3; i++) TASK(DEPEND(O2C_OUT(values)), add_to(values, 4, 1));
  add_to(values, 2, 10);
  EXPECT(values[1] == 13 && values[3] == 3);
}

static void devices_wait_for_each_other(void) {
  int value = 1, copy = 0, *first = omp_target_alloc(sizeof value, 0), *second = omp_target_alloc(sizeof value, 1);
  const int host = omp_get_initial_device();
  omp_depend_t object;
  EXPECT(!o2c_queue_memcpy(first, &value, sizeof value, 0, 0, 0, host, 1, &object));
  EXPECT(!o2c_queue_memcpy(second, first, sizeof value, 0, 0, 1, 0, 1, &object));
  EXPECT(!o2c_queue_memcpy(&copy, second, sizeof value, 0, 0, host, 1, 1, &object));
  EXPECT(copy == 0);
  o2c_taskwait();
  EXPECT(copy == 1);
  omp_target_free(first, 0);
  omp_target_free(second, 1);
}

static void tasks_and_their_memory_are_bounded(void) {
  enum { TASKS = 3 * O2C_PENDING_TASKS, LARGE = (O2C_TASK_BUFFERS + 1) * (O2C_TASK_BUFFER_BYTES / 4) + 5 };
  static int cells[TASKS];
  for (int i = 0; i < TASKS; i++) TASK(INDEPENDENT, add_to(cells + i, 1, i));
  o2c_taskwait();
  for (int i = 0; i < TASKS; i++) EXPECT(cells[i] == i);

  int *large = calloc(LARGE, sizeof *large);
  large[0] = large[LARGE - 1] = 1;
  TASK(INDEPENDENT, add_to(large, LARGE, 1));
  o2c_taskwait();
  EXPECT(large[0] == 2 && large[LARGE / 2] == 1 && large[LARGE - 1] == 2);
  free(large);
}

static void a_full_device_completes_tasks(void) {
  enum { LENGTH = 1 << 18 };
  static int parts[6][LENGTH];
  const size_t memory = mock.memory;
  mock.memory = mock.used + 5 * sizeof *parts / 2;
  for (int i = 0; i < 6; i++) TASK(INDEPENDENT, add_to(parts[i], LENGTH, i));
  o2c_taskwait();
  for (int i = 0; i < 6; i++) EXPECT(parts[i][LENGTH - 1] == i);
  mock.memory = memory;
}

static void a_caller_may_take_the_wait_over(void) {
  int value = 0;
  TASK(INDEPENDENT, add_to(&value, 1, 1));
  O2C_NOWAIT(o2c_taskwait());
  EXPECT(value == 0);
  o2c_taskwait();
  ENTER(O2C_OBJECT(O2C_TO, value));
  const size_t waits = mock.waits;
  O2C_QUEUED(add_to(&value, 1, 1));
  EXPECT(mock.waits == waits && ON_DEVICE(value) == 2);
  EXIT(O2C_OBJECT(O2C_DELETE, value));
}

static void *leave_a_task(void *value) {
  TASK(INDEPENDENT, add_to(value, 1, 1));
  return NULL;
}

static void a_thread_completes_its_tasks_when_it_ends(void) {
  int value = 0;
  for (int turn = 1; turn <= 2; turn++) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, leave_a_task, &value) && !pthread_join(thread, NULL) && value == turn);
  }
}

int main(int argc, char **argv) {
  static const test_case cases[] = {
      CASE(a_pipeline_waits_only_at_its_end), CASE(dependences_become_events), CASE(mapping_needs_no_depend_clause),
      CASE(a_chain_needs_no_events),
      CASE(a_copy_in_follows_a_copy_back), CASE(a_caller_may_take_the_wait_over), CASE(devices_wait_for_each_other),
      CASE(a_full_device_completes_tasks), CASE(tasks_and_their_memory_are_bounded), CASE(a_thread_completes_its_tasks_when_it_ends)};
  return run_cases(LIST(cases), argc, argv);
}
