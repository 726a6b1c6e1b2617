/* `tile` changes the order of iterations, and a directive above `tile` or `unroll` shares out whole tiles. */
#include <omp.h>
#include "../cases/expect.h"

enum { ROWS = 10, COLUMNS = 7 };

/* The place of a point in the order of tiles of 4 by 3. */
static int turn_of(int row, int column) {
  const int top = row / 4 * 4, left = column / 3 * 3;
  const int height = ROWS - top < 4 ? ROWS - top : 4, width = COLUMNS - left < 3 ? COLUMNS - left : 3;
  return top * COLUMNS + left * height + (row - top) * width + column - left;
}

static void one_thread(int rows) {
  int turns[ROWS][COLUMNS], row = -1, column = -1;
#pragma omp target map(from: turns) map(tofrom: row, column)
  {
    int turn = 0;
#pragma omp tile sizes(4, 3)
    for (row = 0; row < rows; row++)
      for (column = 3 * COLUMNS; column >= 3; column -= 3) turns[row][COLUMNS - column / 3] = turn++;
  }
  for (int i = 0; i < ROWS * COLUMNS; i++) EXPECT(turns[i / COLUMNS][i % COLUMNS] == turn_of(i / COLUMNS, i % COLUMNS));
  EXPECT(row == ROWS && column == 0);
}

static void shared_tiles(int rows, unsigned columns) {
  int sums[3][3] = {{0}}, bands[3] = {0}, runs[ROWS] = {0}, row;
#pragma omp target teams distribute parallel for collapse(2) map(tofrom: sums)
#pragma omp tile sizes(4, 3)
  for (int i = 0; i < rows; i++)
    for (unsigned j = 0; j != columns; j++) sums[i / 4][j / 3] = 2 * sums[i / 4][j / 3] + j % 3;
  EXPECT(sums[0][0] == 2340 && sums[1][1] == 2340 && sums[2][1] == 36 && sums[2][2] == 0);

#pragma omp target parallel for num_threads(3) lastprivate(row) map(tofrom: bands)
#pragma omp tile sizes(4, 3)
  for (row = 0; row < rows; row++)
    for (int j = 0; j < COLUMNS; j++) bands[row / 4] += turn_of(row, j) - row / 4 * 4 * COLUMNS == bands[row / 4];
  EXPECT(bands[0] == 4 * COLUMNS && bands[1] == 4 * COLUMNS && bands[2] == 2 * COLUMNS && row == ROWS);

#pragma omp target teams distribute parallel for map(tofrom: runs)
#pragma omp unroll partial(4)
  for (int *at = runs; at < runs + rows; at++) *at = (at - runs) % 4 ? at[-1] + 1 : 1;
  for (int i = 0; i < ROWS; i++) EXPECT(runs[i] == i % 4 + 1);
}

static void teams_inside(int rows) {
  int counts[8] = {0}, turns[ROWS][COLUMNS] = {{0}};
#pragma omp target parallel num_threads(4) map(tofrom: counts)
  {
#pragma omp unroll full
    for (int round = 0; round < 3; round++) {
#pragma omp for
      for (int i = 0; i < 8; i++) counts[(i + round) % 8]++;
    }
#pragma omp tile sizes(2, 2)
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < rows; j++) {
#pragma omp single
        counts[0]++;
      }
  }
  EXPECT(counts[0] == 3 + 3 * ROWS && counts[7] == 3);

#pragma omp target map(tofrom: turns)
  {
    int turn = 0, columns = COLUMNS + turns[0][0];
#pragma omp tile sizes(4, 3)
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++) {
#pragma omp parallel for
        for (int k = 0; k < 5; k++) {
#pragma omp atomic
          turns[i][j] += turn;
        }
        turn++;
      }
  }
  for (int i = 0; i < ROWS * COLUMNS; i++)
    EXPECT(turns[i / COLUMNS][i % COLUMNS] == 5 * turn_of(i / COLUMNS, i % COLUMNS));
}

int main(void) {
  one_thread(ROWS);
  shared_tiles(ROWS, COLUMNS);
  teams_inside(ROWS);
}
