/* The programs of this folder print a digest of each case's results, which must be the digest that a
   build without OpenMP prints. A comment such as `Tile: yes` says what a pass does with the next region,
   and `Checks fail` how often each function launches a general kernel in place of an optimized one.
   `Options` gives the translator's flags. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_num_teams() 1
#define omp_target_alloc(bytes, device) malloc(bytes)
#define omp_target_free(pointer, device) free(pointer)
#endif

/* A repeatable integer in 0..7, so that sums stay exact in any order. */
static inline int sample(int i) { return (int)((unsigned)i * 2654435761u >> 29); }

#define FILL(array, count, seed) \
  for (int at = 0; at < (int)(count); at++) (array)[at] = sample(at + (seed))

#define SHOW(name, array, count)                                                            \
  do {                                                                                      \
    unsigned long long digest = 0;                                                          \
    for (int at = 0; at < (int)(count); at++)                                               \
      digest = digest * 1000003 + (unsigned long long)(long long)(16.0 * (array)[at]);      \
    printf("%s %llx\n", name, digest);                                                      \
  } while (0)

/* A case of a program whose arrays `a`, `b` and `c` have ALL elements each. Its result is in `c`. */
#define INTO_C(call)                            \
  FILL(c, ALL, 1);                              \
  _Pragma("omp target data map(a, b, c)") call; \
  SHOW(#call, c, ALL)
