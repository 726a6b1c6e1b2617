/* What generated host code calls. Valid as C89 with GNU extensions and as C++, and it includes no
   header of the C library, so it cannot clash with the user's names. Macro bodies expand among
   the user's macros, so every name in them starts with o2c_ or O2C_.

   The including file defines one of O2C_CUDA, O2C_HIP, O2C_OPENCL and O2C_SPARK. */
#pragma once

#if defined(O2C_CUDA)
#define O2C_SYMBOL_PREFIX "o2c_cuda_v1_"
#elif defined(O2C_HIP)
#define O2C_SYMBOL_PREFIX "o2c_hip_v1_"
#elif defined(O2C_SPARK)
#define O2C_SYMBOL_PREFIX "o2c_spark_v1_"
#elif defined(O2C_OPENCL)
#define O2C_SYMBOL_PREFIX "o2c_opencl_v1_"
#else
#error "define O2C_CUDA, O2C_HIP, O2C_OPENCL or O2C_SPARK before including omp2cuda_runtime.h"
#endif
#define O2C_SYMBOL(o2c_name) __asm__(O2C_SYMBOL_PREFIX #o2c_name)

#ifdef __cplusplus
#define O2C_EXTERN extern "C"
#else
#define O2C_EXTERN extern
#endif
#define O2C_API O2C_EXTERN __attribute__((__visibility__("default")))
#define O2C_COUNT(o2c_array) ((int)(sizeof(o2c_array) / sizeof *(o2c_array)))

typedef __SIZE_TYPE__ o2c_size;
__extension__ typedef long long o2c_count;

/* ---- Maps ---- */

enum {
  O2C_ALLOC = 0,
  O2C_RELEASE = 0,
  O2C_TO = 1 << 0,
  O2C_FROM = 1 << 1,
  O2C_TOFROM = O2C_TO | O2C_FROM,
  O2C_DELETE = 1 << 2,
  O2C_ALWAYS = 1 << 3,
  O2C_PRESENT = 1 << 4,
  /* No clause names the item. If part of it is mapped already, that part serves. */
  O2C_IMPLICIT = 1 << 5,
  /* A struct of which only members are mapped. It copies nothing: it makes one entry that spans
     those other items of the list, and those of their attached pointers, that lie inside it. */
  O2C_PARTS = 1 << 6,
  /* A scalar that the region's kernels touch only to combine a reduction across teams with it. If it
     is not mapped already, it may live in page-locked host memory, which saves both copies. */
  O2C_RESULT = 1 << 7,
  /* No array: a pointer just past its end belongs to its neighbour. */
  O2C_SINGLE = 1 << 8,
  /* It shares an entry with the list's other sections of its array: a kernel has one address for all. */
  O2C_JOINED = 1 << 9
};

typedef struct {
  const char *o2c_name;
  unsigned o2c_flags;
  const volatile void *o2c_base;    /* the array, or the pointer's value; the object itself */
  const volatile void *o2c_begin;   /* the first mapped byte */
  o2c_size o2c_bytes;               /* 0 only looks `o2c_begin` up, for attachment or an argument */
  const volatile void *o2c_pointer; /* where the base pointer is stored, to attach it; or null */
} o2c_map;

/* object */
#define O2C_OBJECT(o2c_how, o2c_item) \
  {#o2c_item, (unsigned)(o2c_how), &(o2c_item), &(o2c_item), sizeof(o2c_item), 0}
#define O2C_SCALAR(o2c_how, o2c_item) \
  {#o2c_item, (unsigned)(o2c_how) | O2C_SINGLE, &(o2c_item), &(o2c_item), sizeof(o2c_item), 0}
/* array[lower:length], or pointer[lower:length] where the pointer itself is not on the device */
#define O2C_SECTION(o2c_how, o2c_item, o2c_lower, o2c_length)                         \
  {#o2c_item, (unsigned)(o2c_how), (o2c_item), (o2c_item) + (o2c_lower),              \
   (o2c_size)(o2c_length) * sizeof *(o2c_item), 0}
/* pointer[lower:length]; if the pointer is on the device, its copy there is attached */
#define O2C_POINTEE(o2c_how, o2c_item, o2c_lower, o2c_length)                         \
  {#o2c_item, (unsigned)(o2c_how), (o2c_item), (o2c_item) + (o2c_lower),              \
   (o2c_size)(o2c_length) * sizeof *(o2c_item), &(o2c_item)}
/* The same for a part of a struct or an array, which kernels reach from the address `o2c_from`. */
#define O2C_OBJECT_IN(o2c_how, o2c_from, o2c_item) \
  {#o2c_item, (unsigned)(o2c_how), (o2c_from), &(o2c_item), sizeof(o2c_item), 0}
#define O2C_SECTION_IN(o2c_how, o2c_from, o2c_item, o2c_lower, o2c_length)            \
  {#o2c_item, (unsigned)(o2c_how), (o2c_from), (o2c_item) + (o2c_lower),              \
   (o2c_size)(o2c_length) * sizeof *(o2c_item), 0}
/* Anything else, spelt out. */
#define O2C_BYTES(o2c_how, o2c_text, o2c_from, o2c_first, o2c_length, o2c_attach) \
  {o2c_text, (unsigned)(o2c_how), (o2c_from), (o2c_first), (o2c_size)(o2c_length), (o2c_attach)}

/* The bytes from the first to the last of `length` items of `inner` bytes, `stride` apart. */
static __inline__ o2c_size o2c_extent(o2c_size o2c_length, o2c_size o2c_stride, o2c_size o2c_inner) {
  return o2c_length && o2c_inner ? (o2c_length - 1) * o2c_stride + o2c_inner : 0;
}

/* A list whose length is known only at run time, for mappers and iterators. Starts as {0, 0, 0}. */
typedef struct {
  o2c_map *o2c_items;
  int o2c_length, o2c_capacity;
} o2c_map_list;
O2C_API void o2c_append(o2c_map_list *, const o2c_map *, int) O2C_SYMBOL(append);
O2C_API void o2c_free_list(o2c_map_list *) O2C_SYMBOL(free_list);

/* ---- Data constructs and regions ---- */

/* The device argument is a device number, the host's number, or one of these. O2C_HOST equals
   omp_initial_device. */
enum { O2C_HOST = -1, O2C_DEFAULT_DEVICE = -0x7fff };

typedef struct {
  const char *o2c_function; /* the user's function, for messages */
  int o2c_device;           /* O2C_HOST if the construct stayed there */
  const o2c_map *o2c_maps;  /* the caller's, alive until the region ends */
  int o2c_map_count;
  void *o2c_state;          /* the runtime's own */
} o2c_region;

/* Maps the list. Returns 0, with nothing mapped, if the construct is to stay on the host.
   The order of a list does not matter, items may overlap, and a construct counts once in the
   reference count of each entry. */
O2C_API int o2c_begin_in(const char *, o2c_region *, int, const o2c_map *, int) O2C_SYMBOL(begin);
/* The same for regions that run as one, on the default device. It also returns 0 if an item with O2C_PRESENT is not
   there, or if the other items, which the regions would not all hold at once, take too much memory. */
O2C_API int o2c_begin_fused_in(const char *, o2c_region *, const o2c_map *, int) O2C_SYMBOL(begin_fused);
/* Unmaps the list and waits for the device. Does nothing if the construct stayed on the host. */
O2C_API void o2c_end(o2c_region *) O2C_SYMBOL(end);
/* As o2c_end, but waits only for what it copies back; an o2c_wait or o2c_end must follow. */
O2C_API void o2c_end_queued(o2c_region *) O2C_SYMBOL(end_queued);
/* Waits for the work that this thread has queued, if there is any. */
O2C_API void o2c_wait(void) O2C_SYMBOL(wait);
/* A call of a function that cannot observe queued work. It leaves its waits to the caller. */
enum { O2C_FOR_REGIONS, O2C_FOR_TASKS };
O2C_API void o2c_take_over_wait(int, int) O2C_SYMBOL(take_over_wait);
#define O2C_CALLER_WAITS(o2c_which, ...) (o2c_take_over_wait(o2c_which, 1), (void)(__VA_ARGS__), o2c_take_over_wait(o2c_which, -1))
#define O2C_QUEUED(...) O2C_CALLER_WAITS(O2C_FOR_REGIONS, __VA_ARGS__)
#define O2C_NOWAIT(...) O2C_CALLER_WAITS(O2C_FOR_TASKS, __VA_ARGS__)
/* Between these two, the arrays that regions map may stay on the device. The second copies them back. */
O2C_API void o2c_keep_data(void) O2C_SYMBOL(keep_data);
O2C_API void o2c_return_data_in(const char *) O2C_SYMBOL(return_data);
/* In these two, an empty item counts for the entry that it points into, as with gcc and clang. */
O2C_API void o2c_enter_data_in(const char *, int, const o2c_map *, int) O2C_SYMBOL(enter_data);
O2C_API void o2c_exit_data_in(const char *, int, const o2c_map *, int) O2C_SYMBOL(exit_data);
O2C_API void o2c_update_in(const char *, int, const o2c_map *, int) O2C_SYMBOL(update);

#define O2C_FUNCTION (__extension__ __func__)
#define o2c_begin(o2c_r, o2c_d, o2c_m, o2c_n) o2c_begin_in(O2C_FUNCTION, o2c_r, o2c_d, o2c_m, o2c_n)
#define o2c_begin_fused(o2c_r, o2c_m, o2c_n) o2c_begin_fused_in(O2C_FUNCTION, o2c_r, o2c_m, o2c_n)
#define o2c_return_data() o2c_return_data_in(O2C_FUNCTION)
#define o2c_enter_data(o2c_d, o2c_m, o2c_n) o2c_enter_data_in(O2C_FUNCTION, o2c_d, o2c_m, o2c_n)
#define o2c_exit_data(o2c_d, o2c_m, o2c_n) o2c_exit_data_in(O2C_FUNCTION, o2c_d, o2c_m, o2c_n)
#define o2c_update(o2c_d, o2c_m, o2c_n) o2c_update_in(O2C_FUNCTION, o2c_d, o2c_m, o2c_n)

/* For use_device_ptr and use_device_addr: the device's address for a host address, which may be
   the base of a mapped section. An address that is not mapped comes back unchanged. */
O2C_API void *o2c_device_address(const o2c_region *, const volatile void *) O2C_SYMBOL(device_address);

/* ---- Target tasks ---- */

typedef struct {
  const volatile void *o2c_item; /* null for all memory */
  int o2c_writes;
} o2c_dependence;
#define O2C_IN(o2c_item) {&(o2c_item), 0}
#define O2C_OUT(o2c_item) {&(o2c_item), 1}
#define O2C_ALL_MEMORY {0, 1}

/* Whether tasks go to streams here, as they do outside any host `parallel`. Elsewhere they are the host's tasks. */
O2C_API int o2c_has_streams(void) O2C_SYMBOL(has_streams);
/* With streams, the construct between these two only queues its work. An o2c_taskwait must follow. */
O2C_API void o2c_begin_task_in(const char *, int, const o2c_dependence *, int) O2C_SYMBOL(begin_task);
O2C_API void o2c_end_task(void) O2C_SYMBOL(end_task);
/* Completes this thread's tasks in streams: those that the dependences ask for, or all. */
O2C_API void o2c_await_in(const char *, const o2c_dependence *, int) O2C_SYMBOL(await);
O2C_API void o2c_taskwait_in(const char *) O2C_SYMBOL(taskwait);
#define o2c_begin_task(o2c_d, o2c_m, o2c_n) o2c_begin_task_in(O2C_FUNCTION, o2c_d, o2c_m, o2c_n)
#define o2c_await(o2c_m, o2c_n) o2c_await_in(O2C_FUNCTION, o2c_m, o2c_n)
#define o2c_taskwait() o2c_taskwait_in(O2C_FUNCTION)

/* ---- Start-up ---- */

#define O2C_JOIN(o2c_left, o2c_right) o2c_left##o2c_right
#define O2C_NUMBERED(o2c_name, o2c_number) O2C_JOIN(o2c_name, o2c_number)

/* Runs the function before all of the program's constructors, whose priorities start at 101.
   Compilers warn of a lower priority in the attribute, so this names its section instead. */
#define O2C_RUN_FIRST(o2c_function)                           \
  __attribute__((__used__, __section__(".init_array.00100"))) \
  static void (*O2C_JOIN(o2c_first_, o2c_function))(void) = o2c_function;

/* At file scope, in a file whose exit handlers may use a device. A driver shuts down in a handler of
   its own, and handlers run in reverse order, so it has to start before the program registers any. */
#if defined(O2C_SPARK)
#define O2C_HAS_EXIT_HANDLERS
#elif defined(O2C_OPENCL) && defined(__gnu_linux__)
/* An OpenCL compiler registers more handlers whenever it first runs, and is of no use after them.
   `exit` begins with the thread's own destructors, so one of those runs this module's handlers. */
O2C_EXTERN void *o2c_module __asm__("__dso_handle") __attribute__((__visibility__("hidden")));
O2C_API void o2c_run_handlers_of(void *) __asm__("__cxa_finalize");
O2C_API int o2c_at_thread_exit(void (*)(void *), void *, void *) __asm__("__cxa_thread_atexit_impl");
#define O2C_HAS_EXIT_HANDLERS                                                                                \
  static void o2c_hasten_handlers(void) {                                                                    \
    if (o2c_module) o2c_at_thread_exit(o2c_run_handlers_of, o2c_module, &o2c_module);                        \
  }                                                                                                          \
  O2C_RUN_FIRST(o2c_hasten_handlers)
#else
#define O2C_HAS_EXIT_HANDLERS                                         \
  static void o2c_start_driver(void) { (void)o2c_get_num_devices(); } \
  O2C_RUN_FIRST(o2c_start_driver)
#endif

/* ---- Requirements ---- */

enum { O2C_UNIFIED_ADDRESS = 1, O2C_UNIFIED_SHARED_MEMORY = 2 };
/* Stops the program unless every device meets the requirements. Under unified shared memory, maps
   allocate and copy nothing, and kernels get the host's addresses. */
O2C_API void o2c_require(unsigned) O2C_SYMBOL(require);
/* The emulator reads `o2c_requirements`, to be a device that meets them. */
#define O2C_REQUIRES(o2c_flags)                                                       \
  O2C_API unsigned o2c_requirements;                                                  \
  __attribute__((__weak__)) unsigned o2c_requirements = o2c_flags;                    \
  static void O2C_NUMBERED(o2c_requires_, __LINE__)(void) { o2c_require(o2c_flags); } \
  O2C_RUN_FIRST(O2C_NUMBERED(o2c_requires_, __LINE__))

/* Older generated files say so that their kernels recurse. Newer ones use O2C_STACK. */
O2C_API void o2c_expect_recursion(void) O2C_SYMBOL(expect_recursion);
#define O2C_KERNELS_RECURSE                                         \
  static void o2c_kernels_recurse(void) { o2c_expect_recursion(); } \
  O2C_RUN_FIRST(o2c_kernels_recurse)

/* ---- Variables that live on the device ---- */

enum {
  O2C_INITIALIZED, /* each device's copy starts with the value that the host's has before main */
  O2C_ZEROED,      /* each device's copy starts as zeros */
  O2C_LINKED       /* `link`: it is on a device only while a map clause puts it there */
};
/* Makes the variable a permanent entry of every device's table, under a key that is unique in the
   program. It is called before main, touches no device, and may be repeated. */
O2C_API void o2c_declare(const char *, const volatile void *, o2c_size, int) O2C_SYMBOL(declare);
#define O2C_DECLARE_TARGET(o2c_item, o2c_key, o2c_kind)            \
  static void o2c_declare_##o2c_item(void) {                       \
    o2c_declare(o2c_key, &(o2c_item), sizeof(o2c_item), o2c_kind); \
  }                                                                \
  O2C_RUN_FIRST(o2c_declare_##o2c_item)

/* The variable holds a pointer at this offset, and at each stride after it. In a device's copy it is to lead to
   that device's copy of a declared variable or, with O2C_TO_TEXT, of any string. */
enum { O2C_TO_VARIABLE = 2, O2C_TO_TEXT };
O2C_API void o2c_declare_pointers(const volatile void *, o2c_size, o2c_size, o2c_size, int) O2C_SYMBOL(declare_pointers);
#define O2C_DECLARE_POINTERS(o2c_item, o2c_offset, o2c_stride, o2c_kind)                     \
  static void o2c_pointers_##o2c_offset##_##o2c_item(void) {                                 \
    o2c_declare_pointers(&(o2c_item), sizeof(o2c_item), o2c_offset, o2c_stride, o2c_kind);   \
  }                                                                                          \
  O2C_RUN_FIRST(o2c_pointers_##o2c_offset##_##o2c_item)

/* ---- Kernels ---- */

/* A trailing parameter of a kernel that the launch does not pass: the runtime supplies it. After
   the parameters, the list may say what the kernel's threads need of the device. */
typedef struct {
  int o2c_kind;
  const char *o2c_key;
  o2c_size o2c_bytes;
  const void *o2c_image;
} o2c_ambient;
enum {
  O2C_AMBIENT_END,
  O2C_AMBIENT_VARIABLE,     /* pointer to the declared variable; an absent linked one gives null */
  O2C_AMBIENT_STATIC,       /* pointer to permanent memory, made from the image or zeros at first use */
  O2C_AMBIENT_DEVICE_NUM,   /* int */
  O2C_AMBIENT_NUM_DEVICES,  /* int */
  O2C_AMBIENT_MAX_TEAMS,    /* int */
  O2C_AMBIENT_THREAD_LIMIT, /* int: the clause's or the environment's limit, clamped to the kernel's */
  O2C_AMBIENT_MAX_THREADS,  /* int: what `omp_get_max_threads` gives */
  O2C_AMBIENT_PER_TEAM,     /* pointer to scratch memory for a local variable, as O2C_PER_TEAM */
  O2C_AMBIENT_PER_THREAD,   /* the same, as O2C_PER_THREAD */
  O2C_AMBIENT_FIRST_X,      /* the number of the first iteration along x that this launch covers, in so many bytes */
  O2C_AMBIENT_FIRST_Y,
  O2C_AMBIENT_FIRST_Z,
  O2C_AMBIENT_STACK,        /* no parameter: the bytes of stack for a thread that calls this recursive function */
  O2C_AMBIENT_HEAP          /* no parameter: the bytes of the heap that a thread may hold */
};
#define O2C_VARIABLE(o2c_key) {O2C_AMBIENT_VARIABLE, o2c_key, 0, 0}
#define O2C_STATIC(o2c_key, o2c_length, o2c_first) {O2C_AMBIENT_STATIC, o2c_key, o2c_length, o2c_first}
/* OpenCL has no heap, so kernels keep one in permanent memory that the runtime sizes. */
#define O2C_HEAP_KEY "the heap"
#define O2C_OWN_HEAP O2C_STATIC(O2C_HEAP_KEY, 0, 0)
#define O2C_DEVICE_NUM {O2C_AMBIENT_DEVICE_NUM, 0, 0, 0}
#define O2C_NUM_DEVICES {O2C_AMBIENT_NUM_DEVICES, 0, 0, 0}
#define O2C_MAX_TEAMS {O2C_AMBIENT_MAX_TEAMS, 0, 0, 0}
#define O2C_THREAD_LIMIT {O2C_AMBIENT_THREAD_LIMIT, 0, 0, 0}
#define O2C_MAX_THREADS {O2C_AMBIENT_MAX_THREADS, 0, 0, 0}
#define O2C_TEAM_SCRATCH(o2c_text, o2c_length) {O2C_AMBIENT_PER_TEAM, o2c_text, o2c_length, 0}
#define O2C_THREAD_SCRATCH(o2c_text, o2c_length) {O2C_AMBIENT_PER_THREAD, o2c_text, o2c_length, 0}
#define O2C_FIRST_X(o2c_type) {O2C_AMBIENT_FIRST_X, 0, sizeof(o2c_type), 0}
#define O2C_FIRST_Y(o2c_type) {O2C_AMBIENT_FIRST_Y, 0, sizeof(o2c_type), 0}
#define O2C_FIRST_Z(o2c_type) {O2C_AMBIENT_FIRST_Z, 0, sizeof(o2c_type), 0}
#define O2C_STACK(o2c_text, o2c_length) {O2C_AMBIENT_STACK, o2c_text, o2c_length, 0}
#define O2C_HEAP(o2c_length) {O2C_AMBIENT_HEAP, 0, o2c_length, 0}
#define O2C_NO_AMBIENT {O2C_AMBIENT_END, 0, 0, 0}

typedef struct {
  const char *o2c_name;
  const void *o2c_code;            /* CUDA, HIP: the kernel. OpenCL: its o2c_program */
  const o2c_ambient *o2c_ambients; /* ends with O2C_NO_AMBIENT */
  void *o2c_cache;                 /* the runtime's own; starts null */
  const void *o2c_calls;           /* CUDA: the entry points that know the kernel */
} o2c_kernel;

/* The text of an OpenCL program, in pieces that end with a null pointer. */
typedef struct {
  const char *const *o2c_lines;
  unsigned o2c_needs;
  void *o2c_cache; /* the runtime's own; starts null */
  /* The first values of its static variables, which its kernel o2c_copy_images writes; or null. */
  void *o2c_images;
  o2c_size o2c_image_bytes;
} o2c_program;
enum { O2C_NEEDS_DOUBLE = 1, O2C_NEEDS_ATOMICS_64 = 2, O2C_NEEDS_STORED_POINTERS = 4, O2C_NEEDS_DEVICE_FENCE = 8 };

/* The emulator defines this to learn each kernel's parameter types. */
#ifndef O2C_KERNEL_ADDRESS
#define O2C_KERNEL_ADDRESS(o2c_function) ((const void *)(o2c_function))
#endif
#ifdef O2C_OPENCL
#define O2C_KERNEL_CODE(o2c_function) (&o2c_this_program)
#else
#define O2C_KERNEL_CODE(o2c_function) O2C_KERNEL_ADDRESS(o2c_function)
#endif

#if defined(O2C_CUDA) && defined(O2C_HAS_KERNELS)
#define O2C_KERNEL_CALLS (&o2c_calls_of_this_file)
#else
#define O2C_KERNEL_CALLS 0
#endif

/* Defines the function through which host code names a kernel; `static` or O2C_EXTERN goes before
   it. A variable would have to be listed in the user's `default(none)` constructs. */
#define O2C_HANDLE(o2c_handle, o2c_function) O2C_HANDLE_WITH(o2c_handle, o2c_function, O2C_NO_AMBIENT)
#define O2C_HANDLE_WITH(o2c_handle, o2c_function, ...)                                          \
  o2c_kernel *o2c_handle(void) {                                                                \
    static const o2c_ambient o2c_list[] = {__VA_ARGS__, O2C_NO_AMBIENT};                        \
    static o2c_kernel o2c_this = {#o2c_function, O2C_KERNEL_CODE(o2c_function), o2c_list, 0,    \
                                  O2C_KERNEL_CALLS};                                            \
    return &o2c_this;                                                                           \
  }

/* What a launch asks for. Every kernel is right with any number of teams and threads, so the
   runtime clamps both to what the device and the kernel allow. */
typedef struct {
  int o2c_shape;
  o2c_count o2c_teams_work, o2c_threads_work; /* iterations to share out, or O2C_UNKNOWN */
  o2c_count o2c_teams, o2c_threads, o2c_limit; /* clause values; 0 where there is none */
  int o2c_batch;                               /* iterations for each thread once the device is full */
  o2c_count o2c_extents[3];                    /* of O2C_SPAN and O2C_EACH: the iterations along x, y and z.
                                                  Of O2C_TEAMS, the first is from o2c_loop_length. */
} o2c_grid;
enum { O2C_UNKNOWN = -0x7fffffff };
enum { O2C_COVER, O2C_TEAMS, O2C_ONE_TEAM, O2C_SPAN, O2C_EACH, O2C_LANES };

static __inline__ o2c_grid o2c_make_grid(int o2c_shape, o2c_count o2c_teams, o2c_count o2c_threads) {
  o2c_grid o2c_result = {0, 0, 0, 0, 0, 0, 1, {1, 1, 1}};
  o2c_result.o2c_shape = o2c_shape;
  o2c_result.o2c_teams_work = o2c_teams;
  o2c_result.o2c_threads_work = o2c_threads;
  return o2c_result;
}
/* The iterations of a nest, from those of two loops. It is 0 if either is empty, and never overflows. */
static __inline__ o2c_count o2c_times(o2c_count o2c_outer, o2c_count o2c_inner) {
  if (o2c_outer <= 0 || o2c_inner <= 0) return 0;
  return (double)o2c_outer * (double)o2c_inner < 0x7fffffff * 4294967296.0 ? o2c_outer * o2c_inner : 0x7fffffff;
}
/* A thread for each iteration. Zero or fewer iterations still launch one team. */
#define o2c_cover(o2c_work) o2c_make_grid(O2C_COVER, O2C_UNKNOWN, o2c_work)
/* The same for a kernel whose teams may have fewer warps than o2c_num_threads says. */
#define o2c_cover_lanes(o2c_work) o2c_make_grid(O2C_LANES, O2C_UNKNOWN, o2c_work)
static __inline__ o2c_grid o2c_make_box(int o2c_shape, o2c_count o2c_x, o2c_count o2c_y, o2c_count o2c_z) {
  const int o2c_is_known = o2c_shape == O2C_EACH || (o2c_x != O2C_UNKNOWN && o2c_y != O2C_UNKNOWN && o2c_z != O2C_UNKNOWN);
  o2c_grid o2c_result = o2c_make_grid(o2c_shape, O2C_UNKNOWN, o2c_is_known ? o2c_times(o2c_times(o2c_x, o2c_y), o2c_z) : (o2c_count)O2C_UNKNOWN);
  o2c_result.o2c_extents[0] = o2c_x;
  o2c_result.o2c_extents[1] = o2c_y;
  o2c_result.o2c_extents[2] = o2c_z;
  return o2c_result;
}
/* The same for a kernel whose threads stride along two or three dimensions. */
#define o2c_cover_2d(o2c_x, o2c_y) o2c_make_box(O2C_SPAN, o2c_x, o2c_y, 1)
#define o2c_cover_3d(o2c_x, o2c_y, o2c_z) o2c_make_box(O2C_SPAN, o2c_x, o2c_y, o2c_z)
/* For a kernel whose threads run one iteration each. Where one launch may not have threads enough,
   the runtime makes several, and tells each where it starts: see O2C_FIRST_X. */
#define o2c_each(o2c_x) o2c_make_box(O2C_EACH, o2c_x, 1, 1)
#define o2c_each_2d(o2c_x, o2c_y) o2c_make_box(O2C_EACH, o2c_x, o2c_y, 1)
#define o2c_each_3d(o2c_x, o2c_y, o2c_z) o2c_make_box(O2C_EACH, o2c_x, o2c_y, o2c_z)
/* A team for each outer iteration, with threads for the inner ones. */
#define o2c_teams(o2c_outer, o2c_inner) o2c_make_grid(O2C_TEAMS, o2c_outer, o2c_inner)
/* No `teams` construct: OMP_NUM_TEAMS and OMP_TEAMS_THREAD_LIMIT do not apply. */
#define o2c_one_team(o2c_work) o2c_make_grid(O2C_ONE_TEAM, 1, o2c_work)
#define o2c_one_thread() o2c_num_threads(o2c_one_team(1), 1)
static __inline__ o2c_grid o2c_num_teams(o2c_grid o2c_result, o2c_count o2c_value) {
  o2c_result.o2c_teams = o2c_value;
  return o2c_result;
}
/* The same for a kernel that cannot tell how many teams there are, and that counts their threads in 32 bits. */
static __inline__ o2c_grid o2c_num_teams_up_to(o2c_grid o2c_result, o2c_count o2c_value) {
  return o2c_num_teams(o2c_result, o2c_value < 1 << 18 ? o2c_value : 1 << 18);
}
static __inline__ o2c_grid o2c_num_threads(o2c_grid o2c_result, o2c_count o2c_value) {
  o2c_result.o2c_threads = o2c_value;
  return o2c_result;
}
static __inline__ o2c_grid o2c_thread_limit(o2c_grid o2c_result, o2c_count o2c_value) {
  o2c_result.o2c_limit = o2c_value;
  return o2c_result;
}
/* For teams that cannot tell their size, and have a parallel loop of this length. If they are few, they get more threads. */
static __inline__ o2c_grid o2c_loop_length(o2c_grid o2c_result, o2c_count o2c_value) {
  o2c_result.o2c_extents[0] = o2c_value;
  return o2c_result;
}
/* Teams beyond those that fill the device are made only to keep each thread to so many iterations. */
enum { O2C_ANY_NUMBER = 0x7fffffff };
static __inline__ o2c_grid o2c_batch(o2c_grid o2c_result, int o2c_value) {
  o2c_result.o2c_batch = o2c_value;
  return o2c_result;
}

/* Checks that choose between two kernels of a region that is on a device.
   o2c_apart(region, written, others...): what the first pointer leads to shares no device memory
   with what any of the others leads to. Each is a host address, or is from omp_target_alloc. */
O2C_API int o2c_apart_from(const o2c_region *, const volatile void *, ...) O2C_SYMBOL(apart);
#define o2c_apart(o2c_r, ...) o2c_apart_from(o2c_r, __VA_ARGS__, o2c_r)
/* o2c_disjoint(region, footprints...): no element that is written through one pointer is touched through another.
   A footprint gives the first element and the one after the last, or stands for all of the pointer's block. */
O2C_API int o2c_disjoint_list(const o2c_region *, ...) O2C_SYMBOL(disjoint);
enum { O2C_LIST_END, O2C_IS_READ, O2C_IS_WRITTEN, O2C_MOST_FOOTPRINTS = 64 };
#define o2c_disjoint(...) o2c_disjoint_list(__VA_ARGS__, O2C_LIST_END)
#define O2C_FOOTPRINT(o2c_kind, o2c_base, o2c_size_of, o2c_first, o2c_end) \
  o2c_kind, (const volatile void *)(o2c_base), (o2c_size)(o2c_size_of), (o2c_count)(o2c_first), (o2c_count)(o2c_end)
#define O2C_LOADS(o2c_p, o2c_first, o2c_end) O2C_FOOTPRINT(O2C_IS_READ, o2c_p, sizeof *(o2c_p), o2c_first, o2c_end)
#define O2C_STORES(o2c_p, o2c_first, o2c_end) O2C_FOOTPRINT(O2C_IS_WRITTEN, o2c_p, sizeof *(o2c_p), o2c_first, o2c_end)
#define O2C_LOADS_ANY(o2c_p) O2C_FOOTPRINT(O2C_IS_READ, o2c_p, 0, 0, 0)
#define O2C_STORES_ANY(o2c_p) O2C_FOOTPRINT(O2C_IS_WRITTEN, o2c_p, 0, 0, 0)
/* o2c_are_present(region, footprints...): each lies within one mapped range or one block from omp_target_alloc. */
O2C_API int o2c_are_present_list(const o2c_region *, ...) O2C_SYMBOL(are_present);
#define o2c_are_present(...) o2c_are_present_list(__VA_ARGS__, O2C_LIST_END)
/* The kernel can have teams of so many threads. */
O2C_API int o2c_fits(const o2c_region *, o2c_kernel *, int) O2C_SYMBOL(fits);
/* So many warps keep the whole device busy. */
O2C_API int o2c_fills(const o2c_region *, o2c_count) O2C_SYMBOL(fills);
/* There is one of so many teams for each multiprocessor. */
O2C_API int o2c_occupies(const o2c_region *, o2c_count) O2C_SYMBOL(occupies);
/* The host address has a copy on the device. */
O2C_API int o2c_is_mapped(const o2c_region *, const volatile void *) O2C_SYMBOL(is_mapped);
/* o2c_are_attached(region, addresses...): the device's copy of the pointer at each address leads to the device's copy
   of what the host's leads to. It reads the device's memory, and so waits once for queued work. */
O2C_API int o2c_are_attached_list(const o2c_region *, ...) O2C_SYMBOL(are_attached);
enum { O2C_MOST_ATTACHED = 16 };
#define o2c_are_attached(o2c_r, ...) o2c_are_attached_list(o2c_r, __VA_ARGS__, o2c_r)

/* One argument of a launch. Every kind but O2C_ARG_VALUE reaches the kernel as a pointer; in
   OpenCL that is two parameters, a buffer and a `long` offset in bytes, ambient pointers too. There
   a kernel may end with one more parameter: a pointer to an `int` that it sets to stop the program. */
typedef struct {
  int o2c_kind;
  const char *o2c_name;
  const volatile void *o2c_address;
  o2c_size o2c_bytes;
  const o2c_map *o2c_through;
} o2c_arg;
enum {
  O2C_ARG_END,
  O2C_ARG_VALUE,
  O2C_ARG_MAPPED,
  O2C_ARG_LOOKUP,
  O2C_ARG_DEVICE,
  O2C_ARG_COPY,
  O2C_ARG_PER_TEAM,
  O2C_ARG_PER_THREAD,
  O2C_ARG_PARTIALS,
  O2C_ARG_CLEARED
};
/* The variable's value. */
#define O2C_VALUE(o2c_item) {O2C_ARG_VALUE, #o2c_item, &(o2c_item), sizeof(o2c_item), 0}
/* A host address, moved as far as that item of the region's list is from its device copy. If the
   item is empty and not mapped, as O2C_LOOKUP. */
#define O2C_DEVICE(o2c_item, o2c_in) {O2C_ARG_MAPPED, #o2c_item, (o2c_item), 0, &(o2c_in)}
/* A pointer that no clause names: o2c_device_address of it. */
#define O2C_LOOKUP(o2c_item) {O2C_ARG_LOOKUP, #o2c_item, (o2c_item), 0, 0}
/* A pointer that is the device's already. */
#define O2C_AS_IS(o2c_item) {O2C_ARG_DEVICE, #o2c_item, (o2c_item), 0, 0}
/* A copy of the variable in device memory, for this launch alone. */
#define O2C_COPY(o2c_item) {O2C_ARG_COPY, #o2c_item, &(o2c_item), sizeof(o2c_item), 0}
/* Uninitialized memory: so many bytes for each team, or for each thread of the grid, end to end.
   Where no clause fixes the grid, the runtime keeps it small enough to bound this memory. */
#define O2C_PER_TEAM(o2c_text, o2c_length) {O2C_ARG_PER_TEAM, o2c_text, 0, (o2c_size)(o2c_length), 0}
#define O2C_PER_THREAD(o2c_text, o2c_length) {O2C_ARG_PER_THREAD, o2c_text, 0, (o2c_size)(o2c_length), 0}
/* Room for a reduction across teams: O2C_PARTIALS_HEADER bytes that start with a zero counter,
   which the kernel leaves zero, then so many bytes for each team, rounded up to a multiple of 4.
   Where no clause fixes the grid, it is just large enough to fill the device. */
#define O2C_PARTIALS(o2c_text, o2c_length) {O2C_ARG_PARTIALS, o2c_text, 0, (o2c_size)(o2c_length), 0}
#define O2C_PARTIALS_HEADER 64
/* So many bytes of zeros, for this launch alone. */
#define O2C_CLEARED(o2c_text, o2c_length) {O2C_ARG_CLEARED, o2c_text, 0, (o2c_size)(o2c_length), 0}
#define O2C_NO_ARGS {O2C_ARG_END, 0, 0, 0, 0}

/* An older library in the program may define `launch`, and would not know the newer grids and ambients. */
typedef struct {
  int o2c_shape;
  o2c_count o2c_teams_work, o2c_threads_work, o2c_teams, o2c_threads, o2c_limit;
  int o2c_batch;
} o2c_older_grid;
O2C_API void o2c_launch_with(o2c_region *, o2c_kernel *, o2c_grid, const o2c_arg *) O2C_SYMBOL(launch_2);
O2C_API void o2c_launch_older(o2c_region *, o2c_kernel *, o2c_older_grid, const o2c_arg *) O2C_SYMBOL(launch);
#define o2c_launch(o2c_r, o2c_handle, o2c_g, ...)               \
  do {                                                          \
    const o2c_arg o2c_args[] = {__VA_ARGS__, O2C_NO_ARGS};      \
    o2c_launch_with(o2c_r, o2c_handle(), o2c_g, o2c_args);      \
  } while (0)
