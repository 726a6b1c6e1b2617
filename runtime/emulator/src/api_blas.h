// cuBLAS, and the same routines for the runtime's calls to hipBLAS. Each is one matrix product over
// strided views, which waits in its stream like a kernel.
#pragma once
#include "device_library.h"
#include "api_memory.h"

struct cublasContext {
  cudaStream_t stream;
};

namespace {

template <class T> struct View {
  const T *first;
  int rows, columns;
  ptrdiff_t down, across;

  T &at(int row, int column) const { return const_cast<T *>(first)[row * down + column * across]; }
  View transposed() const { return {first, columns, rows, across, down}; }
  Range range() const {
    if (!rows || !columns) return {};
    const T *last = &at(rows - 1, columns - 1);
    return {(Address)(last < first ? last : first), ((last < first ? first - last : last - first) + 1) * sizeof(T)};
  }
};

// A negative increment starts at the far end.
template <class T> View<T> column(const T *x, int length, int step) {
  return {step < 0 ? x - (ptrdiff_t)(length - 1) * step : x, length, 1, step, 0};
}

// `rows` and `columns` are those after any transposition.
template <class T> View<T> matrix(const T *a, int rows, int columns, int leading, bool transposed) {
  return transposed ? View<T>{a, rows, columns, leading, 1} : View<T>{a, rows, columns, 1, leading};
}

template <class T> void check_operand(const View<T> &view) {
  const char *role = "operand of a BLAS call";
  const Range range = view.range();
  if (range.size) check_side(locate((const void *)range.begin, range.size, role), true, role);
}

template <class T> struct Product {
  T alpha, beta;
  View<T> a, b, c;

  static void run(void *data) {
    const Product product = *(Product *)data;
    free(data);
    const auto &[alpha, beta, a, b, c] = product;
    const Range ranges[] = {a.range(), b.range(), c.range()};
    for (const Range range : ranges) open_for_copy(range.begin, range.size);
    for (int j = 0; j < c.columns; j++) {
      for (int i = 0; i < c.rows; i++) c.at(i, j) = beta == 0 ? 0 : beta * c.at(i, j);
      for (int k = 0; k < a.columns && alpha != 0; k++) {
        const T factor = alpha * b.at(k, j);
        for (int i = 0; i < c.rows; i++) c.at(i, j) += a.at(i, k) * factor;
      }
    }
  }
};

// Which of a product's three views are in the emulator's or the caller's host memory.
enum class OnHost { none, factor, result };

template <class T> cublasStatus_t multiply(cublasHandle_t handle, const Product<T> &product, OnHost on_host) {
  if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
  const cudaError_t status = api_call([&] {
    check_operand(product.a);
    if (on_host != OnHost::factor) check_operand(product.b);
    if (on_host != OnHost::result) check_operand(product.c);
    Work work = new_work(Task::call);
    work.function = Product<T>::run;
    work.data = memcpy(zeroed<Product<T>>(), &product, sizeof product);
    const Mark done = enqueue(resolve(handle->stream), work);
    if (on_host == OnHost::result) run_until(done);
    return cudaSuccess;
  });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

// `plain` is the library's number for an operand that is not transposed.
template <int plain> bool is_operation(int how) { return how >= plain && how <= plain + 2; }
bool spans(int leading, int rows) { return rows >= 0 && leading >= rows && leading >= 1; }

template <class T, int plain>
cublasStatus_t gemm(cublasHandle_t handle, int how_a, int how_b, int m, int n, int k, const T *alpha, const T *a, int lda,
                    const T *b, int ldb, const T *beta, T *c, int ldc) {
  const bool flip_a = how_a != plain, flip_b = how_b != plain;
  if (!is_operation<plain>(how_a) || !is_operation<plain>(how_b) || n < 0 || k < 0 || !spans(lda, flip_a ? k : m) ||
      !spans(ldb, flip_b ? n : k) || !spans(ldc, m))
    return CUBLAS_STATUS_INVALID_VALUE;
  return multiply<T>(handle, {*alpha, *beta, matrix(a, m, k, lda, flip_a), matrix(b, k, n, ldb, flip_b), matrix(c, m, n, ldc, false)},
                     OnHost::none);
}

template <class T, int plain>
cublasStatus_t gemv(cublasHandle_t handle, int how, int m, int n, const T *alpha, const T *a, int lda, const T *x, int incx,
                    const T *beta, T *y, int incy) {
  if (!is_operation<plain>(how) || n < 0 || !spans(lda, m) || !incx || !incy) return CUBLAS_STATUS_INVALID_VALUE;
  if (!m || !n) return CUBLAS_STATUS_SUCCESS;
  const View<T> stored = matrix(a, m, n, lda, false), used = how == plain ? stored : stored.transposed();
  return multiply<T>(handle, {*alpha, *beta, used, column(x, used.columns, incx), column(y, used.rows, incy)}, OnHost::none);
}

template <class T> cublasStatus_t axpy(cublasHandle_t handle, int n, const T *alpha, const T *x, int incx, T *y, int incy) {
  static const T one = 1;
  if (n <= 0) return CUBLAS_STATUS_SUCCESS;
  return multiply<T>(handle, {*alpha, 1, column(x, n, incx), column(&one, 1, 1), column(y, n, incy)}, OnHost::factor);
}

template <class T> cublasStatus_t dot(cublasHandle_t handle, int n, const T *x, int incx, const T *y, int incy, T *result) {
  if (n <= 0) return *result = 0, CUBLAS_STATUS_SUCCESS;
  return multiply<T>(handle, {1, 0, column(x, n, incx).transposed(), column(y, n, incy), column(result, 1, 1)}, OnHost::result);
}

cublasStatus_t copy_matrix(int rows, int columns, int element, const void *from, int from_leading, void *to, int to_leading,
                           cudaMemcpyKind kind) {
  if (columns < 0 || element <= 0 || !spans(from_leading, rows) || !spans(to_leading, rows)) return CUBLAS_STATUS_INVALID_VALUE;
  const bool is_dense = from_leading == rows && to_leading == rows;
  const size_t pieces = is_dense ? 1 : columns, bytes = (size_t)rows * element * (is_dense ? columns : 1);
  for (size_t i = 0; i < pieces; i++)
    if (cudaMemcpy((char *)to + i * to_leading * element, (const char *)from + i * from_leading * element, bytes, kind))
      return CUBLAS_STATUS_MAPPING_ERROR;
  return CUBLAS_STATUS_SUCCESS;
}

} // namespace

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  if (api_call([] { return cudaSuccess; })) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = zeroed<cublasContext>();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  free(handle);
  return !handle || cudaDeviceSynchronize() ? CUBLAS_STATUS_NOT_INITIALIZED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMatrix(int rows, int columns, int element, const void *from, int lda, void *to, int ldb) {
  return copy_matrix(rows, columns, element, from, lda, to, ldb, cudaMemcpyHostToDevice);
}

cublasStatus_t cublasGetMatrix(int rows, int columns, int element, const void *from, int lda, void *to, int ldb) {
  return copy_matrix(rows, columns, element, from, lda, to, ldb, cudaMemcpyDeviceToHost);
}

cublasStatus_t cublasSetVector(int n, int element, const void *from, int incx, void *to, int incy) {
  return cublasSetMatrix(1, n, element, from, incx, to, incy);
}

cublasStatus_t cublasGetVector(int n, int element, const void *from, int incx, void *to, int incy) {
  return cublasGetMatrix(1, n, element, from, incx, to, incy);
}

#define ROUTINES(letter, T)                                                                                                    \
  cublasStatus_t cublas##letter##gemm(cublasHandle_t handle, cublasOperation_t how_a, cublasOperation_t how_b, int m, int n,   \
                                      int k, const T *alpha, const T *a, int lda, const T *b, int ldb, const T *beta, T *c,    \
                                      int ldc) {                                                                               \
    return gemm<T, CUBLAS_OP_N>(handle, how_a, how_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);                           \
  }                                                                                                                            \
  cublasStatus_t cublas##letter##gemv(cublasHandle_t handle, cublasOperation_t how, int m, int n, const T *alpha, const T *a,  \
                                      int lda, const T *x, int incx, const T *beta, T *y, int incy) {                          \
    return gemv<T, CUBLAS_OP_N>(handle, how, m, n, alpha, a, lda, x, incx, beta, y, incy);                                     \
  }                                                                                                                            \
  cublasStatus_t cublas##letter##axpy(cublasHandle_t handle, int n, const T *alpha, const T *x, int incx, T *y, int incy) {    \
    return axpy(handle, n, alpha, x, incx, y, incy);                                                                           \
  }                                                                                                                            \
  cublasStatus_t cublas##letter##dot(cublasHandle_t handle, int n, const T *x, int incx, const T *y, int incy, T *result) {    \
    return dot(handle, n, x, incx, y, incy, result);                                                                           \
  }
ROUTINES(S, float)
ROUTINES(D, double)
#undef ROUTINES

void (*o2c_emu_blas_function(const char *name))() {
  typedef void Function();
  constexpr int hip_plain = 111;
#define BOTH(name, function, hip) {"cublas" #name "_v2", (Function *)function}, {"hipblas" #name, (Function *)(hip)}
#define SAME(name) BOTH(name, cublas##name, cublas##name)
#define ROUTINES(letter, T)                                                                                                \
  BOTH(letter##gemm, cublas##letter##gemm, (gemm<T, hip_plain>)), BOTH(letter##gemv, cublas##letter##gemv, (gemv<T, hip_plain>)), \
      SAME(letter##axpy), SAME(letter##dot)
  const struct {
    const char *name;
    Function *function;
  } routines[] = {SAME(Create), SAME(SetStream), ROUTINES(S, float), ROUTINES(D, double)};
#undef ROUTINES
#undef SAME
#undef BOTH
  for (const auto &routine : routines)
    if (!strcmp(routine.name, name)) return routine.function;
  return nullptr;
}
