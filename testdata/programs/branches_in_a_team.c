/* A branch that holds parallel parts, between statements that only a team's first thread runs. */
#include "../cases/expect.h"

#define N 36

/* Two arms end in the same store. */
static void equal_ends(float *cells, const float *given, int length, int offload) {
#pragma omp target teams distribute map(cells[:25]) map(to: given[:25]) if(offload)
  for (unsigned i = 0; i < 5; i++) {
    double kept = (int)(i * cells[i * 5 + i]) % 97;
    if ((int)cells[i * 5 + 1] % 4 == 0) {
      switch ((int)given[i] % 2) {
      case 0:
#pragma omp parallel for
        for (int j = 0; j < length; j++) cells[i * 5 + j] += 1;
        kept = given[i * 5 + i];
        break;
      default:
#pragma omp parallel for
        for (int j = 0; j < length; j++) cells[i * 5 + j] += j;
        kept = (int)kept % 7;
        cells[i * 5 + i] = kept;
      }
    } else {
#pragma omp parallel for
      for (int j = 0; j < length; j++) cells[i * 5 + j] *= 2;
      cells[i * 5 + i] = given[i * 5 + 2];
    }
    cells[i * 5] = cells[i * 5 + 4] + kept;
  }
}

/* A vote, a broadcast and a reduction, whose barriers are in the helpers. */
static double helpers_in_a_branch(const double *given, int length) {
  double cells[2] = {1, 2};
#pragma omp target map(cells) map(to: given[:25])
  {
    double sum = 10;
    float kept = given[3];
    switch ((int)given[length] % 2) {
    case 0: {
      int turn = 0;
      while (turn++ < 3 && given[1] < 90) {
#pragma omp parallel for reduction(+: sum)
        for (int j = 0; j < length; j++) sum += given[j];
        sum = (int)sum % 97;
        cells[1] = given[2];
      }
#pragma omp parallel for
      for (int j = 0; j < 2; j++) cells[j] += given[j];
      break;
    }
    default: cells[0] = kept + sum;
    }
    cells[0] = (int)(cells[1] + sum + kept) % 97;
  }
  return cells[0];
}

int main(void) {
  double counted[25];
  for (int i = 0; i < 25; i++) counted[i] = i;
  EXPECT(helpers_in_a_branch(counted, 12) == 20 && helpers_in_a_branch(counted, 13) == 15);

  float given[25], got[2][25];
  for (int i = 0; i < 25; i++) given[i] = i, got[0][i] = got[1][i] = i * i % 13;
  for (int offload = 0; offload < 2; offload++) equal_ends(got[offload], given, 5, offload);
  for (int i = 0; i < 25; i++) EXPECT(got[0][i] == got[1][i]);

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
