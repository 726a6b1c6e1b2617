/* BLAS on mapped data, for `target variant dispatch`. */
#pragma once
#include "api.h"

/* The routine on the device that the directive names, or the call as written where that is the host. */
#define O2C_DISPATCH(o2c_device, o2c_routine, o2c_original, ...)                                    \
  __extension__({                                                                                   \
    o2c_region o2c_place;                                                                           \
    o2c_choose_device(O2C_FUNCTION, &o2c_place, o2c_device) ? o2c_routine(&o2c_place, __VA_ARGS__)  \
                                                            : o2c_original(__VA_ARGS__);            \
  })
/* As o2c_begin_in with no list, but the region needs no end. */
O2C_API int o2c_choose_device(const char *, o2c_region *, int) O2C_SYMBOL(choose_device);

/* CBLAS's arguments follow the size of an element. A pointer is to mapped data, or is the device's
   already. The work is done on return. */
O2C_API void o2c_gemm(const o2c_region *, o2c_size, int, int, int, o2c_count, o2c_count, o2c_count, double, const void *,
                      o2c_count, const void *, o2c_count, double, void *, o2c_count) O2C_SYMBOL(gemm);
O2C_API void o2c_gemv(const o2c_region *, o2c_size, int, int, o2c_count, o2c_count, double, const void *, o2c_count,
                      const void *, o2c_count, double, void *, o2c_count) O2C_SYMBOL(gemv);
O2C_API void o2c_axpy(const o2c_region *, o2c_size, o2c_count, double, const void *, o2c_count, void *, o2c_count)
    O2C_SYMBOL(axpy);
O2C_API double o2c_dot(const o2c_region *, o2c_size, o2c_count, const void *, o2c_count, const void *, o2c_count)
    O2C_SYMBOL(dot);

#define o2c_cblas_sgemm(o2c_r, ...) o2c_gemm(o2c_r, sizeof(float), __VA_ARGS__)
#define o2c_cblas_dgemm(o2c_r, ...) o2c_gemm(o2c_r, sizeof(double), __VA_ARGS__)
#define o2c_cblas_sgemv(o2c_r, ...) o2c_gemv(o2c_r, sizeof(float), __VA_ARGS__)
#define o2c_cblas_dgemv(o2c_r, ...) o2c_gemv(o2c_r, sizeof(double), __VA_ARGS__)
#define o2c_cblas_saxpy(o2c_r, ...) o2c_axpy(o2c_r, sizeof(float), __VA_ARGS__)
#define o2c_cblas_daxpy(o2c_r, ...) o2c_axpy(o2c_r, sizeof(double), __VA_ARGS__)
#define o2c_cblas_sdot(o2c_r, ...) ((float)o2c_dot(o2c_r, sizeof(float), __VA_ARGS__))
#define o2c_cblas_ddot(o2c_r, ...) o2c_dot(o2c_r, sizeof(double), __VA_ARGS__)

/* Fortran's interface takes everything by address, and its integers may have either width. */
enum { O2C_ROW_MAJOR = 101, O2C_COLUMN_MAJOR, O2C_NO_TRANSPOSE = 111, O2C_TRANSPOSE, O2C_CONJUGATE };
static __inline__ int o2c_transpose_of(const char *o2c_letter) {
  const int o2c_lower = *o2c_letter | 0x20;
  return o2c_lower == 'n' ? (int)O2C_NO_TRANSPOSE : o2c_lower == 't' || o2c_lower == 'c' ? (int)O2C_TRANSPOSE : *o2c_letter;
}
#define O2C_GEMM(o2c_f, o2c_r, o2c_ta, o2c_tb, o2c_m, o2c_n, o2c_k, o2c_alpha, o2c_a, o2c_lda, o2c_b, o2c_ldb, o2c_beta, o2c_c, o2c_ldc) \
  o2c_f(o2c_r, O2C_COLUMN_MAJOR, o2c_transpose_of(o2c_ta), o2c_transpose_of(o2c_tb), *(o2c_m), *(o2c_n), *(o2c_k),                       \
        *(o2c_alpha), o2c_a, *(o2c_lda), o2c_b, *(o2c_ldb), *(o2c_beta), o2c_c, *(o2c_ldc))
#define O2C_GEMV(o2c_f, o2c_r, o2c_ta, o2c_m, o2c_n, o2c_alpha, o2c_a, o2c_lda, o2c_x, o2c_incx, o2c_beta, o2c_y, o2c_incy) \
  o2c_f(o2c_r, O2C_COLUMN_MAJOR, o2c_transpose_of(o2c_ta), *(o2c_m), *(o2c_n), *(o2c_alpha), o2c_a, *(o2c_lda), o2c_x,      \
        *(o2c_incx), *(o2c_beta), o2c_y, *(o2c_incy))
#define O2C_AXPY(o2c_f, o2c_r, o2c_n, o2c_alpha, o2c_x, o2c_incx, o2c_y, o2c_incy) \
  o2c_f(o2c_r, *(o2c_n), *(o2c_alpha), o2c_x, *(o2c_incx), o2c_y, *(o2c_incy))
#define O2C_DOT(o2c_f, o2c_r, o2c_n, o2c_x, o2c_incx, o2c_y, o2c_incy) o2c_f(o2c_r, *(o2c_n), o2c_x, *(o2c_incx), o2c_y, *(o2c_incy))

#define o2c_sgemm(...) O2C_GEMM(o2c_cblas_sgemm, __VA_ARGS__)
#define o2c_dgemm(...) O2C_GEMM(o2c_cblas_dgemm, __VA_ARGS__)
#define o2c_sgemv(...) O2C_GEMV(o2c_cblas_sgemv, __VA_ARGS__)
#define o2c_dgemv(...) O2C_GEMV(o2c_cblas_dgemv, __VA_ARGS__)
#define o2c_saxpy(...) O2C_AXPY(o2c_cblas_saxpy, __VA_ARGS__)
#define o2c_daxpy(...) O2C_AXPY(o2c_cblas_daxpy, __VA_ARGS__)
#define o2c_sdot(...) O2C_DOT(o2c_cblas_sdot, __VA_ARGS__)
#define o2c_ddot(...) O2C_DOT(o2c_cblas_ddot, __VA_ARGS__)
