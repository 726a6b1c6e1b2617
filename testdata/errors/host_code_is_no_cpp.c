/* Valid C that no local edit turns into C++. Each fault points to `--split`. */
enum later *early;
enum later { LATE };
static int twice;
int read_twice(void) { return twice; }
static int twice = 2;
_Atomic int counter;
int unknown();

int main(void) {
  int nested(int x) { return x; }
  char full[2] = "a\n";
  int sparse[] = {[1 << 20] = 1};
#pragma omp target map(sparse[:1])
  sparse[0] = 1;
  return unknown(full);
}
