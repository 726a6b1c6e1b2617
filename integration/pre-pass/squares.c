#include <stdio.h>
#include "squares.h"

int main(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+: sum)
  for (int i = 1; i <= COUNT; i++) sum += i * i;
  printf("%d squares add up to %ld\n", COUNT, sum);
  return 0;
}
