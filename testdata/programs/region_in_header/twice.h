#pragma once
#include "scale.h"

static inline void scale_twice(float *values, int n) {
  scale(values, n);
  scale(values, n);
}
