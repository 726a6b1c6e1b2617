#include "passes.h"

#define SIZE 3000
#define LOOP _Pragma("omp target teams distribute parallel for")

typedef struct {
  float x, y, z, v[3], charge, mass;
} Particle;
typedef struct {
  int n;
  double factor, *from, *to;
} Grid;
/* The second array starts 4 bytes past a multiple of 16. */
static struct {
  Particle aligned[SIZE];
  float gap;
  Particle shifted[SIZE];
} all;
static double u[SIZE], v[SIZE];

/* Their blocks are too small for Coalesce. */
static void push(int n, Particle *p) {
  // Bundle: yes, `p`
#pragma omp target teams distribute parallel for thread_limit(32)
  for (int i = 0; i < n; i++) {
    Particle *own = &p[i];
    own->v[0] += own->charge, own->v[1] += p[i].mass;
    p[i].x += own->v[0], p[i].y += own->v[1];
    if (own->z > 3) own->z = 0;
  }
}

static void copy(int n, const Particle *from, Particle *to) {
  // Bundle: yes, `from` and `to`
#pragma omp target teams distribute parallel for thread_limit(32)
  for (int i = 0; i < n; i++) {
    Particle one = from[i];
    one.mass += i % 3;
    to[i] = one;
  }
}

static void refused(int n, Particle *p) {
  // Bundle: no, `p` is written, and has another subscript too
  LOOP
  for (int i = 0; i < n; i++) p[i].x = p[i].y + p[i].z + p[n - 1 - i].mass;
  // Bundle: no, under a condition
  LOOP
  for (int i = 0; i < n + 9; i++)
    if (i + 1 <= n) p[i].x = p[i].y + p[i].z;
}

static void scale(Grid *g) {
  // Preload: yes, `g->factor`, `g->from` and `g->to`
  LOOP
  for (int i = 0; i < g->n; i++) g->to[i] += g->factor * g->from[i];
}

/* With no terms, `weights` is never followed, and is null. */
static void weighted(Grid *g, int terms, const Grid *weights) {
  // Preload: yes, `weights->from`
  LOOP
  for (int i = 0; i < g->n; i++) {
    double sum = 1;
    for (int k = 0; k < terms; k++) sum = 2 * sum + weights->from[i];
    g->to[i] += sum;
  }
}

/* The first loop is empty, which says nothing of what its own header and the second loop need. */
static void partly_empty(Grid *g, int terms, const Grid *other) {
  // Preload: yes, `other->n`
  LOOP
  for (int i = 0; i < g->n; i++) {
    double sum = 1;
    for (int k = 9; k > other->n; k--) sum += other->from[i];
    for (int k = 0; k < terms; k++)
      if (k % 2) sum += other->from[i];
    g->to[i] += sum;
  }
}

/* `absent` is null. One header is skipped, and the other's step is never taken. */
static void never_reached(Grid *g, int terms, const Grid *absent) {
  LOOP
  for (int i = 0; i < g->n; i++) {
    for (int k = 0; k < terms; k += absent->n) g->to[i] += k;
    if (!terms) continue;
    for (int k = 0; k < absent->n; k++) g->to[i] += k;
  }
}

/* The one iteration stores into the member that it then loads. */
static void changes_its_struct(Grid *g, double *factor) {
  // Preload: no, `g->factor` follows a store
  LOOP
  for (int i = g->n - 1; i < g->n; i++) {
    *factor = 5;
    v[i] = g->factor;
  }
}

/* Pairs of numbers count as structs. Of the fours, the last number is never touched, and so need not exist. */
static void interleaved(int n, const float *from, float *to) {
  // Bundle: yes, `from` and `to`
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    const float real = from[2 * i], imaginary = from[2 * i + 1];
    to[2 * i] += real * real - imaginary * imaginary;
    to[2 * i + 1] = 2 * real * imaginary;
  }
  // Stream: no
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n / 4; i++) to[8 * i] = to[8 * i + 1] + to[8 * i + 2] + from[i];
}

#define CASE(call)                                           \
  FILL((float *)&all, sizeof all / sizeof(float), 0);        \
  _Pragma("omp target data map(all)") call;                  \
  SHOW(#call, (float *)&all, sizeof all / sizeof(float))

int main(void) {
  CASE(push(SIZE, all.aligned));
  CASE(push(SIZE, all.shifted));
  CASE(copy(SIZE, all.aligned, all.shifted));
  CASE(copy(SIZE, all.aligned, all.aligned));
  CASE(refused(SIZE, all.shifted));
  CASE(interleaved(SIZE, (float *)all.aligned, (float *)all.shifted));
  Grid g = {SIZE, 3, u, v};
  FILL(u, SIZE, 0);
#pragma omp target data map(to: g, g.from[:SIZE]) map(g.to[:SIZE])
  {
    scale(&g);
    weighted(&g, 3, &g);
    weighted(&g, 0, NULL);
    partly_empty(&g, 5, &g);
    never_reached(&g, 0, NULL);
    changes_its_struct(&g, &g.factor);
  }
  SHOW("grid", v, SIZE);
}
