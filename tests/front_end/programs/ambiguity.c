// Text that parses in two ways, until it is known which names are types.
typedef char T;
typedef double U;

long casts(double *p, double y, int a, short b, long c, int n, void *q) {
  T (*m)[n] = q;
  T (z) = 1;
  U * w = p;
  a * c;
  _Static_assert(sizeof((T)*p) == 1 && sizeof((a)*y) == 8, "");
  _Static_assert(sizeof(T) == 1 && sizeof(int)-1 == 3 && sizeof (T){0} == 1 && sizeof (p)[0] == 8, "");
  return (T)*p + (T)(y) + (a)-(b)*c + (T)-y + -a++ + (long)&z + (a)&b + **m + (long)(U)*w + a+++b;
}

int hidden_by_parameter(int T) { return T * 2 + sizeof(T); }
int not_hidden_by_prototype(int T);
T after_prototype;
int takes_function(int (T));

int hidden_in_blocks(void) {
  {
    T T = sizeof(T);
    T * T;
  }
  for (long T = 0; T < 2; T++)
    if (T) (T)++;
  T t = 0;
  {
    enum { T = sizeof(T) + 4, V = T * 2 };
    t = (T) + V;
  }
  {
    unsigned T = 1;
    const U U = T;
    t = U;
  }
  struct T { T T; U U; T : 3; } s = {.T = 1, U : 2};
  goto T;
T:
  return s.T + (&s)->U + __builtin_offsetof(struct T, U) + (t && (T)t);
}

int hidden_in_selection(int n) {
  if (sizeof(enum { T = 7 }) > 1) n = T * n;
  T t = 1;
  while (sizeof(enum { U = 1 }) < n) n = U * 0;
  return sizeof(U) + t;
}

int old_style(a, p, f) register T *p; float f; { return a + *p + f; }
implicit_int(void) { return 1; }
int (*returns_function(int T))(U) { return T ? 0 : 0; }

void unbraced(int n, float *x) {
  for (int k = 0; k < n; k++)
#pragma omp target teams distribute parallel for map(x[(T)k : n > 2 ? n : 2])
    for (int i = 0; i < n; i++) x[i] += k;
  if (n)
#pragma omp target
    if (n > 1) n++; else n--;
  else
    n = 0;
  switch (n) {
  case 1 ... 3:
    __attribute__((fallthrough));
  case 1 ? 4 : 5:
#pragma omp barrier
  default:;
  }
}
