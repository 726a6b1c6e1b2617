/* BLAS calls: checks their arguments, finds their operands on the device, and hands the driver a
   column-major problem that is not empty. A row-major product is the column-major one of the
   transposes, in the other order. */
#pragma once
#include "omp/blas.h"
#include "core/devices.h"

enum { O2C_BLAS_GEMM, O2C_BLAS_GEMV, O2C_BLAS_AXPY, O2C_BLAS_DOT };

typedef struct {
  const char *name;
  o2c_address address; /* on the device */
  o2c_size bytes;
  int stride, transposed; /* a matrix's leading dimension, or a vector's increment */
} o2c_operand;

/* c (m by n) = alpha a (m by k) b (k by n) + beta c. Of vectors, x is `b` and y is `c`, with m elements. */
typedef struct {
  o2c_lane *lane;
  const char *name;
  int routine, m, n, k;
  o2c_size element;
  double alpha, beta, result;
  o2c_operand a, b, c;
} o2c_blas_call;

/* Queues the call in its lane, and may change it. For `dot` it waits, and sets `result`. */
static o2c_fault o2c_driver_blas(o2c_blas_call *);
/* Whether kernels can use an address that is not mapped. */
static int o2c_driver_holds(o2c_device *, o2c_address);

/* The library is loaded at the first call, so that no program needs it to link or to start. A C
   library older than 2.34 has these two in libdl, which the device's own runtime brings. */
#ifndef O2C_EMULATOR
static void *o2c_libc_load(const char *, int) __attribute__((__weakref__("dlopen")));
static void *o2c_libc_symbol(void *, const char *) __attribute__((__weakref__("dlsym")));
static char *o2c_libc_load_error(void) __attribute__((__weakref__("dlerror")));
#endif

typedef void o2c_any_function(void);

static o2c_any_function *o2c_blas_function(const o2c_lane *lane, const char *usual_library, const char *name) {
  const char *chosen = o2c_environment("OMP2CUDA_BLAS_LIBRARY"), *library = chosen ? chosen : usual_library;
  o2c_any_function *function = NULL;
#ifdef O2C_EMULATOR
  function = o2c_emu_blas_function(name);
#else
  enum { lazily = 1 };
  if (!O2C_LOAD(o2c_all.blas)) O2C_STORE(o2c_all.blas, o2c_libc_load(library, lazily));
  if (!O2C_LOAD(o2c_all.blas))
    o2c_fail("in %s: cannot load the device's BLAS: %s; OMP2CUDA_BLAS_LIBRARY can give its path", lane->function,
             o2c_libc_load_error());
  void *const address = o2c_libc_symbol(O2C_LOAD(o2c_all.blas), name);
  memcpy(&function, &address, sizeof function);
#endif
  if (!function) o2c_fail("in %s: %s has no `%s`", lane->function, library, name);
  return function;
}

/* A fault ends the program, so its text is never freed. */
static o2c_fault o2c_blas_fault(int status) {
  char text[64];
  __builtin_snprintf(text, sizeof text, "the library gave status %d", status);
  return status ? o2c_copy_text(text) : NULL;
}

O2C_SHARED int o2c_choose_device(const char *function, o2c_region *region, int device) {
  const o2c_lane *lane = o2c_lane_for_construct(function, device);
  const o2c_region chosen = {function, lane ? lane->device->number : (int)O2C_HOST, NULL, 0, NULL};
  *region = chosen;
  return lane != NULL;
}

static o2c_blas_call o2c_start_blas(const o2c_region *region, int routine, o2c_size element) {
  static const char *const names[][2] = {{"sgemm", "dgemm"}, {"sgemv", "dgemv"}, {"saxpy", "daxpy"}, {"sdot", "ddot"}};
  o2c_blas_call call;
  memset(&call, 0, sizeof call);
  call.lane = o2c_lane_on(region->o2c_function, region->o2c_device);
  call.routine = routine;
  call.element = element;
  call.name = names[routine][element == sizeof(double)];
  return call;
}

static int o2c_blas_number(const o2c_blas_call *call, const char *name, o2c_count value, o2c_count least, o2c_count most) {
  if (value < least || value > most)
    o2c_fail("in %s: `%s` of %s is %lld, but must be from %lld to %lld", call->lane->function, name, call->name, value,
             least, most);
  return (int)value;
}

static int o2c_is_row_major(const o2c_blas_call *call, int layout) {
  return o2c_blas_number(call, "layout", layout, O2C_ROW_MAJOR, O2C_COLUMN_MAJOR) == O2C_ROW_MAJOR;
}

static int o2c_is_transposed(const o2c_blas_call *call, int how) {
  return o2c_blas_number(call, "trans", how, O2C_NO_TRANSPOSE, O2C_CONJUGATE) != O2C_NO_TRANSPOSE;
}

static o2c_operand o2c_find_operand(const o2c_blas_call *call, const char *name, const void *pointer, int stride, o2c_size elements) {
  o2c_device *device = call->lane->device;
  o2c_operand operand = {name, (o2c_address)pointer, elements * call->element, stride, 0};
  if (!elements || o2c_memory_is_shared()) return operand;
  o2c_hold(&device->table);
  const o2c_entry *entry = o2c_containing(device, operand.address);
  if (entry && operand.bytes > entry->end - operand.address)
    o2c_fail("in %s: operand %s of %s takes %zu bytes, but only %zu of `%s` are mapped from there on device %d",
             call->lane->function, name, call->name, operand.bytes, entry->end - operand.address, entry->name, device->number);
  if (entry) operand.address += entry->shift;
  o2c_let_go(&device->table);
  if (!entry && !o2c_driver_holds(device, operand.address))
    o2c_fail("in %s: operand %s of %s is not mapped on device %d", call->lane->function, name, call->name, device->number);
  return operand;
}

/* `rows` and `columns` are those of the operand after any transposition. */
static o2c_operand o2c_matrix(const o2c_blas_call *call, const char *name, const void *pointer, o2c_count leading, int rows,
                              int columns, int transposed) {
  const int height = transposed ? columns : rows, width = transposed ? rows : columns;
  char leading_name[] = {'l', 'd', o2c_lower_case(*name), 0};
  const int stride = o2c_blas_number(call, leading_name, leading, height ? height : 1, INT_MAX);
  o2c_operand operand = o2c_find_operand(call, name, pointer, stride, o2c_extent((o2c_size)width, (o2c_size)stride, (o2c_size)height));
  operand.transposed = transposed;
  return operand;
}

static o2c_operand o2c_vector(const o2c_blas_call *call, const char *name, const void *pointer, o2c_count step, int length) {
  const char step_name[] = {'i', 'n', 'c', *name, 0};
  const int stride = o2c_blas_number(call, step_name, step, -INT_MAX, INT_MAX);
  return o2c_find_operand(call, name, pointer, stride, o2c_extent((o2c_size)length, (o2c_size)abs(stride), 1));
}

static double o2c_run_blas(o2c_blas_call *call) {
  O2C_DEFER_CANCELLATION;
  o2c_lane *lane = call->lane;
  if (o2c_all.settings.trace) o2c_say("call %s on device %d in %s", call->name, lane->device->number, lane->function);
  const double start = o2c_profile_start();
  o2c_check(lane, o2c_driver_blas(call), "run", call->name);
  o2c_note_kernel(lane, call->name);
  o2c_profile_stop(lane, start, "library", call->name, 0);
  o2c_finish(lane);
  return call->result;
}

O2C_SHARED void o2c_gemm(const o2c_region *region, o2c_size element, int layout, int how_a, int how_b, o2c_count m, o2c_count n,
                         o2c_count k, double alpha, const void *a, o2c_count lda, const void *b, o2c_count ldb, double beta,
                         void *c, o2c_count ldc) {
  o2c_blas_call call = o2c_start_blas(region, O2C_BLAS_GEMM, element);
  const int by_rows = o2c_is_row_major(&call, layout);
  const int rows = o2c_blas_number(&call, "m", m, 0, INT_MAX), columns = o2c_blas_number(&call, "n", n, 0, INT_MAX);
  call.m = by_rows ? columns : rows;
  call.n = by_rows ? rows : columns;
  call.k = o2c_blas_number(&call, "k", k, 0, INT_MAX);
  call.alpha = alpha;
  call.beta = beta;
  if (!rows || !columns) return;
  call.a = o2c_matrix(&call, by_rows ? "B" : "A", by_rows ? b : a, by_rows ? ldb : lda, call.m, call.k,
                      o2c_is_transposed(&call, by_rows ? how_b : how_a));
  call.b = o2c_matrix(&call, by_rows ? "A" : "B", by_rows ? a : b, by_rows ? lda : ldb, call.k, call.n,
                      o2c_is_transposed(&call, by_rows ? how_a : how_b));
  call.c = o2c_matrix(&call, "C", c, ldc, call.m, call.n, 0);
  o2c_run_blas(&call);
}

O2C_SHARED void o2c_gemv(const o2c_region *region, o2c_size element, int layout, int how, o2c_count m, o2c_count n, double alpha,
                         const void *a, o2c_count lda, const void *x, o2c_count incx, double beta, void *y, o2c_count incy) {
  o2c_blas_call call = o2c_start_blas(region, O2C_BLAS_GEMV, element);
  const int transposed = o2c_is_transposed(&call, how);
  const int rows = o2c_blas_number(&call, "m", m, 0, INT_MAX), columns = o2c_blas_number(&call, "n", n, 0, INT_MAX);
  call.m = transposed ? columns : rows;
  call.k = transposed ? rows : columns;
  call.alpha = alpha;
  call.beta = beta;
  if (!rows || !columns) return;
  call.a = o2c_matrix(&call, "A", a, lda, call.m, call.k, transposed != o2c_is_row_major(&call, layout));
  call.b = o2c_vector(&call, "x", x, incx, call.k);
  call.c = o2c_vector(&call, "y", y, incy, call.m);
  o2c_run_blas(&call);
}

static double o2c_run_on_vectors(o2c_blas_call call, o2c_count n, const void *x, o2c_count incx, const void *y, o2c_count incy) {
  if (n <= 0) return 0;
  call.m = o2c_blas_number(&call, "n", n, 0, INT_MAX);
  call.b = o2c_vector(&call, "x", x, incx, call.m);
  call.c = o2c_vector(&call, "y", y, incy, call.m);
  return o2c_run_blas(&call);
}

O2C_SHARED void o2c_axpy(const o2c_region *region, o2c_size element, o2c_count n, double alpha, const void *x, o2c_count incx,
                         void *y, o2c_count incy) {
  o2c_blas_call call = o2c_start_blas(region, O2C_BLAS_AXPY, element);
  call.alpha = alpha;
  if (alpha != 0) o2c_run_on_vectors(call, n, x, incx, y, incy);
}

O2C_SHARED double o2c_dot(const o2c_region *region, o2c_size element, o2c_count n, const void *x, o2c_count incx, const void *y,
                          o2c_count incy) {
  return o2c_run_on_vectors(o2c_start_blas(region, O2C_BLAS_DOT, element), n, x, incx, y, incy);
}
