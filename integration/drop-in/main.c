#include <stdio.h>
#include "spring.h"

#define SPRINGS 1000

int main(void) {
  double force[SPRINGS];
  set_stiffness(3);
#pragma omp target teams distribute parallel for map(from: force)
  for (int i = 0; i < SPRINGS; i++) force[i] = spring_force(i);
  printf("the last spring pulls with %g\n", force[SPRINGS - 1]);
  return force[SPRINGS - 1] != -3 * (SPRINGS - 1);
}
