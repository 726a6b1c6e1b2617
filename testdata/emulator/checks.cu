// Each check of the emulator. A scenario makes its mistake when MISTAKE is set in the environment,
// and otherwise comes as near to it as a right program can.
#include "harness.h"

#include <assert.h>
#include <initializer_list>

static const bool mistake = getenv("MISTAKE");

// ---- Memory ----

static __global__ void read_kernel(const int *from, int *to) { *to = *from; }
static __global__ void write_kernel(int *to) { *to = 1; }

// Reads the host's word, or a device copy of it.
static void read_host(int *word) {
  int *copy = fresh<int>(), *result = fresh<int>();
  put(copy, *word = 7);
  RUN(read_kernel, 1, 1, mistake ? word : copy, result);
  EXPECT(get(result) == 7);
}

static void host_heap() { read_host((int *)malloc(sizeof(int))); }
static void host_stack() {
  int word;
  read_host(&word);
}
static void host_global() {
  static int word;
  read_host(&word);
}

static __global__ void memcpy_kernel(char *to, const char *from, size_t bytes) { memcpy(to, from, bytes); }
static void host_memcpy() {
  char host[40] = {};
  RUN(memcpy_kernel, 1, 1, fresh<char>(40), mistake ? host : zeros<char>(40), 40);
}

static void host_touches_device() {
  int *device = zeros<int>();
  OK(DeviceSynchronize());
  EXPECT((mistake ? *(volatile int *)device : get(device)) == 0);
}

static void past_the_end() { RUN(write_kernel, 1, 1, fresh<int>(5) + 4 + mistake); }
static void before_the_start() { RUN(write_kernel, 1, 1, fresh<int>(5) - mistake); }
static void misaligned() { RUN(write_kernel, 1, 1, (int *)(fresh<char>(16) + (mistake ? 2 : 4))); }
static void null_pointer() { RUN(write_kernel, 1, 1, mistake ? nullptr : fresh<int>()); }

static __global__ void vector_kernel(float *memory) { *(float4 *)memory = make_float4(1, 2, 3, 4); }
static void misaligned_vector() { RUN(vector_kernel, 1, 1, fresh<float>(8) + (mistake ? 2 : 4)); }

static void freed() {
  int *first = fresh<int>(), *second = fresh<int>();
  OK(Free(first));
  RUN(write_kernel, 1, 1, mistake ? first : second);
}

static void freed_twice() {
  int *first = fresh<int>(), *second = fresh<int>();
  OK(Free(first));
  OK(Free(mistake ? first : second));
}

static __global__ void follow_kernel(int **slot) { **slot = 1; }
static void unset_pointer() {
  int **slot = fresh<int *>();
  if (!mistake) put(slot, fresh<int>());
  RUN(follow_kernel, 1, 1, slot);
}

static void copy_too_long() {
  int host[3] = {};
  OK(Memcpy(fresh<int>(2), host, 2 * sizeof(int) + mistake, GPU(MemcpyHostToDevice)));
}

static void copy_backwards() {
  int host = 0;
  OK(Memcpy(fresh<int>(), &host, sizeof host, mistake ? GPU(MemcpyDeviceToHost) : GPU(MemcpyHostToDevice)));
}

static void other_device() {
  int *first = fresh<int>();
  OK(SetDevice(1));
  RUN(write_kernel, 1, 1, mistake ? first : fresh<int>());
}

static __global__ void peek_kernel(int reader) {
  __shared__ volatile int *published;
  volatile int own = 1;
  if (threadIdx.x == 0) published = &own;
  __syncthreads();
  if ((int)threadIdx.x == reader) *published = 2;
  __syncthreads();
}
static void other_thread() { RUN(peek_kernel, 1, 2, mistake); }

// ---- Limits ----

struct Parameters {
  char bytes[4096];
};
static __global__ void idle_kernel() {}
static __global__ void __launch_bounds__(128) bounded_kernel() {}
static __global__ void full_kernel(Parameters) {}
static __global__ void overfull_kernel(Parameters, char) {}

static void block_size() { RUN(idle_kernel, 1, 1024 + mistake); }
static void launch_bounds() { RUN(bounded_kernel, 1, 128 + mistake); }
static void grid_size() { RUN(idle_kernel, dim3(1, 65535 + mistake), 1); }
static void empty_grid() { RUN(idle_kernel, !mistake, 1); }
static void parameter_bytes() { mistake ? RUN(overfull_kernel, 1, 1, {}, 0) : RUN(full_kernel, 1, 1, {}); }

#ifdef O2C_HIP
enum { shared_limit = 64 << 10 };
#else
enum { shared_limit = 48 << 10 };
#endif
template <int bytes> static __global__ void shared_kernel(int index) {
  __shared__ volatile char tile[bytes];
  tile[index] = 1;
}
static void shared_bytes() { mistake ? RUN(shared_kernel<shared_limit + 1>, 1, 1, 0) : RUN(shared_kernel<shared_limit>, 1, 1, 0); }

static __device__ __attribute__((noinline)) int descend(int depth) {
  volatile char frame[1024];
  frame[depth] = 1;
  return depth ? descend(depth - 1) + frame[depth] : 0;
}
static __global__ void deep_kernel(int depth) { descend(depth); }
static void stack_depth() {
  OK(DeviceSetLimit(GPU(LimitStackSize), 16 << 10));
  RUN(deep_kernel, 1, 1, mistake ? 20 : 10);
}

template <int bytes> static __global__ void frame_kernel(int *result) {
  volatile char frame[bytes];
  frame[*result] = 1;
  *result = frame[*result];
}
static void frame_bytes() { mistake ? RUN(frame_kernel<130 << 10>, 1, 1, zeros<int>()) : RUN(frame_kernel<120 << 10>, 1, 1, zeros<int>()); }

static __global__ void subscript_kernel(int *result, int last) {
  int first[4], second[2][3] = {};
  for (int i = 0; i <= last; i++) first[i] = second[0][i + 2];
  *result = first[3];
}
static void local_subscript() { RUN(subscript_kernel, 1, 1, fresh<int>(), 3 + mistake); }

#ifndef O2C_HIP
// Each thread frees its memory before the next one starts, which on a card they would all hold at once.
static __global__ void heap_kernel() {
  void *memory = malloc(1024);
  assert(memory);
  free(memory);
}
static void heap_of_a_wave() { RUN(heap_kernel, 32 + mistake, 256); }

static __global__ void print_kernel(const char *format) { printf(format, 1ul); }
static void print(const char *format, unsigned blocks) {
  char *copy = fresh<char>(16);
  OK(Memcpy(copy, format, strlen(format) + 1, GPU(MemcpyHostToDevice)));
  RUN(print_kernel, blocks, 1, copy);
}
static void printf_size() { print(mistake ? "%zu" : "%lu", 1); }
static void printf_buffer() { print("%1024lu", 1024 + mistake); }
#endif

// ---- Threads ----

static __global__ void barrier_kernel(unsigned split) {
  if (threadIdx.x < split) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}
static void divergent_barrier() { RUN(barrier_kernel, 1, 100, 100 - mistake); }

static __global__ void divide_kernel(int *result, int divisor) { *result = 7 / divisor; }
static void division() { RUN(divide_kernel, 1, 1, fresh<int>(), !mistake); }

static __global__ void assert_kernel(unsigned limit) { assert(threadIdx.x < limit); }
static void assertion() { RUN(assert_kernel, 1, 4, 4 - mistake); }

#ifndef O2C_HIP
static __global__ void shuffle_kernel(unsigned lanes) {
  if (threadIdx.x < lanes) __shfl_down_sync(~0u, 1, 1);
  __syncthreads();
}
static void divergent_warp() { RUN(shuffle_kernel, 1, 32, 32 - mistake); }
#endif

// ---- Scenarios that print what they saw ----

static __global__ void poison_kernel(float *out) {
  __shared__ float slot;
  out[blockIdx.x] = *(volatile float *)&slot;
  slot = 0;
}
static void poison() {
  float *seen = fresh<float>(2);
  RUN(poison_kernel, 2, 1, seen);
  const float values[] = {get(fresh<float>()), get(seen), get(seen + 1), get(zeros<float>())};
  for (float value : values) printf("%s ", value != value ? "nan" : "number");
}

static void missing_wait() {
  GPU(Stream_t) stream;
  int *device = zeros<int>(), host = -1;
  OK(StreamCreate(&stream));
  QUEUE(write_kernel, stream, 1, 1, device);
  OK(MemcpyAsync(&host, device, sizeof host, GPU(MemcpyDeviceToHost), stream));
  printf("before %d, ", host);
  OK(StreamSynchronize(stream));
  printf("after %d", host);
}

static void stream_order() {
  for (unsigned flags : {GPU(StreamDefault), GPU(StreamNonBlocking)}) {
    GPU(Stream_t) stream;
    int *device = fresh<int>();
    put(device, 0);
    OK(DeviceSynchronize());
    OK(StreamCreateWithFlags(&stream, flags));
    QUEUE(write_kernel, stream, 1, 1, device);
    printf("%s %d ", flags ? "independent" : "blocking", get(device));
  }
}

// A kernel writes a word in one stream. In another, a kernel or a copy reads it, and a kernel writes its neighbour.
static void two_streams(bool copies) {
  GPU(Stream_t) first, second;
  GPU(Event_t) written;
  int *words = zeros<int>(3);
  OK(StreamCreate(&first));
  OK(StreamCreate(&second));
  OK(EventCreate(&written));
  QUEUE(write_kernel, first, 1, 1, words);
  OK(EventRecord(written, first));
  QUEUE(write_kernel, second, 1, 1, words + 1);
  if (!mistake) OK(StreamWaitEvent(second, written, 0));
  if (copies) OK(MemcpyAsync(words + 2, words, sizeof(int), GPU(MemcpyDeviceToDevice), second));
  else QUEUE(read_kernel, second, 1, 1, (const int *)words, words + 2);
  OK(StreamSynchronize(first));
  // The host has waited for the first stream, so this needs no event.
  QUEUE(read_kernel, second, 1, 1, (const int *)words, words + 1);
  EXPECT(get(words + 2) == 1);
}
static void event_for_a_kernel() { two_streams(false); }
static void event_for_a_copy() { two_streams(true); }

static __global__ void last_kernel(int *out) { out[0] = blockIdx.x * blockDim.x + threadIdx.x, out[1] = warpSize; }
static void describe() {
  int *out = fresh<int>(2), devices = 0;
  RUN(last_kernel, 2, 5, out);
  OK(GetDeviceCount(&devices));
  printf("last %d warp %d devices %d", get(out), get(out + 1), devices);
}

static __global__ void dense_kernel(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
static __global__ void strided_kernel(float *x) { x[8 * threadIdx.x] = 1; }
static __global__ void shifted_kernel(float *x) { x[threadIdx.x + 1] = 1; }
static __global__ void wide_kernel(float4 *x) { x[threadIdx.x] = make_float4(1, 2, 3, 4); }
static __global__ void uniform_kernel(volatile float *x, int rounds) {
  __shared__ volatile float slot;
  for (int i = 0; i < rounds; i++) slot = slot + x[i];
}
static void sectors() {
  float *x = zeros<float>(512);
  for (int round = 0; round < 2; round++) RUN(dense_kernel, 2, 64, x);
  RUN(strided_kernel, 1, 64, x);
  RUN(shifted_kernel, 1, 64, x);
  RUN(wide_kernel, 1, 64, (float4 *)x);
  RUN(uniform_kernel, 1, 64, x, 3);
}

#define SCENARIO(name) {#name, name}

int main(int argc, char **argv) {
  const Scenario scenarios[] = {
      SCENARIO(host_heap), SCENARIO(host_stack), SCENARIO(host_global), SCENARIO(host_memcpy),
      SCENARIO(host_touches_device), SCENARIO(past_the_end), SCENARIO(before_the_start), SCENARIO(misaligned),
      SCENARIO(misaligned_vector), SCENARIO(null_pointer), SCENARIO(freed), SCENARIO(freed_twice),
      SCENARIO(unset_pointer), SCENARIO(copy_too_long), SCENARIO(copy_backwards), SCENARIO(other_device),
      SCENARIO(other_thread), SCENARIO(block_size), SCENARIO(launch_bounds), SCENARIO(grid_size), SCENARIO(empty_grid),
      SCENARIO(parameter_bytes), SCENARIO(shared_bytes), SCENARIO(stack_depth), SCENARIO(divergent_barrier),
      SCENARIO(division), SCENARIO(assertion), SCENARIO(poison), SCENARIO(missing_wait), SCENARIO(stream_order),
      SCENARIO(frame_bytes), SCENARIO(local_subscript), SCENARIO(describe), SCENARIO(sectors),
      SCENARIO(event_for_a_kernel), SCENARIO(event_for_a_copy),
#ifndef O2C_HIP
      SCENARIO(divergent_warp), SCENARIO(heap_of_a_wave), SCENARIO(printf_size), SCENARIO(printf_buffer),
#endif
  };
  return run_scenario(scenarios, argc, argv);
}
