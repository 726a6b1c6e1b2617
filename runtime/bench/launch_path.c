/* What the runtime adds to a launch: a region over two mapped arrays, on a driver that does nothing.
     cc -O2 -I runtime runtime/bench/launch_path.c -o launch_path -pthread && ./launch_path */
#include "tests/mock.h"

enum { REGIONS = 200000, ROUNDS = 25, N = 4096 };

int main(void) {
  static int x[N], y[N];
  const int n = N;
  double best = 1;
  mock.drops_launches = 1;
  ENTER(O2C_OBJECT(O2C_TO, x), O2C_OBJECT(O2C_TO, y));
  for (int round = 0; round < ROUNDS; round++) {
    const double start = processor_seconds();
    for (int i = 0; i < REGIONS; i++) {
      BEGIN(O2C_SECTION(O2C_TO, x, 0, n), O2C_SECTION(O2C_TOFROM, y, 0, n));
      o2c_launch(&region, add, o2c_cover(n), O2C_DEVICE(y, maps[1]), O2C_VALUE(n), O2C_DEVICE(x, maps[0]));
      o2c_end_queued(&region);
    }
    const double each = (processor_seconds() - start) / REGIONS;
    if (each < best) best = each;
  }
  printf("%.0f ns a region\n", best * 1e9);
  return 0;
}
