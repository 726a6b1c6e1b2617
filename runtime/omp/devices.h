/* OpenMP's device routines, for host code. They are renamed, because a weak omp_* definition would
   silently lose to the host's OpenMP library in a static link. */
#pragma once
#include <omp.h>
#include "api.h"

#ifndef omp_initial_device
#define omp_initial_device (-1)
#endif
#ifndef omp_invalid_device
#define omp_invalid_device (-4)
#endif

/* Allocator traits of OpenMP 6.0, which an older omp.h lacks. A newer one has been read already, with the same values. */
#define omp_atk_pin_device ((omp_alloctrait_key_t)9)
#define omp_atk_preferred_device ((omp_alloctrait_key_t)10)
#define omp_atk_target_access ((omp_alloctrait_key_t)12)
#define omp_atv_single 20

O2C_API int o2c_get_num_devices(void) O2C_SYMBOL(get_num_devices);
O2C_API int o2c_get_default_device(void) O2C_SYMBOL(get_default_device);
O2C_API void o2c_set_default_device(int) O2C_SYMBOL(set_default_device);
O2C_API void o2c_set_num_teams(int) O2C_SYMBOL(set_num_teams);
O2C_API int o2c_get_max_teams(void) O2C_SYMBOL(get_max_teams);
O2C_API void o2c_set_teams_thread_limit(int) O2C_SYMBOL(set_teams_thread_limit);
O2C_API int o2c_get_teams_thread_limit(void) O2C_SYMBOL(get_teams_thread_limit);
O2C_API void *o2c_target_alloc(o2c_size, int) O2C_SYMBOL(target_alloc);
O2C_API void o2c_target_free(void *, int) O2C_SYMBOL(target_free);
O2C_API int o2c_target_memcpy(void *, const void *, o2c_size, o2c_size, o2c_size, int, int)
    O2C_SYMBOL(target_memcpy);
O2C_API int o2c_target_memcpy_rect(void *, const void *, o2c_size, int, const o2c_size *, const o2c_size *,
                                   const o2c_size *, const o2c_size *, const o2c_size *, int, int)
    O2C_SYMBOL(target_memcpy_rect);
O2C_API void o2c_begin_copy_task(int, int, int) O2C_SYMBOL(begin_copy_task);
O2C_API int o2c_target_is_present(const void *, int) O2C_SYMBOL(target_is_present);
O2C_API int o2c_target_is_accessible(const void *, o2c_size, int) O2C_SYMBOL(target_is_accessible);
O2C_API int o2c_target_associate_ptr(const void *, const void *, o2c_size, o2c_size, int)
    O2C_SYMBOL(target_associate_ptr);
O2C_API int o2c_target_disassociate_ptr(const void *, int) O2C_SYMBOL(target_disassociate_ptr);
O2C_API void *o2c_get_mapped_ptr(const void *, int) O2C_SYMBOL(get_mapped_ptr);

/* With C linkage, a prototype of the user's agrees with these whichever linkage it names. */
#ifdef __cplusplus
extern "C" {
#endif

static __inline__ int o2c_get_initial_device(void) { return o2c_get_num_devices(); }
static __inline__ int o2c_get_device_num(void) { return o2c_get_num_devices(); }
static __inline__ int o2c_is_initial_device(void) { return 1; }

/* Depend objects are opaque, so a copy that has any follows all the sibling tasks that it could depend on. */
static __inline__ void o2c_await_host_tasks(int o2c_dependences) {
  if (o2c_dependences > 0) {
#ifdef _OPENMP
#pragma omp taskwait
#endif
  }
}

/* An asynchronous copy is a task that may run at once. */
static __inline__ void o2c_await_dependences(int o2c_dependences) {
  const o2c_dependence o2c_all_memory = O2C_ALL_MEMORY;
  o2c_await_host_tasks(o2c_dependences);
  o2c_await_in("omp_target_memcpy_async", &o2c_all_memory, o2c_dependences > 0);
}

static __inline__ int o2c_target_memcpy_async(void *o2c_to, const void *o2c_from, o2c_size o2c_bytes,
                                              o2c_size o2c_to_offset, o2c_size o2c_from_offset,
                                              int o2c_to_device, int o2c_from_device, int o2c_dependences,
                                              omp_depend_t *o2c_objects) {
  (void)o2c_objects;
  o2c_await_dependences(o2c_dependences);
  return o2c_target_memcpy(o2c_to, o2c_from, o2c_bytes, o2c_to_offset, o2c_from_offset, o2c_to_device,
                           o2c_from_device);
}

static __inline__ int o2c_target_memcpy_rect_async(
    void *o2c_to, const void *o2c_from, o2c_size o2c_element, int o2c_rank, const o2c_size *o2c_volume,
    const o2c_size *o2c_to_offsets, const o2c_size *o2c_from_offsets, const o2c_size *o2c_to_shape,
    const o2c_size *o2c_from_shape, int o2c_to_device, int o2c_from_device, int o2c_dependences,
    omp_depend_t *o2c_objects) {
  (void)o2c_objects;
  o2c_await_dependences(o2c_dependences);
  return o2c_target_memcpy_rect(o2c_to, o2c_from, o2c_element, o2c_rank, o2c_volume, o2c_to_offsets,
                                o2c_from_offsets, o2c_to_shape, o2c_from_shape, o2c_to_device, o2c_from_device);
}

/* The same two, where the translator has put an o2c_taskwait after them. They return with the copy queued. */
static __inline__ int o2c_end_copy_task(int o2c_status) { return o2c_end_task(), o2c_status; }

static __inline__ int o2c_queue_memcpy(void *o2c_to, const void *o2c_from, o2c_size o2c_bytes, o2c_size o2c_to_offset,
                                       o2c_size o2c_from_offset, int o2c_to_device, int o2c_from_device,
                                       int o2c_dependences, omp_depend_t *o2c_objects) {
  (void)o2c_objects;
  o2c_await_host_tasks(o2c_dependences);
  o2c_begin_copy_task(o2c_to_device, o2c_from_device, o2c_dependences);
  return o2c_end_copy_task(o2c_target_memcpy(o2c_to, o2c_from, o2c_bytes, o2c_to_offset, o2c_from_offset, o2c_to_device,
                                             o2c_from_device));
}

static __inline__ int o2c_queue_memcpy_rect(
    void *o2c_to, const void *o2c_from, o2c_size o2c_element, int o2c_rank, const o2c_size *o2c_volume,
    const o2c_size *o2c_to_offsets, const o2c_size *o2c_from_offsets, const o2c_size *o2c_to_shape,
    const o2c_size *o2c_from_shape, int o2c_to_device, int o2c_from_device, int o2c_dependences,
    omp_depend_t *o2c_objects) {
  (void)o2c_objects;
  o2c_await_host_tasks(o2c_dependences);
  o2c_begin_copy_task(o2c_to_device, o2c_from_device, o2c_dependences);
  return o2c_end_copy_task(o2c_target_memcpy_rect(o2c_to, o2c_from, o2c_element, o2c_rank, o2c_volume, o2c_to_offsets,
                                                  o2c_from_offsets, o2c_to_shape, o2c_from_shape, o2c_to_device, o2c_from_device));
}

#ifdef _OPENMP
/* An older library makes no allocator if it meets a trait that it does not know. Those above only say what the
   host's memory does anyway, so they are left out. The members have common names, which macros may have taken. */
static __inline__ omp_allocator_handle_t o2c_init_allocator(omp_memspace_handle_t o2c_space, int o2c_n,
                                                            const omp_alloctrait_t o2c_traits[]) {
  omp_alloctrait_t o2c_known[32] = {{omp_atk_alignment, 1}};
  struct { omp_alloctrait_key_t o2c_key; omp_uintptr_t o2c_value; } o2c_trait;
  int o2c_i, o2c_kept = 0;
  if (o2c_n > O2C_COUNT(o2c_known)) return omp_null_allocator;
  for (o2c_i = 0; o2c_i < o2c_n; o2c_i++) {
    __builtin_memcpy(&o2c_trait, o2c_traits + o2c_i, sizeof o2c_trait);
    if (o2c_trait.o2c_key == omp_atk_pin_device || o2c_trait.o2c_key == omp_atk_preferred_device) continue;
    if (o2c_trait.o2c_key == omp_atk_target_access && o2c_trait.o2c_value == omp_atv_single) continue;
    o2c_known[o2c_kept++] = o2c_traits[o2c_i];
  }
  return omp_init_allocator(o2c_space, o2c_kept, o2c_known);
}
#define omp_init_allocator o2c_init_allocator
#endif

#ifdef __cplusplus
}
#endif

#define omp_get_num_devices o2c_get_num_devices
#define omp_get_default_device o2c_get_default_device
#define omp_set_default_device o2c_set_default_device
#define omp_get_initial_device o2c_get_initial_device
#define omp_get_device_num o2c_get_device_num
#define omp_is_initial_device o2c_is_initial_device
#define omp_set_num_teams o2c_set_num_teams
#define omp_get_max_teams o2c_get_max_teams
#define omp_set_teams_thread_limit o2c_set_teams_thread_limit
#define omp_get_teams_thread_limit o2c_get_teams_thread_limit
#define omp_target_alloc o2c_target_alloc
#define omp_target_free o2c_target_free
#define omp_target_memcpy o2c_target_memcpy
#define omp_target_memcpy_rect o2c_target_memcpy_rect
#define omp_target_memcpy_async o2c_target_memcpy_async
#define omp_target_memcpy_rect_async o2c_target_memcpy_rect_async
#define omp_target_is_present o2c_target_is_present
#define omp_target_is_accessible o2c_target_is_accessible
#define omp_target_associate_ptr o2c_target_associate_ptr
#define omp_target_disassociate_ptr o2c_target_disassociate_ptr
#define omp_get_mapped_ptr o2c_get_mapped_ptr

/* What the serial routines need from the implementation, which may be compiled with OpenMP. */
typedef struct {
  unsigned o2c_schedule;
  int o2c_chunk, o2c_no_active_levels;
  o2c_size o2c_allocator;
} o2c_serial_controls;
O2C_API o2c_serial_controls *o2c_serial_state(void) O2C_SYMBOL(serial_state);
O2C_API double o2c_seconds(void) O2C_SYMBOL(seconds);
O2C_API int o2c_processors(void) O2C_SYMBOL(processors);
O2C_API o2c_size o2c_heap_create(int, const omp_alloctrait_t *) O2C_SYMBOL(heap_create);
O2C_API void o2c_heap_destroy(o2c_size) O2C_SYMBOL(heap_destroy);
/* Takes the alignment, the count and size of the elements, the allocator, and whether to zero. */
O2C_API void *o2c_heap_allocate(o2c_size, o2c_size, o2c_size, o2c_size, int) O2C_SYMBOL(heap_allocate);
O2C_API void *o2c_heap_resize(void *, o2c_size, o2c_size) O2C_SYMBOL(heap_resize);
