/* The C library on the device: C's argument types, the routines that a device lacks, and `assert`. */
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include "../cases/expect.h"

struct nothing {};
struct entry { struct nothing mark; char name[8]; int class; };

int main(void) {
  struct entry entries[2] = {{.name = "beta"}, {.name = "alpha"}};
  float third = 1.0f / 3;
  int failed = -1;
#pragma omp target map(from: failed)
  {
    static_assert(sizeof(struct entry) == 12, "the mark takes no room");
    bool new = strcmp(entries[0].name, entries[1].name) > 0;
    char copy[8];
    assert(new && !isnan(third));
    memcpy(copy, entries[1].name, sizeof copy);
    failed = !new || strlen(copy) != 5 || strstr(copy, "ph") != copy + 2;
    failed |= (!isnan(NAN) || !isinf(-INFINITY) || !isfinite(third) || !signbit(-third) || third >= HUGE_VAL) << 1;
    failed |= (fmax(third, 0) * 3 == 1 || __builtin_fabsf(-third) != third || ldexp(3, 2) != 12) << 2;
    failed |= (__builtin_popcountl(LONG_MAX) != 63 || !__builtin_expect(new, 1) || labs(-2) != 2) << 3;
    failed |= (offsetof(struct entry, class) != 8 || lround(M_PI) != 3) << 4;
  }
  EXPECT(failed == 0);
}
