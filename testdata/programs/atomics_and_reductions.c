// test: no-oclgrind, no-racecheck
/* Every form of `atomic`, locks, and reductions of each operator at each level. */
#include <omp.h>
#include "../cases/expect.h"

#define N 200

static void atomics(void) {
  int count = 0, down = N, bits = 0, seen = 0, flag = 0, tickets[N] = {0}, next = 0, most = 0, swapped = -1;
  unsigned char small = 0;
  long long wide = 0;
  float half = 0;
  double product = 1;
#pragma omp target teams distribute parallel for num_teams(3) \
    map(tofrom: count, down, bits, seen, flag, tickets, next, most, swapped, small, wide, half, product)
  for (int i = 0; i < N; i++) {
    int ticket, value;
#pragma omp atomic
    count++;
#pragma omp atomic update seq_cst
    down = down - 1;
#pragma omp atomic
    bits |= 1 << i % 20;
#pragma omp atomic
    small += 3;
#pragma omp atomic
    wide += 1LL << 33;
#pragma omp atomic
    half += 0.5f;
#pragma omp atomic
    product *= i < 10 ? 2 : 1;
#pragma omp atomic write release
    flag = 9;
#pragma omp atomic read acquire
    value = flag;
#pragma omp atomic capture
    ticket = next++;
    tickets[ticket] = value;
#pragma omp atomic capture
    {
      seen += 2;
      value = seen;
    }
#pragma omp atomic compare
    if (value > most) { most = value; }
#pragma omp atomic compare
    swapped = swapped == -1 ? 5 : swapped;
  }
  EXPECT(count == N && down == 0 && bits == (1 << 20) - 1 && small == (unsigned char)(3 * N));
  EXPECT(wide == (long long)N << 33 && half == N / 2 && product == 1024 && most == 2 * N && swapped == 5);
  for (int i = 0; i < N; i++) EXPECT(tickets[i] == 9);
}

static void locks(void) {
  int plain = 0, nested = 0;
#pragma omp target map(tofrom: plain, nested)
  {
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
      omp_set_lock(&lock);
      plain++;
      omp_unset_lock(&lock);
      omp_set_nest_lock(&nest);
      nested += omp_test_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
      omp_unset_nest_lock(&nest);
    }
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nest);
  }
  EXPECT(plain == N && nested == 2 * N);
}

static void operators(void) {
  int sum = 1, all = 1, any = 0;
  short least = 1000;
  unsigned mask = ~0u, flags = 0;
  char parity = 0;
  long product = 3;
  double greatest = -1e9, difference = 0;
#pragma omp target teams distribute parallel for reduction(+: sum) reduction(&&: all) reduction(||: any) \
    reduction(min: least) reduction(&: mask) reduction(|: flags) reduction(^: parity) reduction(*: product) \
    reduction(max: greatest) reduction(-: difference)
  for (int i = 0; i < N; i++) {
    sum += i;
    all = all && i < N;
    any = any || i == 77;
    if (i + 5 < least) least = i + 5;
    mask &= ~(1u << i % 4);
    flags |= 1u << i % 8;
    parity ^= i == 3;
    product *= i % 50 ? 1 : 2;
    if (-i - 2.5 > greatest) greatest = -i - 2.5;
    difference -= 1;
  }
  EXPECT(sum == 19901 && all == 1 && any == 1 && least == 5 && mask == ~15u && flags == 255 && parity == 1);
  EXPECT(product == 48 && greatest == -2.5 && difference == -N);
}

static void levels(void) {
  long total = 0;
  int rows[10], bins[4] = {0}, table[2][3] = {{0}};
#pragma omp target teams distribute reduction(+: total) map(from: rows)
  for (int r = 0; r < 10; r++) {
    int row = 0, top = 0;
#pragma omp parallel
    {
#pragma omp for reduction(+: row)
      for (int c = 0; c < N; c++) {
        int cell = 0;
#pragma omp simd reduction(+: cell)
        for (int k = 0; k < 3; k++) cell += k;
        row += cell;
      }
#pragma omp for reduction(max: top)
      for (int c = 0; c < N; c++) top = c + row > top ? c + row : top;
    }
    rows[r] = top;
    total += row;
  }
  EXPECT(total == 30 * N && rows[9] == 4 * N - 1);
#pragma omp target teams distribute parallel for reduction(+: bins[1:2]) reduction(max: table)
  for (int i = 0; i < N; i++) {
    bins[1 + i % 2]++;
    if (i > table[i % 2][i % 3]) table[i % 2][i % 3] = i;
  }
  EXPECT(bins[0] == 0 && bins[1] == N / 2 && bins[2] == N / 2 && table[1][1] == 199 && table[0][2] == 194);
}

typedef struct {
  float value;
  int at;
} Best;
#pragma omp declare reduction(best : Best : omp_out = omp_in.value < omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = omp_orig)

static void declared(void) {
  Best best = {1e9f, -1};
#pragma omp target teams distribute parallel for reduction(best: best) num_teams(4) thread_limit(16)
  for (int i = 0; i < N; i++) {
    Best own = {(i - 60) * (i - 60), i};
    if (own.value < best.value) best = own;
  }
  EXPECT(best.at == 60);
}

int main(void) {
  atomics();
  locks();
  operators();
  levels();
  declared();
}
