/* Each case must stop the program. A second argument names a call of the driver that fails. */
#include "mock.h"

static int values[3 << 20];

static void small_region(void) { add_to(values, 10, 1); }
static void staged_region(void) { add_to(values, O2C_COUNT(values), 1); }

static void extend(void) {
  int *tail = values + 5;
  ENTER(O2C_SECTION(O2C_TO, values, 0, 10));
  ENTER(O2C_SECTION(O2C_TO, tail, 0, 10));
}

static void update_too_much(void) {
  ENTER(O2C_SECTION(O2C_TO, values, 0, 10));
  UPDATE(O2C_SECTION(O2C_FROM, values, 0, 11));
}

static void separate_parts(void) {
  ENTER(O2C_SECTION(O2C_TO, values, 0, 10), O2C_SECTION(O2C_TO, values, 20, 10));
  ENTER(O2C_OBJECT(O2C_IMPLICIT, values));
}

static void absent(void) { UPDATE(O2C_SECTION(O2C_TO | O2C_PRESENT, values, 0, 10)); }
static void negative_length(void) { add_to(values, -3, 1); }

static void out_of_memory(void) {
  mock.memory = 1000;
  add_to(values, 1000, 1);
}

static void free_twice(void) {
  void *memory = omp_target_alloc(8, 0);
  omp_target_free(memory, 0);
  omp_target_free(memory, 0);
}

static void bad_device(void) {
  omp_set_default_device(7);
  small_region();
}

static void invalid_device(void) { omp_target_alloc(8, omp_invalid_device); }
static void unmet_requirement(void) { o2c_require(O2C_UNIFIED_SHARED_MEMORY); }

static O2C_HANDLE_WITH(orphan, add_kernel, O2C_VARIABLE("elsewhere"))

static void undeclared_variable(void) {
  BEGIN(O2C_SECTION(O2C_TO, values, 0, 0));
  o2c_launch(&region, orphan, o2c_one_thread(), O2C_NO_ARGS);
}

static void negative_clause(void) {
  BEGIN(O2C_SECTION(O2C_TO, values, 0, 0));
  o2c_launch(&region, add, o2c_num_teams(o2c_cover(1), -2), O2C_NO_ARGS);
}

KERNEL(other_kernel) { (void)p; }
static O2C_HANDLE(other, other_kernel)

static void late_wait(void) {
  BEGIN(O2C_SECTION(O2C_TOFROM, values, 0, 1));
  const int none = 0;
  for (int turn = 0; turn < 2; turn++) {
    o2c_launch(&region, add, o2c_one_thread(), O2C_LOOKUP(values), O2C_VALUE(none), O2C_VALUE(none));
    o2c_launch(&region, other, o2c_one_thread(), O2C_NO_ARGS);
  }
  o2c_end(&region);
}

int main(int argc, char **argv) {
  const test_case cases[] = {
      CASE(small_region), CASE(staged_region), CASE(extend), CASE(update_too_much), CASE(separate_parts), CASE(absent),
      CASE(negative_length), CASE(out_of_memory), CASE(free_twice), CASE(bad_device), CASE(invalid_device),
      CASE(unmet_requirement), CASE(undeclared_variable), CASE(negative_clause), CASE(late_wait),
  };
  mock.failing = argc > 2 ? argv[2] : NULL;
  return run_cases(LIST(cases), argc, argv);
}
