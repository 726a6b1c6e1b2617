/* Atomic operations and reductions on every width and kind of scalar, in mapped and team memory. */
#include "../cases/expect.h"
#include <complex.h>
#include <stdbool.h>

enum { N = 600 };
enum level { LOW, HIGH = 7 };

int main(void) {
  unsigned char bytes[4] = {0};
  short half_word[2] = {0};
  float single = 0;
  double real = 0, product = 1;
  long long wide = 0;
  unsigned long bits = 0;
  enum level level = LOW;
#pragma omp target teams distribute parallel for map(bytes, half_word, single, real, product, wide, bits, level)
  for (int i = 0; i < N; i++) {
#pragma omp atomic
    bytes[i % 4]++;
#pragma omp atomic
    half_word[i % 2] -= 2;
#pragma omp atomic
    single += 0.5f;
#pragma omp atomic
    real -= i;
#pragma omp atomic
    product = product * (i % 100 ? 1 : 2);
#pragma omp atomic
    wide += 1LL << 33;
#pragma omp atomic
    bits |= 1UL << i % 64;
#pragma omp atomic write
    level = HIGH;
  }
  EXPECT(bytes[0] == 150 && bytes[3] == 150 && half_word[1] == -N && single == N / 2 && real == -N * (N - 1) / 2);
  EXPECT(product == 64 && wide == (long long)N << 33 && bits == ~0UL && level == HIGH);

  signed char least = 100;
  long long most = 0;
  bool all = true;
  double complex sum = 1, turn = 1;
#pragma omp target teams distribute parallel for reduction(min: least) reduction(max: most) reduction(&&: all) \
    reduction(+: sum) reduction(*: turn)
  for (int i = 0; i < N; i++) {
    if (i % 50 - 20 < least) least = i % 50 - 20;
    if ((long long)i << 32 > most) most = (long long)i << 32;
    all = all && i != 300;
    sum += 1 + 2 * I;
    if (i % 200 == 0) turn *= I;
  }
  EXPECT(least == -20 && most == (long long)(N - 1) << 32 && !all && sum == N + 1 + 2 * N * I && turn == -I);

  double totals[3];
#pragma omp target teams distribute map(from: totals)
  for (int team = 0; team < 3; team++) {
    double total = team;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
      total += 0.25;
    }
    totals[team] = total;
  }
  EXPECT(totals[0] == N / 4 && totals[2] == N / 4 + 2);
}
