// test: no-oclgrind
/* Under this requirement a region reaches the host's memory, mapped or not. */
#include <omp.h>
#include <stdlib.h>
#include "../cases/expect.h"

#pragma omp requires unified_shared_memory unified_address

#define N 100

struct link {
  int value;
  struct link *next;
};

int main(void) {
  int *heap = malloc(N * sizeof *heap), stack[N], sum = 0;
  struct link last = {2, NULL}, first = {1, &last};
  EXPECT(omp_target_is_accessible(heap, N * sizeof *heap, omp_get_default_device()));
#pragma omp target teams distribute parallel for map(to: stack)
  for (int i = 0; i < N; i++) heap[i] = stack[i] = i;
  EXPECT(heap[N - 1] == N - 1 && stack[N - 1] == N - 1);
#pragma omp target map(tofrom: sum)
  for (const struct link *each = &first; each; each = each->next) sum += each->value;
  EXPECT(sum == 3);
  free(heap);
}
