/* What the test programs share. Each holds a table of cases and runs the one named by its argument,
   or all of them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition), abort()))

/* An array and its length, as a function's arguments. */
#define LIST(array) array, O2C_COUNT(array)

#define DATA(construct, ...)                              \
  do {                                                    \
    const o2c_map list[] = {__VA_ARGS__};                 \
    construct(O2C_DEFAULT_DEVICE, list, O2C_COUNT(list)); \
  } while (0)
#define ENTER(...) DATA(o2c_enter_data, __VA_ARGS__)
#define EXIT(...) DATA(o2c_exit_data, __VA_ARGS__)
#define UPDATE(...) DATA(o2c_update, __VA_ARGS__)

/* Opens `region` over the list `maps`. */
#define BEGIN(...)                      \
  const o2c_map maps[] = {__VA_ARGS__}; \
  o2c_region region;                    \
  EXPECT(o2c_begin(&region, O2C_DEFAULT_DEVICE, maps, O2C_COUNT(maps)))

typedef struct {
  const char *name;
  void (*run)(void);
} test_case;
#define CASE(function) {#function, function}

static inline int run_cases(const test_case *cases, int count, int argc, char **argv) {
  int ran = 0;
  for (int i = 0; i < count; i++) {
    if (argc > 1 && strcmp(argv[1], cases[i].name)) continue;
    cases[i].run();
    ran++;
  }
  return ran ? 0 : 2;
}
