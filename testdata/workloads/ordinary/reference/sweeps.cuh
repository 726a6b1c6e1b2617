// Stencils, the convolution, and recurrences.

__global__ void five_point_plain(int n, const double *__restrict__ u, double *__restrict__ v) {
  const int j = blockIdx.x * 32 + threadIdx.x, i = 1 + blockIdx.y * 8 + threadIdx.y;
  if (j < 1 || j >= n - 1 || i >= n - 1) return;
  v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
}

__global__ void copy_interior(int n, const double *__restrict__ v, double *__restrict__ u) {
  const int j = blockIdx.x * 32 + threadIdx.x, first = 1 + blockIdx.y * 32 + threadIdx.y;
  if (j < 1 || j >= n - 1) return;
  double own[4];
  UNROLLED(r, 4) if (first + 8 * r < n - 1) own[r] = v[(first + 8 * r) * n + j];
  UNROLLED(r, 4) if (first + 8 * r < n - 1) u[(first + 8 * r) * n + j] = own[r];
}

static bool is_inner(long i, int n) { return i >= 1 && i < n - 1; }
static double averaged(const double *u, int n, long t) {
  return is_inner(t / n, n) && is_inner(t % n, n) ? 0.25 * (u[t - n] + u[t + n] + u[t - 1] + u[t + 1]) : u[t];
}

// `names` are those of the variants with one, four and eight rows for a thread.
static void stencil(const char *const (&names)[3], int n) {
  const dim3 tiles(blocks_for(n - 1, 32), blocks_for(n - 2, 8));
  for (int variant = 0; variant < 3; variant++) {
    Array<double> u(n * n, 0), v(n * n, 0);
    if (variant == 0) TIMED(names[0], LAUNCH(five_point_plain, tiles, dim3(32, 8), n, u.device, v.device));
    else TIMED(names[variant], (variant == 1 ? five_point<4> : five_point<8>)(n, u.device, v.device, nullptr));
    expect_each(v, [&](long t) { return averaged(u.host, n, t); });
  }
}
#define STENCIL(parts, n) stencil({parts "/plain", parts "/four_rows", parts "/eight_rows"}, n)

template <int rows> static void stencil_with_residual(const char *name, int n) {
  Array<double> u(n * n, 0), v(n * n, 0), cell(1);
  double residual, want = 0;
  PART(name, residual = five_point_residual<rows>(n, u.device, v.device, cell.device));
  expect_each(v, [&](long t) { return averaged(u.host, n, t); });
  for (int t = 0; t < n * n; t++) want = fmax(want, fabs(v[t] - u[t]));
  expect(residual, want);
}

static void stencil2d_outer_only(int n) {
  STENCIL("bare,hoisted_offset,hoisted_pointer,helper,inner_simd", n);
  stencil_with_residual<4>("residual/four_rows", n);
  stencil_with_residual<8>("residual/eight_rows", n);
}

static void timeloop_no_target_data(int n) {
  Array<double> u(n * n, 0), v(n * n, 0), want(n * n, 0), next(n * n);
  double *const locked = host_visible<double>(2 * n * n);
  memcpy(locked, u.host, n * n * sizeof(double)), memcpy(locked + n * n, v.host, n * n * sizeof(double));
  begin_part("steps/tuned");
  to_device(u.device, locked, n * n), to_device(v.device, locked + n * n, n * n);
  for (int step = 0; step < 20; step++) {
    five_point<4>(n, u.device, v.device);
    LAUNCH(copy_interior, dim3(blocks_for(n - 1, 32), blocks_for(n - 2, 32)), dim3(32, 8), n, v.device, u.device);
  }
  to_host(locked, u.device, n * n), to_host(locked + n * n, v.device, n * n);
  end_part();
  CHECK(cudaFreeHost(locked));
  for (int step = 0; step < 20; step++) {
    for (int t = 0; t < n * n; t++) next.host[t] = averaged(want.host, n, t);
    memcpy(want.host, next.host, n * n * sizeof(double));
  }
  expect_each(u, [&](long t) { return want[t]; });
}

// A thread walks through `planes` planes, and keeps the points before and at its place in registers.
template <int planes> __global__ void seven_point_kernel(int n, const double *__restrict__ u, double *__restrict__ v) {
  const int k = 1 + blockIdx.x * 32 + threadIdx.x, j = 1 + blockIdx.y * 8 + threadIdx.y,
      first = 1 + blockIdx.z * planes;
  if (k >= n - 1 || j >= n - 1) return;
  const double *in = u + (first * n + j) * n + k;
  double *out = v + (first * n + j) * n + k, before = in[-n * n], here = *in;
  UNROLLED(plane, planes) {
    if (plane && first + plane >= n - 1) break;
    const double after = in[n * n];
    *out = 0.25 * here + 0.125 * (before + after + in[-n] + in[n] + in[-1] + in[1]);
    before = here, here = after, in += n * n, out += n * n;
  }
}

static bool is_inner_point(long t,
                           int n) { return is_inner(t / n / n, n) && is_inner(t / n % n, n) && is_inner(t % n, n); }
static dim3 columns_of(int n, int planes) { return dim3(blocks_for(n - 2, 32), blocks_for(n - 2, 8),
                                                        blocks_for(n - 2, planes)); }

template <int planes> static void heat(const char *name, int n) {
  const long all = (long)n * n * n;
  Array<double> u(all, 0), v(all, 0);
  begin_part(name);
  for (int step = 0; step < 4; step++)
    LAUNCH(seven_point_kernel<planes>, columns_of(n, planes), dim3(32, 8), n, (step % 2 ? v : u).device,
           (step % 2 ? u : v).device);
  finish();
  end_part();
  double *p = v.host, *q = u.host;
  for (int step = 0; step < 4; step++) {
    for (long t = 0; t < all; t++)
      if (is_inner_point(t, n))
        q[t] = 0.25 * p[t] + 0.125 * (p[t - n * n] + p[t + n * n] + p[t - n] + p[t + n] + p[t - 1] + p[t + 1]);
    double *const swap = p;
    p = q, q = swap;
  }
  expect_each(u, [&](long t) { return p[t]; });
}

static void stencil3d_7pt_collapse3(int n) { heat<1>("sweep/plain", n), heat<4>("sweep/tuned", n); }

// The same walk with three planes of nine points in registers. With `staged`, they come from a block's box of
// 10 x 10 x 34 in shared memory.
template <bool staged>
__global__ void twenty_seven_point_kernel(int n, const float *__restrict__ w, const float *__restrict__ u,
                                          float *__restrict__ v) {
  __shared__ float weights[27], box[staged ? 10 : 1][340];
  const int t = threadIdx.y * 32 + threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 8, front = blockIdx.z * 8;
  if (t < 27) weights[t] = w[t];
  if constexpr (staged)
    for (int at = t; at < 340; at += 256) {
      const int j = top + at / 34, k = left + at % 34;
      float own[10];
      UNROLLED(plane, 10) own[plane] = front + plane < n && j < n && k < n ? u[((front + plane) * n + j) * n + k] : 0;
      UNROLLED(plane, 10) box[plane][at] = own[plane];
    }
  __syncthreads();
  const int k = left + threadIdx.x, j = top + threadIdx.y;
  if (k >= n - 2 || j >= n - 2) return;
  float window[3][9];
  UNROLLED(plane, 10) {
    if (front + plane >= n) break;
    UNROLLED(s, 9) {
      if constexpr (staged) window[plane % 3][s] = box[plane][(threadIdx.y + s / 3) * 34 + threadIdx.x + s % 3];
      else window[plane % 3][s] = u[((front + plane) * n + j + s / 3) * n + k + s % 3];
    }
    if (plane < 2) continue;
    float sum = 0;
    UNROLLED(s, 27) sum += weights[s] * window[(plane + 1 + s / 9) % 3][s % 9];
    v[((front + plane - 1) * n + j + 1) * n + k + 1] = sum;
  }
}

template <bool staged> static void twenty_seven_point(const char *name, int n) {
  Array<float> u((long)n * n * n, 0), v(u.count), w(27, 5);
  TIMED(name,
        LAUNCH(twenty_seven_point_kernel<staged>, columns_of(n, 8), dim3(32, 8), n, w.device, u.device, v.device));
  expect_each(v, [&](long t) {
    const auto term = [&](long s) { return w[s] * u[t + ((s / 9 - 1) * n + s / 3 % 3 - 1) * n + s % 3 - 1]; };
    return is_inner_point(t, n) ? sum_of(27, term) : 0;
  });
}

static void stencil3d_27pt_collapse3(int n) {
  twenty_seven_point<false>("apply/registers", n);
  twenty_seven_point<true>("apply/staged", n);
}

// A tile of 32 x 32 and its halo are staged with zeros beyond the edges. The radius is at most 7.
__global__ void convolve_kernel(int h, int w, int r, const float *__restrict__ f, const float *__restrict__ in,
                                float *__restrict__ out) {
  __shared__ float tile[46][46], weights[225];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 32, left = blockIdx.x * 32, side = 2 * r + 1;
  if (y * 32 + x < side * side) weights[y * 32 + x] = f[y * 32 + x];
  UNROLLED(v, 2) {
    const int column = left - r + x + 32 * v;
    if (x + 32 * v >= 31 + side) break;
    float own[6];
    UNROLLED(u, 6) {
      const int row = top - r + y + 8 * u;
      own[u] = y + 8 * u < 31 + side && row >= 0 && row < h && column >= 0 && column < w ? in[row * w + column] : 0;
    }
    UNROLLED(u, 6) if (y + 8 * u < 31 + side) tile[y + 8 * u][x + 32 * v] = own[u];
  }
  __syncthreads();
  float sum[4] = {};
  for (int dy = 0; dy < side; dy++)
    for (int dx = 0; dx < side; dx++) {
      const float weight = weights[dy * side + dx];
      UNROLLED(u, 4) sum[u] += weight * tile[y + 8 * u + dy][x + dx];
    }
  UNROLLED(u, 4) if (top + y + 8 * u < h && left + x < w) out[(top + y + 8 * u) * w + left + x] = sum[u];
}

static void conv2d(int n) {
  Array<float> in(n * n, 0), out(n * n), f(25, 3);
  const dim3 tiles(blocks_for(n, 32), blocks_for(n, 32));
  TIMED("convolve/tuned", LAUNCH(convolve_kernel, tiles, dim3(32, 8), n, n, 2, f.device, in.device, out.device));
  expect_each(out, [&](long t) {
    return sum_of(25, [&](long q) {
      const long y = t / n + q / 5 - 2, x = t % n + q % 5 - 2;
      return y >= 0 && y < n && x >= 0 && x < n ? f[q] * in[y * n + x] : 0;
    });
  });
}

// One step of Floyd-Warshall. A thread has `rows` rows, which share its load from row k.
template <int rows> __global__ void floyd_kernel(int n, int k, int *d) {
  const int j = blockIdx.x * 32 + threadIdx.x, first = (blockIdx.y * 8 + threadIdx.y) * rows;
  if (j >= n) return;
  const int onward = d[k * n + j];
  int via[rows], direct[rows];
  UNROLLED(u, rows) if (first + u < n) via[u] = d[(first + u) * n + k], direct[u] = d[(first + u) * n + j];
  UNROLLED(u, rows) if (first + u < n && via[u] + onward < direct[u]) d[(first + u) * n + j] = via[u] + onward;
}

__global__ void wavefront_kernel(int n, int diagonal, int lo, int hi, int *h) {
  const int i = lo + blockIdx.x * 32 + threadIdx.x, at = i * n + diagonal - i;
  if (i <= hi) h[at] += min(h[at - n - 1], min(h[at - n], h[at - 1]));
}

// Both keep a launch for each step, as the program has; their blocked forms are other algorithms.
static void floyd_and_wavefront(int n) {
  const auto edge = [=](long t) { return t / n == t % n ? 0 : 1 + 9 * sample(t); };
  Array<int> d(n * n, edge), e(n * n, edge), h(n * n, 0), g(n * n, 0);
  begin_part("floyd/tuned");
  for (int k = 0; k < n; k++)
    LAUNCH(floyd_kernel<4>, dim3(blocks_for(n, 32), blocks_for(n, 32)), dim3(32, 8), n, k, d.device);
  finish();
  end_part();
  begin_part("wavefront/plain");
  for (int diagonal = 2; diagonal <= 2 * n - 2; diagonal++) {
    const int lo = max(1, diagonal - n + 1), hi = min(n - 1, diagonal - 1);
    LAUNCH(wavefront_kernel, blocks_for(hi - lo + 1, 32), 32, n, diagonal, lo, hi, h.device);
  }
  finish();
  end_part();
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) e.host[i * n + j] = min(e[i * n + j], e[i * n + k] + e[k * n + j]);
  for (int t = n; t < n * n; t++)
    if (t % n) g.host[t] += min(g[t - n - 1], min(g[t - n], g[t - 1]));
  expect_each(d, [&](long t) { return e[t]; });
  expect_each(h, [&](long t) { return g[t]; });
}

// All columns have the same pivots, so the host computes them. A column of 64 levels stays in registers.
struct Pivots { double w[64]; };

__global__ void thomas_kernel(int n, Pivots pivots, double *x) {
  const int c = blockIdx.x * 128 + threadIdx.x;
  if (c >= n) return;
  double own[64];
  UNROLLED(k, 64) own[k] = x[k * n + c];
  own[0] *= pivots.w[0];
  UNROLLED(k, 63) own[k + 1] = (own[k + 1] - own[k]) * pivots.w[k + 1];
  UNROLLED(k, 63) own[62 - k] -= pivots.w[62 - k] * own[63 - k];
  UNROLLED(k, 64) x[k * n + c] = own[k];
}

static void thomas(int n) {
  Array<double> x(n * 64L, 0);
  begin_part("thomas/tuned");
  Pivots pivots;
  for (int k = 0; k < 64; k++) pivots.w[k] = 1 / (4 - (k ? pivots.w[k - 1] : 0));
  LAUNCH(thomas_kernel, blocks_for(n, 128), 128, n, pivots, x.device);
  finish();
  end_part();
  x.fetch();
  for (int i = n; i < 63 * n; i++) expect(1 + x[i - n] + 4 * x[i] + x[i + n], 1 + sample(i));
}
