// Atomics, reductions, locks and the C library of the device helpers. It passes on a card too.
#include "helpers.h"

enum Colour { red, green, blue, every_colour = 0x7fffffff };
typedef o2c_complex<float> ComplexFloat;
typedef o2c_complex<double> ComplexDouble;

// ---- Atomics ----

template <class T> static __device__ void exchange_alone(T *place, T first, T second) {
  o2c_atomic_store(place, first);
  CHECK(o2c_atomic_load((const volatile T *)place) == first);
  CHECK(o2c_atomic_exchange((volatile T *)place, second) == first);
  T expected = first;
  CHECK(!o2c_compare_exchange(place, &expected, first) && expected == second);
  CHECK(o2c_compare_exchange((volatile T *)place, &expected, first) && *place == first);
}

template <class T> static __global__ void exchange_kernel(T *global, T first, T second) {
  __shared__ T shared;
  T local;
  exchange_alone(global, first, second);
  exchange_alone(&shared, first, second);
  exchange_alone(&local, first, second);
}

template <class T> static void exchanges(T first, T second) { RUN(exchange_kernel<T>, 1, 1, fresh<T>(), first, second); }

// Three neighbours, so that narrow types share a word and end before it does.
template <class T> static __global__ void count_kernel(T *counts) {
  T local = 1;
  CHECK(o2c_atomic_add(&local, 2) == T(1) && o2c_atomic_sub(&local, 1) == T(3) && local == T(2));
  o2c_atomic_add(counts + threadIdx.x % 3, 3);
  o2c_atomic_sub(counts + threadIdx.x % 3, 2);
}

template <class T> static void counts() {
  T *device = zeros<T>(3);
  RUN(count_kernel<T>, 2, 150, device);
  for (int i = 0; i < 3; i++) EXPECT(get(device + i) == T(100));
}

template <class T> static __global__ void order_kernel(T *ends, int lowest) {
  o2c_atomic_min(ends, (T)(lowest + (int)threadIdx.x));
  o2c_atomic_max(ends + 1, (T)(lowest + (int)threadIdx.x));
}

template <class T> static void orders(int lowest) {
  T *ends = fresh<T>(2);
  put(ends, 20), put(ends + 1, 20);
  RUN(order_kernel<T>, 1, 100, ends, lowest);
  EXPECT(get(ends) == (T)lowest && get(ends + 1) == (T)(lowest + 99));
}

template <class T> static __global__ void bits_kernel(T *bits) {
  o2c_atomic_or(bits, 1 << threadIdx.x % 6);
  o2c_atomic_and(bits + 1, ~(1 << threadIdx.x % 6));
  o2c_atomic_xor(bits + 2, threadIdx.x);
}

template <class T> static void integers(int lowest) {
  exchanges<T>(1, (T)-2), counts<T>(), orders<T>(lowest);
  T *bits = zeros<T>(3);
  put(bits + 1, 127);
  RUN(bits_kernel<T>, 1, 99, bits);
  EXPECT(get(bits) == 63 && get(bits + 1) == 64 && get(bits + 2) == 99);
}

static __global__ void nan_kernel(double *place, double nan) {
  *place = nan;
  CHECK(o2c_compare_exchange(place, &nan, 0.0));
  double negative_zero = -0.0;
  CHECK(!o2c_compare_exchange(place, &negative_zero, 1.0));
}

static void atomics() {
  integers<signed char>(-50), integers<unsigned short>(1), integers<int>(-50), integers<unsigned>(1);
  integers<long>(-50), integers<unsigned long long>(1);
  exchanges(true, false), exchanges(green, blue), exchanges((int *)8, (int *)nullptr);
  exchanges(1.5f, -2.f), exchanges(1.5, -2.0), exchanges(ComplexFloat(1, 2), ComplexFloat(1, 3));
  exchanges(ComplexDouble(1, 2), ComplexDouble(1, 3));
  counts<float>(), counts<double>(), counts<ComplexFloat>(), counts<ComplexDouble>();
  orders<float>(-50), orders<double>(-50);
  RUN(nan_kernel, 1, 1, fresh<double>(), nan(""));
}

// ---- Reductions ----

static void *partials(unsigned blocks, size_t bytes) {
  char *memory = fresh<char>(O2C_PARTIALS_HEADER + blocks * ((bytes + 3) / 4 * 4));
  OK(Memset(memory, 0, O2C_PARTIALS_HEADER));
  return memory;
}

static __global__ void sums_kernel(long long *totals, void *first, void *second) {
  __shared__ int sum, largest;
  const int n = blockDim.x, thread = threadIdx.x;
  if (thread == 0) sum = 5, largest = -1;
  for (int round = 0; round < 2; round++) o2c_reduce_team(&sum, thread + 1, o2c_sum());
  o2c_reduce_team(thread ? nullptr : &largest, thread, o2c_max());
  __syncthreads();
  CHECK(sum == 5 + n * (n + 1) && largest == n - 1);
  for (int round = 0; round < 3; round++) CHECK(o2c_team_broadcast(round - thread) == round);
  CHECK(o2c_team_any(thread == n - 1) && !o2c_team_any(false));
  CHECK(o2c_follow(thread < 3, thread == 0) == (thread == 0 || thread >= 3));
  CHECK(o2c_follow(thread < 3, thread > 0) == (thread == 1 || thread == 2));
  o2c_reduce_grid(totals, (long long)blockIdx.x * n + thread + 1, o2c_sum(), first);
  o2c_reduce_teams(totals + 1, thread ? -1000 : (int)blockIdx.x + 1, o2c_sum(), second);
}

template <class T, class Op> static __global__ void fold_kernel(volatile T *target, T most, T odd, void *scratch) {
  o2c_reduce_grid(target, blockIdx.x == 1 && threadIdx.x == 69 ? odd : most, Op(), scratch);
}

// Three blocks of 70 threads, of which one has the odd value.
template <class T, class Op> static void folds(T start, T most, T odd, T expected) {
  T *target = fresh<T>();
  put(target, start);
  constexpr auto kernel = fold_kernel<T, Op>;
  RUN(*kernel, 3, 70, target, most, odd, partials(3, sizeof(T)));
  EXPECT(get(target) == expected);
}

static void reductions() {
  const unsigned shapes[][2] = {{1, 1}, {5, 1}, {1, 33}, {3, 31}, {70, 7}, {2, 64}, {100, 97}, {2, 1000}, {3, 1024}};
  for (const auto &shape : shapes) {
    const long long blocks = shape[0], threads = blocks * shape[1];
    long long *totals = zeros<long long>(2);
    void *first = partials(shape[0], 8), *second = partials(shape[0], 8);
    for (int round = 0; round < 2; round++) RUN(sums_kernel, shape[0], shape[1], totals, first, second);
    EXPECT(get(totals) == threads * (threads + 1) && get(totals + 1) == blocks * (blocks + 1));
    EXPECT(get((unsigned *)first) == 0);
  }
  folds<double, o2c_product>(3, 1, 0.5, 1.5);
  folds<float, o2c_min>(3, 2, -1, -1);
  folds<short, o2c_max>(-9, -7, -2, -2);
  folds<unsigned char, o2c_sum>(1, 1, 3, 213);
  folds<unsigned, o2c_bit_and>(14, 15, 7, 6);
  folds<long, o2c_bit_or>(1, 2, 1L << 40, 3 + (1L << 40));
  folds<char, o2c_bit_xor>(1, 2, 8, 11);
  folds<bool, o2c_and>(true, true, false, false);
  folds<bool, o2c_product>(true, true, true, true);
  folds<double, o2c_or>(0, 0, 0.25, 1);
  folds<Colour, o2c_max>(red, green, blue, blue);
  folds<ComplexDouble, o2c_sum>(1, {1, 2}, {0, -1}, {210, 417});
  folds<ComplexFloat, o2c_product>(2, 1, {0, 1}, {0, 2});
}

// ---- Locks ----

// The reduction is there for lanes that finish early to run into.
static __global__ void critical_kernel(int *lock, int *count, int *entered, void *scratch) {
  if (threadIdx.x % 3)
    for (int waiting = 1; o2c_any_lane(waiting);)
      if (waiting && o2c_try_lock(lock)) {
        const int before = *count;
        CHECK(o2c_atomic_add(count + 1, 1) == 0 && o2c_atomic_sub(count + 1, 1) == 1);
        *count = before + 1;
        o2c_unlock(lock);
        waiting = 0;
      }
  o2c_reduce_grid(entered, threadIdx.x % 3 != 0, o2c_sum(), scratch);
}

// One lane of each wavefront takes part.
static __global__ void routines_kernel(int *count) {
  __shared__ int simple, nested[2];
  const double start = o2c_device_get_wtime();
  if (threadIdx.x == 0) o2c_device_init_lock(&simple), o2c_device_init_nest_lock(nested);
  __syncthreads();
  for (int round = 0; round < 20 && threadIdx.x % 64 == 0; round++) {
    o2c_device_set_lock(&simple);
    CHECK(!o2c_device_test_lock(&simple));
    ++*(volatile int *)count;
    o2c_device_unset_lock(&simple);
    o2c_device_set_nest_lock(nested);
    CHECK(o2c_device_test_nest_lock(nested) == 2);
    o2c_device_unset_nest_lock(nested);
    ++*(volatile int *)(count + 1);
    o2c_device_unset_nest_lock(nested);
  }
  __syncthreads();
  if (threadIdx.x == 0) o2c_device_destroy_lock(&simple), o2c_device_destroy_nest_lock(nested);
  o2c_fence();
  CHECK(o2c_device_get_wtime() >= start && o2c_device_get_wtick() > 0);
}

static void locks() {
  int *count = zeros<int>(2), *entered = zeros<int>();
  RUN(critical_kernel, 3, 300, zeros<int>(), count, entered, partials(3, 4));
  EXPECT(get(count) == 600 && get(entered) == 600);
  count = zeros<int>(2);
  RUN(routines_kernel, 1, 256, count);
  EXPECT(get(count) == 80 && get(count + 1) == 80);
}

// ---- The C library ----

static __global__ void library_kernel() {
  char text[16];
  CHECK(o2c_strlen(o2c_strcpy(text, "abc")) == 3 && !o2c_strcmp(o2c_strcat(text, "ab"), "abcab"));
  CHECK(!o2c_strcmp(o2c_strncat(text, "xyz", 1), "abcabx") && o2c_strcmp("a", "\xff") < 0 && o2c_strcmp("ab", "a") > 0);
  CHECK(!o2c_strncmp("abc", "abd", 2) && o2c_strncmp("abc", "abd", 9) < 0);
  CHECK(o2c_strchr(text, 'b') == text + 1 && o2c_strrchr(text, 'b') == text + 4 && !o2c_strchr(text, 'q'));
  CHECK(o2c_strchr(text, 0) == text + 6 && o2c_strrchr(text, 0) == text + 6 && !o2c_strrchr(text, 'q'));
  CHECK(o2c_strstr(text, "abx") == text + 3 && o2c_strstr(text, "") == text && !o2c_strstr(text, "xy"));
  CHECK(o2c_memchr(text, 'c', 3) == text + 2 && !o2c_memchr(text, 'c', 2) && o2c_memcmp("\x80", "a", 1) > 0);
  o2c_memmove(text + 1, text, 3);
  o2c_memmove(text + 3, text + 4, 2);
  CHECK(!o2c_strcmp(text, "aabbxx") && !o2c_memcmp(o2c_strncpy(text, "z", 3), "z\0\0bxx", 7));
  CHECK(o2c_isdigit('7') && o2c_isalpha('z') && o2c_isalnum('A') && !o2c_isalnum('_') && o2c_isspace('\v'));
  CHECK(!o2c_isupper(-1) && o2c_islower('a') && o2c_toupper('q') == 'Q' && o2c_tolower('Q') == 'q' && o2c_toupper('1') == '1');
  CHECK(o2c_popcount(~0u) == 32 && o2c_popcountll(~0ull) == 64 && o2c_clz(1) == 31 && o2c_clzll(1) == 63);
  CHECK(o2c_ctz(8) == 3 && o2c_ctzll(1ull << 40) == 40);
  int *cleared = (int *)o2c_calloc(4, sizeof(int));
  CHECK(cleared && cleared[3] == 0 && !o2c_calloc(~(size_t)0, 2));
  free(cleared);
  free(o2c_allocate(0));
  CHECK(o2c_putchar('>') == '>' && o2c_puts(text) >= 0);
}

static __global__ void allocator_kernel() {
  int *cleared = (int *)o2c_device_aligned_calloc(128, 10, sizeof(int), omp_default_mem_alloc);
  CHECK((size_t)cleared % 128 == 0 && cleared[9] == 0 && !o2c_device_alloc(0, omp_default_mem_alloc));
  cleared[9] = 7;
  cleared = (int *)o2c_device_realloc(cleared, 400, omp_null_allocator, omp_null_allocator);
  CHECK(cleared[9] == 7 && !o2c_device_realloc(cleared, 0, omp_null_allocator, omp_null_allocator));

  const omp_alloctrait_t traits[] = {{omp_atk_alignment, 512}, {omp_atk_pool_size, 100}, {omp_atk_fallback, omp_atv_null_fb}};
  for (int count = 2; count <= 3; count++) {
    const omp_allocator_handle_t small = o2c_device_init_allocator(omp_default_mem_space, count, traits);
    void *first = o2c_device_alloc(60, small), *second = o2c_device_calloc(6, 10, small);
    CHECK(first && ((size_t)first | (size_t)second) % 512 == 0 && !second == (count == 3));
    o2c_device_free(first, small), o2c_device_free(second, omp_null_allocator);
    CHECK((first = o2c_device_alloc(100, small)) != nullptr);
    o2c_device_free(first, small), o2c_device_destroy_allocator(small);
  }
}

static __global__ void greedy_kernel() { o2c_allocate((size_t)1 << 40); }

int main(int argc, char **argv) {
  const Scenario scenarios[] = {
      {"all", [] { atomics(), reductions(), locks(), RUN(library_kernel, 1, 1), RUN(allocator_kernel, 1, 3); }},
      {"heap_exhausted", [] { RUN(greedy_kernel, 1, 1); }},
  };
  return run_scenario(scenarios, argc, argv);
}
