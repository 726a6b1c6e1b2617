// Reductions: shuffles within a warp, a partial result for each block of 256, and the last block finishes.
#pragma once
#include "harness.cuh"

struct Sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct Max { template <class T> __device__ T operator()(T a, T b) const { return fmax(a, b); } };

// A value of any type, as the words in which it is shuffled and published.
template <class T> union Words {
  T value;
  unsigned words[sizeof(T) / 4];
};

// Every one of each `lanes` neighbouring lanes gets their result.
template <int lanes = 32, class T, class Op> __device__ __forceinline__ T warp_reduce(T value, Op op) {
#pragma unroll
  for (int offset = lanes / 2; offset; offset /= 2) {
    Words<T> other = {value};
    UNROLLED(w, (int)sizeof(T) / 4) other.words[w] = __shfl_xor_sync(~0u, other.words[w], offset);
    value = op(value, other.value);
  }
  return value;
}

// Thread 0 gets the result.
template <class T, class Op> __device__ __forceinline__ T block_reduce(T value, Op op) {
  __shared__ T warps[8];
  value = warp_reduce(value, op);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  return threadIdx.x < 32 ? warp_reduce<8>(warps[threadIdx.x % 8], op) : value;
}

template <class T> struct Partials {
  Words<T> *values;
  unsigned *blocks_done;

  static Partials for_blocks(int blocks) {
    return {on_device(zeros<Words<T>>(blocks), blocks), on_device(zeros<unsigned>(1), 1)};
  }
};

// True in the one thread of the grid whose `value` has become the result.
template <class T, class Op>
__device__ __forceinline__ bool grid_reduce(T &value, T identity, Op op, Partials<T> partials) {
  __shared__ bool last;
  const unsigned blocks = gridDim.x * gridDim.y;
  value = block_reduce(value, op);
  if (threadIdx.x == 0) {
    partials.values[blockIdx.y * gridDim.x + blockIdx.x].value = value;
    __threadfence();
    last = atomicInc(partials.blocks_done, blocks - 1) == blocks - 1;
    __threadfence();
  }
  __syncthreads();
  if (!last) return false;
  value = identity;
  for (unsigned b = threadIdx.x; b < blocks; b += 256) {
    Words<T> other;
    UNROLLED(w, (int)sizeof(T) / 4) other.words[w] = ((volatile unsigned *)partials.values[b].words)[w];
    value = op(value, other.value);
  }
  value = block_reduce(value, op);
  return threadIdx.x == 0;
}

// A `Fold` adds elements to a value, 16 bytes of them at a time, joins two values, and delivers the last.
template <class Fold> __global__ void fold_kernel(int n, Fold fold, Partials<typename Fold::Value> partials) {
  const int stride = gridDim.x * 256 * Fold::width;
  typename Fold::Value value = Fold::identity();
  int i = (blockIdx.x * 256 + threadIdx.x) * Fold::width;
#pragma unroll 1
  for (; i + Fold::width <= n; i += stride) fold.template add<Fold::width>(value, i);
#pragma unroll 1
  for (; i < n; i++) fold.template add<1>(value, i);
  if (grid_reduce(value, Fold::identity(), fold, partials)) fold.deliver(value);
}

// Half the threads that the card holds keep its memory busy with loads of 16 bytes.
template <class Fold> struct Folder {
  Partials<typename Fold::Value> partials = Partials<typename Fold::Value>::for_blocks(filling_blocks);

  void operator()(int n, Fold fold) const {
    LAUNCH(fold_kernel<Fold>, min(filling_blocks / 2, blocks_for(n, 256 * Fold::width)), 256, n, fold, partials);
  }
};

struct SumOfDoubles : Sum {
  typedef double Value;
  static constexpr int width = 2;
  double *result;
  __device__ static double identity() { return 0; }
  __device__ void deliver(double sum) const { *result = sum; }
};

struct Dot : SumOfDoubles {
  const double *x, *y;
  template <int count> __device__ __forceinline__ void add(double &sum, int i) const {
    double xs[count], ys[count];
    load(xs, x + i), load(ys, y + i);
    UNROLLED(u, count) sum += xs[u] * ys[u];
  }
};
