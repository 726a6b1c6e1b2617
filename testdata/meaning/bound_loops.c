/* A `loop` bound to `parallel` directly inside a shared loop. On the host, one worksharing loop cannot hold another.
   The macros bring their own semicolons, and the statements that use them add one. */
#define ADD(sum, term) sum += term;
#define ROW(i) { rows[i] *= 2; }

int main(void) {
  int rows[40], total = 0;
#pragma omp target teams loop map(from: rows)
  for (int i = 0; i < 40; i++) {
    int sum = 0;
#pragma omp loop bind(parallel) reduction(+: sum)
    for (int j = 0; j < 100; j++) {
      ADD(sum, i);
    }
    rows[i] = sum;
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 40; i++) ROW(i);
#pragma omp parallel for reduction(+: total)
  for (int i = 0; i < 40; i++) total += rows[i] != 200 * i;
  return total;
}
