/* One file of a program, named by UNIT. The one with IS_MAIN checks that all share one table, and
   that tasks have default devices of their own. */
#include "omp2cuda_runtime.h"

#include "check.h"

void object(int *), library(int *);

#ifdef IS_MAIN
int main(void) {
  int a = 1, b = 2;
  object(&a);
  library(&b);
  a = b = 0;
  EXIT(O2C_OBJECT(O2C_FROM, a), O2C_OBJECT(O2C_FROM, b));
  EXPECT(a == 1 && b == 2);

  omp_set_default_device(omp_initial_device);
#pragma omp parallel num_threads(2)
  {
    EXPECT(omp_get_default_device() == omp_initial_device);
    omp_set_default_device(5 + omp_get_thread_num());
#pragma omp barrier
    EXPECT(omp_get_default_device() == 5 + omp_get_thread_num());
  }
  EXPECT(omp_get_default_device() == omp_initial_device);
  return 0;
}
#else
__attribute__((visibility("default"))) void UNIT(int *value) { ENTER(O2C_SECTION(O2C_TO, value, 0, 1)); }
#endif
