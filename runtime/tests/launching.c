/* Launches, the pool and the environment. Each case needs a process of its own. */
#include "mock.h"

KERNEL(idle_kernel) { (void)p; }
static O2C_HANDLE(idle, idle_kernel)

#define GIVES(grid, argument, expected_teams, expected_threads)               \
  do {                                                                        \
    o2c_launch(&region, idle, grid, argument);                                \
    EXPECT(mock.teams == (expected_teams) && mock.threads == (expected_threads)); \
  } while (0)

static void grids(void) {
  o2c_region region;
  mock.max_threads = 512;
  EXPECT(o2c_begin(&region, 0, NULL, 0));
  GIVES(o2c_cover(1000000), O2C_NO_ARGS, 3907, 256);
  GIVES(o2c_cover(700), O2C_NO_ARGS, 11, 64);
  GIVES(o2c_num_threads(o2c_cover(700), 256), O2C_NO_ARGS, 3, 256);
  GIVES(o2c_num_threads(o2c_cover_lanes(700), 256), O2C_NO_ARGS, 11, 64);
  GIVES(o2c_num_threads(o2c_cover_lanes(400), 256), O2C_NO_ARGS, 13, 32);
  GIVES(o2c_num_threads(o2c_cover_lanes(700), 192), O2C_NO_ARGS, 8, 96);
  GIVES(o2c_num_threads(o2c_cover_lanes(1000000), 256), O2C_NO_ARGS, 3907, 256);
  GIVES(o2c_num_teams(o2c_num_threads(o2c_cover_lanes(700), 256), 2), O2C_NO_ARGS, 2, 256);
  GIVES(o2c_cover(-5), O2C_NO_ARGS, 1, 32);
  GIVES(o2c_cover(O2C_UNKNOWN), O2C_NO_ARGS, 80, 256);
  GIVES(o2c_cover(1LL << 40), O2C_NO_ARGS, 65535, 256);
  GIVES(o2c_num_teams(o2c_cover(700), 7), O2C_NO_ARGS, 7, 128);
  GIVES(o2c_num_threads(o2c_cover(700), 7), O2C_NO_ARGS, 100, 7);
  GIVES(o2c_num_threads(o2c_cover(700), 5000), O2C_NO_ARGS, 2, 512);
  GIVES(o2c_thread_limit(o2c_num_threads(o2c_cover(700), 100), 10), O2C_NO_ARGS, 70, 10);
  GIVES(o2c_loop_length(o2c_teams(3, O2C_UNKNOWN), 100000), O2C_NO_ARGS, 3, 512);
  GIVES(o2c_loop_length(o2c_teams(3, O2C_UNKNOWN), 1024), O2C_NO_ARGS, 3, 256);
  GIVES(o2c_loop_length(o2c_teams(3, O2C_UNKNOWN), -1), O2C_NO_ARGS, 3, 128);
  GIVES(o2c_loop_length(o2c_teams(300, O2C_UNKNOWN), 100000), O2C_NO_ARGS, 300, 128);
  GIVES(o2c_teams(300, 40), O2C_NO_ARGS, 300, 64);
  GIVES(o2c_teams(5000, 40), O2C_NO_ARGS, 2560, 64);
  GIVES(o2c_teams(40000, 40), O2C_NO_ARGS, 10000, 64);
  GIVES(o2c_teams(40000, 256), O2C_NO_ARGS, 40000, 256);
  GIVES(o2c_num_teams_up_to(o2c_cover(700), 7), O2C_NO_ARGS, 7, 128);
  GIVES(o2c_thread_limit(o2c_num_teams(o2c_cover(2560), 10), 256), O2C_NO_ARGS, 10, 256);
  GIVES(o2c_batch(o2c_thread_limit(o2c_num_teams(o2c_cover(2560), 10), 256), 4), O2C_NO_ARGS, 10, 64);
  GIVES(o2c_batch(o2c_thread_limit(o2c_num_teams(o2c_cover(2560), 10), 256), O2C_ANY_NUMBER), O2C_NO_ARGS, 10, 256);
  GIVES(o2c_num_threads(o2c_num_teams(o2c_cover_lanes(800), 10), 256), O2C_NO_ARGS, 10, 96);
  EXPECT(o2c_num_teams_up_to(o2c_cover(700), 1 << 24).o2c_teams == 1 << 18);
  GIVES(o2c_cover_2d(2048, 64), O2C_PARTIALS("sum", 8), 80, 256);
  GIVES(o2c_cover_2d(2048, 2048), O2C_PARTIALS("sum", 8), 1024, 256);
  GIVES(o2c_teams(O2C_UNKNOWN, O2C_UNKNOWN), O2C_NO_ARGS, 40, 128);
  GIVES(o2c_one_team(100), O2C_NO_ARGS, 1, 128);
  GIVES(o2c_one_thread(), O2C_NO_ARGS, 1, 1);
  GIVES(o2c_cover(1000000), O2C_PARTIALS("sum", 8), 80, 256);
  GIVES(o2c_cover(100000), O2C_PARTIALS("sum", 8), 80, 256);
  GIVES(o2c_batch(o2c_cover(100000), 4), O2C_PARTIALS("sum", 8), 40, 256);
  GIVES(o2c_batch(o2c_cover(1000000), 4), O2C_PARTIALS("sum", 8), 80, 256);
  GIVES(o2c_teams(300, 32), O2C_PER_TEAM("slab", 16 << 20), 4, 32);
  GIVES(o2c_cover(1000000), O2C_PER_THREAD("slab", 16 << 20), 1, 4);
  omp_set_num_teams(3);
  omp_set_teams_thread_limit(50);
  GIVES(o2c_cover(1000000), O2C_NO_ARGS, 3, 50);
  GIVES(o2c_one_team(100), O2C_NO_ARGS, 1, 128);
  o2c_end(&region);
}

static void cpu_grids(void) {
  o2c_region region;
  mock.is_cpu = 1;
  EXPECT(o2c_begin(&region, 0, NULL, 0));
  GIVES(o2c_cover(1 << 20), O2C_NO_ARGS, 160, 1);
  GIVES(o2c_cover(1 << 20), O2C_PARTIALS("sum", 8), 160, 1);
  o2c_end(&region);
}

static int primed[2] = {4, 5}, blank[2], linked[4] = {1, 2, 3, 4};
static const int first_count = 100;

/* Writes what it is given into p[0]. */
KERNEL(report_kernel) {
  int *out = p[0].pointer, *count = p[7].pointer;
  out[0] = ((int *)p[1].pointer)[1];
  out[1] = *(int *)p[2].pointer | *(int *)p[3].pointer;
  memset((char *)p[2].pointer + O2C_PARTIALS_HEADER, 1, 8 * teams);
  out[2] = ((int *)p[4].pointer)[1] + ((int *)p[5].pointer)[1];
  out[3] = p[6].pointer ? ((int *)p[6].pointer)[2] : -1;
  out[4] = ++*count;
  out[5] = p[8].number * 10000 + p[9].number * 1000 + p[10].number;
}
static O2C_HANDLE_WITH(report, report_kernel, O2C_VARIABLE("primed"), O2C_VARIABLE("blank"), O2C_VARIABLE("linked"),
                       O2C_STATIC("count", sizeof(int), &first_count), O2C_DEVICE_NUM, O2C_NUM_DEVICES, O2C_THREAD_LIMIT)

static void reports(int linked_value, int count) {
  int out[6], copied[2] = {8, 9};
  BEGIN(O2C_OBJECT(O2C_FROM, out), O2C_OBJECT(O2C_TOFROM, primed));
  o2c_launch(&region, report, o2c_thread_limit(o2c_cover(5000), 70), O2C_LOOKUP(out), O2C_COPY(copied),
             O2C_PARTIALS("a", 5), O2C_PARTIALS("b", 4));
  copied[1] = 0;
  o2c_end(&region);
  EXPECT(out[0] == 9 && out[1] == 0 && out[2] == 5 && out[3] == linked_value && out[4] == count);
  EXPECT(out[5] == region.o2c_device * 10000 + 2070);
}

static void declare(void) {
  o2c_declare("primed", primed, sizeof primed, O2C_INITIALIZED);
  o2c_declare("blank", blank, sizeof blank, O2C_ZEROED);
  o2c_declare("linked", linked, sizeof linked, O2C_LINKED);
}

static void arguments_and_ambients(void) {
  declare();
  primed[1] = blank[1] = 77;
  declare();
  reports(-1, 101);
  ENTER(O2C_SECTION(O2C_TO, linked, 2, 1));
  EXIT(O2C_OBJECT(O2C_DELETE, primed));
  reports(3, 102);
  omp_set_default_device(1);
  reports(-1, 101);
  EXPECT(primed[1] == 77);
}

static void shared_memory(void) {
  int a[4] = {0};
  mock.pageable = 1;
  declare();
  o2c_require(O2C_UNIFIED_SHARED_MEMORY);
  add_to(a, 4, 2);
  EXPECT(a[3] == 2 && !mock.allocations && !mock.copies && omp_target_is_present(a, 0) && omp_get_mapped_ptr(a, 0) == a);
  reports(3, 101);
}

static void a_repeated_region_waits_once_and_allocates_nothing(void) {
  int sum = 0;
  add_to(&sum, 1, 1);
  const size_t allocations = mock.allocations, waits = mock.waits;
  for (int i = 0; i < 10; i++) add_to(&sum, 1, 1);
  EXPECT(sum == 11 && mock.allocations == allocations && mock.waits == waits + 10);
}

static void add_to_result(int *sum, int amount) {
  const int one = 1;
  BEGIN(O2C_OBJECT(O2C_TOFROM | O2C_RESULT, *sum));
  o2c_launch(&region, add, o2c_one_thread(), O2C_DEVICE(sum, maps[0]), O2C_VALUE(one), O2C_VALUE(amount));
  o2c_end_queued(&region);
}

static void a_result_takes_one_wait_and_no_copy(void) {
  int sum = 7;
  for (int i = 0; i < 100; i++) add_to_result(&sum, 2);
  EXPECT(sum == 207 && mock.waits == 100 && !mock.copies && !mock.allocations && table_is_empty());

  /* One that is mapped already stays where it is. */
  ENTER(O2C_OBJECT(O2C_TO, sum));
  add_to_result(&sum, 1);
  EXPECT(sum == 207 && ON_DEVICE(sum) == 208);
  EXIT(O2C_OBJECT(O2C_RELEASE, sum));

  /* A cell can outlive its region, and results for which there is no cell go to the device. */
  int many[O2C_RESULT_CELLS + 3] = {0};
  for (int i = 0; i < O2C_COUNT(many); i++) ENTER(O2C_OBJECT(O2C_TO | O2C_RESULT, many[i]));
  for (int i = 0; i < O2C_COUNT(many); i++) {
    add_to_result(&many[i], 1000);
    many[i] = i;
    UPDATE(O2C_OBJECT(O2C_TO, many[i]));
    add_to_result(&many[i], 5);
  }
  for (int i = 0; i < O2C_COUNT(many); i++) {
    EXIT(O2C_OBJECT(O2C_FROM, many[i]));
    EXPECT(many[i] == i + 5);
  }
  EXPECT(mock.allocations == 3 && !o2c_all.devices[0].results_taken);
}

/* Each step's temporary reuses the block of the one before, whose kernel has not run yet. */
KERNEL(step_kernel) { *(int *)p[0].pointer += *(int *)p[1].pointer; }
static O2C_HANDLE(step, step_kernel)

static void a_chain_does_not_wait(void) {
  int sum = 0;
  ENTER(O2C_OBJECT(O2C_TO, sum));
  for (int i = 1; i <= 100; i++) {
    BEGIN(O2C_OBJECT(O2C_TOFROM, sum), O2C_OBJECT(O2C_TO, i));
    o2c_launch(&region, step, o2c_one_thread(), O2C_DEVICE(&sum, maps[0]), O2C_DEVICE(&i, maps[1]));
    o2c_end_queued(&region);
  }
  EXPECT(mock.waits == 0 && mock.allocations == 2 && ON_DEVICE(sum) == 5050);
}

static void the_pool_is_bounded_and_gives_way(void) {
  static char big[8 << 20];
  mock.memory = sizeof big + 16;
  for (int bytes = 1000; bytes < 900000; bytes += 7000) {
    ENTER(O2C_SECTION(O2C_ALLOC, big, 0, bytes));
    EXIT(O2C_SECTION(O2C_RELEASE, big, 0, bytes));
    EXPECT(mock.used > 0 && mock.used <= mock.memory / 8);
  }
  ENTER(O2C_OBJECT(O2C_ALLOC, big));
  EXIT(O2C_OBJECT(O2C_RELEASE, big));
  EXPECT(mock.used == 0);
}

static void serial_routines(void) {
  const omp_alloctrait_t traits[] = {{omp_atk_alignment, 512}, {omp_atk_pool_size, 100}, {omp_atk_fallback, omp_atv_null_fb}};
  const omp_allocator_handle_t small = omp_init_allocator(omp_default_mem_space, 3, traits);
  char *bytes = omp_calloc(8, 10, small);
  EXPECT((uintptr_t)bytes % 512 == 0 && !bytes[79] && !omp_alloc(30, small));
  bytes[5] = 5;
  bytes = omp_realloc(bytes, 1000, omp_default_mem_alloc, small);
  EXPECT(bytes[5] == 5);
  omp_free(bytes, omp_null_allocator);
  omp_destroy_allocator(small);

  omp_lock_t lock;
  omp_nest_lock_t nest;
  omp_sched_t kind;
  int chunk;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest);
  omp_set_nest_lock(&nest);
  omp_set_schedule(omp_sched_guided, 4);
  omp_get_schedule(&kind, &chunk);
  EXPECT(omp_test_lock(&lock) && !omp_test_lock(&lock) && omp_test_nest_lock(&nest) == 2);
  EXPECT(kind == omp_sched_guided && chunk == 4 && omp_get_num_procs() >= 1 && omp_get_wtime() > 0);
}

/* ---- For tests that read what is printed ---- */

static void two_regions(void) {
  int values[100] = {0};
  add_to(values, 100, 1);
  add_to(values, 100, 1);
}

static void odd_name(void) {
  char letter;
  ENTER(O2C_BYTES(O2C_TO, "a[\"\\\n\"]", &letter, &letter, 1, 0));
}

static void print_devices(void) {
  o2c_region region;
  for (int i = 0; i < 2; i++) {
    const int offloaded = o2c_begin(&region, O2C_DEFAULT_DEVICE, NULL, 0);
    printf("offloaded %d to %d; ", offloaded, region.o2c_device);
    o2c_end(&region);
  }
}

static void print_devices_without_any(void) {
  mock.failing = "count";
  print_devices();
}

static void ask_for_the_host(void) {
  o2c_region region;
  EXPECT(!o2c_begin(&region, O2C_HOST, NULL, 0) && !o2c_begin(&region, omp_get_initial_device(), NULL, 0));
  o2c_end(&region);
}

static void ask_for_the_host_without_devices(void) {
  mock.devices = 0;
  ask_for_the_host();
}

int main(int argc, char **argv) {
  const test_case cases[] = {
      CASE(grids), CASE(cpu_grids), CASE(arguments_and_ambients), CASE(shared_memory),
      CASE(a_repeated_region_waits_once_and_allocates_nothing), CASE(a_chain_does_not_wait),
      CASE(a_result_takes_one_wait_and_no_copy),
      CASE(the_pool_is_bounded_and_gives_way), CASE(serial_routines), CASE(two_regions), CASE(odd_name),
      CASE(print_devices), CASE(print_devices_without_any), CASE(ask_for_the_host), CASE(ask_for_the_host_without_devices),
  };
  return run_cases(LIST(cases), argc, argv);
}
