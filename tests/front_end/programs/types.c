// Conversions, literals, builtins, and the macros of the standard headers.
#define _GNU_SOURCE
#include <assert.h>
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

struct flags { unsigned small : 3, full : 32; int sign : 4; };
enum colour { RED, GREEN };

void literals(void) {
  2147483647, 2147483648, 0x80000000, 0xffffffffffffffff, 1u, 1ul, 1LL, 1llu, 017, 0b101, 4294967296u;
  1.f, .5, 1e3L, 0x1.8p1, 0x1p-2f, (int)2.9, (int)0x1.8p1, (unsigned char)300, (_Bool)0.5;
  'a', '\377', '\0', '\'', 'ab', L'x', u'x', U'\U0001F600', L"wide" " too", u8"eight", u"\U0001F600";
  -1 < 1u, -1L < 1u, -7 / 2, -7 % 2, -8 >> 1, 1u << 31, ~0u, 0 && 1 / 1, 1 ? 2 : 3L, 0 ?: 5, !0.0;
  INT_MIN, LLONG_MAX, UINT64_C(1), SIZE_MAX, DBL_EPSILON, FLT_MAX, M_PI, "%" PRId64, true, CLOCKS_PER_SEC;
}

void conversions(char c, unsigned u, long l, unsigned long long w, float f, double complex z, struct flags s,
                 enum colour e, const int *p, volatile int *v, void *q, int a[static 2][3], int g(void)) {
  c + c, c << l, u + l, l + w, u + f, f * 2.0, f + z, -c, ~u, !l, c++, c += f, (c, f), e + 1, RED, -e;
  s.small + 0, s.full + 0, -s.sign, s.small << 1;
  p + 1, 1 + p, p - p, 1[p], *p, &*p, a[1], *a, &a[0][0], a + 1, g(), (*g)(), p == q;
  c ? p : v, c ? p : q, c ? p : NULL, c ? 0 : v, c ? c : c, c ? s : s, c ? f : l, c ? (void)0 : (void)1;
  _Generic(c, char: 1.0, default: 1), _Generic(a, int(*)[3]: 'x', default: 1L), _Generic(*p, int: 1u);
  (int[]){1, 2, 3}, (struct flags){0}.small + 1, __real__ z, creal(z), z * I, CMPLX(1.0, 2.0);
  __auto_type inferred = a[0];
  __typeof__(p) same = inferred;
  same, ({ f; }) + 1;
}

int library(double x, float f, int n, char *s) {
  assert(n > 0);
  int rows[n][n + 1];
  errno = isdigit(*s) + toupper(*s) + isnan(x) + isinf(f) + signbit(x) + fpclassify(f) + isless(x, f);
  x = NAN + INFINITY + HUGE_VAL + MAX(x, n) + sizeof rows + sizeof *rows;
  __builtin_popcountll(n), __builtin_expect(n, 0), __builtin_sqrtf(f), __builtin_bswap32(n);
  __atomic_fetch_add(s, 1, __ATOMIC_RELAXED), __sync_bool_compare_and_swap(&n, 0, 1), alloca(n);
  return fprintf(stderr, "%s %s %d", __func__, __FILE__, __LINE__) + omp_get_team_num();
}
