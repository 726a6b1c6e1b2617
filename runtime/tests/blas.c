/* BLAS and interop objects through a real driver, against plain loops. Results are small integers,
   so they are exact. What BLAS must not read is NaN. */
#include "omp2cuda_runtime.h"

#include "check.h"

#if defined(O2C_EMULATOR) && defined(O2C_CUDA)
#include <cublas_v2.h>
#define HAS_CUBLAS
#endif

#ifdef SINGLE
typedef float real;
#define CBLAS(name) o2c_cblas_s##name
#define FORTRAN(name) o2c_s##name
#else
typedef double real;
#define CBLAS(name) o2c_cblas_d##name
#define FORTRAN(name) o2c_d##name
#endif
#define NOT_ON_HOST(...) (abort(), (real)0)
#define NO_VALUE_ON_HOST(...) abort()
#define CALL(routine, ...) O2C_DISPATCH(O2C_DEFAULT_DEVICE, routine, NO_VALUE_ON_HOST, __VA_ARGS__)
#define VALUE(routine, ...) O2C_DISPATCH(O2C_DEFAULT_DEVICE, routine, NOT_ON_HOST, __VA_ARGS__)

enum { ROOM = 100, LD = 8, M = 5, N = 3, K = 4 };
static real a[ROOM], b[ROOM], c[ROOM], expected[ROOM];

static void fill(void) {
  for (int i = 0; i < ROOM; i++) a[i] = (real)(i % 7 - 3), b[i] = (real)(i % 5 + 1), expected[i] = c[i] = (real)(i % 3);
}
static void send(void) { ENTER(O2C_OBJECT(O2C_TO, a), O2C_OBJECT(O2C_TO, b), O2C_OBJECT(O2C_TO, c)); }
static void compare(void) {
  EXIT(O2C_OBJECT(O2C_RELEASE, a), O2C_OBJECT(O2C_RELEASE, b), O2C_OBJECT(O2C_FROM, c));
  for (int i = 0; i < ROOM; i++) EXPECT(c[i] == expected[i]);
}

static int place(int by_rows, int row, int column) { return by_rows ? row * LD + column : column * LD + row; }
static int step(int i, int length, int increment) { return increment < 0 ? (i - length + 1) * increment : i * increment; }

/* The operands start inside their mapped arrays. */
static void check_gemm(int by_rows, int flip_a, int flip_b, int k, real alpha, real beta) {
  fill();
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      const int at = 3 + place(by_rows, i, j);
      real sum = 0;
      for (int l = 0; l < k; l++) sum += a[1 + place(by_rows != flip_a, i, l)] * b[2 + place(by_rows != flip_b, l, j)];
      expected[at] = alpha * sum + beta * c[at];
      if (beta == 0) c[at] = __builtin_nanf("");
    }
  if (alpha == 0) a[1] = __builtin_nanf("");
  send();
  CALL(CBLAS(gemm), O2C_COLUMN_MAJOR - by_rows, O2C_NO_TRANSPOSE + flip_a, O2C_NO_TRANSPOSE + 2 * flip_b, M, N, k, alpha, a + 1, LD,
       b + 2, LD, beta, c + 3, LD);
  compare();
}

static void check_gemv(int by_rows, int flip, int incx, int incy, real alpha, real beta) {
  const int rows = flip ? N : M, columns = flip ? M : N;
  fill();
  for (int i = 0; i < rows; i++) {
    const int at = 1 + step(i, rows, incy);
    real sum = 0;
    for (int j = 0; j < columns; j++) sum += a[place(by_rows != flip, i, j)] * b[step(j, columns, incx)];
    expected[at] = alpha * sum + beta * c[at];
    if (beta == 0) c[at] = __builtin_nanf("");
  }
  if (alpha == 0) a[0] = __builtin_nanf("");
  send();
  CALL(CBLAS(gemv), O2C_COLUMN_MAJOR - by_rows, O2C_NO_TRANSPOSE + flip, M, N, alpha, a, LD, b, incx, beta, c + 1, incy);
  compare();
}

static void check_vectors(int n, int incx, int incy) {
  real sum = 0;
  fill();
  for (int i = 0; i < n; i++) {
    sum += a[1 + step(i, n, incx)] * b[step(i, n, incy)];
    expected[step(i, n, incy)] += 2 * a[1 + step(i, n, incx)];
  }
  send();
  EXPECT(VALUE(CBLAS(dot), n, a + 1, incx, b, incy) == sum);
  CALL(CBLAS(axpy), n, 2, a + 1, incx, c, incy);
  compare();
}

static void matrices(void) {
  for (int form = 0; form < 8; form++) check_gemm(form & 1, form >> 1 & 1, form >> 2, K, 2, 3);
  check_gemm(0, 0, 0, K, 1, 0), check_gemm(1, 1, 0, K, 0, 2), check_gemm(0, 0, 0, 0, 1, 2), check_gemm(1, 0, 1, 0, 1, 0);
  for (int form = 0; form < 4; form++) check_gemv(form & 1, form >> 1, 2, 3, 2, 3), check_gemv(form & 1, form >> 1, 3, 2, 2, 0);
  check_gemv(0, 0, 1, 1, 1, 0), check_gemv(1, 1, 1, 1, 0, 2);
}

static void vectors(void) { check_vectors(20, 1, 1), check_vectors(9, 2, 3), check_vectors(9, -2, -3), check_vectors(0, 1, 1); }

static void backwards(void) { check_vectors(9, -2, 1), check_gemv(0, 1, 2, -3, 1, 1); }

static void fortran(void) {
  const long one = 1, two = 2;
  const real alpha = 2, beta = 1;
  fill();
  expected[0] += 2 * (a[0] * b[0] + a[1] * b[1]);
  expected[1] += 2 * (a[0] * b[0] + a[2] * b[1]);
  expected[2] += 2 * a[0];
  send();
  CALL(FORTRAN(gemm), "t", "N", &one, &one, &two, &alpha, a, &two, b, &two, &beta, c, &one);
  CALL(FORTRAN(gemv), "N", &one, &two, &alpha, a, &two, b, &one, &beta, c + 1, &one);
  CALL(FORTRAN(axpy), &one, &alpha, a, &one, c + 2, &one);
  EXPECT(VALUE(FORTRAN(dot), &two, a, &two, b, &one) == a[0] * b[0] + a[2] * b[1]);
  compare();
}

static void device_pointers(void) {
  const int device = omp_get_default_device();
  real *own = (real *)omp_target_alloc(sizeof a, device);
  fill();
  omp_target_memcpy(own, b, sizeof b, 0, 0, device, omp_get_initial_device());
  EXPECT(VALUE(CBLAS(dot), 2, own, 1, own + 2, 1) == 1 * 3 + 2 * 4);
  omp_target_free(own, device);
}

static real on_host(int n, const real *x, int incx, const real *y, int incy) { return (real)n + x[incx] + y[incy]; }
static void host(void) {
  fill();
  EXPECT(O2C_DISPATCH(O2C_HOST, CBLAS(dot), on_host, 5, a, 1, b, 1) == 5 - 2 + 2);
}

static void unmapped(void) { CALL(CBLAS(axpy), 5, 1, a, 1, c, 1); }
static void too_long(void) {
  send();
  CALL(CBLAS(axpy), 51, 1, a, 1, c, 2);
}
static void narrow(void) {
  send();
  CALL(CBLAS(gemm), O2C_ROW_MAJOR, O2C_NO_TRANSPOSE, O2C_NO_TRANSPOSE, M, N, K, 1, a, K - 1, b, N, 0, c, N);
}

#ifdef HAS_CUBLAS
/* The program's own call, in the default stream and with no wait of its own. */
static void library(void) {
  const real two = 2;
  cublasHandle_t handle;
  fill();
  for (int i = 0; i < ROOM; i++) expected[i] += 2 * a[i];
  EXPECT(!cublasCreate(&handle));
  send();
  BEGIN(O2C_OBJECT(O2C_ALLOC, a));
  const real *x = (const real *)o2c_device_address(&region, a);
  real *y = (real *)o2c_device_address(&region, c);
#ifdef SINGLE
  EXPECT(!cublasSaxpy(handle, ROOM, &two, x, 1, y, 1));
#else
  EXPECT(!cublasDaxpy(handle, ROOM, &two, x, 1, y, 1));
#endif
  o2c_end(&region);
  compare();
  EXPECT(!cublasSetVector(3, sizeof(real), b, 2, y, 1) && !cublasGetVector(3, sizeof(real), y, 1, c, 3) && c[6] == b[4]);
  EXPECT(!cublasDestroy(handle));
}
#endif

/* The program queues a copy of its own in the object's stream. */
static void interop(void) {
  omp_interop_t object = omp_interop_none, plain;
  omp_interop_rc_t status;
  EXPECT(!omp_get_interop_int(object, omp_ipr_fr_id, &status) && status == omp_irc_empty);
  fill();
  send();
  o2c_interop_init(&object, O2C_DEFAULT_DEVICE, 1);
  void *stream = omp_get_interop_ptr(object, omp_ipr_targetsync, &status), *source = omp_get_mapped_ptr(b, 0);
  const omp_intptr_t runtime = omp_get_interop_int(object, omp_ipr_fr_id, NULL);
  EXPECT(stream && status == omp_irc_success);
#if defined(O2C_OPENCL)
  cl_context context;
  EXPECT(runtime == omp_ifr_opencl && !clGetCommandQueueInfo(stream, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
  EXPECT(context == omp_get_interop_ptr(object, omp_ipr_device_context, NULL));
  EXPECT(!clEnqueueSVMMemcpy(stream, CL_FALSE, c, source, sizeof b, 0, NULL, NULL));
#elif defined(O2C_HIP)
  EXPECT(runtime == omp_ifr_hip && !hipMemcpyAsync(c, source, sizeof b, hipMemcpyDeviceToHost, (hipStream_t)stream));
#else
  EXPECT(runtime == omp_ifr_cuda && !cudaMemcpyAsync(c, source, sizeof b, cudaMemcpyDeviceToHost, (cudaStream_t)stream));
#endif
  o2c_interop_use(object);
  EXPECT(!memcmp(b, c, sizeof b));
  compare();

  EXPECT(!omp_get_interop_ptr(object, omp_ipr_device_num, &status) && status == omp_irc_type_int);
  EXPECT(!omp_get_interop_str(object, 0, &status) && status == omp_irc_out_of_range && !omp_get_num_interop_properties(object));
  EXPECT(omp_get_interop_str(object, omp_ipr_fr_name, NULL) && !strcmp(omp_get_interop_name(object, omp_ipr_vendor), "vendor"));
  EXPECT(!strcmp(omp_get_interop_type_desc(object, omp_ipr_device_num), "int"));
  EXPECT(!strcmp(omp_get_interop_rc_desc(object, omp_irc_success), "success"));
  o2c_interop_destroy(&object);
  o2c_interop_init(&plain, 0, 0);
  EXPECT(object == omp_interop_none && !omp_get_interop_ptr(plain, omp_ipr_targetsync, &status) && status == omp_irc_no_value);
  o2c_interop_destroy(&plain);
  o2c_interop_init(&plain, omp_get_initial_device(), 1);
  EXPECT(plain == omp_interop_none);
}

static void one_product(void) { check_gemm(1, 1, 0, K, 2, 0); }

static void routines(void) { matrices(), vectors(), fortran(), device_pointers(), host(); }

int main(int argc, char **argv) {
  const test_case cases[] = {
      CASE(routines), CASE(one_product), CASE(backwards), CASE(unmapped), CASE(too_long), CASE(narrow), CASE(interop),
#ifdef HAS_CUBLAS
      CASE(library),
#endif
  };
  return run_cases(LIST(cases), argc, argv);
}
