{#-
Relaxed atomic operations on any real type, in any address space. Each update returns the old value.
Reads are atomic operations too, since nothing else is sure to see another work-group's writes.
-#}
{%- match (helper, arguments) %}

{% when ("swap", ["private", ty]) %}
{{ ty }} {{ name }}(volatile {{ ty }} *address, {{ ty }} expected, {{ ty }} desired) {
  const {{ ty }} found = *address;
  if (found == expected) *address = desired;
  return found;
}

{% when ("swap", [_, "uint"]) %}
#define {{ name }} atomic_cmpxchg

{% when ("swap", [_, "ulong"]) %}
{%- let _ = self.needs("wide_atomics").to_string() %}
#define {{ name }} atom_cmpxchg

{% when ("swap", [space, ty]) %}
// Through the word around it. A first swap on a guess reads the neighbours.
{{ ty }} {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} expected, {{ ty }} desired) {
  const uint offset = (size_t)address % 4, shift = 8 * offset, mask = (uint)({{ ty }})~0u << shift;
  volatile __{{ space }} uint *word = (volatile __{{ space }} uint *)((volatile __{{ space }} char *)address - offset);
  for (uint neighbours = 0;;) {
    const uint guess = neighbours | (uint)expected << shift;
    const uint found = atomic_cmpxchg(word, guess, neighbours | (uint)desired << shift);
    if (found == guess || (found ^ guess) & mask) return found >> shift;
    neighbours = found & ~mask;
  }
}

{% when ("compare_exchange", [space, ty]) %}
{%- if self::is_real(ty) %}
{%- let word = self::unsigned(ty) %}
// Compares bits, so that a NaN matches itself. Leaves what it found in `*expected`.
bool {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} *expected, {{ ty }} desired) {
  union { {{ ty }} value; {{ word }} bits; } old = {*expected}, wanted = {desired}, found;
  found.bits = {{ self.needs("swap").of(space).of(word) }}((volatile __{{ space }} {{ word }} *)address, old.bits, wanted.bits);
  *expected = found.value;
  return found.bits == old.bits;
}
{%- endif %}

{% when ("atomic_load", ["private", ty]) | ("atomic_load", ["constant", ty]) %}
{%- let space = arguments[0] %}
{{ ty }} {{ name }}(const __{{ space }} {{ ty }} *address) { return *address; }

{% when ("atomic_load", [space, ty]) %}
{%- if self::is_real(ty) %}
{{ ty }} {{ name }}(const volatile __{{ space }} {{ ty }} *address) {
  {{ ty }} found = 0;
  {{ self.needs("compare_exchange").of(space).of(ty) }}((volatile __{{ space }} {{ ty }} *)address, &found, 0);
  return found;
}
{%- endif %}

{% when ("atomic_store", [space, ty]) %}
{%- if self::is_real(ty) %}
#define {{ name }} {{ self.needs("atomic").of("replace").of(space).of(ty) }}
{%- endif %}

{% when ("atomic", [op, "private", ty]) %}
{{ ty }} {{ name }}(volatile {{ ty }} *address, {{ ty }} value) {
  const {{ ty }} old = *address;
  *address = {{ self.needs(op).of(ty) }}(old, value);
  return old;
}

{% when ("atomic", ["sum", _, "int"]) | ("atomic", ["sum", _, "uint"]) %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_add(address, ({{ ty }})(value))

{% when ("atomic", ["difference", _, "int"]) | ("atomic", ["difference", _, "uint"]) %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_sub(address, ({{ ty }})(value))

{% when ("atomic", ["min", _, "int"])
      | ("atomic", ["min", _, "uint"])
      | ("atomic", ["max", _, "int"])
      | ("atomic", ["max", _, "uint"]) %}
{%- let op = arguments[0] %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_{{ op }}(address, ({{ ty }})(value))

{% when ("atomic", ["bit_and", _, "int"]) | ("atomic", ["bit_and", _, "uint"]) %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_and(address, ({{ ty }})(value))

{% when ("atomic", ["bit_or", _, "int"]) | ("atomic", ["bit_or", _, "uint"]) %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_or(address, ({{ ty }})(value))

{% when ("atomic", ["bit_xor", _, "int"]) | ("atomic", ["bit_xor", _, "uint"]) %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_xor(address, ({{ ty }})(value))

{% when ("atomic", ["replace", _, "int"]) | ("atomic", ["replace", _, "uint"]) | ("atomic", ["replace", _, "float"]) %}
{%- let ty = arguments[2] %}
#define {{ name }}(address, value) atomic_xchg(address, ({{ ty }})(value))

{% when ("atomic", ["sum", _, "long"]) | ("atomic", ["sum", _, "ulong"]) %}
{%- let ty = arguments[2] %}
{%- let _ = self.needs("wide_atomics").to_string() %}
#define {{ name }}(address, value) atom_add(address, ({{ ty }})(value))

{% when ("atomic", ["sum", space, "o2c_complex_float"]) | ("atomic", ["difference", space, "o2c_complex_float"]) %}
{%- let op = arguments[0] %}
// The parts are updated one by one, so there is no old value to give.
void {{ name }}(__{{ space }} o2c_complex_float *address, o2c_complex_float value) {
  {{ self.needs("atomic").of(op).of(space).of("float") }}((__{{ space }} float *)address, value.x);
  {{ self.needs("atomic").of(op).of(space).of("float") }}((__{{ space }} float *)address + 1, value.y);
}

{% when ("atomic", ["sum", space, "o2c_complex_double"]) | ("atomic", ["difference", space, "o2c_complex_double"]) %}
{%- let op = arguments[0] %}
// The parts are updated one by one, so there is no old value to give.
void {{ name }}(__{{ space }} o2c_complex_double *address, o2c_complex_double value) {
  {{ self.needs("atomic").of(op).of(space).of("double") }}((__{{ space }} double *)address, value.x);
  {{ self.needs("atomic").of(op).of(space).of("double") }}((__{{ space }} double *)address + 1, value.y);
}

{% when ("atomic", [op, space, ty]) %}
{%- if self::is_real(ty) %}
{{ ty }} {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} value) {
  {{ ty }} old = 0;
  while (!{{ self.needs("compare_exchange").of(space).of(ty) }}(address, &old, {{ self.needs(op).of(ty) }}(old, value))) {}
  return old;
}
{%- endif %}

{% when ("ordered_load", [space, ty]) %}
// The ordered operations have a fence on each side, for `_Atomic` objects and the compilers' builtins.
{{ ty }} {{ name }}(const volatile __{{ space }} {{ ty }} *address) {
  {{ self.needs("fence") }}();
  const {{ ty }} found = {{ self.needs("atomic_load").of(space).of(ty) }}((const __{{ space }} {{ ty }} *)address);
  {{ self.needs("fence") }}();
  return found;
}

{% when ("ordered_fetch", [op, space, ty]) %}
{{ ty }} {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} value) {
  {{ self.needs("fence") }}();
  const {{ ty }} old = {{ self.needs("atomic").of(op).of(space).of(ty) }}(address, value);
  {{ self.needs("fence") }}();
  return old;
}

{% when ("ordered_update", [op, space, ty]) %}
{{ ty }} {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} value) { return {{ self.needs(op).of(ty) }}({{ self.needs("ordered_fetch").of(op).of(space).of(ty) }}(address, value), value); }

{% when ("ordered_compare_exchange", [space, ty, expected_space]) %}
bool {{ name }}(volatile __{{ space }} {{ ty }} *address, __{{ expected_space }} {{ ty }} *expected, {{ ty }} desired) {
  {{ ty }} found = *expected;
  {{ self.needs("fence") }}();
  const bool stored = {{ self.needs("compare_exchange").of(space).of(ty) }}(address, &found, desired);
  {{ self.needs("fence") }}();
  if (!stored) *expected = found;
  return stored;
}

{% when ("ordered_swap", [space, ty]) %}
{{ ty }} {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} expected, {{ ty }} desired) {
  {{ self.needs("ordered_compare_exchange").of(space).of(ty).of("private") }}(address, &expected, desired);
  return expected;
}

{% when ("ordered_try_swap", [space, ty]) %}
bool {{ name }}(volatile __{{ space }} {{ ty }} *address, {{ ty }} expected, {{ ty }} desired) {
  return {{ self.needs("ordered_compare_exchange").of(space).of(ty).of("private") }}(address, &expected, desired);
}

{% else %}
{% endmatch %}
