// What the hand-written programs share: launches that also work on the emulator, arrays, and `main`.
#pragma once
#include <cuda_runtime.h>
#include "../workload.h"

#define CHECK(call)                                                                    \
  do {                                                                                 \
    cudaError_t error = (call);                                                        \
    if (error) fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)), exit(1); \
  } while (0)

// A kernel whose template arguments hold a comma goes in parentheses.
#ifdef O2C_EMULATOR
template <class T> struct Exactly { typedef T Type; };
template <class... Parameters>
static void launch(void (*)(Parameters...), const void *code, cudaStream_t stream, dim3 grid, dim3 block,
                   typename Exactly<Parameters>::Type... values) {
  void *arguments[] = {(void *)&values...};
  CHECK(cudaLaunchKernel(code, grid, block, arguments, 0, stream));
}
#define LAUNCH_IN(stream, kernel, ...) launch(kernel, O2C_KERNEL_ADDRESS(kernel), stream, __VA_ARGS__)
#else
#define LAUNCH_IN(stream, kernel, grid, block, ...) kernel<<<grid, block, 0, stream>>>(__VA_ARGS__)
#endif
#define LAUNCH(kernel, ...) LAUNCH_IN(0, kernel, __VA_ARGS__)

static int filling_blocks;  // as many blocks of 256 as the card holds at once

static inline int blocks_for(int count, int each) { return count > each ? (count + each - 1) / each : 1; }
static inline void finish() {
  CHECK(cudaGetLastError());
  CHECK(cudaStreamSynchronize(0));
}

template <class T> static T *zeros(size_t count) { return (T *)calloc(count, sizeof(T)); }
template <class T> static void to_device(T *device, const T *host, size_t count) {
  CHECK(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
}
template <class T> static void to_host(T *host, const T *device, size_t count) {
  CHECK(cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost));
}
template <class T> static T *on_device(const T *host, size_t count) {
  T *device;
  CHECK(cudaMalloc(&device, count * sizeof(T)));
  to_device(device, host, count);
  return device;
}
template <class T> static T *host_visible(size_t count = 1) {
  T *cell;
  CHECK(cudaMallocHost(&cell, count * sizeof(T)));
  return cell;
}

// An array on both sides. Subscripts read the host's copy, which `fetch` brings up to date.
template <class T> struct Array {
  const long count;
  T *const host = zeros<T>(count + 1), *device;

  template <class Value> Array(long length, Value value) : count(length) {
    for (long i = 0; i < count; i++) host[i] = value(i);
    device = on_device(host, count + 1);
    finish();
  }
  Array(long length, int seed) : Array(length, [=](long i) { return T(sample(i + seed)); }) {}
  explicit Array(long length) : Array(length, [](long) { return T(); }) {}
  Array(const Array &) = delete;
  ~Array() { free(host), cudaFree(device); }
  T operator[](long i) const { return host[i]; }
  void fetch() { to_host(host, device, count); }
};

// Accesses of 16 bytes, or of one element where an array ends.
template <class T> constexpr int wide = 16 / sizeof(T);
template <class T> __device__ __forceinline__ void load(T (&v)[1], const T *from) { v[0] = *from; }
template <class T> __device__ __forceinline__ void store(T *to, const T (&v)[1]) { *to = v[0]; }
#define WIDE_ACCESSES(T, Vector, count, unpack, ...)                     \
  __device__ __forceinline__ void load(T (&v)[count], const T *from) {   \
    const Vector w = *(const Vector *)from;                              \
    unpack;                                                              \
  }                                                                      \
  __device__ __forceinline__ void store(T *to, const T (&v)[count]) { *(Vector *)to = make_##Vector(__VA_ARGS__); }
WIDE_ACCESSES(float, float4, 4, (v[0] = w.x, v[1] = w.y, v[2] = w.z, v[3] = w.w), v[0], v[1], v[2], v[3])
WIDE_ACCESSES(int, int4, 4, (v[0] = w.x, v[1] = w.y, v[2] = w.z, v[3] = w.w), v[0], v[1], v[2], v[3])
WIDE_ACCESSES(double, double2, 2, (v[0] = w.x, v[1] = w.y), v[0], v[1])

#define UNROLLED(counter, count) _Pragma("unroll") for (int counter = 0; counter < (count); counter++)

// The arguments are a size and, if only one is to run, a program's name.
template <class Program, int count, class Run>
static int run_programs(const Program (&programs)[count], int argc, char **argv, Run run) {
  int multiprocessors = 0, threads = 0, found = 0, failures = 0;
  CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  CHECK(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  filling_blocks = multiprocessors * (threads / 256);
  for (const Program &program : programs)
    if (argc < 3 || !strcmp(argv[2], program.name)) found++, failures += run(program);
  if (!found) fprintf(stderr, "there is no reference for %s\n", argv[2]);
  return failures != 0;
}
