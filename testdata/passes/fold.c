#include "passes.h"

#define SIZE 20000
static float x[SIZE];
static int key[SIZE], bins[6000];
static double out[300];
#define LOOP(...) PRAGMA(omp target teams distribute parallel for __VA_ARGS__)
#define PRAGMA(...) _Pragma(#__VA_ARGS__)

typedef struct {
  float value;
  char mark;
  long at;
} Best;
typedef struct {
  int counts[100];
} Large;

static Best better(Best a, Best b) { return b.value > a.value || (b.value == a.value && b.at < a.at) ? b : a; }
static void add(Large *to, const Large *from) {
  for (int k = 0; k < 100; k++) to->counts[k] += from->counts[k];
}
#pragma omp declare reduction(best : Best : omp_out = better(omp_out, omp_in)) initializer(omp_priv = omp_orig)
#pragma omp declare reduction(add : Large : add(&omp_out, &omp_in))

static void several(int n) {
  double sum = 1, moments[3] = {1, 2, 3};
  float least = 5;
  unsigned char bits = 16;
  // Fold: yes, `sum`, `moments`, `least` and `bits` take one fold
  LOOP(reduction(+: sum, moments) reduction(min: least) reduction(|: bits))
  for (int i = 0; i < n; i++) {
    sum += x[i], least = fminf(least, x[i]), bits |= key[i] & 6;
    moments[i % 3] += x[i] * x[i];
  }
  out[0] = sum, out[1] = least, out[2] = bits, out[3] = moments[0], out[4] = moments[1], out[5] = moments[2];
}

static void section(int n, double *sums) {
  // Fold: yes, `sums`
  LOOP(reduction(+: sums[2:3]))
  for (int i = 0; i < n; i++) sums[2] += x[i], sums[4] += 1;
}

/* Subscripts from data into arrays that each thread keeps in registers. */
static void few_bins(int n, double *sums) {
  int counts[8] = {1};
  unsigned char marks[3] = {0, 0, 64};
  long steps[4] = {0};
  // Fold: yes, `sums`, `counts`, `marks` and `steps`
  LOOP(reduction(+: sums[:5], counts) reduction(|: marks) reduction(+: steps))
  for (int i = 0; i < n; i++) {
    int place = key[i] % 5;
    counts[key[i] % 8]++;
    if (x[i] > 2) sums[place++] += x[i];
    else sums[4] += 0.5f;
    marks[place % 3] |= 1 << key[i] % 5;
    for (int k = 0; k < 4; k++) steps[k] += k + place;
  }
  for (int k = 0; k < 8; k++) out[10 + k] = counts[k] + 1e5 * marks[k % 3] + 1e8 * steps[k % 4];
}

/* A longer array stays in registers only if unrolling makes its subscripts constants. */
static void tensor(int n) {
  double products[9] = {1}, spread[9] = {2};
  // Fold: yes, `products` takes
  // Deepen: no, `d` is too short
  // Privatize: yes, copies of `spread`
  LOOP(reduction(+: products, spread))
  for (int i = 0; i < n / 3; i++)
    for (int d = 0; d < 3; d++)
      for (int e = 0; e < 3; e++) {
        products[3 * d + e] += x[3 * i + d] * x[3 * i + e];
        spread[(key[i] + e) % 9] += d;
      }
  for (int k = 0; k < 9; k++) out[k] = products[k], out[9 + k] = spread[k];
}

static void declared(int n) {
  Best best = {1, 'a', -1};
  int count = 0;
  // Fold: yes, `best` and `count`
  LOOP(reduction(best: best) reduction(+: count) map(best))
  for (int i = 0; i < n; i++) best = better(best, (Best){x[i] + i % 11, 'b', i}), count++;
  out[0] = best.value, out[1] = best.mark, out[2] = best.at, out[3] = count;
}

static void in_teams(int n) {
  Best best = {1, 'a', -1};
  // Fold: yes, `best`
#pragma omp target teams distribute reduction(best: best) map(best)
  for (int i = 0; i < n / 100; i++) {
    const int first = 100 * i;
#pragma omp parallel for reduction(best: best)
    for (int j = first; j < first + 100; j++) best = better(best, (Best){x[j] + j % 11, 'b', j});
  }
  out[0] = best.value, out[1] = best.mark, out[2] = best.at;
}

static void too_large(int n) {
  Large all = {{7}};
  // Fold: no, `all` is too large
  LOOP(reduction(add: all) map(all) num_teams(2) thread_limit(32))
  for (int i = 0; i < n; i++) all.counts[key[i] % 100]++;
  for (int k = 0; k < 100; k++) out[k] = all.counts[k];
}

static void columns(int n, int m, double *sums) {
  // Privatize: yes, `sums` in a register
  LOOP(reduction(+: sums[:m]))
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) sums[j] += x[i * m + j];
}

static void rows(int n, int m, double *sums) {
  // Privatize: yes, `sums` in a register
  LOOP(collapse(2) reduction(+: sums[:m]))
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) sums[i] -= x[j * m] * i;
}

static void guarded(int n, int m, double *sums) {
  // Privatize: yes, `sums` in a register
  LOOP(collapse(2) reduction(+: sums[:m]))
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 2 * m; j++)
      if (j < m) sums[j] += x[i * m + j];
}

static void extremes(int n, int m, double *most, int *odd) {
  // Privatize: yes, `most` and `odd` in a register
  LOOP(collapse(2) reduction(max: most[:m]) reduction(+: odd[:m]))
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      if (x[i * m + j] > most[j]) most[j] = x[i * m + j];
      odd[j] += key[i * m + j] % 2;
    }
}

static void histogram(int n, int length, int *counts) {
  // Privatize: yes, `counts` in shared memory
  LOOP(reduction(+: counts[1:length]))
  for (int i = 0; i < n; i++) counts[1 + (key[i] * 31 + i) % length]++;
}

/* All threads update the same element at once, as in the gradient of a regression. */
static void gradient(int n, int m, double *slopes) {
  // Privatize: yes, `slopes` in shared memory
  // Coalesce: yes, of `x` through
  // Lanes: yes
  LOOP(reduction(+: slopes[2:m]))
  for (int i = 0; i < n; i++) {
    float error = 0;
    for (int j = 0; j < m; j++) error += x[i * m + j];
    slopes[2] += 1;
    for (int j = 0; j < m; j++) slopes[2 + j] += error * x[i * m + j];
  }
}

static void clusters(int n) {
  double sums[4][5] = {{1}}, least[12] = {0};
  // Privatize: yes, 32 copies of `sums`
  // Privatize: yes, 32 copies of `least`
  LOOP(reduction(+: sums) reduction(min: least))
  for (int i = 0; i < n; i++) {
    sums[key[i] % 4][i % 5] += x[i];
    if (-x[i] < least[i % 12]) least[i % 12] = -x[i];
  }
  for (int e = 0; e < 20; e++) out[e] = sums[e / 5][e % 5] + least[e % 12];
}

/* The array of a fixed length leaves the other all the room. */
static void two_lengths(int n, int length, int *counts) {
  double sums[20] = {0};
  // Privatize: yes, `counts` in shared memory, if it has at most 4096
  LOOP(reduction(+: counts[:length], sums))
  for (int i = 0; i < n; i++) counts[i % length]++, sums[i % 20] += x[i];
  for (int e = 0; e < 20; e++) out[e] = sums[e];
}

/* The loop reads its copy of the array, of which lanes would each have a part. */
static void reads_its_copy(int n, int m, int *seen) {
  // Lanes: no, a reduction is not of a plain number
  LOOP(reduction(|: seen[:m]))
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) sum += x[i * m + j];
    for (int j = 0; j < m; j++)
      if (!(seen[j] & 1) && sum > 0) seen[j] |= 1;
  }
}

#define CASE(call)                                       \
  FILL(out, 300, 2);                                     \
  _Pragma("omp target data map(to: x, key)") call;       \
  SHOW(#call, out, 300);                                 \
  SHOW(#call, bins, 6000)

// Checks fail: histogram 1
int main(void) {
  FILL(x, SIZE, 0);
  FILL(key, SIZE, 1);
  for (int n = 0; n <= SIZE; n = 19 * n + 50) {
    CASE(several(n));
    CASE(section(n, out));
    CASE(few_bins(n, out));
    CASE(tensor(n));
    CASE(declared(n));
    CASE(in_teams(n));
    CASE(too_large(n));
    CASE(columns(n / 3, 3, out));
    CASE(columns(n / 170, 170, out));
    CASE(rows(n / 7, 7, out));
    CASE(guarded(n / 33, 33, out));
    CASE(extremes(n / 33, 33, out, bins));
    CASE(histogram(n, 77, bins));
    CASE(gradient(n / 9, 9, out));
    CASE(gradient(n / 40, 40, out));
    CASE(clusters(n));
    CASE(two_lengths(n, 3000, bins));
    CASE(reads_its_copy(n / 40, 40, bins));
  }
  CASE(histogram(SIZE, 5999, bins));
}
