/* An array of structs: a particle push that uses every member, and a deposit of charge with atomics. */
#include "parts.h"

typedef struct { float x, y, z, vx, vy, vz, q, m; } Particle;

static void push(int n, Particle *p, float dt) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    p[i].vx += dt * p[i].q;
    p[i].vy += dt * p[i].q;
    p[i].vz -= dt * p[i].m;
    p[i].x += dt * p[i].vx;
    p[i].y += dt * p[i].vy;
    p[i].z += dt * p[i].vz;
  }
}

static void deposit(int n, const Particle *p, float *rho) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    rho[(int)p[i].x % 4096] += p[i].q;
  }
}

static void run(int n) {
  Particle *p = malloc(n * sizeof *p);
  float *rho = calloc(4096, sizeof *rho), *want = calloc(4096, sizeof *want);
  for (int i = 0; i < n; i++) p[i] = (Particle){i % 4096, 1, 2, sample(i), 0, 1, sample(i + 1), 2};
#pragma omp target data map(tofrom: p[:n], rho[:4096])
  {
    PART("push", push(n, p, 0.5f));
    PART("deposit", deposit(n, p, rho));
  }
  for (int i = 0; i < n; i++) {
    expect(p[i].x, i % 4096 + 0.5 * (sample(i) + 0.5 * sample(i + 1)));
    want[(int)p[i].x % 4096] += p[i].q;
  }
  for (int i = 0; i < 4096; i++) expect(rho[i], want[i]);
}

int main(int argc, char **argv) {
  return run_parts("particles_aos", run, argc, argv, 8192, 1 << 15, 1 << 24);
}
