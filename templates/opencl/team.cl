{#-
What the work-items of a group do together: votes, broadcasts and reductions. All of them make
each call, and no barrier depends on a condition. The order of a fold depends only on the sizes
of group and grid. A barrier precedes each write to the slots.
-#}
{%- match (helper, arguments) %}

{% when ("as_written", []) %}
// PoCL's optimiser merges the ends of a branch's arms, and then gets the barriers in them wrong.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define {{ name }} __attribute__((optnone))
#else
#define {{ name }}
#endif

{% when ("slot_words", []) %}
enum { {{ name }} = 128 };

{% when ("team_broadcast", []) %}
// The first work-item's value.
long {{ name }}(long value, __local ulong *slots) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) == 0) slots[0] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  return slots[0];
}

{% when ("team_any", []) %}
// A barrier that tells whether any work-item voted true.
bool {{ name }}(bool vote, __local ulong *slots) {
  __local uint *result = (__local uint *)slots;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) *result = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (vote) atomic_or(result, 1u);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *result != 0;
}

{% when ("follow", []) %}
// A barrier at which idle work-items get the first one's condition, and active ones keep their own.
bool {{ name }}(bool active, bool condition, __local ulong *slots) {
  const bool first = {{ self.needs("team_broadcast") }}(condition, slots);
  return active ? condition : first;
}

{% when ("fold", [op, ty]) %}
// Folds the values of the group's first `count` work-items into the first one's.
{{ ty }} {{ name }}({{ ty }} value, uint count, __local ulong *slots) {
  __local {{ ty }} *parts = (__local {{ ty }} *)slots;
  const uint me = get_local_id(0), room = {{ self.needs("slot_words") }} * sizeof *slots / sizeof *parts, used = min(count, room);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (me < used) parts[me] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  // No group has more than 256. Each barrier that might be skipped doubles PoCL's time to compile.
#pragma unroll
  for (uint first = room; first < 256; first += room) {
    if (me < count && me - first < room) parts[me - first] = {{ self.needs(op).of(ty) }}(parts[me - first], value);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (uint at = me + 16; me < 16 && at < used; at += 16) parts[me] = {{ self.needs(op).of(ty) }}(parts[me], parts[at]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me == 0 && used > 0) {
    value = parts[0];
    for (uint at = 1; at < min(used, 16u); at++) value = {{ self.needs(op).of(ty) }}(value, parts[at]);
  }
  return value;
}

{% when ("reduce_team", [op, space, ty]) %}
// Combines all work-items' values with the first one's `*target`.
void {{ name }}(__{{ space }} {{ ty }} *target, {{ ty }} value, __local ulong *slots) {
  value = {{ self.needs("fold").of(op).of(ty) }}(value, get_local_size(0), slots);
  if (get_local_id(0) == 0) *target = {{ self.needs(op).of(ty) }}(*target, value);
}

{% when ("finish", ["product", space, "o2c_complex_float"])
      | ("finish", ["product", space, "o2c_complex_double"])
      | ("finish", ["and", space, "o2c_complex_float"])
      | ("finish", ["and", space, "o2c_complex_double"])
      | ("finish", ["or", space, "o2c_complex_float"])
      | ("finish", ["or", space, "o2c_complex_double"]) %}
{%- let op = arguments[0] %}
{%- let ty = arguments[2] %}
void {{ name }}(__{{ space }} {{ ty }} *target, {{ ty }} value) { *target = {{ self.needs(op).of(ty) }}(*target, value); }

{% when ("finish", [op, space, ty]) %}
#define {{ name }} {{ self.needs("atomic").of(op).of(space).of(ty) }}

{% when ("reduce_teams", [op, space, ty]) %}
// Combines the first work-item's value of each group with `*target`. `partials` holds a counter,
// and from its 64th byte each group's value. The last group to finish folds them.
void {{ name }}(__{{ space }} {{ ty }} *target, {{ ty }} value, __global void *partials, __local ulong *slots) {
  enum { words = (sizeof value + 3) / 4 };
  __global uint *counter = partials, *parts = counter + 16;
  const uint me = get_local_id(0), groups = get_num_groups(0);
  union { uint bits[words]; {{ ty }} value; } part = {{ "{{0}}" }};
  bool is_last = false;
  if (me == 0) {
    part.value = value;
    for (uint word = 0; word < words; word++) atomic_xchg(parts + get_group_id(0) * words + word, part.bits[word]);
    {{ self.needs("fence") }}();
    is_last = atomic_inc(counter) == groups - 1;
    {{ self.needs("fence") }}();
  }
  const uint count = {{ self.needs("team_broadcast") }}(is_last, slots) ? groups : 0;
  for (uint group = me; group < count; group += get_local_size(0)) {
    for (uint word = 0; word < words; word++) part.bits[word] = atomic_or(parts + (size_t)group * words + word, 0u);
    value = group == me ? part.value : {{ self.needs(op).of(ty) }}(value, part.value);
  }
  value = {{ self.needs("fold").of(op).of(ty) }}(value, min(count, (uint)get_local_size(0)), slots);
  if (is_last) {
    atomic_xchg(counter, 0u);
    {{ self.needs("finish").of(op).of(space).of(ty) }}(target, value);
  }
}

{% when ("reduce_grid", [op, space, ty]) %}
// Combines the values of all work-items of the grid with `*target`.
void {{ name }}(__{{ space }} {{ ty }} *target, {{ ty }} value, __global void *partials, __local ulong *slots) {
  {{ self.needs("reduce_teams").of(op).of(space).of(ty) }}(target, {{ self.needs("fold").of(op).of(ty) }}(value, get_local_size(0), slots), partials, slots);
}

{% else %}
{% endmatch %}
