/* Every fault of a run is reported, each at its place. */
int main(void) {
  int a[8], n = 8, *p = a, **rows = &p;
#pragma omp target teams distribute parallel for reducton(+: n)
  for (int i = 0; i < 8; i++) n++;
#pragma omp target map(tofrm: a)
  a[0] = 1;
#pragma omp target map(to: missing[:n])
  a[0] = 1;
#pragma omp target collapse(2)
  a[0] = 1;
#pragma omp target map(p[:]) map(rows[:2][:3]) map(a[0:4:2])
  a[0] = 1;
#pragma omp target enter data map(from: a)
#pragma omp target defaultmap(none)
  a[0] = n;
#pragma omp target
  {
    n = 1;
#pragma omp teams
    a[0] = 1;
  }
#pragma omp target map(mapper(absent), to: a)
  a[0] = 1;
}
