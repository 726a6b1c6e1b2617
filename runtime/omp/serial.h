/* OpenMP's other routines, as they answer in a program of one thread, so that a file compiled
   without host OpenMP links. They are o2c_serial_x, which leaves the short names to device code. */
#pragma once
#include "omp/devices.h"

#ifdef __cplusplus
extern "C" {
#endif
#define O2C_SERIAL static __inline__

O2C_SERIAL int o2c_serial_get_thread_num(void) { return 0; }
O2C_SERIAL int o2c_serial_get_num_threads(void) { return 1; }
O2C_SERIAL int o2c_serial_get_max_threads(void) { return 1; }
O2C_SERIAL int o2c_serial_get_thread_limit(void) { return 1; }
O2C_SERIAL int o2c_serial_get_team_num(void) { return 0; }
O2C_SERIAL int o2c_serial_get_num_teams(void) { return 1; }
O2C_SERIAL int o2c_serial_get_num_procs(void) { return o2c_processors(); }
O2C_SERIAL int o2c_serial_in_parallel(void) { return 0; }
O2C_SERIAL int o2c_serial_in_final(void) { return 0; }
O2C_SERIAL int o2c_serial_in_explicit_task(void) { return 0; }
O2C_SERIAL int o2c_serial_get_dynamic(void) { return 0; }
O2C_SERIAL int o2c_serial_get_nested(void) { return 0; }
O2C_SERIAL int o2c_serial_get_cancellation(void) { return 0; }
O2C_SERIAL int o2c_serial_get_max_task_priority(void) { return 0; }
O2C_SERIAL void o2c_serial_set_num_threads(int o2c_n) { (void)o2c_n; }
O2C_SERIAL void o2c_serial_set_dynamic(int o2c_on) { (void)o2c_on; }
O2C_SERIAL void o2c_serial_set_nested(int o2c_on) { (void)o2c_on; }
O2C_SERIAL void o2c_serial_fulfill_event(omp_event_handle_t o2c_event) { (void)o2c_event; }
O2C_SERIAL int o2c_serial_pause_resource_all(omp_pause_resource_t o2c_kind) { return (void)o2c_kind, 0; }
O2C_SERIAL int o2c_serial_pause_resource(omp_pause_resource_t o2c_kind, int o2c_on) {
  return (void)o2c_kind, (void)o2c_on, 0;
}

O2C_SERIAL int o2c_serial_get_level(void) { return 0; }
O2C_SERIAL int o2c_serial_get_active_level(void) { return 0; }
O2C_SERIAL int o2c_serial_get_ancestor_thread_num(int o2c_level) { return o2c_level ? -1 : 0; }
O2C_SERIAL int o2c_serial_get_team_size(int o2c_level) { return o2c_level ? -1 : 1; }
O2C_SERIAL int o2c_serial_get_supported_active_levels(void) { return 1; }
O2C_SERIAL int o2c_serial_get_max_active_levels(void) { return !o2c_serial_state()->o2c_no_active_levels; }
O2C_SERIAL void o2c_serial_set_max_active_levels(int o2c_n) { o2c_serial_state()->o2c_no_active_levels = !o2c_n; }

O2C_SERIAL void o2c_serial_set_schedule(omp_sched_t o2c_kind, int o2c_chunk) {
  o2c_serial_state()->o2c_schedule = (unsigned)o2c_kind;
  o2c_serial_state()->o2c_chunk = o2c_chunk > 0 ? o2c_chunk : 0;
}
O2C_SERIAL void o2c_serial_get_schedule(omp_sched_t *o2c_kind, int *o2c_chunk) {
  const o2c_serial_controls *o2c_now = o2c_serial_state();
  *o2c_kind = (omp_sched_t)(o2c_now->o2c_schedule ? o2c_now->o2c_schedule : (unsigned)omp_sched_static);
  *o2c_chunk = o2c_now->o2c_chunk;
}

O2C_SERIAL omp_proc_bind_t o2c_serial_get_proc_bind(void) { return omp_proc_bind_false; }
O2C_SERIAL int o2c_serial_get_num_places(void) { return 0; }
O2C_SERIAL int o2c_serial_get_place_num(void) { return -1; }
O2C_SERIAL int o2c_serial_get_partition_num_places(void) { return 0; }
O2C_SERIAL int o2c_serial_get_place_num_procs(int o2c_place) { return (void)o2c_place, 0; }
O2C_SERIAL void o2c_serial_get_place_proc_ids(int o2c_place, int *o2c_ids) { (void)o2c_place, (void)o2c_ids; }
O2C_SERIAL void o2c_serial_get_partition_place_nums(int *o2c_places) { (void)o2c_places; }

O2C_SERIAL double o2c_serial_get_wtime(void) { return o2c_seconds(); }
O2C_SERIAL double o2c_serial_get_wtick(void) { return 1e-6; }

/* A lock's first bytes count how often it is held. The count is copied, because the lock's type is
   the compiler's own. */
O2C_SERIAL int o2c_lock_depth(void *o2c_lock, int o2c_keep, int o2c_change) {
  int o2c_depth = 0;
  if (o2c_keep) __builtin_memcpy(&o2c_depth, o2c_lock, sizeof o2c_depth);
  o2c_depth += o2c_change;
  __builtin_memcpy(o2c_lock, &o2c_depth, sizeof o2c_depth);
  return o2c_depth;
}
O2C_SERIAL void o2c_serial_init_lock(omp_lock_t *o2c_lock) { o2c_lock_depth(o2c_lock, 0, 0); }
O2C_SERIAL void o2c_serial_init_lock_with_hint(omp_lock_t *o2c_lock, omp_sync_hint_t o2c_hint) {
  (void)o2c_hint, o2c_lock_depth(o2c_lock, 0, 0);
}
O2C_SERIAL void o2c_serial_destroy_lock(omp_lock_t *o2c_lock) { (void)o2c_lock; }
O2C_SERIAL void o2c_serial_set_lock(omp_lock_t *o2c_lock) { o2c_lock_depth(o2c_lock, 0, 1); }
O2C_SERIAL void o2c_serial_unset_lock(omp_lock_t *o2c_lock) { o2c_lock_depth(o2c_lock, 0, 0); }
O2C_SERIAL int o2c_serial_test_lock(omp_lock_t *o2c_lock) {
  return !o2c_lock_depth(o2c_lock, 1, 0) && o2c_lock_depth(o2c_lock, 0, 1);
}
O2C_SERIAL void o2c_serial_init_nest_lock(omp_nest_lock_t *o2c_lock) { o2c_lock_depth(o2c_lock, 0, 0); }
O2C_SERIAL void o2c_serial_init_nest_lock_with_hint(omp_nest_lock_t *o2c_lock, omp_sync_hint_t o2c_hint) {
  (void)o2c_hint, o2c_lock_depth(o2c_lock, 0, 0);
}
O2C_SERIAL void o2c_serial_destroy_nest_lock(omp_nest_lock_t *o2c_lock) { (void)o2c_lock; }
O2C_SERIAL void o2c_serial_set_nest_lock(omp_nest_lock_t *o2c_lock) { o2c_lock_depth(o2c_lock, 1, 1); }
O2C_SERIAL void o2c_serial_unset_nest_lock(omp_nest_lock_t *o2c_lock) { o2c_lock_depth(o2c_lock, 1, -1); }
O2C_SERIAL int o2c_serial_test_nest_lock(omp_nest_lock_t *o2c_lock) { return o2c_lock_depth(o2c_lock, 1, 1); }

O2C_SERIAL omp_allocator_handle_t o2c_serial_init_allocator(omp_memspace_handle_t o2c_space, int o2c_n,
                                                            const omp_alloctrait_t o2c_traits[]) {
  return (void)o2c_space, (omp_allocator_handle_t)o2c_heap_create(o2c_n, o2c_traits);
}
O2C_SERIAL void o2c_serial_destroy_allocator(omp_allocator_handle_t o2c_from) { o2c_heap_destroy(o2c_from); }
O2C_SERIAL void o2c_serial_set_default_allocator(omp_allocator_handle_t o2c_from) {
  o2c_serial_state()->o2c_allocator = o2c_from;
}
O2C_SERIAL omp_allocator_handle_t o2c_serial_get_default_allocator(void) {
  const o2c_size o2c_chosen = o2c_serial_state()->o2c_allocator;
  return (omp_allocator_handle_t)(o2c_chosen ? o2c_chosen : (o2c_size)omp_default_mem_alloc);
}
O2C_SERIAL void *o2c_serial_alloc(o2c_size o2c_bytes, omp_allocator_handle_t o2c_from) {
  return o2c_heap_allocate(1, 1, o2c_bytes, o2c_from, 0);
}
O2C_SERIAL void *o2c_serial_calloc(o2c_size o2c_n, o2c_size o2c_bytes, omp_allocator_handle_t o2c_from) {
  return o2c_heap_allocate(1, o2c_n, o2c_bytes, o2c_from, 1);
}
O2C_SERIAL void *o2c_serial_aligned_alloc(o2c_size o2c_align, o2c_size o2c_bytes, omp_allocator_handle_t o2c_from) {
  return o2c_heap_allocate(o2c_align, 1, o2c_bytes, o2c_from, 0);
}
O2C_SERIAL void *o2c_serial_aligned_calloc(o2c_size o2c_align, o2c_size o2c_n, o2c_size o2c_bytes,
                                           omp_allocator_handle_t o2c_from) {
  return o2c_heap_allocate(o2c_align, o2c_n, o2c_bytes, o2c_from, 1);
}
O2C_SERIAL void *o2c_serial_realloc(void *o2c_old, o2c_size o2c_bytes, omp_allocator_handle_t o2c_from,
                                    omp_allocator_handle_t o2c_owner) {
  return (void)o2c_owner, o2c_heap_resize(o2c_old, o2c_bytes, o2c_from);
}
O2C_SERIAL void o2c_serial_free(void *o2c_old, omp_allocator_handle_t o2c_owner) {
  (void)o2c_owner, o2c_heap_resize(o2c_old, 0, 0);
}

#ifdef __cplusplus
}
#endif

#define omp_get_thread_num o2c_serial_get_thread_num
#define omp_get_num_threads o2c_serial_get_num_threads
#define omp_get_max_threads o2c_serial_get_max_threads
#define omp_get_thread_limit o2c_serial_get_thread_limit
#define omp_get_team_num o2c_serial_get_team_num
#define omp_get_num_teams o2c_serial_get_num_teams
#define omp_get_num_procs o2c_serial_get_num_procs
#define omp_in_parallel o2c_serial_in_parallel
#define omp_in_final o2c_serial_in_final
#define omp_in_explicit_task o2c_serial_in_explicit_task
#define omp_get_dynamic o2c_serial_get_dynamic
#define omp_get_nested o2c_serial_get_nested
#define omp_get_cancellation o2c_serial_get_cancellation
#define omp_get_max_task_priority o2c_serial_get_max_task_priority
#define omp_set_num_threads o2c_serial_set_num_threads
#define omp_set_dynamic o2c_serial_set_dynamic
#define omp_set_nested o2c_serial_set_nested
#define omp_fulfill_event o2c_serial_fulfill_event
#define omp_pause_resource_all o2c_serial_pause_resource_all
#define omp_pause_resource o2c_serial_pause_resource
#define omp_get_level o2c_serial_get_level
#define omp_get_active_level o2c_serial_get_active_level
#define omp_get_ancestor_thread_num o2c_serial_get_ancestor_thread_num
#define omp_get_team_size o2c_serial_get_team_size
#define omp_get_supported_active_levels o2c_serial_get_supported_active_levels
#define omp_get_max_active_levels o2c_serial_get_max_active_levels
#define omp_set_max_active_levels o2c_serial_set_max_active_levels
#define omp_set_schedule o2c_serial_set_schedule
#define omp_get_schedule o2c_serial_get_schedule
#define omp_get_proc_bind o2c_serial_get_proc_bind
#define omp_get_num_places o2c_serial_get_num_places
#define omp_get_place_num o2c_serial_get_place_num
#define omp_get_partition_num_places o2c_serial_get_partition_num_places
#define omp_get_place_num_procs o2c_serial_get_place_num_procs
#define omp_get_place_proc_ids o2c_serial_get_place_proc_ids
#define omp_get_partition_place_nums o2c_serial_get_partition_place_nums
#define omp_get_wtime o2c_serial_get_wtime
#define omp_get_wtick o2c_serial_get_wtick
#define omp_init_lock o2c_serial_init_lock
#define omp_init_lock_with_hint o2c_serial_init_lock_with_hint
#define omp_destroy_lock o2c_serial_destroy_lock
#define omp_set_lock o2c_serial_set_lock
#define omp_unset_lock o2c_serial_unset_lock
#define omp_test_lock o2c_serial_test_lock
#define omp_init_nest_lock o2c_serial_init_nest_lock
#define omp_init_nest_lock_with_hint o2c_serial_init_nest_lock_with_hint
#define omp_destroy_nest_lock o2c_serial_destroy_nest_lock
#define omp_set_nest_lock o2c_serial_set_nest_lock
#define omp_unset_nest_lock o2c_serial_unset_nest_lock
#define omp_test_nest_lock o2c_serial_test_nest_lock
#define omp_init_allocator o2c_serial_init_allocator
#define omp_destroy_allocator o2c_serial_destroy_allocator
#define omp_set_default_allocator o2c_serial_set_default_allocator
#define omp_get_default_allocator o2c_serial_get_default_allocator
#define omp_alloc o2c_serial_alloc
#define omp_calloc o2c_serial_calloc
#define omp_aligned_alloc o2c_serial_aligned_alloc
#define omp_aligned_calloc o2c_serial_aligned_calloc
#define omp_realloc o2c_serial_realloc
#define omp_free o2c_serial_free
