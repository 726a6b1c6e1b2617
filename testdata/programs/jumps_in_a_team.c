// test: no-opencl
/* Jumps around parallel parts, which the whole team must follow. PoCL 3.1's compiler crashes on this kernel. */
#include "../cases/expect.h"

#define N 12

int main(void) {
  int cells[N] = {0}, rounds = 0;
#pragma omp target map(tofrom: rounds)
  {
  again:
#pragma omp parallel for
    for (int i = 0; i < N; i++) cells[i]++;
    if (cells[0] == 2) goto skip;
    int seen = cells[1];
    rounds += seen;
  skip:
    switch (cells[2]) {
      int unset;
    case 1:
      unset = 10;
      rounds += unset;
    case 2:
      goto again;
    default:
      break;
    }
    do {
#pragma omp parallel num_threads(3)
#pragma omp atomic
      rounds++;
    } while (rounds < 20);
  }
  EXPECT(cells[N - 1] == 3 && rounds == 20);
}
