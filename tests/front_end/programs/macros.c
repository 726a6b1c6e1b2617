// Macro calls, conditionals and pragmas that replay has to follow.
#include <stdio.h>

#define STRING(...) #__VA_ARGS__
#define EXPANDED(...) STRING(__VA_ARGS__)
#define OMP(...) _Pragma(STRING(omp __VA_ARGS__))
#define JOIN(a, b) a##b
#define LOG(format, ...) printf(format, ##__VA_ARGS__)
#define NAMED(format, rest...) printf(format, ##rest)
#define OPTIONAL(format, ...) printf(format __VA_OPT__(, ) __VA_ARGS__)
#define QUOTED(...) #__VA_OPT__(x __VA_ARGS__)
#define TWICE(statement) statement statement
#define LIST(first, ...) first, ##__VA_ARGS__
#define NOTHING
#define LATER TWICE
#define N 8 /* a comment
               over two lines */
#define LONG_ONE(a, \
                 b) \
  ((a) +            \
   (b))
#if 0
it's not C
#pragma omp target nonsense
#elif N > 4
#define CHOSEN 1
#else
#define CHOSEN 2
#endif

int self, größe;
#define self (self + 1)
#define DOPPELTE_GRÖSSE(ä) (2 * ä)

int macros(int *x) <%
  int JOIN(a, 1) = JOIN(, 2) JOIN(, ) + JOIN(0x, 1f) + self + __COUNTER__ + x<:0:>;
  LOG("a"), LOG("%d", N), NAMED("b"), OPTIONAL("c"), OPTIONAL("%d", N), EXPANDED(N "q\n" '"'), QUOTED(1);
  int LATER NOTHING, LIST(y)[] = {LIST(1, ) 2, LIST(3, 4)};
  return LONG_ONE(a1,
                  CHOSEN) + DOPPELTE_GRÖSSE(größe) + N\
 + a\
1;
%>

void directives(int *x) {
  LATER(OMP(target map(x[:N])) x[0]++;)
#pragma omp target \
    map(x[0:LONG_ONE(N, 1)]) /* why */ \
    map(größe) // and why not
#if 0
#pragma omp parallel
#endif
  x[1]++;
#ifdef N
  #  pragma   omp target \
    teams
#else
#pragma omp nonsense
#endif
  x[2]++;
#pragma push_macro("N")
#undef N
#define N 2
  x[N]++;
#pragma pop_macro("N")
  x[N]++;
  _Pragma("push_macro(\"N\")")
#undef N
#define N 3
  x[N]++;
  _Pragma("pop_macro(\"N\")")
#pragma omp target map(x[:N])
  x[N]++;
#line 500 "elsewhere.y"
#if 1
#pragma GCC unroll 2
  for (int i = 0; i < N; i++) x[i] = __LINE__;
#else
  nonsense
#endif
}
