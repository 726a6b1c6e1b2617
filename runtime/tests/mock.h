/* The core over a driver with two pretend devices. Their memory is separate and starts poisoned,
   queued work runs only when something waits for it, and calls can be made to fail. */
#define O2C_CUDA
#define O2C_DECLARATIONS_ONLY
#include "../omp2cuda_runtime.h"

#include "core/core.h"
#include "drivers/defaults.h"

#include "check.h"

enum { POISON = 0xa5, MOCK_PARAMETERS = 12 };

typedef union {
  void *pointer;
  int number;
} word;

/* A kernel is a host function that runs the whole grid. */
typedef void mock_kernel(const word *parameters, size_t teams, size_t threads);

typedef struct mock_stream mock_stream;

/* So much of a stream's work. */
typedef struct {
  mock_stream *stream;
  size_t count;
} mock_event;

typedef struct mock_work {
  struct mock_work *next;
  mock_kernel *kernel;
  word parameters[MOCK_PARAMETERS];
  size_t teams, threads;
  void *to;
  const void *from; /* null for zeros */
  size_t bytes;
  mock_event awaited;
} mock_work;

struct mock_stream {
  pthread_mutex_t lock;
  mock_work *first, *last;
  _Atomic size_t queued, done;
};

static struct {
  int devices, pageable, is_cpu, drops_launches;
  size_t memory, max_threads;
  const char *failing; /* the name of a call */
  _Atomic size_t used, allocations, copies, waits, events, records, teams, threads;
} mock = {.devices = 2, .memory = 1 << 30, .max_threads = 1024};

static o2c_fault injected(const char *call) { return mock.failing && !strcmp(mock.failing, call) ? "injected fault" : NULL; }

static o2c_fault o2c_driver_count(int *count) { return *count = mock.devices, injected("count"); }

static o2c_fault o2c_driver_open(o2c_device *device) {
  device->memory = mock.memory;
  device->multiprocessors = 10;
  device->warp = 32;
  device->max_teams = 65535;
  device->max_grid_threads = (size_t)-1;
  device->meets = O2C_UNIFIED_ADDRESS | (mock.pageable ? O2C_UNIFIED_SHARED_MEMORY : 0);
  device->is_cpu = mock.is_cpu;
  device->can_stage = device->reaches_locked_pages = 1;
  return injected("open");
}

static o2c_fault o2c_driver_new_stream(o2c_device *device, void **result) {
  mock_stream *stream = calloc(1, sizeof *stream);
  pthread_mutex_init(&stream->lock, NULL);
  return (void)device, *result = stream, injected("stream");
}

static void enqueue(mock_stream *stream, mock_work work) {
  mock_work *queued = o2c_host_copy(&work, sizeof work);
  o2c_hold(&stream->lock);
  *(stream->first ? &stream->last->next : &stream->first) = queued;
  stream->last = queued;
  stream->queued++;
  o2c_let_go(&stream->lock);
}

/* Only one thread runs the work of streams that follow each other. */
static void run_until(mock_event end) {
  mock_stream *stream = end.stream;
  if (stream->done >= end.count) return;
  o2c_hold(&stream->lock);
  for (mock_work *work; stream->done < end.count; free(work), stream->done++) {
    work = stream->first;
    stream->first = work->next;
    if (work->awaited.stream) run_until(work->awaited);
    else if (work->kernel) work->kernel(work->parameters, work->teams, work->threads);
    else if (work->from) memcpy(work->to, work->from, work->bytes);
    else memset(work->to, 0, work->bytes);
  }
  o2c_let_go(&stream->lock);
}

static o2c_fault o2c_driver_await(o2c_device *device, void *event) {
  run_until(*(mock_event *)event);
  mock.waits++;
  return (void)device, injected("wait");
}

static o2c_fault o2c_driver_wait(o2c_device *device, void *stream) {
  return o2c_driver_await(device, &(mock_event){stream, ((mock_stream *)stream)->queued});
}

static o2c_fault o2c_driver_record(o2c_device *device, void *stream, void **event) {
  *event = o2c_host_copy(&(mock_event){stream, ((mock_stream *)stream)->queued}, sizeof(mock_event));
  mock.records++;
  return (void)device, injected("record");
}

static o2c_fault o2c_driver_follow(o2c_device *device, void *stream, void *event) {
  enqueue(stream, (mock_work){.awaited = *(mock_event *)event});
  mock.events++;
  return (void)device, NULL;
}

static o2c_fault o2c_driver_drop_event(o2c_device *device, void *event) { return (void)device, free(event), NULL; }

/* The size lies in front of the block. */
static o2c_fault o2c_driver_allocate(o2c_device *device, size_t bytes, o2c_address *address) {
  void *start;
  *address = 0;
  if (mock.used + bytes > mock.memory) return NULL;
  EXPECT(!posix_memalign(&start, O2C_ALIGNMENT, O2C_ALIGNMENT + bytes));
  *(size_t *)start = bytes;
  *address = (o2c_address)memset((char *)start + O2C_ALIGNMENT, POISON, bytes);
  mock.used += bytes;
  mock.allocations++;
  return (void)device, injected("allocate");
}

static o2c_fault o2c_driver_free(o2c_device *device, o2c_address address) {
  size_t *start = (size_t *)(address - O2C_ALIGNMENT);
  mock.used -= *start;
  free(start);
  return (void)device, injected("free");
}

static o2c_fault o2c_driver_lock_pages(o2c_device *device, size_t bytes, char **memory) {
  return (void)device, *memory = malloc(bytes), injected("lock");
}

static o2c_fault o2c_driver_copy(o2c_device *device, void *stream, o2c_address to, o2c_address from, size_t bytes, int direction) {
  enqueue(stream, (mock_work){.to = (void *)to, .from = (void *)from, .bytes = bytes});
  mock.copies++;
  return (void)device, injected(direction == O2C_TO_HOST ? "download" : "upload");
}

static o2c_fault o2c_driver_zero(o2c_device *device, void *stream, o2c_address address, size_t bytes) {
  enqueue(stream, (mock_work){.to = (void *)address, .bytes = bytes});
  return (void)device, injected("zero");
}

static o2c_fault o2c_driver_load(o2c_device *device, const o2c_kernel *kernel, o2c_loaded *loaded) {
  return (void)device, (void)kernel, loaded->max_threads = mock.max_threads, injected("load");
}

static o2c_fault o2c_driver_occupancy(o2c_device *device, const o2c_kernel *kernel, size_t threads, size_t *teams) {
  return (void)device, (void)kernel, *teams = 2048 / threads, NULL;
}

static o2c_fault o2c_driver_launch(o2c_lane *lane, const o2c_kernel *kernel, o2c_loaded *loaded, const o2c_dimensions *sizes, int count) {
  const size_t teams = sizes->grid[0] * sizes->grid[1] * sizes->grid[2], threads = sizes->block[0] * sizes->block[1] * sizes->block[2];
  if (mock.drops_launches) return NULL;
  mock_work work = {.kernel = (mock_kernel *)kernel->o2c_code, .teams = teams, .threads = threads};
  EXPECT(count <= MOCK_PARAMETERS && teams >= 1 && threads >= 1 && threads <= loaded->max_threads);
  for (int i = 0; i < count; i++) {
    const o2c_parameter *parameter = &lane->parameters[i];
    if (parameter->value) memcpy(&work.parameters[i], parameter->value, parameter->bytes);
    else work.parameters[i].pointer = (void *)parameter->pointer;
  }
  enqueue(lane->stream, work);
  mock.teams = teams;
  mock.threads = threads;
  return injected("launch");
}

#define KERNEL(name) \
  static void name(const word *p, __attribute__((unused)) size_t teams, __attribute__((unused)) size_t threads)

/* add(values, count, amount) */
KERNEL(add_kernel) {
  for (int i = 0; i < p[1].number; i++) ((int *)p[0].pointer)[i] += p[2].number;
}
static inline O2C_HANDLE(add, add_kernel)

/* A whole region that adds to `values[:count]`. */
static inline void add_to(int *values, int count, int amount) {
  BEGIN(O2C_SECTION(O2C_TOFROM, values, 0, count));
  o2c_launch(&region, add, o2c_cover(count), O2C_DEVICE(values, maps[0]), O2C_VALUE(count), O2C_VALUE(amount));
  o2c_end(&region);
}

/* The device's copy of a host object, with queued work done. It does not count as exposing it. */
#define ON_DEVICE(object) (*(__typeof__(object) *)peek(&(object)))
static inline void *peek(const void *host) {
  o2c_wait();
  return (void *)o2c_mapped_address(&o2c_all.devices[0], (o2c_address)host);
}

static inline double processor_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static inline int table_is_empty(void) {
  const o2c_device *device = &o2c_all.devices[0];
  return !device->entries && !device->sections && !device->attachments;
}
