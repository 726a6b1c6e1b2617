// test: no-oclgrind
/* Lists and scopes that are rare, or that bend the specification in a way with one sensible meaning. */
#include <omp.h>
#include "../cases/expect.h"

#define N 8

int counter = 1;
#pragma omp declare target to(counter)

static int next_ticket(void) {
  static int ticket = 5;
#pragma omp declare target to(ticket)
  return ticket++ + counter;
}

static void halves(int *p, int n) {
  int a[3 * N] = {0};
  for (int i = 0; i < n; i++) a[i] = p[i] = i;
#pragma omp target teams distribute parallel for map(to: p[:n], a[:n]) map(from: p[n:n], a[2 * n:n])
  for (int i = 0; i < n; i++) {
    p[n + i] = 2 * p[i];
    a[2 * n + i] = 3 * a[i];
  }
  EXPECT(p[2 * n - 1] == 2 * (n - 1) && a[3 * n - 1] == 3 * (n - 1) && a[n] == 0);
}

static void members_of_several_elements(void) {
  struct { int first, second; } pairs[3] = {{1, 2}, {3, 4}, {5, 6}};
#pragma omp target map(to: pairs[0].second) map(from: pairs[2].first)
  pairs[2].first = 10 * pairs[0].second;
  EXPECT(pairs[2].first == 20 && pairs[2].second == 6 && pairs[1].first == 3);
}

static void pointer_after_its_section(void) {
  int a[4] = {0, 1, 2, 3}, *p = a, got = 0;
#pragma omp target map(to: p[1:3]) map(p) map(from: got)
  got = p[1] + p[3];
  EXPECT(got == 4 && p == a);
}

static void release_of_more_than_is_mapped(void) {
  int a[N] = {0};
#pragma omp target enter data map(to: a[2:3])
#pragma omp target exit data map(release: a)
  EXPECT(omp_get_num_devices() == 0 || !omp_target_is_present(a + 2, omp_get_default_device()));
}

/* The host's private copy is not the device's variable. */
static void private_copy_of_a_declared_variable(void) {
  int got = 0, ticket = 0;
#pragma omp parallel private(counter) num_threads(1)
  {
    counter = 20;
#pragma omp target map(tofrom: counter) map(from: got, ticket)
    {
      got = counter++;
      ticket = next_ticket();
    }
    EXPECT(counter == 21);
  }
  EXPECT(got == 20 && ticket == 6 && counter == 1);

#pragma omp target map(from: got, ticket)
  {
    got = counter;
#pragma omp parallel private(counter) num_threads(1)
    {
      counter = 30;
      ticket = next_ticket() + counter;
    }
  }
  EXPECT(got == 1 && ticket == 37);
}

int main(void) {
  int room[2 * N];
  halves(room, N);
  members_of_several_elements();
  pointer_after_its_section();
  release_of_more_than_is_mapped();
  private_copy_of_a_declared_variable();
}
