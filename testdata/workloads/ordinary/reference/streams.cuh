// Loops that visit each element once. A thread moves 16 bytes of each array.

template <class Step> __global__ void stream_kernel(int n, Step step) {
  int i = (blockIdx.x * 256 + threadIdx.x) * Step::width;
  if (i + Step::width <= n) return step.template run<Step::width>(i);
#pragma unroll 1
  for (; i < n; i++) step.template run<1>(i);
}
template <class Step> static void stream(int n, Step step, cudaStream_t queue = 0) {
  LAUNCH_IN(queue, stream_kernel<Step>, blocks_for(n, 256 * Step::width), 256, n, step);
}

// w = x + b y, where w may be either of them.
template <class T> struct Combine {
  static constexpr int width = wide<T>;
  T *w;
  const T *x;
  T b;
  const T *y;
  template <int count> __device__ __forceinline__ void run(int i) const {
    T xs[count], ys[count];
    load(xs, x + i), load(ys, y + i);
    UNROLLED(u, count) xs[u] += b * ys[u];
    store(w + i, xs);
  }
};

// x = a x + b
template <class T> struct Affine {
  static constexpr int width = wide<T>;
  T *x, a, b;
  template <int count> __device__ __forceinline__ void run(int i) const {
    T xs[count];
    load(xs, (const T *)x + i);
    UNROLLED(u, count) xs[u] = a * xs[u] + b;
    store(x + i, xs);
  }
};

struct Fill {
  static constexpr int width = 4;
  float *x;
  template <int count> __device__ __forceinline__ void run(int i) const {
    const float nothing[count] = {};
    store(x + i, nothing);
  }
};

// The four loops of elementwise_chain.c in one.
struct Descend {
  static constexpr int width = 4;
  const float *g;
  float *m, *v, *t, *w;
  template <int count> __device__ __forceinline__ void run(int i) const {
    float gs[count], ms[count], vs[count], ts[count], ws[count];
    load(gs, g + i), load(ms, (const float *)m + i), load(vs, (const float *)v + i), load(ws, (const float *)w + i);
    UNROLLED(u, count) {
      ms[u] = 0.9f * ms[u] + 0.1f * gs[u];
      vs[u] = 0.99f * vs[u] + 0.01f * gs[u] * gs[u];
      ts[u] = ms[u] / (sqrtf(vs[u]) + 1);
      ws[u] += 0.01f * ts[u];
    }
    store(m + i, ms), store(v + i, vs), store(t + i, ts), store(w + i, ws);
  }
};

template <class T> static void axpy(const char *name, int n, T a) {
  Array<T> x(n, 0), y(n, 1);
  TIMED(name, stream(n, Combine<T>{y.device, y.device, a, x.device}));
  expect_each(y, [&](long i) { return sample(i + 1) + a * x[i]; });
}

static void add_matrices(int n) {
  Array<double> a(n * n, 0), b(n * n, 5), c(n * n);
  TIMED("add/tuned", stream(n * n, Combine<double>{c.device, a.device, 1, b.device}));
  expect_each(c, [&](long i) { return a[i] + b[i]; });
}

static void scale(const char *name, int n) {
  Array<double> v(n, 1);
  TIMED(name, stream(n, Affine<double>{v.device, 2, 0}));
  expect_each(v, [](long i) { return 2 * sample(i + 1); });
}

static void elementwise_chain(int n) {
  Array<float> g(n, 0), m(n, 1), v(n, 2), t(n, 3), w(n, 4);
  TIMED("fill/tuned", stream(n, Fill{t.device}));
  expect_each(t, [](long) { return 0; });
  TIMED("update/tuned", stream(n, Descend{g.device, m.device, v.device, t.device, w.device}));
  expect_each(w, [&](long i) {
    return sample(i + 4) + 0.01 * (0.9 * m[i] + 0.1 * g[i]) / (sqrt(0.99 * v[i] + 0.01 * g[i] * g[i]) + 1);
  });
}

// Page-locked memory and a stream for each chunk let the copies overlap.
static void nowait_depend_pipeline(int size) {
  const int n = max(size, 4096) / 16 * 16, length = n / 4;
  Array<float> x(n);
  float *host = host_visible<float>(n);
  for (int i = 0; i < n; i++) host[i] = sample(i);
  cudaStream_t queues[4];
  for (cudaStream_t &queue : queues) CHECK(cudaStreamCreate(&queue));
  begin_part("pipeline/tuned");
  for (int p = 0; p < 4; p++) {
    float *here = host + p * length, *there = x.device + p * length;
    CHECK(cudaMemcpyAsync(there, here, length * sizeof(float), cudaMemcpyHostToDevice, queues[p]));
    stream(length, Affine<float>{there, 2, 1}, queues[p]);
    CHECK(cudaMemcpyAsync(here, there, length * sizeof(float), cudaMemcpyDeviceToHost, queues[p]));
  }
  CHECK(cudaDeviceSynchronize());
  end_part();
  for (int i = 0; i < n; i++) expect(host[i], 2 * sample(i) + 1);
  const auto chain = [&] { for (int t = 0; t < 10; t++) stream(4096, Affine<float>{x.device, 1, 1}); };
  TIMED("chain/tuned", chain());
  expect_each(x, [&](long i) { return host[i] + (i < 4096 ? 10 : 0); });
  CHECK(cudaFreeHost(host));
}

// A particle is x, y, z, vx and then vy, vz, q, m. Two neighbouring lanes load one half each.
__global__ void push_kernel(int n, float *particles, float dt) {
  const int half = blockIdx.x * 256 + threadIdx.x;
  float own[4] = {};
  if (half < 2 * n) load(own, (const float *)particles + 4 * half);
  if (half % 2) own[0] += dt * own[2], own[1] -= dt * own[3];
  const float vy = __shfl_down_sync(~0u, own[0], 1), vz = __shfl_down_sync(~0u, own[1], 1);
  const float q = __shfl_down_sync(~0u, own[2], 1);
  if (half % 2 == 0) own[3] += dt * q, own[0] += dt * own[3], own[1] += dt * vy, own[2] += dt * vz;
  if (half < 2 * n) store(particles + 4 * half, own);
}

__global__ void deposit_plain(int n, const float *__restrict__ particles, float *rho) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) atomicAdd(&rho[(int)particles[8 * i] % 4096], particles[8 * i + 6]);
}

// The even lane loads x and the odd one q, so that each sector is fetched once.
__global__ void deposit_kernel(int n, const float *__restrict__ particles, float *rho) {
  const int first = blockIdx.x * 512 + threadIdx.x / 2, is_odd = threadIdx.x % 2;
  float own[4];
  UNROLLED(u, 4) own[u] = first + u * 128 < n ? particles[8 * (first + u * 128) + 6 * is_odd] : 0;
  UNROLLED(u, 4) {
    const float q = __shfl_down_sync(~0u, own[u], 1);
    if (!is_odd && first + u * 128 < n) atomicAdd(&rho[(int)own[u] % 4096], q);
  }
}

static void particles_aos(int n) {
  const auto member = [](long t) {
    const long i = t / 8, members[] = {i % 4096, 1, 2, sample(i), 0, 1, sample(i + 1), 2};
    return (float)members[t % 8];
  };
  Array<float> p(8L * n, member), rho(4096), want(4096);
  TIMED("push/tuned", LAUNCH(push_kernel, blocks_for(2 * n, 256), 256, n, p.device, 0.5f));
  expect_each(p, [&](long t) {
    const float q = member(t / 8 * 8 + 6), velocity[] = {member(t / 8 * 8 + 3) + q / 2, q / 2, 0};
    return t % 8 < 3 ? member(t) + velocity[t % 8] / 2 : t % 8 < 6 ? velocity[t % 8 - 3] : member(t);
  });
  TIMED("deposit/tuned", LAUNCH(deposit_kernel, blocks_for(n, 512), 256, n, p.device, rho.device));
  for (long i = 0; i < n; i++) want.host[(int)p[8 * i] % 4096] += p[8 * i + 6];
  expect_each(rho, [&](long i) { return want[i]; });
  TIMED("deposit/plain", LAUNCH(deposit_plain, blocks_for(n, 256), 256, n, p.device, rho.device));
  expect_each(rho, [&](long i) { return 2 * want[i]; });
}

__global__ void transpose_kernel(int n, int m, const float *__restrict__ a, float *__restrict__ b) {
  __shared__ float tile[32][33];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 32, left = blockIdx.x * 32;
  float own[4];
  UNROLLED(u, 4) own[u] = top + y + 8 * u < n && left + x < m ? a[(top + y + 8 * u) * m + left + x] : 0;
  UNROLLED(u, 4) tile[y + 8 * u][x] = own[u];
  __syncthreads();
  UNROLLED(u, 4) if (left + y + 8 * u < m && top + x < n) b[(left + y + 8 * u) * n + top + x] = tile[x][y + 8 * u];
}

static void transpose(int n) {
  Array<float> a(n * n, 0), b(n * n);
  const dim3 tiles(blocks_for(n, 32), blocks_for(n, 32));
  TIMED("transpose/tuned", LAUNCH(transpose_kernel, tiles, dim3(32, 8), n, n, a.device, b.device));
  expect_each(b, [&](long t) { return a[t % n * n + t / n]; });
}
