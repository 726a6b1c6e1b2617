/* Conversions and operators that C has and C++ lacks, once on each side. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include "../cases/expect.h"

enum colour { RED, GREEN, BLUE };
struct point { float x, y; };

#define KIND(x) _Generic((x), int: 1, char: 2, float: 3, default: 4)

static enum colour next(int colour) { return colour + 1; }
static int first(unsigned char *bytes) { return *bytes; }

static int check(int two, double half) {
  int failed = 0, numbers[4] = {1, 2, 3, 4};
  void *untyped = numbers;
  const int *fixed = numbers;
  int *typed = untyped + sizeof(int), *none = (void *)0;
  enum colour colour = RED, colours[2] = {0, two}, *cursor = colours;
  _Bool flag = 0;
  struct point point = {two, half};
  char narrow[] = {two, 200, 'a'}, exact[3] = "abc";
  char *found = strchr("abc", 'b'), *word = two ? "yes" : "no";
  float root = two;

  colour++;
  failed |= colour++ != GREEN || colour != BLUE;
  colour &= 1;
  *cursor++ |= 1;
  flag++;
  untyped += 2 * sizeof(int);
  failed |= (colour != RED || colours[0] != GREEN || cursor != colours + 1 || !flag || next(0) != GREEN) << 1;
  failed |= (*typed != 2 || none || *(int *)untyped != 3 || untyped - (void *)fixed != 8) << 2;
  failed |= (point.x != 2 || point.y != 0.5f || narrow[0] != 2 || exact[2] != 'c' || sizeof exact != 3) << 3;
  failed |= (*found != 'b' || *word != 'y' || first(untyped) != 3) << 4;
  failed |= (sqrt(root) != sqrt(2.0) || abs(two - 4.5) != 2 || pow(two, -1) != half) << 5;
  failed |= (KIND('a') != 1 || KIND(narrow[0]) != 2 || KIND(root) != 3 || KIND(root < 1) != 1) << 6;
  failed |= (sizeof 'a' != 4 || sizeof !two != 4 || sizeof(two ? flag : flag) != 4 || sizeof(0, numbers) != 8) << 7;
  return failed;
}

int main(void) {
  int failed = -1;
#pragma omp target map(from: failed)
  failed = check(2, 0.5);
  EXPECT(failed == 0);
  EXPECT(check(2, 0.5) == 0);
}
