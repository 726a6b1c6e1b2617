/* A device function and a device variable, which a kernel in another file uses. */
#include "spring.h"

#pragma omp declare target
double stiffness = 1;

double spring_force(double stretch) { return -stiffness * stretch; }
#pragma omp end declare target

void set_stiffness(double value) {
  stiffness = value;
#pragma omp target update to(stiffness)
}
