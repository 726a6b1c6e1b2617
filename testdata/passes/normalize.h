/* A function of another file, with a macro and a name of its own that its callers use too. */
#define SQUARE(x) ((x) * (x))

static inline float distance(int m, const float p[], const float *q) {
  float i = 0; /* the sum so far */
  for (int k = 0; k < m; k++) i += SQUARE(p[k] - q[k]);
  return sqrt(i);
}
