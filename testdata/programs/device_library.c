/* The C library on the device: C's argument types, the routines that a device lacks, and `assert`. */
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include "../cases/expect.h"

struct nothing {};
struct entry { struct nothing mark; char name[8]; int class; };

static long classes(int c) {
  const int is[] = {isalnum(c), isalpha(c), isblank(c), iscntrl(c), isdigit(c), isgraph(c),
                    islower(c), isprint(c), ispunct(c), isspace(c), isupper(c), isxdigit(c)};
  long all = 1000 * toupper(c) + tolower(c);
  for (int i = 0; i < 12; i++) all = 2 * all + !!is[i];
  return all;
}

static unsigned long bits(unsigned long x) {
  return __builtin_bswap64(x) + __builtin_bswap32(x) + __builtin_bswap16(x) + 2 * __builtin_ffs(x) +
         200 * __builtin_ffsl(x) + 3 * __builtin_parity(x) + 5 * __builtin_parityll(x);
}

static void characters_and_bits(void) {
  unsigned long got[257][2];
#pragma omp target teams distribute parallel for map(from: got)
  for (int c = -1; c < 256; c++) got[c + 1][0] = classes(c), got[c + 1][1] = bits(c * 0x8123456789UL << (c & 31));
  for (int c = -1; c < 256; c++)
    EXPECT(got[c + 1][0] == classes(c) && got[c + 1][1] == bits(c * 0x8123456789UL << (c & 31)));
}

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
  characters_and_bits();
}
