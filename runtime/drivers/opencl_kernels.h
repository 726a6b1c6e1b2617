/* OpenCL: building programs and launching their kernels. */
#pragma once
#include "drivers/opencl_memory.h"
#include "drivers/opencl_cache.h"

/* An o2c_program on one device. */
typedef struct {
  cl_program program;
  int prints;
} o2c_cl_program;

typedef struct {
  cl_kernel kernel;
  int prints;
  int follows_pointers;
  cl_uint parameters;
  o2c_size generation; /* of the device's blocks, when the kernel was last told of them */
} o2c_cl_kernel;

static o2c_fault o2c_cl_missing_feature(const o2c_cl_device *cl, unsigned needs) {
  const unsigned missing = needs & ~(cl->features | (o2c_cl_fence_options(cl->id) ? O2C_NEEDS_DEVICE_FENCE : 0));
  char text[2 * O2C_CL_TEXT];
  if (!missing) return NULL;
  __builtin_snprintf(text, sizeof text, "%s lacks %s", cl->name,
                     missing & O2C_NEEDS_DOUBLE         ? "double precision (cl_khr_fp64)"
                     : missing & O2C_NEEDS_ATOMICS_64   ? "64-bit atomics (cl_khr_int64_base_atomics)"
                     : missing & O2C_NEEDS_DEVICE_FENCE ? "a fence for the whole device (memory_scope_device), which locks, "
                                                          "`critical`, `flush` and reductions across teams need"
                                                        : "shared virtual memory, which pointers stored in mapped data need");
  return o2c_copy_text(text);
}

/* Everything that a binary depends on. The null characters keep the parts apart. */
static o2c_fault o2c_cl_cache_key(const o2c_cl_device *cl, const char *options, const o2c_text *source, o2c_text *key) {
  static const cl_device_info parts[] = {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
  char platform[1024] = "", *text;
  o2c_fault fault = NULL;
  int i;
  O2C_CL_TRY(clGetPlatformInfo(cl->platform, CL_PLATFORM_VERSION, sizeof platform, platform, NULL));
  o2c_add_bytes(key, platform, strlen(platform) + 1);
  for (i = 0; i < O2C_COUNT(parts) && !fault; i++) {
    fault = o2c_cl_device_text(cl->id, parts[i], &text);
    o2c_add_bytes(key, text, strlen(text) + 1);
    free(text);
  }
  o2c_add_bytes(key, options, strlen(options) + 1);
  o2c_add_bytes(key, source->bytes, source->length + 1);
  return fault;
}

/* Null if the cache has no entry, or one that the device refuses. */
static cl_program o2c_cl_from_cache(const o2c_cl_device *cl, const o2c_text *key, const char *options) {
  const o2c_text binary = o2c_cache_read(key);
  const unsigned char *bytes = (const unsigned char *)binary.bytes;
  const size_t length = binary.length;
  cl_program program = bytes ? clCreateProgramWithBinary(cl->context, 1, &cl->id, &length, &bytes, NULL, NULL) : NULL;
  free(binary.bytes);
  if (!program || clBuildProgram(program, 1, &cl->id, options, NULL, NULL) == CL_SUCCESS) return program;
  clReleaseProgram(program);
  return NULL;
}

static void o2c_cl_to_cache(cl_program program, const o2c_text *key) {
  size_t length = 0;
  if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL) || !length) return;
  char *binary = O2C_NEW(char, length);
  if (!clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL)) o2c_cache_write(key, binary, length);
  free(binary);
}

static void o2c_cl_print_log(const o2c_cl_device *cl, cl_program program) {
  size_t length = 0;
  if (clGetProgramBuildInfo(program, cl->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &length)) return;
  char *log = O2C_NEW(char, length + 1);
  if (!clGetProgramBuildInfo(program, cl->id, CL_PROGRAM_BUILD_LOG, length, log, NULL))
    fprintf(stderr, "omp2cuda: the OpenCL compiler of %s says:\n%s\n", cl->name, log);
  free(log);
}

static o2c_fault o2c_cl_from_source(const o2c_cl_device *cl, const char *source, const char *options, cl_program *program) {
  cl_int error;
  *program = clCreateProgramWithSource(cl->context, 1, &source, NULL, &error);
  o2c_fault fault = o2c_cl_fault("clCreateProgramWithSource", error);
  O2C_CL_TRY(clBuildProgram(*program, 1, &cl->id, options, NULL, NULL));
  if (fault && *program) o2c_cl_print_log(cl, *program);
  return fault;
}

/* PoCL's optimiser merges two tests of a work-item's number across the end of a loop that holds a barrier, and
   then runs all work-items down the first one's path. It cannot merge what it has to read anew. PoCL does the same to a
   loop that only some work-items enter, if its step seems to be the same for all, so the group's size is hidden too. */
static const char o2c_cl_preface[] = "#ifdef POCL_DEVICE_ADDRESS_BITS\n"
                                     "size_t o2c_hidden(uint value) { volatile uint copy = value; return copy; }\n"
                                     "#define get_local_id(dimension) o2c_hidden(get_local_id(0))\n"
                                     "#define get_local_size(dimension) o2c_hidden(get_local_size(0))\n"
                                     "#endif\n"
                                     "#line 1\n";

static o2c_fault o2c_cl_build(const o2c_cl_device *cl, const o2c_program *program, o2c_cl_program *built) {
  const char *const *line;
  char options[O2C_CL_TEXT];
  o2c_fault fault = o2c_cl_missing_feature(cl, program->o2c_needs);
  if (fault) return fault;
  /* Without the last option, `float` division and sqrt may be less exact than C's. */
  __builtin_snprintf(options, sizeof options, "%s -w%s",
                     program->o2c_needs & O2C_NEEDS_DEVICE_FENCE ? o2c_cl_fence_options(cl->id) : "-cl-std=CL1.2",
                     cl->rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  o2c_text source = {NULL, 0}, key = {NULL, 0};
  o2c_add_bytes(&source, o2c_cl_preface, sizeof o2c_cl_preface - 1);
  for (line = program->o2c_lines; *line; line++) o2c_add_bytes(&source, *line, strlen(*line));
  built->prints = strstr(source.bytes, "printf") != NULL;
  fault = o2c_cl_cache_key(cl, options, &source, &key);
  if (!fault) built->program = o2c_cl_from_cache(cl, &key, options);
  if (!fault && o2c_all.settings.trace) o2c_say("build for %s from %s", cl->name, built->program ? "the cache" : "source");
  if (!fault && !built->program) {
    fault = o2c_cl_from_source(cl, source.bytes, options, &built->program);
    if (!fault) o2c_cl_to_cache(built->program, &key);
  }
  free(source.bytes);
  free(key.bytes);
  return fault;
}

/* Runs a kernel whose last parameter is a buffer that starts as these bytes, and reads them back. */
static o2c_fault o2c_cl_run_and_read(const o2c_cl_device *cl, cl_command_queue queue, cl_kernel kernel, cl_uint last,
                                     size_t global, size_t local, void *memory, o2c_size bytes) {
  cl_int error;
  const cl_mem buffer = clCreateBuffer(cl->context, CL_MEM_COPY_HOST_PTR, bytes, memory, &error);
  o2c_fault fault = o2c_cl_fault("clCreateBuffer", error);
  O2C_CL_TRY(clSetKernelArg(kernel, last, sizeof buffer, &buffer));
  O2C_CL_TRY(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
  O2C_CL_TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, memory, 0, NULL, NULL));
  O2C_CL_TRY(clReleaseMemObject(buffer));
  return fault;
}

static o2c_fault o2c_cl_fetch_images(o2c_device *device, const o2c_program *program, cl_program built) {
  cl_int error;
  void *stream = NULL;
  const cl_kernel kernel = clCreateKernel(built, "o2c_copy_images", &error);
  o2c_fault fault = o2c_cl_fault("clCreateKernel", error);
  if (!fault) fault = o2c_driver_new_stream(device, &stream);
  const cl_command_queue queue = (cl_command_queue)stream;
  if (!fault) fault = o2c_cl_run_and_read(o2c_cl_of(device), queue, kernel, 0, 1, 1, program->o2c_images, program->o2c_image_bytes);
  O2C_CL_TRY(clReleaseCommandQueue(queue));
  O2C_CL_TRY(clReleaseKernel(kernel));
  return fault;
}

static o2c_fault o2c_driver_load(o2c_device *device, const o2c_kernel *kernel, o2c_loaded *loaded) {
  const o2c_cl_device *cl = o2c_cl_of(device);
  o2c_program *program = (o2c_program *)(o2c_address)kernel->o2c_code;
  size_t threads = 0, required[3] = {0};
  cl_int error;
  if (!program->o2c_cache) program->o2c_cache = O2C_NEW(o2c_cl_program, (o2c_size)o2c_all.device_count);
  o2c_cl_program *built = (o2c_cl_program *)program->o2c_cache + device->number;
  const int is_new = !built->program;
  o2c_fault fault = is_new ? o2c_cl_build(cl, program, built) : NULL;
  if (!fault && is_new && program->o2c_images) fault = o2c_cl_fetch_images(device, program, built->program);
  if (fault) return fault;

  o2c_cl_kernel *native = O2C_NEW(o2c_cl_kernel, 1);
  loaded->native = native;
  native->prints = built->prints;
  native->follows_pointers = (program->o2c_needs & O2C_NEEDS_STORED_POINTERS) != 0;
  native->kernel = clCreateKernel(built->program, kernel->o2c_name, &error);
  fault = o2c_cl_fault("clCreateKernel", error);
  O2C_CL_TRY(clGetKernelWorkGroupInfo(native->kernel, cl->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads, NULL));
  O2C_CL_TRY(clGetKernelInfo(native->kernel, CL_KERNEL_NUM_ARGS, sizeof native->parameters, &native->parameters, NULL));
  O2C_CL_TRY(clGetKernelWorkGroupInfo(native->kernel, cl->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL));
  /* The only size that a kernel ever requires is 1. */
  loaded->max_threads = required[0] ? required[0] : o2c_least(threads, cl->max_threads);
  return fault;
}

/* OpenCL cannot be asked. Current GPUs hold at least this many work-items on a compute unit. */
static o2c_fault o2c_driver_occupancy(o2c_device *device, const o2c_kernel *kernel, o2c_size threads, o2c_size *teams) {
  (void)device, (void)kernel;
  *teams = o2c_least(1024 / threads, 16);
  return NULL;
}

static void **o2c_cl_list_blocks(const o2c_node *node, void **list) {
  for (; node; node = node->child[1]) {
    list = o2c_cl_list_blocks(node->child[0], list);
    *list++ = (void *)node->key;
  }
  return list;
}

/* A kernel may reach coarse-grained memory that is not an argument only if it is told of it. */
static o2c_fault o2c_cl_name_blocks(const o2c_cl_device *cl, o2c_cl_kernel *native) {
  o2c_fault fault = NULL;
  if (!native->follows_pointers || native->generation == cl->generation || !cl->block_count) return NULL;
  void **list = O2C_NEW(void *, cl->block_count);
  o2c_cl_list_blocks(cl->blocks, list);
  O2C_CL_TRY(clSetKernelExecInfo(native->kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, cl->block_count * sizeof *list, list));
  free(list);
  native->generation = cl->generation;
  return fault;
}

/* Compilers take any offset from a null buffer for null. So a pointer into no block goes as itself where the device
   shares the host's memory, and elsewhere as an offset from a block that is kept for the purpose. */
static o2c_fault o2c_cl_pass_pointer(o2c_cl_device *cl, cl_kernel kernel, cl_uint index, const o2c_parameter *parameter) {
  const o2c_cl_block *block = o2c_cl_block_at(cl, parameter->anchor, 0);
  const o2c_cl_block itself = {{{NULL, NULL}, parameter->pointer, 0}, 0, NULL};
  o2c_fault fault = NULL;
  if (!block && parameter->pointer) {
    if (!o2c_memory_is_shared() && !cl->origin.node.key) fault = o2c_cl_new_block(cl, &cl->origin);
    block = o2c_memory_is_shared() ? &itself : &cl->origin;
  }
  const cl_long offset = (cl_long)(parameter->pointer - (block ? block->node.key : 0));
  if (block && !block->buffer) O2C_CL_TRY(clSetKernelArgSVMPointer(kernel, index, (void *)block->node.key));
  else O2C_CL_TRY(clSetKernelArg(kernel, index, sizeof(cl_mem), block ? &block->buffer : NULL));
  O2C_CL_TRY(clSetKernelArg(kernel, index + 1, sizeof offset, &offset));
  return fault;
}

static o2c_fault o2c_driver_launch(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded,
                                   const o2c_dimensions *sizes, int count) {
  o2c_cl_device *cl = o2c_cl_of(lane->device);
  o2c_cl_kernel *native = (o2c_cl_kernel *)loaded->native;
  const cl_command_queue queue = (cl_command_queue)lane->stream;
  const size_t local = sizes->block[0], global = sizes->grid[0] * local;
  cl_uint index = 0;
  cl_int stopped = 0;
  int i;
  (void)kernel;
  /* A device's printf may bypass the buffer that holds the host's earlier output. */
  if (native->prints) fflush(stdout);
  o2c_hold(&cl->lock);
  o2c_fault fault = o2c_cl_name_blocks(cl, native);
  for (i = 0; i < count && !fault; i++) {
    const o2c_parameter *parameter = &lane->parameters[i];
    if (parameter->value) O2C_CL_TRY(clSetKernelArg(native->kernel, index, parameter->bytes, parameter->value));
    else fault = o2c_cl_pass_pointer(cl, native->kernel, index, parameter);
    index += parameter->value ? 1 : 2;
  }
  if (index == native->parameters) O2C_CL_TRY(clEnqueueNDRangeKernel(queue, native->kernel, 1, NULL, &global, &local, 0, NULL, NULL));
  else if (!fault) fault = o2c_cl_run_and_read(cl, queue, native->kernel, index, global, local, &stopped, sizeof stopped);
  o2c_let_go(&cl->lock);
  O2C_CL_TRY(clFlush(queue));
  return stopped ? "it failed an assertion or called abort" : fault;
}
