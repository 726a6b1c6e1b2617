// test: runtime-apart
/* Names that C allows, and that C++, CUDA or their headers have a use for. */
#include "../cases/expect.h"

typedef int bool;
typedef struct { float x, y, z; } float3;
typedef long size;
struct template { int this, operator; size size; struct template *new; };
struct node { int value; };
typedef struct node *node;
enum { false, true, BUFSIZ_, CLOCK_TAI };

int y1 = 7;
static int dim3 = 2;
int max(int, int);

static float norm(float3 public) { return public.x + public.y + public.z; }
int max(int try, int catch) { return try > catch ? catch : try; }
static const char *namespace(void) { return __func__; }

#define TWICE(delete) ((delete) + (delete))
#define T 3
#define device 0
#define host 1
#define global 2

int main(void) {
  struct template virtual = {1, 2, 3, 0};
  struct node first = {5};
  node head = &first;
  float3 threadIdx = {1, 2, 3};
  bool and = true + 1;
  int results[6], warpSize = head->value;
  char name = 0;
#pragma omp target map(from: results, name) map(to: virtual, threadIdx)
  {
    struct node private = {warpSize};
    results[0] = virtual.this + virtual.operator + virtual.size;
    results[1] = norm(threadIdx);
    results[2] = max(y1, dim3);
    results[3] = TWICE(and) + T;
    results[4] = private.value + CLOCK_TAI;
    goto export;
    results[4] = 0;
  export:
    results[5] = sizeof(bool);
    name = __func__[0];
  }
  EXPECT(results[0] == 6 && results[1] == 6 && results[2] == 2 && results[3] == 7);
  EXPECT(results[4] == 8 && results[5] == sizeof(int) && name == 'm');
  EXPECT(namespace()[8] == 'e' && namespace()[9] == 0 && max(y1, dim3) == 2);
}
