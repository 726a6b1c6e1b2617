/* What a team's threads cannot do together. */
#include <omp.h>

int main(void) {
  int cells[8];
#pragma omp target
  {
    int *pair = (int[]){1, 2};
#pragma omp parallel for
    for (int i = 0; i < 8; i++) cells[i] = pair[i % 2];
  }
#pragma omp target
  {
    static const char *kept = "";
    cells[0] = kept == 0;
  }
}
