/* OpenMP's allocators for files compiled without host OpenMP. Every memory space is malloc's. A
   handle is the number of a predefined allocator, or the address of an o2c_heap. */
#pragma once
#include "core/state.h"

typedef struct {
  o2c_size alignment, limit, used, fallback, fallback_handle;
} o2c_heap;

/* Lies just before the memory that the program gets. */
typedef struct {
  void *start;
  o2c_size bytes, handle;
} o2c_heap_header;

O2C_SHARED o2c_serial_controls *o2c_serial_state(void) { return &o2c_all.serial; }

static o2c_heap *o2c_heap_of(o2c_size handle) { return handle < 4096 ? NULL : (o2c_heap *)handle; }

O2C_SHARED o2c_size o2c_heap_create(int count, const omp_alloctrait_t *traits) {
  o2c_heap heap = {1, (o2c_size)-1, 0, (o2c_size)omp_atv_default_mem_fb, 0};
  int i;
  for (i = 0; i < count; i++) {
    if (traits[i].value == (omp_uintptr_t)-1) continue;
    if (traits[i].key == omp_atk_alignment) heap.alignment = traits[i].value;
    if (traits[i].key == omp_atk_pool_size) heap.limit = traits[i].value;
    if (traits[i].key == omp_atk_fallback) heap.fallback = traits[i].value;
    if (traits[i].key == omp_atk_fb_data) heap.fallback_handle = traits[i].value;
  }
  if (!heap.alignment || heap.alignment & (heap.alignment - 1)) return 0;
  return (o2c_size)o2c_host_copy(&heap, sizeof heap);
}

O2C_SHARED void o2c_heap_destroy(o2c_size handle) { free(o2c_heap_of(handle)); }

O2C_SHARED void *o2c_heap_allocate(o2c_size alignment, o2c_size count, o2c_size each, o2c_size handle, int zeroed) {
  if (!count || !each || each > (o2c_size)-1 / 4 / count) return NULL;
  o2c_heap_header header = {NULL, count * each, handle ? handle : o2c_all.serial.o2c_allocator};
  o2c_heap *heap = o2c_heap_of(header.handle);
  alignment = o2c_most(o2c_most(alignment, 16), heap ? heap->alignment : 1);
  if (!heap || __atomic_add_fetch(&heap->used, header.bytes, __ATOMIC_RELAXED) <= heap->limit)
    header.start = malloc(sizeof header + alignment + header.bytes);
  if (header.start) {
    char *memory = (char *)o2c_round_up((o2c_address)header.start + sizeof header, alignment);
    memcpy(memory - sizeof header, &header, sizeof header);
    return zeroed ? memset(memory, 0, header.bytes) : memory;
  }
  if (!heap) return NULL;
  __atomic_sub_fetch(&heap->used, header.bytes, __ATOMIC_RELAXED);
  if (heap->fallback == (o2c_size)omp_atv_abort_fb) o2c_fail("in omp_alloc: the allocator has no room for %zu bytes", header.bytes);
  if (heap->fallback == (o2c_size)omp_atv_null_fb) return NULL;
  handle = heap->fallback == (o2c_size)omp_atv_allocator_fb ? heap->fallback_handle : 0;
  return o2c_heap_allocate(alignment, count, each, handle ? handle : (o2c_size)omp_default_mem_alloc, zeroed);
}

/* As omp_realloc: a size of 0 frees. */
O2C_SHARED void *o2c_heap_resize(void *old, o2c_size bytes, o2c_size handle) {
  o2c_heap_header header;
  if (!old) return o2c_heap_allocate(1, 1, bytes, handle, 0);
  memcpy(&header, (char *)old - sizeof header, sizeof header);
  void *memory = o2c_heap_allocate(1, 1, bytes, handle ? handle : header.handle, 0);
  if (bytes && !memory) return NULL;
  if (memory) memcpy(memory, old, o2c_least(bytes, header.bytes));
  if (o2c_heap_of(header.handle)) __atomic_sub_fetch(&o2c_heap_of(header.handle)->used, header.bytes, __ATOMIC_RELAXED);
  free(header.start);
  return memory;
}
