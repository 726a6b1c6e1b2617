/* A convolution whose radius is known only at run time, and whose loads are guarded at the edges. */
#include "parts.h"

static void convolve(int h, int w, int r, const float *f, const float *in, float *out) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      float s = 0;
      for (int dy = -r; dy <= r; dy++)
        for (int dx = -r; dx <= r; dx++) {
          int yy = y + dy, xx = x + dx;
          if (yy >= 0 && yy < h && xx >= 0 && xx < w) s += f[(dy + r) * (2 * r + 1) + dx + r] * in[yy * w + xx];
        }
      out[y * w + x] = s;
    }
}

static void run(int n) {
  int r = 2;
  float *in = sample_floats(n * n, 0), *out = sample_floats(n * n, 1), *f = sample_floats(25, 3);
#pragma omp target data map(to: in[:n*n], f[:25]) map(from: out[:n*n])
  PART("convolve", convolve(n, n, r, f, in, out));
  for (int t = 0; t < n * n; t += 3) {
    float s = 0;
    for (int q = 0; q < 25; q++) {
      int y = t / n + q / 5 - 2, x = t % n + q % 5 - 2;
      if (y >= 0 && y < n && x >= 0 && x < n) s += f[q] * in[y * n + x];
    }
    expect(out[t], s);
  }
}

int main(int argc, char **argv) {
  return run_parts("conv2d", run, argc, argv, 100, 192, 8192);
}
