// test: no-oclgrind
/* Pointers into a thread's, a team's, mapped and constant memory, through the same functions. */
#include "../cases/expect.h"
#include <omp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef const int *row;
struct view { int *data; size_t length; };
struct settings { bool twice; size_t offset; };

static const int weights[4] = {1, 2, 3, 4};
static const char *const words[] = {"one", "three"};

static int sum(row values, int count) {
  int total = 0;
  for (const int *at = values, *end = values + count; at != end; at++) total += *at;
  return total;
}

static const int *largest(const int *values, int count) {
  const int *best = NULL;
  for (int i = 0; i < count; i++)
    if (!best || values[i] > *best) best = &values[i];
  return best;
}

static void swap(int **a, int **b) {
  int *kept = *a, spare = 0;
  *a = *b + spare;
  *b = kept;
}

static void copy(int *to, const int *from, int count) {
  if (to != from) memcpy(to, from, count * sizeof *to);
}

static int ticket(void) {
  static const int steps[] = {1, 10};
  static struct { int next; double unused; } state = {100, 0.5};
  return state.next += steps[1];
}

/* Its variables are the team's, though it is no kernel. */
static int team_total(const int *values) {
  int doubled[4], total = 0;
#pragma omp parallel for
  for (int i = 0; i < 4; i++) doubled[i] = 2 * values[i];
#pragma omp parallel for reduction(+: total)
  for (int i = 0; i < 4; i++) total += doubled[i];
  return total;
}

int main(void) {
  int mapped[4] = {5, 6, 7, 8}, got[12] = {0}, totals[64];
  struct settings settings = {true, 1};
  bool flag = true;
  size_t count = 4;
  long long wide = 0;
#pragma omp target map(tofrom: got, wide) firstprivate(settings)
  {
    int own[4] = {9, 1, 1, 1}, other[4], *front = own, *back = other;
    got[0] = sum(mapped, count) + sum(own, 4) + sum(weights, 4) + sum((int[]){1, 1}, 2);
    got[1] = *largest(mapped, 4) + *largest(own, 4) + *largest(weights, 4);
    copy(back, mapped, 4);
    swap(&front, &back);
    got[2] = front[3] + back[0];
    struct view view = {mapped + settings.offset, 2};
    got[3] = sum(view.data, view.length) * (settings.twice && flag ? 2 : 1);
    got[4] = strlen(words[1]) + strcmp(words[0], "one");
    got[5] = ticket();
    got[6] = *(int *)((uintptr_t)(own + 1) - sizeof(int));
    got[7] = sizeof(long long) + sizeof 1LL + sizeof(int *);
    wide = 1LL << 40;
  }
  EXPECT(got[0] == 26 + 12 + 10 + 2 && got[1] == 8 + 9 + 4 && got[2] == 8 + 9 && got[3] == 26);
  EXPECT(got[4] == 5 && got[5] == 110 && got[6] == 9 && got[7] == 24 && wide == 1LL << 40);

#pragma omp target teams distribute map(from: totals)
  for (int job = 0; job < 64; job++) {
    int tile[4];
#pragma omp parallel for
    for (int i = 0; i < 4; i++) tile[i] = mapped[i] + job;
    int total = team_total(tile);
    {
      int tile[2];
#pragma omp parallel for
      for (int i = 0; i < 2; i++) tile[i] = i;
      total += sum(tile, 2);
    }
    total += team_total(mapped);
    totals[job] = total + sum(tile, 4);
  }
  for (int job = 0; job < 64; job++) EXPECT(totals[job] == 3 * (26 + 4 * job) + 1 + 52);
}
