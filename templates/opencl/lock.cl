{#-
Locks, and OpenMP's lock routines. A lock is a word that is 0 when free. A nested lock is its
owner's number, which is never 0, and then its depth.
-#}
{%- match (helper, arguments) %}

{% when ("takes_locks", []) %}
// A work-item that waits may hold up the one of its group that has the lock, so each group has one.
// PoCL on a CPU runs a work-item until its next barrier, and needs no such limit.
#if defined(POCL_DEVICE_ADDRESS_BITS) && (defined(__x86_64__) || defined(__aarch64__))
#define {{ name }}
#else
#define {{ name }} __attribute__((reqd_work_group_size(1, 1, 1)))
#endif

{% when ("take", [space]) %}
bool {{ name }}(__{{ space }} void *lock, uint owner) {
  if ({{ self.needs("swap").of(space).of("uint") }}((__{{ space }} uint *)lock, 0u, owner) != 0) return false;
  {{ self.needs("fence") }}();
  return true;
}

{% when ("init_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) { {{ self.needs("atomic_store").of(space).of("uint") }}((__{{ space }} uint *)lock, 0); }

{% when ("destroy_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {}

{% when ("test_lock", [space]) %}
int {{ name }}(__{{ space }} void *lock) { return {{ self.needs("take").of(space) }}(lock, 1); }

{% when ("set_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {
  while (!{{ self.needs("take").of(space) }}(lock, 1)) {}
}

{% when ("unset_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {
  {{ self.needs("fence") }}();
  {{ self.needs("init_lock").of(space) }}(lock);
}

{% when ("init_nest_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {
  ((__{{ space }} int *)lock)[1] = 0;
  {{ self.needs("init_lock").of(space) }}(lock);
}

{% when ("destroy_nest_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {}

{% when ("test_nest_lock", [space]) %}
int {{ name }}(__{{ space }} void *lock) {
  const uint self = get_global_id(0) % ~0u + 1;
  return {{ self.needs("atomic_load").of(space).of("uint") }}((__{{ space }} uint *)lock) == self || {{ self.needs("take").of(space) }}(lock, self) ? ++((volatile __{{ space }} int *)lock)[1] : 0;
}

{% when ("set_nest_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {
  while (!{{ self.needs("test_nest_lock").of(space) }}(lock)) {}
}

{% when ("unset_nest_lock", [space]) %}
void {{ name }}(__{{ space }} void *lock) {
  if (--((volatile __{{ space }} int *)lock)[1] == 0) {{ self.needs("unset_lock").of(space) }}(lock);
}

{% else %}
{% endmatch %}
