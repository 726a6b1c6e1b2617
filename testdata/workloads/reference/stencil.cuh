// The five-point stencil. A thread walks down a column, and keeps the points above and at its place in registers.
#pragma once
#include "reduce.cuh"

// A block has 64 columns and 4 stretches of `rows` rows. Columns start at 0, so that warps stay aligned.
template <int rows, bool with_residual>
__global__ void five_point_kernel(int n, const double *__restrict__ u, double *__restrict__ v,
                                  Partials<double> partials, double *residual) {
  const int j = blockIdx.x * 64 + threadIdx.x % 64, first = 1 + (blockIdx.y * 4 + threadIdx.x / 64) * rows;
  double change = 0;
  if (j >= 1 && j < n - 1 && first < n - 1) {
    const double *in = u + first * n + j;
    double *out = v + first * n + j, above = in[-n], here = *in;
    UNROLLED(row, rows) {
      if (first + row >= n - 1) break;
      const double below = in[n], value = 0.25 * (above + below + in[-1] + in[1]);
      *out = value;
      if (with_residual) change = fmax(change, fabs(value - here));
      above = here, here = below, in += n, out += n;
    }
  }
  if (with_residual && grid_reduce(change, 0., Max(), partials)) *residual = change;
}

static inline dim3 five_point_grid(int n, int rows) { return dim3(blocks_for(n - 1, 64), blocks_for(n - 2, 4 * rows)); }
static inline Partials<double> five_point_partials(int n) {
  return Partials<double>::for_blocks(five_point_grid(n, 4).x * five_point_grid(n, 4).y);
}

// Stretches of 8 rows if those fill the card.
template <bool with_residual = false>
static void five_point(int n, const double *u, double *v, Partials<double> partials = {}, double *residual = nullptr) {
  const dim3 few = five_point_grid(n, 8), many = five_point_grid(n, 4);
  if ((int)(few.x * few.y) >= filling_blocks)
    LAUNCH((five_point_kernel<8, with_residual>), few, 256, n, u, v, partials, residual);
  else LAUNCH((five_point_kernel<4, with_residual>), many, 256, n, u, v, partials, residual);
}
