// Headers in odd places, and directives where replay might lose its step.
#define HEADER <stdbool.h>
#include HEADER
#include <limits.h>
#include <stdio.h>
#include <stdio.h>
#ident "includes"
#warning it's only a warning
#
/* a comment */ #define WIDE
#if __has_include("missing.h") || !defined(WIDE)
#error skipped
#elif 1
/* a live group with no tokens */
#endif

struct record {
#define FIELD(type, name) type name;
#include "fields.def"
#undef FIELD
};

#define PRAGMA(text) _Pragma(#text)
#define PARALLEL_FOR(clauses) PRAGMA(omp parallel for clauses)
#define EACH(i, n) PARALLEL_FOR(if(true)) for (int i = 0; i < (n); i++)
#define TIMED(...) do { puts(#__VA_ARGS__); __VA_ARGS__ } while (0)
#define BEGIN {
#define END }
#define OPEN_CALL TIMED(

double total(struct record r, int n, int *x) BEGIN
  double sum = 0
#define FIELD(type, name) + r.name
#include "fields.def"
      ;
#pragma omp target if(true) thread_limit(CHAR_BIT) map(x[:n]) /* a comment
    that goes on */ map(sum)
#pragma omp parallel for
#pragma GCC ivdep
  for (int i = 0; i < n; i++)
#pragma omp atomic
    sum += x[i];
  if (n > 1) EACH(i, n) x[i] = 0; else
#pragma omp target
    x[0]++;
  TIMED(
      x[0] = 1;

      _Pragma("omp target map(x[:n])")
      EACH(i,
           n) x[i]++;
      _Pragma("GCC diagnostic push") x[1] = 2; _Pragma("GCC diagnostic pop")
  );
  TIMED
  (x[0] = 2;);
  OPEN_CALL x[0] = 3;);
  switch (n) {
  case 1:
#pragma omp target update to(x[:n])
  default:
#pragma acc kernels
#pragma omp target
    x[0]++;
  }
  return sum;
END
