/* CLBlast. It takes buffers, offsets in elements, and scalars by value. Unlike BLAS it reads y when
   beta is 0 and A when alpha is, and refuses an empty sum, so those cases are restated first. */
#pragma once
#include "core/blas.h"
#include "drivers/opencl_memory.h"

#define O2C_CL_OPERAND cl_mem, size_t, size_t
#define O2C_CL_QUEUE cl_command_queue *, cl_event *
#define O2C_CL_ROUTINES(o2c_prefix, o2c_real)                                                                              \
  typedef int o2c_prefix##gemm(int, int, int, size_t, size_t, size_t, o2c_real, O2C_CL_OPERAND, O2C_CL_OPERAND, o2c_real,  \
                               O2C_CL_OPERAND, O2C_CL_QUEUE);                                                              \
  typedef int o2c_prefix##gemv(int, int, size_t, size_t, o2c_real, O2C_CL_OPERAND, O2C_CL_OPERAND, o2c_real,               \
                               O2C_CL_OPERAND, O2C_CL_QUEUE);                                                              \
  typedef int o2c_prefix##axpy(size_t, o2c_real, O2C_CL_OPERAND, O2C_CL_OPERAND, O2C_CL_QUEUE);                            \
                                                                                                                           \
  static int o2c_prefix##update(o2c_any_function *function, const o2c_blas_call *call, const o2c_cl_place *at) {           \
    const size_t m = (size_t)call->m, n = (size_t)call->n, k = (size_t)call->k;                                            \
    const int flipped = call->a.transposed;                                                                                \
    const o2c_real alpha = (o2c_real)call->alpha, beta = (o2c_real)call->beta;                                             \
    cl_command_queue queue = (cl_command_queue)call->lane->stream;                                                         \
    if (call->routine == O2C_BLAS_AXPY)                                                                                    \
      return ((o2c_prefix##axpy *)function)(m, alpha, O2C_CL_PASS(1, b), O2C_CL_PASS(2, c), &queue, NULL);                 \
    if (call->routine == O2C_BLAS_GEMV)                                                                                    \
      return ((o2c_prefix##gemv *)function)(O2C_COLUMN_MAJOR, O2C_NO_TRANSPOSE + flipped, flipped ? k : m, flipped ? m : k, \
                                            alpha, O2C_CL_PASS(0, a), O2C_CL_PASS(1, b), beta, O2C_CL_PASS(2, c), &queue, NULL); \
    return ((o2c_prefix##gemm *)function)(O2C_COLUMN_MAJOR, O2C_NO_TRANSPOSE + flipped, O2C_NO_TRANSPOSE + call->b.transposed, \
                                          m, n, k, alpha, O2C_CL_PASS(0, a), O2C_CL_PASS(1, b), beta, O2C_CL_PASS(2, c),   \
                                          &queue, NULL);                                                                   \
  }
#define O2C_CL_PASS(o2c_index, o2c_which) at[o2c_index].buffer, at[o2c_index].offset, (size_t)call->o2c_which.stride
O2C_CL_ROUTINES(o2c_cl_s, float)
O2C_CL_ROUTINES(o2c_cl_d, double)
typedef int o2c_cl_dot(size_t, cl_mem, size_t, O2C_CL_OPERAND, O2C_CL_OPERAND, O2C_CL_QUEUE);

static int o2c_driver_holds(o2c_device *device, o2c_address address) {
  o2c_cl_place place;
  return !o2c_cl_locate(o2c_cl_of(device), address, 1, &place);
}

/* Gives a buffer for the caller to release. One that is made over shared virtual memory uses that
   memory, but only from the start of its allocation. */
static o2c_fault o2c_cl_open_operand(const o2c_blas_call *call, const o2c_operand *operand, o2c_cl_place *place) {
  o2c_cl_device *cl = o2c_cl_of(call->lane->device);
  cl_int error = CL_SUCCESS;
  const o2c_fault fault = o2c_memory_is_shared() ? NULL : o2c_cl_locate(cl, operand->address, operand->bytes, place);
  if (fault) return fault;
  if (place->buffer) error = clRetainMemObject(place->buffer);
  else place->buffer = clCreateBuffer(cl->context, CL_MEM_USE_HOST_PTR, place->offset + operand->bytes,
                                      (void *)(operand->address - place->offset), &error);
  place->offset /= call->element;
  return o2c_cl_fault("clCreateBuffer", error);
}

/* For `dot`, the first operand takes the result. */
static o2c_fault o2c_cl_call_blas(const o2c_blas_call *call) {
  static const char *const names[][2] = {{"CLBlastSgemm", "CLBlastDgemm"}, {"CLBlastSgemv", "CLBlastDgemv"},
                                         {"CLBlastSaxpy", "CLBlastDaxpy"}, {"CLBlastSdot", "CLBlastDdot"}};
  const int is_wide = call->element == sizeof(double);
  o2c_any_function *function = o2c_blas_function(call->lane, "libclblast.so.1", names[call->routine][is_wide]);
  const o2c_operand *operands[] = {&call->a, &call->b, &call->c};
  o2c_cl_place at[3] = {{NULL, 0}, {NULL, 0}, {NULL, 0}};
  cl_command_queue queue = (cl_command_queue)call->lane->stream;
  o2c_fault fault = NULL;
  int i;
  for (i = 0; i < 3 && !fault; i++)
    if (operands[i]->bytes) fault = o2c_cl_open_operand(call, operands[i], &at[i]);
  if (!fault && call->routine == O2C_BLAS_DOT)
    fault = o2c_blas_fault(((o2c_cl_dot *)function)((size_t)call->m, at[0].buffer, at[0].offset, O2C_CL_PASS(1, b),
                                                    O2C_CL_PASS(2, c), &queue, NULL));
  else if (!fault)
    fault = o2c_blas_fault((is_wide ? o2c_cl_dupdate : o2c_cl_supdate)(function, call, at));
  for (i = 0; i < 3; i++)
    if (at[i].buffer) O2C_CL_TRY(clReleaseMemObject(at[i].buffer));
  return fault;
}

/* y = A x as the product of the row x with the transpose of A, which leaves y unread when beta is 0. */
static void o2c_cl_restate_as_gemm(o2c_blas_call *call) {
  const o2c_operand matrix = call->a;
  call->routine = O2C_BLAS_GEMM;
  call->n = call->m;
  call->m = 1;
  call->a = call->b;
  call->b = matrix;
  call->b.transposed = !matrix.transposed;
}

/* Room for the result of `dot`, or zeros in place of factors that must not be read. */
static o2c_block o2c_cl_blas_scratch(o2c_blas_call *call, int length) {
  const o2c_size bytes = (o2c_size)length * call->element;
  const o2c_block block = o2c_allocate(call->lane, call->name, bytes);
  const o2c_operand zeros = {"zeros", block.address, bytes, length, 0};
  o2c_zero(call->lane, call->name, block.address, bytes);
  call->a = zeros;
  return block;
}

static o2c_fault o2c_driver_blas(o2c_blas_call *call) {
  o2c_lane *lane = call->lane;
  o2c_block scratch = {0, 0};
  float single = 0;
  /* Two vectors that both run backwards pair the same elements as when both run forwards. */
  if (call->routine >= O2C_BLAS_AXPY && call->b.stride < 0 && call->c.stride < 0) {
    call->b.stride = -call->b.stride;
    call->c.stride = -call->c.stride;
  }
  if (call->b.stride <= 0 || call->c.stride <= 0) return "CLBlast takes only positive increments";
  const int can_clear = call->c.stride == 1 && !o2c_memory_is_shared();
  if (call->routine == O2C_BLAS_GEMV && (call->alpha == 0 || (call->beta == 0 && !can_clear))) o2c_cl_restate_as_gemm(call);
  if (call->routine == O2C_BLAS_GEMV && call->beta == 0) o2c_zero(lane, call->c.name, call->c.address, call->c.bytes);
  if (call->routine == O2C_BLAS_GEMM && (call->alpha == 0 || !call->k)) {
    scratch = o2c_cl_blas_scratch(call, call->m > call->n ? call->m : call->n);
    call->b = call->a;
    call->b.transposed = call->k = 1;
  }
  if (call->routine == O2C_BLAS_DOT) scratch = o2c_cl_blas_scratch(call, 1);
  const o2c_fault fault = o2c_cl_call_blas(call);
  if (!fault && call->routine == O2C_BLAS_DOT) {
    const int is_wide = call->element == sizeof(double);
    o2c_download(lane, call->name, is_wide ? (o2c_address)&call->result : (o2c_address)&single, scratch.address, call->element, 0);
    o2c_finish(lane);
    if (!is_wide) call->result = (double)single;
  }
  o2c_release(lane, scratch);
  return fault;
}
