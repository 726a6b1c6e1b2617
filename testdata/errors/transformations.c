void transform(int n, int a[8][8]) {
#pragma omp target
#pragma omp tile sizes(n, 2)
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) a[i][j] = 0;
#pragma omp target
#pragma omp tile sizes(2, 2)
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < i; j++) a[i][j] = 0;
#pragma omp target
#pragma omp tile sizes(2, 2)
  for (int i = 0; i < 8; i++)
    for (int *p = a[0]; p < a[0] + 8; p++) *p = i;
#pragma omp target
#pragma omp tile sizes(4, 4)
#pragma omp tile sizes(2, 2)
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) a[i][j] = 0;
}
