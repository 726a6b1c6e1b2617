/* Variable-length arrays on the device: subscripts, pointers to rows, sizes and parameters. */
#include "../cases/expect.h"

static int corner(int rows, int columns, int table[rows][columns]) { return table[rows - 1][columns - 1]; }

int main(int argc, char **argv) {
  int n = argc + 2, m = argc + 3, results[7];
  const int fixed = 2;
  int cube[n][m][2], table[n][m];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) table[i][j] = cube[i][j][1] = 10 * i + j;
#pragma omp target map(to: cube, table) map(from: results)
  {
    typedef int row[m];
    row *cursor = table;
    int (*last)[m] = &table[n - 1], small[fixed][fixed];
    cursor++;
    small[1][0] = 5;
    results[0] = cube[2][3][1] + (*cube)[1][1];
    results[1] = (*cursor)[2] + cursor[1][1];
    results[2] = last - cursor;
    results[3] = sizeof cube + sizeof table[0] + sizeof(row);
    results[4] = corner(n, m, table);
    results[5] = **(table + 2) + *table[1];
    results[6] = small[1][0] + sizeof small;
  }
  EXPECT(results[0] == 24 && results[1] == 33 && results[2] == 1 && results[3] == 96 + 16 + 16);
  EXPECT(results[4] == 23 && results[5] == 30 && results[6] == 21 && corner(n, m, table) == 23);
}
