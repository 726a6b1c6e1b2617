/* A branch that holds parallel parts, between statements that only a team's first thread runs. */
#include "../cases/expect.h"

#define N 36

int main(void) {
  int rows[N][N] = {{0}}, length = N;
#pragma omp target teams distribute map(rows)
  for (int i = 0; i < length; i++) {
    int sum = 3;
    if (i % 3 > 0) {
#pragma omp parallel for reduction(+: sum)
      for (int j = 0; j < length; j++) sum += rows[i][j] = 2;
      sum %= 50;
    } else {
      sum += rows[i][i] + i;
    }
    rows[i][0] += sum;
  }
  for (int i = 0; i < N; i++) EXPECT(rows[i][0] == (i % 3 > 0 ? 27 : 3 + i));
}
