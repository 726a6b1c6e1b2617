// Reductions and the scan.

struct Argmax {
  struct Value { float value; int at; };
  static constexpr int width = 4;
  const float *x;
  Value *result;
  __device__ static Value identity() { return {-1e30f, -1}; }
  __device__ Value operator()(Value a, Value b) const { return b.value > a.value ? b : a; }
  __device__ void deliver(Value best) const { *result = best; }
  template <int count> __device__ __forceinline__ void add(Value &best, int i) const {
    float xs[count];
    load(xs, x + i);
    UNROLLED(u, count) if (xs[u] > best.value) best = {xs[u], i + u};
  }
};

struct Summary {
  struct Value { double s1, s2, s3; float lo, hi; };
  static constexpr int width = 4;
  const float *x;
  Value *result;
  __device__ static Value identity() { return {0, 0, 0, 1e30f, -1e30f}; }
  __device__ Value operator()(Value a, Value b) const {
    return {a.s1 + b.s1, a.s2 + b.s2, a.s3 + b.s3, fminf(a.lo, b.lo), fmaxf(a.hi, b.hi)};
  }
  __device__ void deliver(Value all) const { *result = all; }
  template <int count> __device__ __forceinline__ void add(Value &all, int i) const {
    float xs[count];
    load(xs, x + i);
    UNROLLED(u, count) all = (*this)(all, {xs[u], xs[u] * xs[u], xs[u] * xs[u] * xs[u], xs[u], xs[u]});
  }
};

static void argmax_and_multi_reduction(int n) {
  Array<float> x(n, [=](long i) { return i == n / 3 ? 9 : sample(i); });
  const Folder<Argmax> argmax;
  const Folder<Summary> summary;
  auto *best = host_visible<Argmax::Value>();
  auto *all = host_visible<Summary::Value>();
  finish();
  TIMED("argmax/tuned", argmax(n, {x.device, best}));
  TIMED("summary/tuned", summary(n, {x.device, all}));
  expect_exactly(best->at, n / 3);
  expect(all->s1 + all->s2 + all->s3, sum_of(n, [&](long i) { return x[i] * (1 + x[i] * (1 + x[i])); }));
  expect_exactly(all->hi - all->lo, 9);
}

struct Moments {
  struct Value { double sum, squares, count; };
  static constexpr int width = 2;
  const double *x;
  double *sums;
  __device__ static Value identity() { return {0, 0, 0}; }
  __device__ Value operator()(Value a,
                              Value b) const { return {a.sum + b.sum, a.squares + b.squares, a.count + b.count}; }
  __device__ void deliver(Value all) const { sums[0] += all.sum, sums[1] += all.squares, sums[2] += all.count; }
  template <int count> __device__ __forceinline__ void add(Value &all, int i) const {
    double xs[count];
    load(xs, x + i);
    UNROLLED(u, count) all = (*this)(all, {xs[u], xs[u] * xs[u], 1});
  }
};

// The bins do not fit in shared memory, and with so many of them atomics seldom collide.
struct Count {
  static constexpr int width = 4;
  const int *key;
  int *bins;
  template <int count> __device__ __forceinline__ void run(int i) const {
    int keys[count];
    load(keys, key + i);
    UNROLLED(u, count) atomicAdd(&bins[keys[u]], 1);
  }
};

static void array_reductions(int n) {
  Array<double> x(n, 0), sums(3);
  const Folder<Moments> moments;
  Array<int> key(n, [](long i) { return (unsigned)i * 2654435761u >> 16; }), bins(65536), want(65536);
  TIMED("moments/tuned", moments(n, {x.device, sums.device}));
  expect_each(sums,
              [&](long s) { return sum_of(n, [&](long i) { return s == 0 ? x[i] : s == 1 ? x[i] * x[i] : 1; }); });
  TIMED("histogram/tuned", stream(n, Count{key.device, bins.device}));
  for (int i = 0; i < n; i++) want.host[key[i]]++;
  expect_each(bins, [&](long b) { return want[b]; });
}

// One pass with decoupled look-back. A tile's state is 0, or a sum and whether that takes in all earlier tiles.
typedef unsigned long long TileState;
enum : TileState { OWN_SUM = 1ull << 32, PREFIX = 2ull << 32 };

__device__ __forceinline__ int look_back(volatile TileState *states, int tile, int own, int lane) {
  if (lane == 0) states[tile] = OWN_SUM | (unsigned)own;
  int before = 0;
  for (int other = tile - 1 - lane;; other -= 32) {
    TileState state;
    do state = other < 0 ? (TileState)PREFIX : states[other];
    while (__any_sync(~0u, !state));
    const unsigned complete = __ballot_sync(~0u, state >= PREFIX);
    before += warp_reduce(complete & ((1u << lane) - 1) ? 0 : (int)state, Sum());
    if (complete) break;
  }
  if (lane == 0) states[tile] = PREFIX | (unsigned)(before + own);
  return before;
}

// Tiles of 4,096 are taken in the order in which blocks start, by a counter that follows the states.
__global__ void scan_kernel(int n, const int *__restrict__ a, int *__restrict__ b, TileState *states) {
  __shared__ int warp_sums[8], tile, before_tile;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (threadIdx.x == 0) tile = atomicAdd((int *)&states[gridDim.x], 1);
  __syncthreads();
  const int first = tile * 4096 + warp * 512 + lane * 4;
  int own[4][4], running = 0;
  UNROLLED(u, 4) {
    const int i = first + u * 128;
    if (i + 4 <= n) load(own[u], a + i);
    else UNROLLED(e, 4) own[u][e] = i + e < n ? a[i + e] : 0;
  }
  UNROLLED(u, 4) {
    UNROLLED(e, 3) own[u][e + 1] += own[u][e];
    int through = own[u][3];
    UNROLLED(level, 5) {
      const int earlier = __shfl_up_sync(~0u, through, 1 << level);
      if (lane >= 1 << level) through += earlier;
    }
    const int before = running + through - own[u][3];
    UNROLLED(e, 4) own[u][e] += before;
    running += __shfl_sync(~0u, through, 31);
  }
  if (lane == 0) warp_sums[warp] = running;
  __syncthreads();
  if (warp == 0) {
    const int before = look_back(states, tile, warp_reduce<8>(warp_sums[lane % 8], Sum()), lane);
    if (lane == 0) before_tile = before;
  }
  __syncthreads();
  int before = before_tile;
  UNROLLED(w, 7) if (w < warp) before += warp_sums[w];
  UNROLLED(u, 4) {
    const int i = first + u * 128;
    UNROLLED(e, 4) own[u][e] += before;
    if (i + 4 <= n) store(b + i, own[u]);
    else UNROLLED(e, 4) if (i + e < n) b[i + e] = own[u][e];
  }
}

static void prefix_scan(int n) {
  const int tiles = blocks_for(n, 4096);
  Array<int> a(n, 0), b(n);
  Array<TileState> states(tiles + 1);
  TIMED("scan/tuned", cudaMemsetAsync(states.device, 0, states.count * sizeof(TileState)),
        LAUNCH(scan_kernel, tiles, 256, n, a.device, b.device, states.device));
  b.fetch();
  for (int i = 0, sum = 0; i < n; i++) expect_exactly(b[i], sum += a[i]);
}
