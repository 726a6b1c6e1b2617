/* Prints a line for each device of the back end that the argument names: its kind, a tab and its
   name. It loads the drivers itself, so it builds with no toolkit. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 64, CL_DEVICE_TYPE = 0x1000, CL_DEVICE_NAME = 0x102B, CL_DEVICE_TYPE_CPU = 2 };

static void *load(const char *const *names) {
  void *library = 0;
  while (*names && !library) library = dlopen(*names++, RTLD_LAZY);
  return library;
}

static void *find(void *library, const char *prefix, const char *rest) {
  char name[64];
  snprintf(name, sizeof name, "%s%s", prefix, rest);
  return library ? dlsym(library, name) : 0;
}

/* HIP copies CUDA's driver interface, but for the order of the words in one name. */
static void list_cards(void *library, const char *prefix, const char *count_name) {
  int (*start)(unsigned) = (int (*)(unsigned))find(library, prefix, "Init");
  int (*get_count)(int *) = (int (*)(int *))find(library, prefix, count_name);
  int (*get_name)(char *, int, int) = (int (*)(char *, int, int))find(library, prefix, "DeviceGetName");
  char name[256];
  int count = 0, device;
  if (!start || !get_count || !get_name || start(0) || get_count(&count)) return;
  for (device = 0; device < count; device++)
    if (!get_name(name, sizeof name, device)) printf("accelerator\t%s\n", name);
}

static void list_opencl(void *library) {
  typedef int platforms_function(unsigned, void **, unsigned *);
  typedef int devices_function(void *, unsigned long long, unsigned, void **, unsigned *);
  typedef int info_function(void *, unsigned, size_t, void *, size_t *);
  platforms_function *get_platforms = (platforms_function *)find(library, "cl", "GetPlatformIDs");
  devices_function *get_devices = (devices_function *)find(library, "cl", "GetDeviceIDs");
  info_function *get_info = (info_function *)find(library, "cl", "GetDeviceInfo");
  void *platforms[MOST], *devices[MOST];
  unsigned platform_count = 0, device_count, p, d;
  if (!get_platforms || !get_devices || !get_info || get_platforms(MOST, platforms, &platform_count)) return;
  for (p = 0; p < platform_count && p < MOST; p++) {
    if (get_devices(platforms[p], 0xffffffff, MOST, devices, &device_count)) continue;
    for (d = 0; d < device_count && d < MOST; d++) {
      char name[1024];
      unsigned long long type;
      if (get_info(devices[d], CL_DEVICE_TYPE, sizeof type, &type, 0)) continue;
      if (get_info(devices[d], CL_DEVICE_NAME, sizeof name, name, 0)) continue;
      printf("%s\t%s\n", type & CL_DEVICE_TYPE_CPU ? "processor" : "accelerator", name);
    }
  }
}

int main(int argc, char **argv) {
  static const char *const cuda[] = {"libcuda.so.1", 0};
  static const char *const hip[] = {"libamdhip64.so", "/opt/rocm/lib/libamdhip64.so", 0};
  static const char *const opencl[] = {"libOpenCL.so.1", 0};
  if (argc != 2) return 2;
  if (!strcmp(argv[1], "CUDA")) list_cards(load(cuda), "cu", "DeviceGetCount");
  if (!strcmp(argv[1], "HIP")) list_cards(load(hip), "hip", "GetDeviceCount");
  if (!strcmp(argv[1], "OpenCL")) list_opencl(load(opencl));
  return 0;
}
