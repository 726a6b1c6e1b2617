#include "passes.h"

#define N 4096
static int place[N], u[N], v[N];

/* Nothing proves these iterations independent. */
static void balanced(void) {
  // Relax: yes, whatever the schedule
#pragma omp target teams distribute parallel for schedule(dynamic, 64)
  for (int i = 0; i < N; i++) v[place[i]] += u[i];
  SHOW("dynamic", v, N);
  // Relax: yes, whatever the schedule
#pragma omp target teams distribute parallel for schedule(guided, 16)
  for (int i = 0; i < N; i++) v[place[i]] += i;
  SHOW("guided", v, N);
}

/* Each chunk is one thread's, so these are no races. */
static void in_chunks(int size) {
  int last = 0;
  // Widen: yes
#pragma omp target parallel for schedule(dynamic, 4)
  for (int i = 0; i < N - 1; i++) v[i / 4] += u[i];
  SHOW("constant", v, N);
  // Widen: yes
#pragma omp target parallel for schedule(dynamic, size) lastprivate(last)
  for (int i = 0; i < N; i++) last = v[i / size] += u[i];
  SHOW("variable", v, N);
  printf("%d\n", last);
}

int main(void) {
  FILL(u, N, 0);
  for (int i = 0; i < N; i++) place[i] = i * 7 % N;
  balanced();
  in_chunks(3);
}
