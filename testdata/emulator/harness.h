// What the emulator's test programs share. They are CUDA with -DO2C_CUDA, or HIP with -DO2C_HIP.
#ifdef O2C_HIP
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../runtime/api.h"

#define EXPECT(condition) \
  ((condition) ? (void)0 : (printf("%s:%d: expected %s\n", __FILE__, __LINE__, #condition), exit(3)))
#define OK(call) EXPECT(GPU(call) == GPU(Success))

template <class T> struct Exactly { typedef T Type; };

template <class... Parameters>
static GPU(Error_t) launch(void (*)(Parameters...), const void *code, GPU(Stream_t) stream, dim3 grid, dim3 block,
                           typename Exactly<Parameters>::Type... values) {
  void *arguments[] = {(void *)&values..., nullptr};
  return GPU(LaunchKernel)(code, grid, block, arguments, 0, stream);
}
#define TRY_LAUNCH(kernel, ...) launch(kernel, O2C_KERNEL_ADDRESS(kernel), __VA_ARGS__)
#define QUEUE(kernel, ...) EXPECT(TRY_LAUNCH(kernel, __VA_ARGS__) == GPU(Success))
#define RUN(kernel, ...) (QUEUE(kernel, nullptr, __VA_ARGS__), OK(DeviceSynchronize()))

template <class T> static T *fresh(size_t count = 1) {
  T *memory = nullptr;
  OK(Malloc((void **)&memory, count * sizeof(T)));
  return memory;
}

template <class T> static T *zeros(size_t count = 1) {
  T *memory = fresh<T>(count);
  OK(Memset(memory, 0, count * sizeof(T)));
  return memory;
}

template <class T> static void put(T *device, typename Exactly<T>::Type value) {
  OK(Memcpy(device, &value, sizeof value, GPU(MemcpyHostToDevice)));
}

template <class T> static T get(const T *device) {
  T value;
  OK(Memcpy(&value, device, sizeof value, GPU(MemcpyDeviceToHost)));
  return value;
}

// A program is a list of scenarios, and its argument names the one to run.
struct Scenario {
  const char *name;
  void (*run)();
};

template <size_t count> static int run_scenario(const Scenario (&scenarios)[count], int argc, char **argv) {
  for (const Scenario &scenario : scenarios)
    if (argc == 2 && !strcmp(argv[1], scenario.name)) return scenario.run(), 0;
  return puts("no such scenario"), 2;
}
