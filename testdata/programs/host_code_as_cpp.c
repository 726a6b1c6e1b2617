/* Host code that nvcc takes only after an edit. */
#include "../cases/expect.h"

#ifdef __cplusplus
extern "C"
#else
extern
#endif
void abort(void);

int main(void) {
  int sum = 1, seen = 0;
  double product[2] = {1, 3};
#pragma omp parallel num_threads(1)
  {
#pragma omp atomic
    sum = sum + 2 * 4;
#pragma omp atomic capture
    seen = sum = sum - (3 - 1);
#pragma omp atomic
    product[1] = (sum + 1) * product[1];
#pragma omp atomic write
    product[0] = sum + 1;
  }
#pragma omp target map(sum)
  {
#pragma omp atomic
    sum = sum << 1;
  }
  if (sum != 14) abort();
  EXPECT(seen == 7 && product[0] == 8 && product[1] == 24);
}
