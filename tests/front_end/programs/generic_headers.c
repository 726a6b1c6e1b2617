// Headers that each compiler builds from its own extensions.
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <tgmath.h>

struct cursor { int count; va_list rest; };

double generic(float f, double d, int n, float complex z) {
  _Static_assert(sizeof(struct cursor) == 32, "");
  return sqrt(f) + pow(f, d) + fabs(z) + exp(n) + ldexp(f, n) + fmax(f, f) + lround(f) + creal(cos(z));
}

int variadic(const char *format, ...) {
  va_list list;
  va_start(list, format);
  int first = va_arg(list, int) + vprintf(format, list);
  va_end(list);
  return first;
}

long counted(atomic_long *counter) {
  atomic_store(counter, 1);
  return atomic_fetch_add(counter, 2) + atomic_load(counter);
}
