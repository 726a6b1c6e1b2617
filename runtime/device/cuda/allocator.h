/* OpenMP's allocators in a kernel. Every memory space is the device's heap. A handle that a kernel
   made is the complement of its record's address; any other handle acts as the default allocator. */
#pragma once
#if __has_include(<omp.h>)
#include <omp.h>
#else
#include "omp/types.h"
#endif
#include "device/cuda/library.h"
#ifdef O2C_SPARK
#include "spark/one_thread.h"
#else
#include "device/cuda/lock.h"
#endif

struct o2c_device_heap {
  o2c_size o2c_alignment, o2c_limit, o2c_used, o2c_fallback, o2c_fallback_handle;
};

/* Lies just before the memory that the program gets. */
struct o2c_device_header {
  void *o2c_start;
  o2c_size o2c_bytes, o2c_handle;
};

/* No address of the host or of the device's heap has its top bit set. */
O2C_ON_DEVICE o2c_device_heap *o2c_heap_behind(o2c_size o2c_handle) {
  return o2c_handle > ~(o2c_size)0 / 2 ? (o2c_device_heap *)~o2c_handle : nullptr;
}

O2C_ON_DEVICE omp_allocator_handle_t o2c_device_init_allocator(omp_memspace_handle_t, int o2c_n, const omp_alloctrait_t *o2c_traits) {
  o2c_device_heap o2c_pool = {1, ~(o2c_size)0, 0, (o2c_size)omp_atv_default_mem_fb, 0};
  for (int o2c_i = 0; o2c_i < o2c_n; o2c_i++) {
    /* The members have common names, which the user's macros may have taken. */
    struct { omp_alloctrait_key_t o2c_key; omp_uintptr_t o2c_value; } o2c_trait;
    __builtin_memcpy(&o2c_trait, o2c_traits + o2c_i, sizeof o2c_trait);
    if (o2c_trait.o2c_value == ~(omp_uintptr_t)0) continue;
    if (o2c_trait.o2c_key == omp_atk_alignment) o2c_pool.o2c_alignment = o2c_trait.o2c_value;
    if (o2c_trait.o2c_key == omp_atk_pool_size) o2c_pool.o2c_limit = o2c_trait.o2c_value;
    if (o2c_trait.o2c_key == omp_atk_fallback) o2c_pool.o2c_fallback = o2c_trait.o2c_value;
    if (o2c_trait.o2c_key == omp_atk_fb_data) o2c_pool.o2c_fallback_handle = o2c_trait.o2c_value;
  }
  if (!o2c_pool.o2c_alignment || o2c_pool.o2c_alignment & (o2c_pool.o2c_alignment - 1)) return omp_null_allocator;
  o2c_device_heap *o2c_record = (o2c_device_heap *)o2c_allocate(sizeof o2c_pool, "omp_init_allocator");
  *o2c_record = o2c_pool;
  return (omp_allocator_handle_t)~(o2c_size)o2c_record;
}

O2C_ON_DEVICE void o2c_device_destroy_allocator(o2c_size o2c_handle) { free(o2c_heap_behind(o2c_handle)); }

O2C_ON_DEVICE void *o2c_device_aligned_alloc(o2c_size o2c_alignment, o2c_size o2c_bytes, o2c_size o2c_handle) {
  if (!o2c_bytes || o2c_bytes > ~(o2c_size)0 / 4) return nullptr;
  if (o2c_alignment < 16) o2c_alignment = 16;
  for (;;) {
    o2c_device_heap *o2c_pool = o2c_heap_behind(o2c_handle);
    if (o2c_pool && o2c_pool->o2c_alignment > o2c_alignment) o2c_alignment = o2c_pool->o2c_alignment;
    o2c_device_header o2c_header = {nullptr, o2c_bytes, o2c_handle};
    if (!o2c_pool || o2c_atomic_add(&o2c_pool->o2c_used, o2c_bytes) + o2c_bytes <= o2c_pool->o2c_limit)
      o2c_header.o2c_start = malloc(sizeof o2c_header + o2c_alignment + o2c_bytes);
    if (o2c_header.o2c_start) {
      char *o2c_memory = (char *)o2c_header.o2c_start + sizeof o2c_header;
      o2c_memory += (0 - (o2c_size)o2c_memory) % o2c_alignment;
      ((o2c_device_header *)o2c_memory)[-1] = o2c_header;
      return o2c_memory;
    }
    if (!o2c_pool) return nullptr;
    o2c_atomic_sub(&o2c_pool->o2c_used, o2c_bytes);
    if (o2c_pool->o2c_fallback == (o2c_size)omp_atv_null_fb) return nullptr;
    if (o2c_pool->o2c_fallback == (o2c_size)omp_atv_abort_fb) {
      printf("omp2cuda: in omp_alloc: the allocator has no room for %llu bytes\n", (unsigned long long)o2c_bytes);
      o2c_abort();
    }
    o2c_handle = o2c_pool->o2c_fallback == (o2c_size)omp_atv_allocator_fb ? o2c_pool->o2c_fallback_handle : 0;
  }
}

O2C_ON_DEVICE void *o2c_device_aligned_calloc(o2c_size o2c_alignment, o2c_size o2c_n, o2c_size o2c_each, o2c_size o2c_handle) {
  if (o2c_each && o2c_n > ~(o2c_size)0 / o2c_each) return nullptr;
  void *o2c_memory = o2c_device_aligned_alloc(o2c_alignment, o2c_n * o2c_each, o2c_handle);
  return o2c_memory ? memset(o2c_memory, 0, o2c_n * o2c_each) : nullptr;
}

O2C_ON_DEVICE void *o2c_device_alloc(o2c_size o2c_bytes, o2c_size o2c_handle) {
  return o2c_device_aligned_alloc(1, o2c_bytes, o2c_handle);
}

O2C_ON_DEVICE void *o2c_device_calloc(o2c_size o2c_n, o2c_size o2c_each, o2c_size o2c_handle) {
  return o2c_device_aligned_calloc(1, o2c_n, o2c_each, o2c_handle);
}

O2C_ON_DEVICE void o2c_device_free(void *o2c_memory, o2c_size) {
  if (!o2c_memory) return;
  const o2c_device_header o2c_header = ((o2c_device_header *)o2c_memory)[-1];
  if (o2c_device_heap *o2c_pool = o2c_heap_behind(o2c_header.o2c_handle)) o2c_atomic_sub(&o2c_pool->o2c_used, o2c_header.o2c_bytes);
  free(o2c_header.o2c_start);
}

O2C_ON_DEVICE void *o2c_device_realloc(void *o2c_old, o2c_size o2c_bytes, o2c_size o2c_handle, o2c_size o2c_owner) {
  if (!o2c_old) return o2c_device_alloc(o2c_bytes, o2c_handle);
  const o2c_device_header o2c_header = ((o2c_device_header *)o2c_old)[-1];
  void *o2c_memory = o2c_device_alloc(o2c_bytes, o2c_handle ? o2c_handle : o2c_header.o2c_handle);
  if (o2c_memory) memcpy(o2c_memory, o2c_old, o2c_bytes < o2c_header.o2c_bytes ? o2c_bytes : o2c_header.o2c_bytes);
  if (o2c_memory || !o2c_bytes) o2c_device_free(o2c_old, o2c_owner);
  return o2c_memory;
}
