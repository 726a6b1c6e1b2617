/* Each line that ends in a comment gets an error with those words, and no other line gets one. */
#include <omp.h>
#include <stdlib.h>

#pragma omp declare target
static void count(int *total) {
#pragma omp atomic // `atomic` on shared data
  ++*total;
}

static int twice(int x) { return 2 * x; }
#pragma omp end declare target

void shared_data(int n, int *x, omp_lock_t lock) {
#pragma omp target teams distribute parallel for map(x[ : n], lock)
  for (int i = 0; i < n; i++) {
    int own = 0;
#pragma omp atomic
    own++;
#pragma omp critical
    own += x[i];
#pragma omp critical // `critical` on shared data
    x[0] += own;
    count(x);
    omp_set_lock(&lock); // a lock cannot be held
  }
}

void threads(int n, int *x, int **rows) {
#pragma omp target map(x[ : n], rows[ : n])
#pragma omp parallel
  {
    int partial = 0, scratch;
    int (*function)(int) = twice;
#pragma omp for
    for (int i = 0; i < n; i++) {
      scratch = x[i];
      partial += scratch;
      x[i] = function(i); // holds a function's address
      rows[i] = malloc(4); // memory that the loop allocates
    }
#pragma omp for
    for (int i = 0; i < n; i++) scratch = i, x[i] = scratch;
#pragma omp atomic
    x[0] += partial; // what each thread leaves in `partial`
  }
}

void order(int n, int *x) {
#pragma omp target map(x[ : n])
  {
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[omp_get_thread_num()]++; // cannot tell Spark's tasks apart
#pragma omp parallel for ordered // must keep their order
    for (int i = 1; i < n; i++) {
#pragma omp ordered
      x[i] += x[i - 1];
    }
  }
}
