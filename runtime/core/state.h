/* Everything that the runtime remembers. Files that were translated apart share it, so a change to
   these layouts needs a new version in O2C_SYMBOL_PREFIX.

   Locks are taken in this order: the program's, then a device's `traffic`, then any one other. */
#pragma once
#include "core/tree.h"

enum {
  O2C_ALIGNMENT = 256,        /* of the blocks that CUDA and HIP give */
  O2C_POOL_BLOCKS = 256,      /* free blocks kept for each device */
  O2C_RETIRED_BLOCKS = 32,    /* blocks that wait for a lane's queued work */
  O2C_SMALL_COPY = 64 << 10,  /* copies up to this size go through a lane's mailbox */
  O2C_MAILBOX_BYTES = 1 << 20,
  O2C_DELIVERIES = 64,        /* copies to the host that a mailbox holds */
  O2C_RESULT_CELLS = 32,      /* one for each bit of `results_taken` */
  O2C_RESULT_BYTES = 128,
  O2C_STAGE_THREADS = 8
};

typedef struct {
  o2c_address address;
  o2c_size bytes;
} o2c_block;

/* A range of host memory that has a device copy. Entries never overlap. */
typedef struct {
  o2c_node range;   /* keyed by the first host byte */
  o2c_node section; /* keyed by the base address; in its tree only if that lies outside the range */
  o2c_address end;
  o2c_address shift; /* device address minus host address */
  o2c_block block;   /* empty for the user's own memory, and for a result's cell */
  o2c_size references;
  o2c_size created_by, counted_by; /* numbers of constructs */
  char permanent, single;
  char name[30];
} o2c_entry;

/* A pointer inside an entry whose device copy points to device memory. */
typedef struct {
  o2c_node slot; /* keyed by the pointer's own host address */
  o2c_address value;
  o2c_size count;
  int unwritten; /* the device does not have `value` yet */
} o2c_attachment;

/* What omp_target_alloc returned. */
typedef struct {
  o2c_node node;
  o2c_block block;
} o2c_allocation;

/* A `declare target` variable. Those on the program's list never change. */
typedef struct o2c_variable {
  struct o2c_variable *next;
  char *key;
  o2c_address address; /* on the host; for a static local, on its device */
  o2c_size bytes;
  int linked;
  void *image; /* null for zeros */
} o2c_variable;

/* One parameter of a kernel, as a driver gets it. */
typedef struct {
  const void *value; /* null for a pointer */
  o2c_size bytes;
  o2c_address pointer;
  o2c_address anchor; /* within the block that the pointer is for, which it may itself lie outside */
  o2c_block scratch;  /* to release after the launch */
  int number;         /* the value of an ambient int */
} o2c_parameter;

/* A copy to the host that is in a mailbox, or on its way there. */
typedef struct {
  o2c_address host;
  const char *mail;
  o2c_size bytes;
  int mapped; /* attached pointers in it keep their host values */
} o2c_delivery;

typedef struct o2c_device o2c_device;

enum { O2C_TAKEN_FOR_TASKS = 2 };

/* One host thread's queue of work on one device. Only that thread uses it, but for `stream`. */
typedef struct o2c_lane {
  struct o2c_lane *next;
  o2c_device *device;
  void *stream;
  int taken;               /* by a living thread, or O2C_TAKEN_FOR_TASKS; under `traffic` */
  int busy;                /* work was queued since the last wait */
  const char *function;    /* the user's, for messages */
  const char *last_kernel; /* queued since the last wait */
  char *mailbox;           /* page-locked; filled from the front and emptied by a wait */
  o2c_size mailbox_used;
  o2c_delivery deliveries[O2C_DELIVERIES];
  int delivery_count;
  o2c_block retired[O2C_RETIRED_BLOCKS];
  int retired_count;
  o2c_size retired_bytes;
  o2c_block partials; /* starts with a zero counter between launches */
  void *blas;         /* the library's handle */
  o2c_parameter *parameters;
  void **addresses; /* room for a driver's own list of the parameters */
  int parameter_capacity;
} o2c_lane;

/* A staging thread fills one buffer while the device drains the other. */
typedef struct {
  char *buffer[2];
  void *stream[2];
} o2c_stage_pair;

struct o2c_device {
  int number;

  /* The driver fills these in. */
  void *native;
  o2c_size memory, multiprocessors, warp, max_teams, max_grid_threads;
  unsigned meets; /* O2C_UNIFIED_ADDRESS and O2C_UNIFIED_SHARED_MEMORY */
  int is_cpu;
  int traces_launches; /* only the driver knows their grids */
  int can_stage;
  int reaches_locked_pages; /* kernels may use them, at the host's address and with atomics */

  /* Held for the whole of a construct's mapping or unmapping, copies included, so that no thread
     finds an entry whose contents are still on their way. */
  pthread_mutex_t traffic;
  int is_open;
  o2c_lane *lanes;
  int lanes_taken;
  int exposed; /* the program knows device addresses, and may use them outside our streams */
  o2c_size construct;
  o2c_node *attachments;
  o2c_variable *placed; /* the head of the program's list when it was last read */
  o2c_variable *statics;
  char *results;
  unsigned results_taken;
  o2c_size stack_bytes; /* what a thread is known to have; under the program's lock */

  /* Changing these trees takes both `traffic` and `table`, so a launch never waits for a copy. */
  pthread_mutex_t table;
  o2c_node *entries, *sections;

  pthread_mutex_t pool;
  o2c_block free_blocks[O2C_POOL_BLOCKS]; /* oldest first */
  int free_count;
  o2c_size free_bytes, pool_bound;
  o2c_node *allocations;

  pthread_mutex_t stage;
  o2c_stage_pair pairs[O2C_STAGE_THREADS];
};

/* A kernel on one device. */
typedef struct {
  int ready;
  void *native;
  o2c_size max_threads, usual_threads;
  o2c_size resident[33]; /* teams on one multiprocessor, by threads / 32; 0 until asked */
  const o2c_variable **variables; /* for each ambient parameter that names one */
} o2c_loaded;

typedef struct o2c_plan o2c_plan;

typedef struct {
  o2c_lane **lanes; /* by device number */
  o2c_plan *spare_plans;
  int has_default_device, default_device;
} o2c_thread;

enum { O2C_OFFLOAD_DEFAULT, O2C_OFFLOAD_MANDATORY, O2C_OFFLOAD_DISABLED };

typedef struct {
  int offload, trace, stage;
  int default_device, teams, teams_thread_limit;
  int pool_mib, heap_mib, stack_bytes; /* -1 where not set */
  const char *profile;
} o2c_settings;

typedef struct o2c_profile o2c_profile;

typedef struct {
  int has_settings, has_devices, said_why, default_device_was_set, kernels_recurse;
  o2c_settings settings;
  unsigned required;
  pthread_key_t thread_key;
  pthread_t initial_thread;
  void *native; /* the driver's own */
  void *blas;   /* the loaded library */
  o2c_device *devices;
  int device_count;
  char why_no_device[512];
  o2c_variable *variables; /* newest first */
  o2c_profile *profile;
  o2c_serial_controls serial;
} o2c_runtime;

O2C_API o2c_runtime o2c_all O2C_SYMBOL(state);
O2C_API pthread_mutex_t o2c_program_lock O2C_SYMBOL(lock);
O2C_SHARED o2c_runtime o2c_all;
O2C_SHARED pthread_mutex_t o2c_program_lock = PTHREAD_MUTEX_INITIALIZER;

static int o2c_memory_is_shared(void) { return (O2C_LOAD(o2c_all.required) & O2C_UNIFIED_SHARED_MEMORY) != 0; }

/* While one thread has a device to itself, its stream orders everything and work may stay queued
   between constructs. Once there are more, each construct finishes what the others could see. */
static int o2c_is_crowded(o2c_device *device) { return O2C_LOAD(device->lanes_taken) > 1; }
