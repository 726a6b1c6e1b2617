#pragma once
#include "factor.h"

// Multiplies in place.
static inline void scale(float *values, int n) {
#pragma omp target teams distribute parallel for map(values[:n])
  for (int i = 0; i < n; i++) values[i] *= factor;
}
