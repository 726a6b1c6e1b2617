{#-
The heap, which OpenCL C lacks, and OpenMP's allocators on it. The runtime gives kernels one buffer, whose
first words hold its size, how much of it is used, and a list of free blocks for each power of two.
Sizes and positions count units of 16 bytes. A block's first unit holds its link and its power.
-#}
{%- match (helper, arguments) %}

{% when ("heap_link", []) %}
#define {{ name }}(block) ((volatile __global uint *)heap)[4 * (size_t)(block)]

{% when ("heap_give", []) %}
// Puts a chain of blocks on a list.
void {{ name }}(__global uint *heap, __global uint *list, uint first) {
  {{ self.needs("fence") }}();
  if (atomic_cmpxchg(list, 0u, first) == 0) return;
  uint last = first;
  while ({{ self.needs("heap_link") }}(last)) last = {{ self.needs("heap_link") }}(last);
  for (uint head = 0, found;; head = found) {
    {{ self.needs("heap_link") }}(last) = head;
    {{ self.needs("fence") }}();
    if ((found = atomic_cmpxchg(list, head, first)) == head) return;
  }
}

{% when ("malloc", []) %}
// It takes a whole list and gives the rest back, so no link can change while it is read.
__global void *{{ name }}(__global uint *heap, size_t bytes) {
  if (bytes / 16 >= heap[0]) return 0;
  const uint power = bytes <= 16 ? 0 : 32 - clz((uint)((bytes - 1) / 16)), units = (1u << power) + 1;
  uint block = atomic_xchg(heap + 2 + power, 0u);
  if (block) {
    {{ self.needs("fence") }}();
    if ({{ self.needs("heap_link") }}(block)) {{ self.needs("heap_give") }}(heap, heap + 2 + power, {{ self.needs("heap_link") }}(block));
  } else {
    for (uint found; (found = atomic_cmpxchg(heap + 1, block, block + units)) != block; block = found)
      if (heap[0] - found < units) return 0;
    heap[4 * (size_t)block + 1] = power;
  }
  return heap + 4 * ((size_t)block + 1);
}

{% when ("free", []) %}
void {{ name }}(__global uint *heap, __global void *memory) {
  if (!memory) return;
  const uint block = ((__global uint *)memory - heap) / 4 - 1;
  {{ self.needs("heap_link") }}(block) = 0;
  {{ self.needs("heap_give") }}(heap, heap + 2 + heap[4 * (size_t)block + 1], block);
}

{% when ("calloc", []) %}
__global void *{{ name }}(__global uint *heap, size_t count, size_t each) {
  __global void *memory = each && count > ULONG_MAX / each ? 0 : {{ self.needs("malloc") }}(heap, count * each);
  return memory ? {{ self.needs("memset").of("global") }}(memory, 0, count * each) : 0;
}

{% when ("allocator", []) %}
// A handle that a kernel made is the complement of its record's position. Any other acts as the default allocator.
typedef struct { ulong alignment, limit, fallback, fallback_handle; uint used; } {{ name }};
typedef struct { ulong start, bytes, handle; } o2c_allocation;
__global {{ name }} *o2c_allocator_of(__global uint *heap, ulong handle) { return handle > LONG_MAX ? (__global {{ name }} *)(heap + ~handle) : 0; }

{% when ("omp_init_allocator", [space]) %}
// The numbers of the keys and values are those of the OpenMP specification.
ulong {{ name }}(__global uint *heap, __global int *fault, ulong space, int count, const __{{ space }} void *traits) {
  enum { ALIGNMENT = 2, POOL_SIZE = 4, FALLBACK, FALLBACK_DATA };
  {{ self.needs("allocator") }} pool = {1, UINT_MAX, 0, 0, 0};
  for (int i = 0; i < count; i++) {
    const int key = ((const __{{ space }} int *)traits)[4 * i];
    const ulong value = ((const __{{ space }} ulong *)traits)[2 * i + 1];
    if (value == ULONG_MAX) continue;
    if (key == ALIGNMENT) pool.alignment = value;
    if (key == POOL_SIZE) pool.limit = min(value, pool.limit);
    if (key == FALLBACK) pool.fallback = value;
    if (key == FALLBACK_DATA) pool.fallback_handle = value;
  }
  __global {{ self.needs("allocator") }} *record = popcount(pool.alignment) == 1 ? {{ self.needs("malloc") }}(heap, sizeof pool) : 0;
  if (!record) return 0;
  *record = pool;
  return ~(ulong)((__global uint *)record - heap);
}

{% when ("omp_destroy_allocator", []) %}
{%- let _ = self.needs("allocator").to_string() %}
void {{ name }}(__global uint *heap, __global int *fault, ulong handle) { {{ self.needs("free") }}(heap, o2c_allocator_of(heap, handle)); }

{% when ("allocator_take", []) %}
bool {{ name }}(__global {{ self.needs("allocator") }} *pool, size_t bytes) {
  for (uint used = 0, found; bytes <= pool->limit - used; used = found)
    if ((found = atomic_cmpxchg(&pool->used, used, (uint)(used + bytes))) == used) return true;
  return false;
}

{% when ("omp_aligned_alloc", []) %}
__global void *{{ name }}(__global uint *heap, __global int *fault, size_t alignment, size_t bytes, ulong handle) {
  enum { NULL_FALLBACK = 12, ABORT_FALLBACK, ALLOCATOR_FALLBACK };
  while (bytes && bytes <= ULONG_MAX / 4) {
    __global {{ self.needs("allocator") }} *pool = o2c_allocator_of(heap, handle);
    alignment = max((ulong)alignment, max(pool ? pool->alignment : 1, 16UL));
    if (!pool || {{ self.needs("allocator_take") }}(pool, bytes)) {
      __global char *start = {{ self.needs("malloc") }}(heap, sizeof(o2c_allocation) + alignment + bytes);
      if (start) {
        __global char *memory = start + sizeof(o2c_allocation);
        memory += (0 - (size_t)memory) % alignment;
        ((__global o2c_allocation *)memory)[-1] = (o2c_allocation){memory - start, bytes, handle};
        return memory;
      }
      if (pool) atomic_sub(&pool->used, (uint)bytes);
    }
    if (!pool || pool->fallback == NULL_FALLBACK) break;
    if (pool->fallback == ABORT_FALLBACK) {
      printf("omp2cuda: in omp_alloc: the allocator has no room for %lu bytes\n", (ulong)bytes);
      {{ self.needs("stop") }}(fault);
      break;
    }
    handle = pool->fallback == ALLOCATOR_FALLBACK ? pool->fallback_handle : 0;
  }
  return 0;
}

{% when ("omp_aligned_calloc", []) %}
__global void *{{ name }}(__global uint *heap, __global int *fault, size_t alignment, size_t count, size_t each, ulong handle) {
  __global void *memory = each && count > ULONG_MAX / each ? 0 : {{ self.needs("omp_aligned_alloc") }}(heap, fault, alignment, count * each, handle);
  return memory ? {{ self.needs("memset").of("global") }}(memory, 0, count * each) : 0;
}

{% when ("omp_alloc", []) %}
#define {{ name }}(heap, fault, bytes, handle) {{ self.needs("omp_aligned_alloc") }}(heap, fault, 1, bytes, handle)

{% when ("omp_calloc", []) %}
#define {{ name }}(heap, fault, count, each, handle) {{ self.needs("omp_aligned_calloc") }}(heap, fault, 1, count, each, handle)

{% when ("omp_free", []) %}
void {{ name }}(__global uint *heap, __global int *fault, __global void *memory, ulong owner) {
  if (!memory) return;
  const o2c_allocation own = ((__global o2c_allocation *)memory)[-1];
  __global {{ self.needs("allocator") }} *pool = o2c_allocator_of(heap, own.handle);
  if (pool) atomic_sub(&pool->used, (uint)own.bytes);
  {{ self.needs("free") }}(heap, (__global char *)memory - own.start);
}

{% when ("omp_realloc", []) %}
__global void *{{ name }}(__global uint *heap, __global int *fault, __global void *old, size_t bytes, ulong handle, ulong owner) {
  if (!old) return {{ self.needs("omp_alloc") }}(heap, fault, bytes, handle);
  const o2c_allocation own = ((__global o2c_allocation *)old)[-1];
  __global void *memory = {{ self.needs("omp_alloc") }}(heap, fault, bytes, handle ? handle : own.handle);
  if (memory) {{ self.needs("memcpy").of("global").of("global") }}(memory, old, min((ulong)bytes, own.bytes));
  if (memory || !bytes) {{ self.needs("omp_free") }}(heap, fault, old, owner);
  return memory;
}

{% else %}
{% endmatch %}
