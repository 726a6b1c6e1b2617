// What the work-items of a group do together: votes, broadcasts and reductions. All of them make
// each call, and no barrier depends on a condition. The order of a fold depends only on the sizes
// of group and grid. A barrier precedes each write to the slots.

//: as_written<>
// PoCL's optimiser merges the ends of a branch's arms, and then gets the barriers in them wrong.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define $NAME __attribute__((optnone))
#else
#define $NAME
#endif

//: slot_words<>
enum { $NAME = 128 };

//: team_broadcast<>
// The first work-item's value.
long $NAME(long value, __local ulong *slots) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) slots[0] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  return slots[0];
}

//: team_any<>
// A barrier that tells whether any work-item voted true.
bool $NAME(bool vote, __local ulong *slots) {
  __local uint *result = (__local uint *)slots;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) *result = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (vote) atomic_or(result, 1u);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *result != 0;
}

//: follow<>
// A barrier at which idle work-items get the first one's condition, and active ones keep their own.
bool $NAME(bool active, bool condition, __local ulong *slots) {
  const bool first = @team_broadcast<>(condition, slots);
  return active ? condition : first;
}

//: fold<O, T>
// Folds the values of the group's first `count` work-items into the first one's.
$T $NAME($T value, uint count, __local ulong *slots) {
  __local $T *parts = (__local $T *)slots;
  const uint me = get_local_id(0), room = @slot_words<> * sizeof *slots / sizeof *parts, used = min(count, room);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (me < used) parts[me] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  // No group has more than 256. Each barrier that might be skipped doubles PoCL's time to compile.
#pragma unroll
  for (uint first = room; first < 256; first += room) {
    if (me < count && me - first < room) parts[me - first] = @$O<$T>(parts[me - first], value);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (uint at = me + 16; me < 16 && at < used; at += 16) parts[me] = @$O<$T>(parts[me], parts[at]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0 && used > 0) {
    value = parts[0];
    for (uint at = 1; at < min(used, 16u); at++) value = @$O<$T>(value, parts[at]);
  }
  return value;
}

//: reduce_team<O, S, T>
// Combines all work-items' values with the first one's `*target`.
void $NAME(__$S $T *target, $T value, __local ulong *slots) {
  value = @fold<$O, $T>(value, get_local_size(0), slots);
  if (get_local_id(0) == 0) *target = @$O<$T>(*target, value);
}

//: finish<O=product|and|or, S, T=o2c_complex_float|o2c_complex_double>
void $NAME(__$S $T *target, $T value) { *target = @$O<$T>(*target, value); }

//: finish<O, S, T>
#define $NAME @atomic<$O, $S, $T>

//: reduce_teams<O, S, T>
// Combines the first work-item's value of each group with `*target`. `partials` holds a counter,
// and from its 64th byte each group's value. The last group to finish folds them.
void $NAME(__$S $T *target, $T value, __global void *partials, __local ulong *slots) {
  enum { words = (sizeof value + 3) / 4 };
  __global uint *counter = partials, *parts = counter + 16;
  const uint me = get_local_id(0), groups = get_num_groups(0);
  union { uint bits[words]; $T value; } part = {{0}};
  bool is_last = false;
  if (me == 0) {
    part.value = value;
    for (uint word = 0; word < words; word++) atomic_xchg(parts + get_group_id(0) * words + word, part.bits[word]);
    @fence<>();
    is_last = atomic_inc(counter) == groups - 1;
    @fence<>();
  }
  const uint count = @team_broadcast<>(is_last, slots) ? groups : 0;
  for (uint group = me; group < count; group += get_local_size(0)) {
    for (uint word = 0; word < words; word++) part.bits[word] = atomic_or(parts + (size_t)group * words + word, 0u);
    value = group == me ? part.value : @$O<$T>(value, part.value);
  }
  value = @fold<$O, $T>(value, min(count, (uint)get_local_size(0)), slots);
  if (is_last) {
    atomic_xchg(counter, 0u);
    @finish<$O, $S, $T>(target, value);
  }
}

//: reduce_grid<O, S, T>
// Combines the values of all work-items of the grid with `*target`.
void $NAME(__$S $T *target, $T value, __global void *partials, __local ulong *slots) {
  @reduce_teams<$O, $S, $T>(target, @fold<$O, $T>(value, get_local_size(0), slots), partials, slots);
}
