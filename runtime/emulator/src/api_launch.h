// The runtime API: kernels.
#pragma once
#include "api_stream.h"

namespace {

Bits launches;

bool fits(dim3 size, dim3 limit) {
  return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

[[noreturn]] PRINTF_LIKE(2) void refuse(const Launch &launch, const char *format, ...) {
  char reason[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  stop("kernel %s cannot be launched with grid=%u,%u,%u block=%u,%u,%u: %s", name_of(launch.kernel).text, launch.grid.x,
       launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z, reason);
}

void check_limits(const Launch &launch) {
  const dim3 size = launch.block;
  if (!fits(size, max_block) || size.x * size.y * size.z > max_block_threads)
    refuse(launch, "a block has 1 to %u threads, and at most %u in z", max_block_threads, max_block.z);
  const unsigned bound = max_threads_of(launch.kernel);
  if (size.x * size.y * size.z > bound) refuse(launch, "its __launch_bounds__ allow %u threads", bound);
  if (!fits(launch.grid, max_grid))
    refuse(launch, "a grid has 1 to %u blocks in x, and 1 to %u in y and z", max_grid.x, max_grid.y);
  if (launch.dialect == O2C_EMU_HIP && (Bits)launch.grid.x * size.x > UINT32_MAX)
    refuse(launch, "HIP allows fewer than 2^32 threads in x");
  if (launch.dynamic_shared > max_shared_bytes(launch.dialect))
    refuse(launch, "it asks for %zu bytes of shared memory, but the limit is %zu", launch.dynamic_shared,
           max_shared_bytes(launch.dialect));
}

// The caller may change its arguments as soon as the launch returns.
Range copy_arguments(const Launch &launch, void **arguments) {
  const unsigned(*layout)[2] = (const unsigned(*)[2])launch.kernel->o2c_layout;
  size_t count = 0, bytes = 0;
  for (; layout[count][0]; count++) bytes = round_up(bytes, layout[count][1]) + layout[count][0];
  if (bytes > max_parameter_bytes)
    refuse(launch, "its parameters take %zu bytes, but the limit is %zu", bytes, max_parameter_bytes);
  size_t offset = round_up(count * sizeof(void *), granule);
  const size_t size = round_up(offset + bytes + 1, granule);
  char *memory = (char *)present(aligned_alloc(granule, size));
  for (size_t i = 0; i < count; i++) {
    offset = round_up(offset, layout[i][1]);
    ((void **)memory)[i] = memcpy(memory + offset, arguments[i], layout[i][0]);
    offset += layout[i][0];
  }
  return {(Address)memory, size};
}

} // namespace

int o2c_emu_launch(int dialect, const void *code, dim3 grid, dim3 size, void **arguments, size_t dynamic_shared,
                   void *handle) {
  return api_call([=] {
    Stream *stream = resolve((cudaStream_t)handle);
    Work work = new_work(Task::launch);
    Launch &launch = work.launch = {kernel_at(code), dialect, current_device, grid, size, dynamic_shared, {}};
    if (stream->device != current_device)
      refuse(launch, "the stream belongs to device %d, but device %d is current", stream->device, current_device);
    check_limits(launch);
    if (++launches == settings.failing_launch) return cudaErrorLaunchFailure;
    launch.arguments = copy_arguments(launch, arguments);
    enqueue(stream, work);
    return cudaSuccess;
  });
}

// Registers and static shared memory are not known before the kernel runs, and never limit it here.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *result, const void *code) {
  return api_call([=] {
    *result = {};
    result->maxThreadsPerBlock = (int)max_threads_of(kernel_at(code));
    result->numRegs = 32;
    result->ptxVersion = result->binaryVersion = 90;
    result->maxDynamicSharedSizeBytes = (int)max_shared_bytes(O2C_EMU_CUDA);
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *result, const void *code, int threads, size_t dynamic_shared) {
  return api_call([=] {
    if (threads <= 0) return cudaErrorInvalidValue;
    size_t blocks = resident_blocks(threads);
    if (blocks * dynamic_shared > max_shared_bytes(O2C_EMU_CUDA)) blocks = max_shared_bytes(O2C_EMU_CUDA) / dynamic_shared;
    *result = (unsigned)threads > max_threads_of(kernel_at(code)) ? 0 : (int)blocks;
    return cudaSuccess;
  });
}
