// test: options -include testdata/programs/region_in_header/forced.h -include inttypes.h
/* A header that holds a region is written out, with the headers that cannot stay behind. */
#include "region_in_header/scale.h"
#include "region_in_header/twice.h"
#include "../cases/expect.h"

#define DEFINE_FILL(name, type)                          \
  typedef type name##_item;                              \
  static void name(name##_item *items, int n) {          \
    _Pragma("omp target parallel for map(from: items[:n])") \
    for (int i = 0; i < n; i++) items[i] = (type)i / 2;  \
  }
DEFINE_FILL(fill_whole, int)
DEFINE_FILL(fill_halves, float)

int main(void) {
  int whole[COUNT];
  float halves[COUNT];
  char text[8];
  fill_whole(whole, COUNT);
  fill_halves(halves, COUNT);
  scale(halves, COUNT);
  scale_twice(halves, COUNT);
  for (int i = 0; i < 1; i++) {
    int64_t i = whole[3];
    snprintf(text, sizeof text, "%"PRId64"!", i);
  }
  EXPECT(text[0] == '1' && text[1] == '!' && halves[3] == 1.5f * 27);
}
