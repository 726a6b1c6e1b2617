// Counters narrower than `int` may have wider bounds, also where the region runs on the host and is compiled as C++.
int main(void) {
  long rows = 5;
  const unsigned columns = 3;
  int cells[5][3] = {{0}};
#pragma omp target teams distribute parallel for collapse(2) map(cells)
  for (signed char i = 0; rows > i; i++)
    for (short j = 0; j != columns; j++) cells[i][j] = 10 * i + j;
  return cells[4][2] != 42 || cells[1][0] != 10;
}
