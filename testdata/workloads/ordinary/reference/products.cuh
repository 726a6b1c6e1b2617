// Products of matrices: large ones, batches of small ones, and a covariance.

template <class T>
static void expect_product(int n, const Array<T> &a, const Array<T> &b, Array<T> &c, T alpha, T beta) {
  c.fetch();
  for (int s = 0; s < 200; s++) {
    const int i = s ? s * 37 % n : n - 1, j = s ? s * 101 % n : n - 1;
    const double sum = sum_of(n, [&](long k) { return a[i * n + k] * b[k * n + j]; });
    expect(c[i * n + j], alpha * sum + beta * sample(i * n + j + 9));
  }
}

template <class T, Update update = ASSIGN> static void matmul(const char *name, int n) {
  const T alpha = update == SCALE ? 2 : 1, beta = update == SCALE ? 3 : update == ACCUMULATE;
  Array<T> a(n * n, 0), b(n * n, 5), c(n * n, 9);
  TIMED(name, product<T, update>(n, Flat<T>{a.device}, Flat<T>{b.device}, Flat<T>{c.device}, alpha, beta));
  expect_product(n, a, b, c, alpha, beta);
}

static void matmul_row_pointers(int n) {
  Array<float> a(n * n, 0), b(n * n, 5), c(n * n, 9);
  const auto rows_of = [=](float *elements) { return [=](long i) { return elements + i * n; }; };
  Array<float *> as(n, rows_of(a.device)), bs(n, rows_of(b.device)), cs(n, rows_of(c.device));
  TIMED("matmul/tuned", product<float>(n, RowTable<float>{as.device}, {bs.device}, {cs.device}));
  expect_product(n, a, b, c, 1.f, 0.f);
}

// A warp multiplies 8 x 8 matrices, and a lane has two neighbouring elements of each. With `one_left`, all products
// share the first left operand, whose row a lane keeps for its `turns` products.
template <bool one_left, int turns>
__global__ void tiny_products_kernel(int count, const double *__restrict__ a, const double *__restrict__ b,
                                     double *__restrict__ c) {
  __shared__ __align__(16) double lefts[4][64], rights[4][turns][64];
  const int warp = threadIdx.x / 32, at = threadIdx.x % 32 * 2, first = (blockIdx.x * 4 + warp) * turns;
  if (first >= count) return;
  double left[2], right[turns][2], row[4][2];
  load(left, a + (one_left ? 0 : first * 64) + at);
  UNROLLED(u, turns) load(right[u], b + min(first + u, count - 1) * 64 + at);
  store(&lefts[warp][at], left);
  UNROLLED(u, turns) store(&rights[warp][u][at], right[u]);
  __syncwarp();
  UNROLLED(k, 4) load(row[k], (const double *)&lefts[warp][at / 8 * 8 + 2 * k]);
  UNROLLED(u, turns) {
    double sum[2] = {}, pair[2];
    UNROLLED(k, 8) {
      load(pair, (const double *)&rights[warp][u][k * 8 + at % 8]);
      UNROLLED(e, 2) sum[e] += row[k / 2][k % 2] * pair[e];
    }
    if (first + u < count) store(c + (first + u) * 64 + at, sum);
  }
}

// A block of 64 multiplies 32 x 32 matrices, and a thread has 4 x 4 elements.
__global__ void small_products_kernel(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c) {
  __shared__ __align__(16) float left[32][36], right[32][32];
  const int first = blockIdx.x * 1024, y = threadIdx.x / 8, x = threadIdx.x % 8 * 4;
  float as[4][4], bs[4][4], sum[4][4] = {};
  UNROLLED(u, 4) load(as[u], a + first + (y + 8 * u) * 32 + x), load(bs[u], b + first + (y + 8 * u) * 32 + x);
  UNROLLED(u, 4) store(&left[y + 8 * u][x], as[u]), store(&right[y + 8 * u][x], bs[u]);
  __syncthreads();
  UNROLLED(step, 8) {
    UNROLLED(u, 4)
      load(as[u], (const float *)&left[y + 8 * u][4 * step]), load(bs[u], (const float *)&right[4 * step + u][x]);
    UNROLLED(k, 4) UNROLLED(u, 4) UNROLLED(e, 4) sum[u][e] += as[u][k] * bs[k][e];
  }
  UNROLLED(u, 4) store(c + first + (y + 8 * u) * 32 + x, sum[u]);
}

template <class T> static void expect_products(int m, const Array<T> &a, const Array<T> &b, Array<T> &c) {
  expect_each(c, [&](long t) {
    return sum_of(m, [&](long k) { return a[(t / m * m + k) % a.count] * b[t / (m * m) * m * m + k * m + t % m]; });
  });
}

static void matmul_batched_small(int count) {
  Array<double> a(count * 64L, 0), b(count * 64L, 5), c(count * 64L);
  TIMED("tiny/tuned",
        LAUNCH((tiny_products_kernel<false, 1>), blocks_for(count, 4), 128, count, a.device, b.device, c.device));
  expect_products(8, a, b, c);
  if (count < 16) return;
  Array<float> p(count / 16 * 1024L, 0), q(p.count, 5), r(p.count);
  TIMED("small/tuned", LAUNCH(small_products_kernel, count / 16, 64, p.device, q.device, r.device));
  expect_products(32, p, q, r);
}

static void team_local_array(int count) {
  Array<double> d(64, 3), u(count * 64L, 0), w(count * 64L);
  TIMED("derivative/tuned",
        LAUNCH((tiny_products_kernel<true, 4>), blocks_for(count, 16), 128, count, d.device, u.device, w.device));
  expect_products(8, d, u, w);
}

// Tiles of 32 x 32 on and above the diagonal, with 2 x 2 elements for each thread.
__global__ void covariance_kernel(int m, int n, const double *__restrict__ x, double *__restrict__ s) {
  __shared__ __align__(16) double tiles[2][32][32];
  if (blockIdx.x < blockIdx.y) return;
  const int t = threadIdx.x, corner[2] = {(int)blockIdx.y * 32, (int)blockIdx.x * 32}, i = t / 16 * 2, j = t % 16 * 2;
  double next[2][4], sum[2][2] = {};
  const auto fetch = [&](int step) __attribute__((always_inline)) {
    UNROLLED(side, 2) UNROLLED(u, 4) {
      const int k = step + t / 32 + 8 * u, column = corner[side] + t % 32;
      next[side][u] = k < n && column < m ? x[k * m + column] : 0;
    }
  };
  fetch(0);
  for (int step = 0; step < n; step += 32) {
    UNROLLED(side, 2) UNROLLED(u, 4) tiles[side][t / 32 + 8 * u][t % 32] = next[side][u];
    __syncthreads();
    if (step + 32 < n) fetch(step + 32);
    UNROLLED(k, 32) {
      double left[2], right[2];
      load(left, (const double *)&tiles[0][k][i]), load(right, (const double *)&tiles[1][k][j]);
      UNROLLED(u, 2) UNROLLED(v, 2) sum[u][v] += left[u] * right[v];
    }
    __syncthreads();
  }
  UNROLLED(u, 2) UNROLLED(v, 2) {
    const int row = corner[0] + i + u, column = corner[1] + j + v;
    if (row <= column && column < m) s[row * m + column] = s[column * m + row] = sum[u][v];
  }
}

static void covariance(int m, int n) {
  Array<double> x(m * n, 0), s(m * m);
  const dim3 tiles(blocks_for(m, 32), blocks_for(m, 32));
  TIMED("covariance/tuned", LAUNCH(covariance_kernel, tiles, 256, m, n, x.device, s.device));
  s.fetch();
  for (int t = 0; t < m * m; t += m / 4 + 1)
    expect(s[t], sum_of(n, [&](long k) { return x[k * m + t / m] * x[k * m + t % m]; }));
}
