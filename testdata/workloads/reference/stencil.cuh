// The five-point stencil. A thread holds a stretch of a column in registers.
#pragma once
#include "reduce.cuh"

// A block has 64 columns and 4 stretches of `rows` rows. Columns start at 0, so that warps stay aligned.
template <int rows, bool with_residual>
__global__ void five_point_kernel(int n, const double *__restrict__ u, double *__restrict__ v, double *residual) {
  const int j = blockIdx.x * 64 + threadIdx.x % 64, first = 1 + (blockIdx.y * 4 + threadIdx.x / 64) * rows;
  double change = 0;
  if (j >= 1 && j < n - 1 && first < n - 1) {
    const double *in = u + first * n + j;
    const int count = n - 1 - first;
    double column[rows + 2], left[rows], right[rows];
    UNROLLED(row, rows + 2) column[row] = row < count + 2 ? in[(row - 1) * n] : 0;
    UNROLLED(row, rows) left[row] = row < count ? in[row * n - 1] : 0, right[row] = row < count ? in[row * n + 1] : 0;
    UNROLLED(row, rows) if (row < count) {
      const double value = 0.25 * (column[row] + column[row + 2] + left[row] + right[row]);
      v[(first + row) * n + j] = value;
      if (with_residual) change = fmax(change, fabs(value - column[row + 1]));
    }
  }
  if (!with_residual) return;
  change = block_reduce(change, Max());
  // Doubles that are not negative are ordered as their bits are.
  if (threadIdx.x == 0) atomicMax((unsigned long long *)residual, (unsigned long long)__double_as_longlong(change));
}

template <int rows, bool with_residual = false>
static void five_point(int n, const double *u, double *v, double *residual = nullptr) {
  const dim3 tiles(blocks_for(n - 1, 64), blocks_for(n - 2, 4 * rows));
  LAUNCH((five_point_kernel<rows, with_residual>), tiles, 256, n, u, v, residual);
}

// The greatest change, which is gathered in `cell` on the device.
template <int rows> static double five_point_residual(int n, const double *u, double *v, double *cell) {
  double change;
  CHECK(cudaMemsetAsync(cell, 0, sizeof *cell));
  five_point<rows, true>(n, u, v, cell);
  to_host(&change, cell, 1);
  return change;
}
