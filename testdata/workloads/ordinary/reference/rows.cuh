// Sums along rows and columns, dense and sparse. `Order` says whether they add their terms in order.

enum Axis { ROWS, COLUMNS };

// y = A x or y = A' x; without `weighted`, x is all ones. A block stages some terms of 32 sums in shared memory, and
// its first warp adds them while the next ones are loaded.
template <class T, Axis axis, bool weighted>
__global__ void ordered_sums_kernel(int n, const T *__restrict__ a, const T *__restrict__ x, T *y, bool accumulates) {
  constexpr int depth = axis == ROWS ? 512 / sizeof(T) : 64;
  constexpr int s_step = axis == ROWS ? 256 / depth : 0, k_step = axis == ROWS ? 0 : 8;
  __shared__ T tile[32][depth + 1], weights[depth];
  const int t = threadIdx.x, first = blockIdx.x * 32;
  const int s = axis == ROWS ? t / depth : t % 32, k = axis == ROWS ? t % depth : t / 32;
  const bool sums = t < 32 && first + t < n;
  T next[depth / 8], next_weight = 0, sum = sums && accumulates ? y[first + t] : 0;
  const auto fetch = [&](int step) __attribute__((always_inline)) {
    UNROLLED(u, depth / 8) {
      const int result = first + s + u * s_step, term = step + k + u * k_step;
      next[u] = result < n && term < n ? a[axis == ROWS ? result * n + term : term * n + result] : 0;
    }
    if (weighted && t < depth) next_weight = step + t < n ? x[step + t] : 0;
  };
  fetch(0);
  for (int step = 0; step < n; step += depth) {
    UNROLLED(u, depth / 8) tile[s + u * s_step][k + u * k_step] = next[u];
    if (weighted && t < depth) weights[t] = next_weight;
    __syncthreads();
    if (step + depth < n) fetch(step + depth);
    if (t < 32) UNROLLED(group, depth / 8) {
      T terms[8], factors[8];
      UNROLLED(u, 8) terms[u] = tile[t][group * 8 + u], factors[u] = weighted ? weights[group * 8 + u] : 1;
      UNROLLED(u, 8) sum += terms[u] * factors[u];
    }
    __syncthreads();
  }
  if (sums) y[first + t] = sum;
}

// The same with no barrier: `lanes` lanes of a warp stage 64 bytes each of one sum, and then all add them.
template <class T, Axis axis, bool weighted, int lanes>
__global__ void ordered_lanes_kernel(int n, const T *__restrict__ a, const T *__restrict__ x, T *y, bool accumulates) {
  constexpr int w = wide<T>, turns = 4 * w, depth = turns * lanes;
  __shared__ __align__(16) T staged[128 / lanes][depth + w];
  const int lane = threadIdx.x % lanes, own = (blockIdx.x * 128 + threadIdx.x) / lanes, result = min(own, n - 1);
  const int stride = axis == ROWS ? 1 : n;
  const T *first = a + (axis == ROWS ? result * n : result);
  T *const terms = staged[threadIdx.x / lanes];
  T next[turns], weights[turns], sum = accumulates ? y[result] : 0;
  const auto fetch = [&](int step) __attribute__((always_inline)) {
    UNROLLED(u, turns) next[u] = first[(step + u * lanes + lane) * stride];
    if (weighted) UNROLLED(u, turns) weights[u] = x[step + u * lanes + lane];
  };
  int step = 0;
  if (depth <= n) fetch(0);
#pragma unroll 1
  for (; step + depth <= n; step += depth) {
    UNROLLED(u, turns) terms[u * lanes + lane] = weighted ? next[u] * weights[u] : next[u];
    __syncwarp();
    if (step + 2 * depth <= n) fetch(step + depth);
    UNROLLED(group, depth / (4 * w)) {
      T some[4][w];
      UNROLLED(u, 4) load(some[u], (const T *)terms + (group * 4 + u) * w);
      UNROLLED(u, 4) UNROLLED(e, w) sum += some[u][e];
    }
    __syncwarp();
  }
  for (; step < n; step++) sum += first[step * stride] * (weighted ? x[step] : 1);
  __syncwarp();
  if (lane == 0 && own < n) y[own] = sum;
}

// A warp takes `rows` rows, which share its loads of x.
template <class T, bool weighted, int rows>
__global__ void row_sums_kernel(int n, const T *__restrict__ a, const T *__restrict__ x, T *y) {
  constexpr int w = wide<T>;
  const int first = (blockIdx.x * 8 + threadIdx.x / 32) * rows, lane = threadIdx.x % 32;
  const int in_runs = n % w ? 0 : n;
  T sums[rows] = {};
#pragma unroll 1
  for (int j = lane * w; j < in_runs; j += 32 * w) {
    T terms[rows][w], factors[w];
    UNROLLED(u, rows) load(terms[u], a + min(first + u, n - 1) * n + j);
    if (weighted) load(factors, x + j);
    UNROLLED(u, rows) UNROLLED(e, w) sums[u] += terms[u][e] * (weighted ? factors[e] : 1);
  }
#pragma unroll 1
  for (int j = in_runs + lane; j < n; j += 32)
    UNROLLED(u, rows) sums[u] += a[min(first + u, n - 1) * n + j] * (weighted ? x[j] : 1);
  UNROLLED(u, rows) {
    const T sum = warp_reduce(sums[u], Sum());
    if (lane == 0 && first + u < n) y[first + u] = sum;
  }
}

// A block takes 32 columns, and each of its 16 warps takes 8 rows at a time.
template <class T, bool weighted>
__global__ void column_sums_kernel(int n, const T *__restrict__ a, const T *__restrict__ x, T *y, bool accumulates) {
  __shared__ T partial[16][32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, j = blockIdx.x * 32 + lane;
  const T *column = a + min(j, n - 1);
  T sum = 0;
  int top = warp * 8;
#pragma unroll 1
  for (; top + 8 <= n; top += 128) {
    const T weight = weighted ? x[top + lane % 8] : 0;
    T terms[8];
    UNROLLED(u, 8) terms[u] = column[(top + u) * n];
    UNROLLED(u, 8) sum += terms[u] * (weighted ? __shfl_sync(~0u, weight, u) : 1);
  }
#pragma unroll 1
  for (; top < n; top++) sum += column[top * n] * (weighted ? x[top] : 1);
  partial[warp][lane] = sum;
  __syncthreads();
  if (warp || j >= n) return;
  UNROLLED(w, 15) sum += partial[w + 1][lane];
  y[j] = accumulates ? y[j] + sum : sum;
}

enum Order { IN_ORDER, IN_ORDER_BY_LANES, ANY_ORDER };

template <class T, Axis axis, bool weighted, Order order, int rows = 1>
static void sums(const char *name, int n, bool accumulates = false) {
  Array<T> a(n * n, 0), x(n, 3), y(n, 1);
  if constexpr (order == IN_ORDER)
    TIMED(name,
          LAUNCH((ordered_sums_kernel<T, axis, weighted>), blocks_for(n, 32), 256, n, a.device, x.device, y.device,
                       accumulates));
  else if constexpr (order == IN_ORDER_BY_LANES) {
    constexpr int lanes = axis == ROWS || sizeof(T) == 8 ? 8 : 4;
    TIMED(name, LAUNCH((ordered_lanes_kernel<T, axis, weighted, lanes>), blocks_for(n * lanes, 128), 128, n, a.device,
                       x.device, y.device, accumulates));
  } else if constexpr (axis == ROWS)
    TIMED(name,
          LAUNCH((row_sums_kernel<T, weighted, rows>), blocks_for(n, 8 * rows), 256, n, a.device, x.device, y.device));
  else
    TIMED(name, LAUNCH((column_sums_kernel<T, weighted>), blocks_for(n, 32), 512, n, a.device, x.device, y.device,
                       accumulates));
  expect_each(y, [&](long i) {
    const auto term = [&](long k) { return a[axis == ROWS ? i * n + k : k * n + i] * (weighted ? x[k] : 1); };
    return accumulates * sample(i + 1) + sum_of(n, term);
  });
}

static void gemv_and_transposed(int n) {
  sums<double, ROWS, true, IN_ORDER>("gemv,gemv_simd,gemv_teams/blocks", n);
  sums<double, ROWS, true, IN_ORDER_BY_LANES>("gemv/lanes", n);
  sums<double, ROWS, true, ANY_ORDER>("gemv/reordered", n);
  sums<double, ROWS, true, ANY_ORDER, 4>("gemv/reordered_four_rows", n);
  sums<double, ROWS, true, ANY_ORDER>("gemv_simd,gemv_teams/one_row", n);
  sums<double, ROWS, true, ANY_ORDER, 4>("gemv_simd,gemv_teams/four_rows", n);
  sums<double, COLUMNS, true, IN_ORDER>("gemv_t/blocks", n);
  sums<double, COLUMNS, true, IN_ORDER_BY_LANES>("gemv_t/lanes", n);
  sums<double, COLUMNS, true, ANY_ORDER>("gemv_t/reordered", n);
}

static void gemv_spelled_out_update(int n) {
  sums<float, COLUMNS, true, IN_ORDER>("spelled_out,compound/blocks", n, true);
  sums<float, COLUMNS, true, IN_ORDER_BY_LANES>("spelled_out,compound/lanes", n, true);
  sums<float, COLUMNS, true, ANY_ORDER>("spelled_out,compound/reordered", n, true);
}

static void row_and_column_sums(int n) {
  sums<float, ROWS, false, IN_ORDER>("rows/blocks", n);
  sums<float, ROWS, false, IN_ORDER_BY_LANES>("rows/lanes", n);
  sums<float, ROWS, false, ANY_ORDER>("rows/reordered", n);
  sums<float, COLUMNS, false, IN_ORDER>("columns/blocks", n);
  sums<float, COLUMNS, false, IN_ORDER_BY_LANES>("columns/lanes", n);
  sums<float, COLUMNS, false, ANY_ORDER>("columns/reordered", n);
  sums<float, COLUMNS, false, ANY_ORDER>("columns_by_reduction/warps", n, true);
}

// ---- Rows of 512 that a warp holds in registers; a block has 8 ----

template <Order> struct In {};

__device__ __forceinline__ float row_total(const float (&terms)[4][4], In<ANY_ORDER>) {
  float sum = 0;
  UNROLLED(u, 4) UNROLLED(e, 4) sum += terms[u][e];
  return warp_reduce(sum, Sum());
}

// The block's rows go to shared memory, where a lane of the first warp adds each.
__device__ __forceinline__ float row_total(const float (&terms)[4][4], In<IN_ORDER>) {
  float sum = 0;
  __shared__ __align__(16) float rows[8][516], totals[8];
  UNROLLED(u, 4) store(&rows[threadIdx.x / 32][u * 128 + threadIdx.x % 32 * 4], terms[u]);
  __syncthreads();
  if (threadIdx.x < 8) {
    for (int j = 0; j < 512; j += 16) {
      float next[4][4];
      UNROLLED(u, 4) load(next[u], (const float *)&rows[threadIdx.x][j + 4 * u]);
      UNROLLED(u, 4) UNROLLED(e, 4) sum += next[u][e];
    }
    totals[threadIdx.x] = sum;
  }
  __syncthreads();
  return totals[threadIdx.x / 32];
}

enum Norm { SOFTMAX, LAYERNORM };

template <Norm norm, Order order>
__global__ void norm_kernel(int n, const float *__restrict__ x, float *__restrict__ y) {
  const int row = blockIdx.x * 8 + threadIdx.x / 32, first = min(row, n - 1) * 512 + threadIdx.x % 32 * 4;
  float own[4][4];
  UNROLLED(u, 4) load(own[u], x + first + u * 128);
  if (norm == SOFTMAX) {
    float top = -1e30f;
    UNROLLED(u, 4) UNROLLED(e, 4) top = fmaxf(top, own[u][e]);
    top = warp_reduce(top, Max());
    UNROLLED(u, 4) UNROLLED(e, 4) own[u][e] = expf(own[u][e] - top);
    const float sum = row_total(own, In<order>());
    UNROLLED(u, 4) UNROLLED(e, 4) own[u][e] /= sum;
  } else {
    const float mean = row_total(own, In<order>()) / 512;
    float squares[4][4];
    UNROLLED(u, 4) UNROLLED(e, 4) own[u][e] -= mean, squares[u][e] = own[u][e] * own[u][e];
    const float scale = 1 / sqrtf(row_total(squares, In<order>()) / 512 + 1e-5f);
    UNROLLED(u, 4) UNROLLED(e, 4) own[u][e] *= scale;
  }
  if (row < n) UNROLLED(u, 4) store(y + first + u * 128, own[u]);
}

template <Norm norm, Order order> static void normalise(const char *name, int n) {
  Array<float> x(n * 512L, 0), y(n * 512L);
  TIMED(name, LAUNCH((norm_kernel<norm, order>), blocks_for(n, 8), 256, n, x.device, y.device));
  y.fetch();
  for (int i = 0; i < n; i++) {
    const float *r = x.host + i * 512;
    const double all = sum_of(512, [&](long j) { return exp(r[j]); });
    const double mean = sum_of(512, [&](long j) { return r[j]; }) / 512;
    const double variance = sum_of(512, [&](long j) { return (r[j] - mean) * (r[j] - mean); }) / 512;
    for (int j = 0; j < 512; j++)
      expect(y[i * 512 + j], norm == SOFTMAX ? exp(r[j]) / all : (r[j] - mean) / sqrt(variance + 1e-5));
  }
}

static void softmax_layernorm_rows(int n) {
  normalise<SOFTMAX, IN_ORDER>("softmax_thread/tuned", n);
  normalise<SOFTMAX, ANY_ORDER>("softmax_thread/reordered", n);
  normalise<SOFTMAX, ANY_ORDER>("softmax_team/warps", n);
  normalise<LAYERNORM, IN_ORDER>("layernorm/tuned", n);
  normalise<LAYERNORM, ANY_ORDER>("layernorm/reordered", n);
}

// ---- Conjugate gradients ----

struct Sparse { const int *start, *column; const double *value; };

// A block computes the products of 64 rows side by side, and then a thread adds each row's.
__global__ void sparse_in_order_kernel(int n, Sparse a, const double *__restrict__ x, double *__restrict__ y) {
  __shared__ double products[1792];
  const int t = threadIdx.x, top = blockIdx.x * 64, row = top + t, end = a.start[min(top + 64, n)];
  const bool sums = t < 64 && row < n;
  const int own_first = sums ? a.start[row] : 0, own_end = sums ? a.start[row + 1] : 0;
  double sum = 0;
  for (int first = a.start[top]; first < end; first += 1792) {
    int columns[7];
    double values[7], xs[7];
    UNROLLED(u, 7) if (first + t + u * 256 < end)
      columns[u] = a.column[first + t + u * 256], values[u] = a.value[first + t + u * 256];
    UNROLLED(u, 7) if (first + t + u * 256 < end) xs[u] = x[columns[u]];
    UNROLLED(u, 7) if (first + t + u * 256 < end) products[t + u * 256] = values[u] * xs[u];
    __syncthreads();
    for (int k = max(own_first, first); k < min(own_end, first + 1792); k++) sum += products[k - first];
    __syncthreads();
  }
  if (sums) y[row] = sum;
}

// Eight lanes for each row.
__global__ void sparse_kernel(int n, Sparse a, const double *__restrict__ x, double *__restrict__ y) {
  const int row = blockIdx.x * 32 + threadIdx.x / 8;
  double sum = 0;
  if (row < n)
    for (int k = a.start[row] + threadIdx.x % 8, end = a.start[row + 1]; k < end; k += 8)
      sum += a.value[k] * x[a.column[k]];
  sum = warp_reduce<8>(sum, Sum());
  if (row < n && threadIdx.x % 8 == 0) y[row] = sum;
}

// x += alpha p and r -= alpha q, with the square of r's new length.
struct Advance : SumOfDoubles {
  double alpha, *x, *r;
  const double *p, *q;
  template <int count> __device__ __forceinline__ void add(double &sum, int i) const {
    double xs[count], rs[count], ps[count], qs[count];
    load(xs, (const double *)x + i), load(rs, (const double *)r + i), load(ps, p + i), load(qs, q + i);
    UNROLLED(u, count) xs[u] += alpha * ps[u], rs[u] -= alpha * qs[u], sum += rs[u] * rs[u];
    store(x + i, xs), store(r + i, rs);
  }
};

static void conjugate_gradients(int m, Order order) {
  const int n = m * m * m;
  int entries = 0, *starts = zeros<int>(n + 1), *columns = zeros<int>(27L * n);
  double *values = zeros<double>(27L * n), *row_sums = zeros<double>(n), *result = host_visible<double>();
  for (int i = 0; i < n; starts[++i] = entries)
    for (int t = 0; t < 27; t++) {
      const int u = i / (m * m) + t / 9 - 1, v = i / m % m + t / 3 % 3 - 1, w = i % m + t % 3 - 1;
      if (u < 0 || u >= m || v < 0 || v >= m || w < 0 || w >= m) continue;
      columns[entries] = (u * m + v) * m + w;
      row_sums[i] += values[entries++] = t == 13 ? 200 : -1;
    }
  const Sparse a = {on_device(starts, n + 1), on_device(columns, entries), on_device(values, entries)};
  const Folder<Dot> dot;
  const Folder<Advance> advance;
  const auto right_side = [=](long i) { return row_sums[i]; };
  Array<double> x(n), r(n, right_side), p(n, right_side), q(n);
  const auto multiply = [&] {
    if (order == IN_ORDER) LAUNCH(sparse_in_order_kernel, blocks_for(n, 64), 256, n, a, p.device, q.device);
    else LAUNCH(sparse_kernel, blocks_for(n, 32), 256, n, a, p.device, q.device);
  };
  const auto solve = [&] {
    dot(n, {{{}, result}, r.device, r.device}), finish();
    double rr = *result;
    for (int turn = 0; turn < 4 && rr > 1e-40; turn++) {
      multiply();
      dot(n, {{{}, result}, p.device, q.device}), finish();
      advance(n, {{{}, result}, rr / *result, x.device, r.device, p.device, q.device}), finish();
      stream(n, Combine<double>{p.device, r.device, *result / rr, p.device});
      rr = *result;
    }
  };
  TIMED(order == IN_ORDER ? "spmv/tuned" : "spmv/reordered", multiply());
  TIMED(order == IN_ORDER ? "solve/tuned" : "solve/reordered", solve());
  expect_each(x, [](long) { return 1; });
  free(starts), free(columns), free(values), free(row_sums);
}

static void cg_csr(int m) { conjugate_gradients(m, IN_ORDER), conjugate_gradients(m, ANY_ORDER); }
