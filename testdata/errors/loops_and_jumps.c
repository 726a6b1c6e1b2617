int main(void) {
  int a[8], i = 0;
#pragma omp target teams distribute parallel for
  while (i < 8) a[i++] = 0;
#pragma omp target teams distribute parallel for collapse(2)
  for (i = 0; i < 8; i++) a[i] = 0;
#pragma omp target parallel for
  for (i = 1; i < 8; i *= 2) a[i] = 0;
#pragma omp target parallel for
  for (i = 0; i < 8; i++) a[i++] = 0;
#pragma omp target parallel for
  for (i = 0; i < 8; i++)
    if (a[i]) break;
#pragma omp target
  if (a[0]) return 1;
#pragma omp target data map(a)
  if (a[0]) goto end;
end:
  return 0;
}
