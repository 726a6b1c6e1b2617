// Each ordinary program as a CUDA programmer would write it, with the same results. A floating-point sum keeps its
// order unless a directive frees it; variants whose names start with `reordered` are for `--reorder-sums`. A kernel may
// rely on the sizes that its program fixes, such as rows of 512, and on the alignment of what cudaMalloc returns.
//   nvcc -O3 -arch=native reference.cu -o reference
//   ./reference [test|medium|full|NUMBER [program]]
#include "../reference/product.cuh"
#include "../reference/stencil.cuh"
#include "parts.h"

#define TIMED(name, ...) PART(name, __VA_ARGS__, finish())

// Of a long array, it checks about a million elements, in the first lap.
template <class T, class Want> static void expect_each(Array<T> &array, Want want) {
  array.fetch();
  for (long i = 0; i < array.count && !lap_number; i += array.count >> 20 | 1) expect(array[i], want(i));
}

template <class Term> static double sum_of(long count, Term term) {
  double sum = 0;
  for (long i = 0; i < count; i++) sum += term(i);
  return sum;
}

// Each uses only those above it.
#include "reference/streams.cuh"
#include "reference/folds.cuh"
#include "reference/rows.cuh"
#include "reference/products.cuh"
#include "reference/sweeps.cuh"

static void foreign_clauses(int n) {
  matmul<float>("matmul/tuned", n);
  axpy("static_one,static_plain,old_card,dynamic,one_team_static,chunked/tuned", n * n, 1.f);
}

static void matmul_spellings(int n) {
  matmul<float>("hoisted_row,vla,sized,c89,inner_simd/tuned", n);
  matmul<float, ACCUMULATE>("ikj/tuned", n);
}

static void private_array_and_globals(int n) {
  const int m = 8 * (int)cbrt(n + 0.5);
  thomas(n);
  covariance(m, n < 8 ? m : 2 * m);
}

static void struct_member_pointers(int n) {
  matmul<float>("matmul/tuned", n);
  STENCIL("rows", n);
  axpy("axpy/tuned", n * n, 0.25);
}

static void teams_loop(int n) {
  STENCIL("stencil", n);
  sums<double, ROWS, true, IN_ORDER>("gemv,gemv_bound/blocks", n);
  sums<double, ROWS, true, ANY_ORDER>("gemv,gemv_bound/one_row", n);
  sums<double, ROWS, true, ANY_ORDER, 4>("gemv,gemv_bound/four_rows", n);
  scale("distribute_only,distribute_simd/tuned", n * n);
}

int main(int argc, char **argv) {
  const struct Program { const char *name; void (*run)(int); int test, medium, full; } programs[] = {
      {"argmax_and_multi_reduction", argmax_and_multi_reduction, 16384, 1 << 16, 1 << 26},
      {"array_reductions", array_reductions, 16384, 1 << 16, 1 << 26},
      {"cg_csr", cg_csr, 8, 12, 128},
      {"conv2d", conv2d, 100, 192, 8192},
      {"elementwise_chain", elementwise_chain, 16384, 1 << 16, 1 << 26},
      {"floyd_and_wavefront", floyd_and_wavefront, 40, 96, 1024},
      {"foreign_clauses", foreign_clauses, 72, 192, 4096},
      {"gemv_and_transposed", gemv_and_transposed, 128, 256, 8192},
      {"gemv_spelled_out_update", gemv_spelled_out_update, 128, 256, 8192},
      {"if_clause", add_matrices, 100, 256, 8192},
      {"matmul_batched_small", matmul_batched_small, 128, 1024, 1 << 18},
      {"matmul_double", [](int n) { matmul<double, SCALE>("dgemm/tuned", n); }, 72, 256, 4096},
      {"matmul_pointer_arithmetic", [](int n) { matmul<double, ACCUMULATE>("matmul/tuned", n); }, 72, 128, 4096},
      {"matmul_row_pointers", matmul_row_pointers, 72, 128, 4096},
      {"matmul_spellings", matmul_spellings, 72, 128, 4096},
      {"nowait_depend_pipeline", nowait_depend_pipeline, 16384, 1 << 16, 1 << 26},
      {"particles_aos", particles_aos, 8192, 1 << 15, 1 << 24},
      {"prefix_scan", prefix_scan, 16384, 1 << 16, 1 << 26},
      {"private_array_and_globals", private_array_and_globals, 128, 2048, 1 << 20},
      {"row_and_column_sums", row_and_column_sums, 128, 256, 8192},
      {"softmax_layernorm_rows", softmax_layernorm_rows, 32, 256, 1 << 16},
      {"stencil2d_outer_only", stencil2d_outer_only, 100, 256, 8192},
      {"stencil3d_27pt_collapse3", stencil3d_27pt_collapse3, 20, 34, 384},
      {"stencil3d_7pt_collapse3", stencil3d_7pt_collapse3, 20, 34, 384},
      {"struct_member_pointers", struct_member_pointers, 72, 192, 4096},
      {"target_then_loop", add_matrices, 100, 256, 8192},
      {"team_local_array", team_local_array, 128, 1024, 1 << 18},
      {"teams_loop", teams_loop, 100, 256, 8192},
      {"timeloop_no_target_data", timeloop_no_target_data, 40, 96, 4096},
      {"transpose", transpose, 128, 256, 8192},
  };
  return run_programs(programs, argc, argv, [=](const Program &program) {
    return run_parts(program.name, program.run, argc, argv, program.test, program.medium, program.full);
  });
}
