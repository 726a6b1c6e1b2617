// test: no-oclgrind, no-memcheck
/* Regions outside the usual course of a program: in a constructor, in a thread that is being
   cancelled, in an exit handler that was registered before the first directive, and back on the host. */
#include <pthread.h>
#include <stdlib.h>

#pragma omp declare target
int declared = 5;
#pragma omp end declare target

static int table[100];

static void finish(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; i++) table[i] += 1;
#pragma omp target exit data map(from: table)
  if (table[7] != 8) _Exit(4);
}

/* 101 is the first priority that a program may use. */
static int early;
__attribute__((constructor(101))) static void start(void) {
  atexit(finish);
#pragma omp target map(from: early)
  early = declared;
}

/* Large enough for the runtime to copy it with threads of its own, and to wait for them. */
enum { LARGE = 16 << 20 };
static int finished_region;

/* A region is no cancellation point, so the request waits for the one after it. */
static void *cancelled(void *argument) {
  char *bytes = (char *)argument;
  pthread_cancel(pthread_self());
#pragma omp target map(bytes[:LARGE])
  bytes[LARGE - 1] = 9;
  finished_region = 1;
  pthread_testcancel();
  return NULL;
}

#pragma omp requires reverse_offload

enum { N = 8 };

static long parsed(const char *text) { return strtol(text, NULL, 10); }

/* A region hands statements back to the host, which has its own counterparts of what is mapped. */
static int only_statement(void) {
  int value = 1;
#pragma omp target map(value)
  {
#pragma omp target device(ancestor: 1) map(always, tofrom: value)
    value += 2;
  }
  return value == 3;
}

static int between_kernels(int *cells, int first) {
  int seen = 0, total = 0, spare = 7, kept = 0;
#pragma omp target map(cells[:N], total) map(to: seen, kept)
  {
    int last = first + 2;
    char text[4];
#pragma omp parallel for reduction(+: total)
    for (int i = 0; i < N; i++) total += cells[i] = i;
    text[0] = '4', text[1] = '2', text[2] = 0, spare++;
#pragma omp target device(ancestor: 1) map(always, tofrom: cells[last:1]) map(seen, spare) map(always, to: kept)
    {
      seen = total + kept;
      cells[last] += (int)parsed(text);
      spare *= 2, total = last = -1;
      text[0] = '1';
    }
    cells[0] = spare + last + text[0] - '0';
  }
  return seen == 28 && total == 28 && spare == 7 && kept == 0 && cells[3] == 3 + 42 && cells[0] == 16 + 3 + 1;
}

int main(int argc, char **argv) {
#pragma omp target enter data map(to: table)
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 100; i++) table[i] = i;
  if (early != 5) return 1;

  int cells[N];
  if (!only_statement() || !between_kernels(cells, argc)) _Exit(5);

  char *bytes = (char *)calloc(LARGE, 1);
  pthread_t thread;
  void *result = NULL;
  pthread_create(&thread, NULL, cancelled, bytes);
  pthread_join(thread, &result);
  if (result != PTHREAD_CANCELED || !finished_region) _Exit(2);
#pragma omp target map(bytes[:LARGE])
  bytes[LARGE - 1]++;
  return bytes[LARGE - 1] == 10 ? 0 : 3;
}
