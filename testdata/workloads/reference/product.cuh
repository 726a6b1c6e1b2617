// The product of square matrices. A block computes a tile through double-buffered shared memory, and each of its
// threads `held` x `held` elements of it. Every sum adds its terms in the order of k.
#pragma once
#include "harness.cuh"

template <class T> struct Flat {
  T *elements;
  __device__ __forceinline__ T *row(int i, int n) const { return elements + i * n; }
};
template <class T> struct RowTable {
  T *const *rows;
  __device__ __forceinline__ T *row(int i, int) const { return rows[i]; }
};

// c = a b; c += a b, term by term; c = alpha a b + beta c.
enum Update { ASSIGN, ACCUMULATE, SCALE };

// With `ragged`, n need be no multiple of the tile's side.
template <class T, class Matrix, Update update, int held, bool ragged>
__global__ __launch_bounds__(256, held * sizeof(T) > 32 ? 1 : 2)
void product_kernel(int n, Matrix a, Matrix b, Matrix c, T alpha, T beta) {
  constexpr int w = wide<T>, side = 16 * held, depth = 4 * w, loads = side / 64, across = side / w;
  __shared__ __align__(16) T a_tile[2][depth][side + w], b_tile[2][depth][side];
  const int t = threadIdx.x, top = blockIdx.y * side, left = blockIdx.x * side, y = t / 16 * w, x = t % 16 * w;
  T sum[held][held / w][w] = {}, a_next[loads][w], b_next[loads][w];
  const auto read = [&](T (&v)[w], Matrix from, int i, int j) __attribute__((always_inline)) {
    if (!ragged) load(v, from.row(i, n) + j);
    else UNROLLED(e, w) v[e] = i < n && j + e < n ? from.row(i, n)[j + e] : 0;
  };
  const auto fetch = [&](int step) __attribute__((always_inline)) {
    UNROLLED(u, loads) {
      read(a_next[u], a, top + t / 4 + u * 64, step + t % 4 * w);
      read(b_next[u], b, step + t / across + u * (256 / across), left + t % across * w);
    }
  };
  fetch(0);
  if (update == ACCUMULATE)
    UNROLLED(u, held) UNROLLED(v, held / w) read(sum[u][v], c, top + y + u % w + u / w * 16 * w, left + x + v * 16 * w);
  for (int step = 0, side_in_use = 0; step < n; step += depth, side_in_use ^= 1) {
    UNROLLED(u, loads) {
      UNROLLED(e, w) a_tile[side_in_use][t % 4 * w + e][t / 4 + u * 64] = a_next[u][e];
      store(&b_tile[side_in_use][t / across + u * (256 / across)][t % across * w], b_next[u]);
    }
    __syncthreads();
    if (step + depth < n) fetch(step + depth);
    UNROLLED(k, depth) {
      T as[held / w][w], bs[held / w][w];
      UNROLLED(u, held / w) load(as[u], &a_tile[side_in_use][k][y + u * 16 * w]);
      UNROLLED(v, held / w) load(bs[v], &b_tile[side_in_use][k][x + v * 16 * w]);
      UNROLLED(u, held) UNROLLED(v, held / w) UNROLLED(e, w) sum[u][v][e] += as[u / w][u % w] * bs[v][e];
    }
  }
  UNROLLED(u, held) UNROLLED(v, held / w) {
    const int i = top + y + u % w + u / w * 16 * w, j = left + x + v * 16 * w;
    if (update == SCALE) {
      T old[w];
      read(old, c, i, j);
      UNROLLED(e, w) sum[u][v][e] = alpha * sum[u][v][e] + beta * old[e];
    }
    if (!ragged) store(c.row(i, n) + j, sum[u][v]);
    else UNROLLED(e, w) if (i < n && j + e < n) c.row(i, n)[j + e] = sum[u][v][e];
  }
}

template <class T, Update update, int held, class Matrix>
static void product_in_tiles(int n, Matrix a, Matrix b, Matrix c, T alpha, T beta) {
  const dim3 tiles(blocks_for(n, 16 * held), blocks_for(n, 16 * held));
  if (n % (16 * held)) LAUNCH((product_kernel<T, Matrix, update, held, true>), tiles, 256, n, a, b, c, alpha, beta);
  else LAUNCH((product_kernel<T, Matrix, update, held, false>), tiles, 256, n, a, b, c, alpha, beta);
}

// Tiles of 128 x 128 if there is one for each multiprocessor, and otherwise of 64 x 64.
template <class T, Update update = ASSIGN, class Matrix>
static void product(int n, Matrix a, Matrix b, Matrix c, T alpha = 1, T beta = 0) {
  if (n / 128 * (n / 128) >= filling_blocks / 8) product_in_tiles<T, update, 8>(n, a, b, c, alpha, beta);
  else product_in_tiles<T, update, 4>(n, a, b, c, alpha, beta);
}
