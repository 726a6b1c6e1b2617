/* OpenCL: the choice of platform and devices, and what each device can do. The calls are those of
   OpenCL 1.2, and of 2.0 for devices with shared virtual memory. */
#pragma once
#include "core/interop.h"

#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif
#pragma push_macro("CL_TARGET_OPENCL_VERSION")
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#undef CL_TARGET_OPENCL_VERSION
#pragma pop_macro("CL_TARGET_OPENCL_VERSION")

enum { O2C_CL_MOST = 64, O2C_CL_TEXT = 256 };
/* The most work-items in a group, on which the folds of device/opencl/team.cl rely. */
enum { O2C_CL_THREADS = 256 };

typedef struct {
  o2c_node node; /* keyed by the address */
  o2c_size bytes;
  cl_mem buffer; /* null for shared virtual memory */
} o2c_cl_block;

typedef struct {
  cl_platform_id platform;
  cl_device_id id;
  cl_context context;
  char name[O2C_CL_TEXT];
  unsigned features; /* the O2C_NEEDS_ flags that it serves */
  int rounds_correctly;
  o2c_size largest_block, max_threads;

  /* Guards the rest, and the arguments of this device's kernels from the first set to the launch. */
  pthread_mutex_t lock;
  o2c_node *blocks;
  o2c_cl_block origin; /* what pointers into no block are counted from */
  o2c_size block_count, allocated_bytes, generation;
  o2c_address next_address;
} o2c_cl_device;

static o2c_cl_device *o2c_cl_of(const o2c_device *device) { return (o2c_cl_device *)device->native; }
static int o2c_cl_has_svm(const o2c_cl_device *cl) { return (cl->features & O2C_NEEDS_STORED_POINTERS) != 0; }

static const char *o2c_cl_error_name(cl_int error) {
#define O2C_CL_CASE(o2c_error) \
  case o2c_error: return #o2c_error;
  switch (error) {
    O2C_CL_CASE(CL_DEVICE_NOT_FOUND) O2C_CL_CASE(CL_DEVICE_NOT_AVAILABLE) O2C_CL_CASE(CL_COMPILER_NOT_AVAILABLE)
    O2C_CL_CASE(CL_MEM_OBJECT_ALLOCATION_FAILURE) O2C_CL_CASE(CL_OUT_OF_RESOURCES) O2C_CL_CASE(CL_OUT_OF_HOST_MEMORY)
    O2C_CL_CASE(CL_MEM_COPY_OVERLAP) O2C_CL_CASE(CL_BUILD_PROGRAM_FAILURE) O2C_CL_CASE(CL_INVALID_VALUE)
    O2C_CL_CASE(CL_INVALID_COMMAND_QUEUE) O2C_CL_CASE(CL_INVALID_MEM_OBJECT) O2C_CL_CASE(CL_INVALID_BUILD_OPTIONS)
    O2C_CL_CASE(CL_INVALID_KERNEL_NAME) O2C_CL_CASE(CL_INVALID_ARG_INDEX) O2C_CL_CASE(CL_INVALID_ARG_VALUE)
    O2C_CL_CASE(CL_INVALID_ARG_SIZE) O2C_CL_CASE(CL_INVALID_KERNEL_ARGS) O2C_CL_CASE(CL_INVALID_WORK_GROUP_SIZE)
    O2C_CL_CASE(CL_INVALID_WORK_ITEM_SIZE) O2C_CL_CASE(CL_INVALID_OPERATION) O2C_CL_CASE(CL_INVALID_GLOBAL_WORK_SIZE)
  default: return "an error";
  }
#undef O2C_CL_CASE
}

/* A fault ends the program, so its text is never freed. */
static o2c_fault o2c_cl_fault(const char *call, cl_int error) {
  char text[O2C_CL_TEXT];
  if (error == CL_SUCCESS) return NULL;
  __builtin_snprintf(text, sizeof text, "%.*s gave %s (%d)", (int)strcspn(call, "("), call, o2c_cl_error_name(error), error);
  return o2c_copy_text(text);
}

/* Makes a call, unless `fault` is set already. */
#define O2C_CL_TRY(o2c_call) (void)(fault || (fault = o2c_cl_fault(#o2c_call, o2c_call)))
#define O2C_CL_ASK(o2c_id, o2c_what, o2c_result) \
  O2C_CL_TRY(clGetDeviceInfo(o2c_id, o2c_what, sizeof(o2c_result), &(o2c_result), NULL))

/* A choice is a position in the list, or part of a name in either case. */
static int o2c_cl_is_chosen(const char *choice, cl_uint position, const char *name) {
  char *rest;
  if (!choice) return 1;
  const long number = strtol(choice, &rest, 10);
  if (rest != choice && !*rest && number < O2C_CL_MOST) return number == (long)position;
  for (; *name; name++) {
    o2c_size i = 0;
    while (choice[i] && o2c_lower_case(choice[i]) == o2c_lower_case(name[i])) i++;
    if (!choice[i]) return 1;
  }
  return 0;
}

typedef struct {
  cl_platform_id platform;
  cl_device_id ids[O2C_CL_MOST];
  int count, accelerated;
} o2c_cl_choice;

/* The devices of one platform that the environment allows, CPUs only if there is nothing else.
   Every device is added to `seen`. One that cannot be asked is left out, as its driver is broken. */
static void o2c_cl_survey(o2c_cl_choice *choice, cl_uint position, char *seen, o2c_size room) {
  cl_device_id ids[O2C_CL_MOST];
  char platform[O2C_CL_TEXT], name[O2C_CL_TEXT];
  cl_uint count = 0, i;
  if (clGetPlatformInfo(choice->platform, CL_PLATFORM_NAME, sizeof platform, platform, NULL) ||
      clGetDeviceIDs(choice->platform, CL_DEVICE_TYPE_ALL, O2C_CL_MOST, ids, &count))
    return;
  for (i = 0; i < count && i < O2C_CL_MOST; i++) {
    const o2c_size used = strlen(seen);
    cl_device_type type = 0;
    if (clGetDeviceInfo(ids[i], CL_DEVICE_NAME, sizeof name, name, NULL) ||
        clGetDeviceInfo(ids[i], CL_DEVICE_TYPE, sizeof type, &type, NULL))
      continue;
    if (__builtin_snprintf(seen + used, room - used, "%splatform %u `%s` with device %u `%s`", used ? "; " : "",
                           position, platform, i, name) < 0)
      seen[used] = 0;
    if (!o2c_cl_is_chosen(o2c_environment("OMP2CUDA_OPENCL_PLATFORM"), position, platform) ||
        !o2c_cl_is_chosen(o2c_environment("OMP2CUDA_OPENCL_DEVICE"), i, name))
      continue;
    const int accelerated = (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR)) != 0;
    if (accelerated > choice->accelerated) choice->count = 0;
    choice->accelerated |= accelerated;
    if (accelerated == choice->accelerated) choice->ids[choice->count++] = ids[i];
  }
}

/* Takes the first platform with a GPU or an accelerator, or else the first with any device. */
static o2c_fault o2c_driver_count(int *count) {
  cl_platform_id platforms[O2C_CL_MOST];
  o2c_cl_choice best = {NULL, {NULL}, 0, 0};
  char seen[1024] = "";
  cl_uint platform_count = 0, i;
  if (clGetPlatformIDs(O2C_CL_MOST, platforms, &platform_count) || !platform_count) return "no OpenCL platform is installed";
  for (i = 0; i < platform_count && i < O2C_CL_MOST; i++) {
    o2c_cl_choice choice = {platforms[i], {NULL}, 0, 0};
    o2c_cl_survey(&choice, i, seen, sizeof seen);
    if (choice.count && (!best.count || choice.accelerated > best.accelerated)) best = choice;
  }
  if (!*seen) return "no OpenCL platform has a device";
  if (!best.count) o2c_fail("OMP2CUDA_OPENCL_PLATFORM and OMP2CUDA_OPENCL_DEVICE match none of these: %s", seen);
  o2c_all.native = o2c_host_copy(&best, sizeof best);
  *count = best.count;
  return NULL;
}

/* Gives a text that the caller frees. */
static o2c_fault o2c_cl_device_text(cl_device_id id, cl_device_info what, char **text) {
  o2c_fault fault = NULL;
  size_t bytes = 0;
  O2C_CL_TRY(clGetDeviceInfo(id, what, 0, NULL, &bytes));
  *text = O2C_NEW(char, bytes + 1);
  O2C_CL_TRY(clGetDeviceInfo(id, what, bytes, *text, NULL));
  return fault;
}

/* The build options with which `o2c_fence` of device/opencl/base.cl covers the whole device; null if
   none do. The standard has such a fence from 2.0 on, and makes it optional in 3.0. */
static const char *o2c_cl_fence_options(cl_device_id id) {
  const cl_bitfield wanted = CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
  cl_bitfield fences = 0, atomics = 0;
  cl_device_type type = 0;
  char language[O2C_CL_TEXT] = "", *extensions;
  /* Where a device does not know a question, the answer stays "no". */
  clGetDeviceInfo(id, CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, sizeof fences, &fences, NULL);
  clGetDeviceInfo(id, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, sizeof atomics, &atomics, NULL);
  clGetDeviceInfo(id, CL_DEVICE_OPENCL_C_VERSION, sizeof language, language, NULL);
  clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  const int is_nvidia = !o2c_cl_device_text(id, CL_DEVICE_EXTENSIONS, &extensions) && strstr(extensions, "cl_nv_compiler_options");
  free(extensions);
  if (is_nvidia) return "-cl-std=CL1.2 -DO2C_HAS_PTX";
  if ((fences & atomics & wanted) == wanted) return "-cl-std=CL3.0";
  if (!strncmp(language, "OpenCL C 2.", 11)) return "-cl-std=CL2.0";
  return type & CL_DEVICE_TYPE_CPU ? "-cl-std=CL1.2" : NULL;
}

static o2c_fault o2c_cl_find_features(o2c_device *device, o2c_cl_device *cl) {
  cl_device_svm_capabilities svm = 0;
  cl_device_fp_config single = 0;
  cl_bool is_unified = CL_FALSE;
  char *extensions;
  o2c_fault fault = o2c_cl_device_text(cl->id, CL_DEVICE_EXTENSIONS, &extensions);
  if (strstr(extensions, "cl_khr_fp64")) cl->features |= O2C_NEEDS_DOUBLE;
  if (strstr(extensions, "cl_khr_int64_base_atomics")) cl->features |= O2C_NEEDS_ATOMICS_64;
  free(extensions);
  O2C_CL_ASK(cl->id, CL_DEVICE_SINGLE_FP_CONFIG, single);
  cl->rounds_correctly = (single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  /* An OpenCL 1.2 device does not know this question. */
  if (clGetDeviceInfo(cl->id, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL) ||
      !o2c_environment_number("OMP2CUDA_OPENCL_SVM", 0, 1))
    svm = 0;
  if (svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
    cl->features |= O2C_NEEDS_STORED_POINTERS;
    device->meets |= O2C_UNIFIED_ADDRESS;
  }
  /* Kernels on the host's own processor run in this process, whether or not the driver offers all its memory. */
  O2C_CL_ASK(cl->id, CL_DEVICE_HOST_UNIFIED_MEMORY, is_unified);
  const int is_host = device->is_cpu && is_unified && (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
  if (is_host || (svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)) device->meets |= O2C_UNIFIED_SHARED_MEMORY;
  return fault;
}

static o2c_fault o2c_cl_find_limits(o2c_device *device, o2c_cl_device *cl) {
  enum { amd = 0x1002 };
  cl_ulong memory = 0, largest = 0;
  cl_uint units = 0, vendor = 0;
  cl_device_type type = 0;
  size_t items[O2C_CL_MOST] = {0};
  o2c_fault fault = NULL;
  O2C_CL_ASK(cl->id, CL_DEVICE_NAME, cl->name);
  O2C_CL_ASK(cl->id, CL_DEVICE_TYPE, type);
  O2C_CL_ASK(cl->id, CL_DEVICE_VENDOR_ID, vendor);
  O2C_CL_ASK(cl->id, CL_DEVICE_GLOBAL_MEM_SIZE, memory);
  O2C_CL_ASK(cl->id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest);
  O2C_CL_ASK(cl->id, CL_DEVICE_MAX_COMPUTE_UNITS, units);
  O2C_CL_ASK(cl->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, items);
  cl->largest_block = (o2c_size)largest;
  cl->max_threads = o2c_least(items[0], O2C_CL_THREADS);
  device->memory = (o2c_size)memory;
  device->multiprocessors = units;
  device->is_cpu = (type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
  device->warp = vendor == amd ? 64 : 32;
  device->max_teams = device->max_grid_threads = INT_MAX;
  return fault;
}

static o2c_fault o2c_driver_open(o2c_device *device) {
  const o2c_cl_choice *choice = (const o2c_cl_choice *)o2c_all.native;
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)choice->platform, 0};
  o2c_cl_device *cl = O2C_NEW(o2c_cl_device, 1);
  cl_int error = CL_SUCCESS;
  device->native = cl;
  cl->origin.bytes = 1;
  cl->platform = choice->platform;
  cl->id = choice->ids[device->number];
  pthread_mutex_init(&cl->lock, NULL);
  o2c_fault fault = o2c_cl_find_limits(device, cl);
  if (!fault) fault = o2c_cl_find_features(device, cl);
  if (!fault) cl->context = clCreateContext(properties, 1, &cl->id, NULL, NULL, &error);
  return fault ? fault : o2c_cl_fault("clCreateContext", error);
}

static o2c_property o2c_driver_property(const o2c_foreign *foreign, int which, o2c_property missing) {
  const o2c_cl_device *cl = o2c_cl_of(foreign->device);
  switch (which) {
  case O2C_IPR_FR_ID: return o2c_int_property("omp_interop_fr_t", O2C_IFR_OPENCL);
  case O2C_IPR_FR_NAME: return o2c_text_property("opencl");
  case O2C_IPR_VENDOR: return o2c_int_property("int", 0);
  case O2C_IPR_VENDOR_NAME: return o2c_text_property("unknown");
  case O2C_IPR_PLATFORM: return o2c_pointer_property("cl_platform_id", cl->platform);
  case O2C_IPR_DEVICE: return o2c_pointer_property("cl_device_id", cl->id);
  case O2C_IPR_DEVICE_CONTEXT: return o2c_pointer_property("cl_context", cl->context);
  case O2C_IPR_TARGETSYNC: return o2c_pointer_property("cl_command_queue", foreign->stream);
  default: return missing;
  }
}
