/* The types and constants of omp.h, for compilers that come without it. The values are those of
   the OpenMP specification. */
#pragma once

typedef __UINTPTR_TYPE__ omp_uintptr_t;
typedef struct { void *o2c_word; } omp_lock_t;
typedef struct { void *o2c_word; } omp_nest_lock_t;
typedef struct { void *o2c_words[2]; } omp_depend_t;
typedef omp_uintptr_t omp_event_handle_t, omp_memspace_handle_t, omp_allocator_handle_t;

typedef unsigned omp_sched_t;
enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto };
#define omp_sched_monotonic 0x80000000u

typedef int omp_proc_bind_t;
enum {
  omp_proc_bind_false, omp_proc_bind_true, omp_proc_bind_primary, omp_proc_bind_close,
  omp_proc_bind_spread, omp_proc_bind_master = omp_proc_bind_primary
};

typedef int omp_sync_hint_t, omp_lock_hint_t;
enum {
  omp_sync_hint_none = 0, omp_sync_hint_uncontended = 1, omp_sync_hint_contended = 2,
  omp_sync_hint_nonspeculative = 4, omp_sync_hint_speculative = 8,
  omp_lock_hint_none = 0, omp_lock_hint_uncontended = 1, omp_lock_hint_contended = 2,
  omp_lock_hint_nonspeculative = 4, omp_lock_hint_speculative = 8
};

typedef int omp_pause_resource_t;
enum { omp_pause_soft = 1, omp_pause_hard };

enum {
  omp_default_mem_space, omp_large_cap_mem_space, omp_const_mem_space, omp_high_bw_mem_space,
  omp_low_lat_mem_space
};
enum {
  omp_null_allocator, omp_default_mem_alloc, omp_large_cap_mem_alloc, omp_const_mem_alloc,
  omp_high_bw_mem_alloc, omp_low_lat_mem_alloc, omp_cgroup_mem_alloc, omp_pteam_mem_alloc,
  omp_thread_mem_alloc
};

typedef int omp_alloctrait_key_t, omp_alloctrait_value_t;
enum {
  omp_atk_sync_hint = 1, omp_atk_alignment, omp_atk_access, omp_atk_pool_size, omp_atk_fallback,
  omp_atk_fb_data, omp_atk_pinned, omp_atk_partition
};
enum {
  omp_atv_false, omp_atv_true, omp_atv_contended = 3, omp_atv_uncontended, omp_atv_serialized,
  omp_atv_private, omp_atv_all, omp_atv_thread, omp_atv_pteam, omp_atv_cgroup,
  omp_atv_default_mem_fb, omp_atv_null_fb, omp_atv_abort_fb, omp_atv_allocator_fb,
  omp_atv_environment, omp_atv_nearest, omp_atv_blocked, omp_atv_interleaved,
  omp_atv_sequential = omp_atv_serialized
};
#define omp_atv_default ((omp_uintptr_t)-1)

/* The specification names these two members. */
typedef struct {
  omp_alloctrait_key_t key;
  omp_uintptr_t value;
} omp_alloctrait_t;
