/* The rules of mapping, one case each. Every case leaves the table empty. */
#include "mock.h"

typedef struct {
  int before;
  double middle;
  int *data;
  int after;
} record;

static void copies_follow_the_reference_count(void) {
  int a[100] = {1};
  ENTER(O2C_OBJECT(O2C_TO, a));
  a[0] = 50;
  add_to(a, 100, 1);
  EXPECT(a[0] == 50 && a[1] == 0 && ON_DEVICE(a[0]) == 2);
  ENTER(O2C_SECTION(O2C_TO | O2C_ALWAYS, a, 0, 1));
  EXIT(O2C_SECTION(O2C_FROM | O2C_ALWAYS, a, 1, 1));
  EXPECT(a[1] == 1 && a[2] == 0 && ON_DEVICE(a[0]) == 50);
  ENTER(O2C_OBJECT(O2C_ALLOC, a));
  EXIT(O2C_OBJECT(O2C_DELETE, a));
  EXIT(O2C_OBJECT(O2C_FROM, a));
  UPDATE(O2C_OBJECT(O2C_FROM, a));
  EXPECT(a[2] == 0 && table_is_empty());
}

static void an_upload_has_read_its_source_on_return(void) {
  const int lengths[] = {4, 100000, 3 << 20};
  for (int i = 0; i < 3; i++) {
    const int n = lengths[i];
    int *a = malloc(n * sizeof *a), right = 1;
    for (int k = 0; k < n; k++) a[k] = k;
    ENTER(O2C_SECTION(O2C_TO, a, 1, n - 1));
    memset(a, 0, n * sizeof *a);
    EXIT(O2C_SECTION(O2C_FROM, a, 1, n - 1));
    for (int k = 0; k < n; k++) right &= a[k] == k;
    EXPECT(right);
    free(a);
  }
}

static void overlapping_items_share_an_entry_and_count_once(void) {
  int a[30] = {[5] = 5, [25] = 25};
  ENTER(O2C_SECTION(O2C_ALLOC, a, 10, 10), O2C_SECTION(O2C_TO, a, 15, 15), O2C_SECTION(O2C_TO, a, 5, 6));
  EXPECT(&ON_DEVICE(a[25]) - &ON_DEVICE(a[5]) == 20 && ON_DEVICE(a[5]) == 5 && ON_DEVICE(a[25]) == 25);
  EXPECT((unsigned char)ON_DEVICE(a[12]) == POISON || getenv("OMP2CUDA_POOL_MIB") == NULL);
  EXIT(O2C_SECTION(O2C_RELEASE, a, 20, 1));
  EXPECT(table_is_empty());
}

static void pointers_are_found_by_base_and_past_the_end(void) {
  int a[100], other;
  ENTER(O2C_SECTION(O2C_ALLOC, a, 50, 10));
  o2c_region region;
  EXPECT(o2c_begin(&region, 0, NULL, 0));
  const uintptr_t first = (uintptr_t)&ON_DEVICE(a[50]);
  EXPECT((uintptr_t)o2c_device_address(&region, a) == first - 200);
  EXPECT((uintptr_t)o2c_device_address(&region, a + 20) == first - 120);
  EXPECT((uintptr_t)o2c_device_address(&region, a + 60) == first + 40);
  EXPECT(o2c_device_address(&region, a + 61) == a + 61 && o2c_device_address(&region, &other) == &other);
  EXPECT(!o2c_device_address(&region, NULL));
  o2c_end(&region);
  EXIT(O2C_SECTION(O2C_RELEASE, a, 50, 0));
  EXPECT(table_is_empty());
}

static void a_regions_own_section_wins_over_the_entry_at_its_base(void) {
  int a[100];
  ENTER(O2C_SECTION(O2C_ALLOC, a, 0, 10));
  BEGIN(O2C_SECTION(O2C_ALLOC, a, 50, 10));
  EXPECT((uintptr_t)o2c_device_address(&region, a) + 200 == (uintptr_t)&ON_DEVICE(a[50]));
  o2c_end(&region);
  EXIT(O2C_SECTION(O2C_RELEASE, a, 0, 10));
}

static void attached_pointers_survive_copies_both_ways(void) {
  int storage[4] = {1, 2, 3, 4};
  record r = {1, 2, storage, 3};
  ENTER(O2C_OBJECT(O2C_TO, r));
  ENTER(O2C_POINTEE(O2C_TO, r.data, 1, 3));
  ENTER(O2C_POINTEE(O2C_TO, r.data, 1, 3));
  int *const attached = ON_DEVICE(r).data;
  EXPECT((uintptr_t)attached + sizeof(int) == (uintptr_t)&ON_DEVICE(storage[1]));
  r.after = 30;
  UPDATE(O2C_OBJECT(O2C_TO, r));
  EXPECT(ON_DEVICE(r).data == attached && ON_DEVICE(r).after == 30);
  ON_DEVICE(r).before = 10;
  UPDATE(O2C_OBJECT(O2C_FROM, r));
  EXPECT(r.data == storage && r.before == 10);
  EXIT(O2C_POINTEE(O2C_RELEASE, r.data, 1, 3));
  EXPECT(ON_DEVICE(r).data == attached);
  EXIT(O2C_POINTEE(O2C_RELEASE, r.data, 1, 3));
  EXPECT(ON_DEVICE(r).data == storage);
  EXIT(O2C_OBJECT(O2C_FROM, r));
  EXPECT(r.data == storage && table_is_empty());
}

static void a_mappers_long_list_takes_one_copy_for_all_its_pointers(void) {
  enum { n = 5000 };
  static record records[n];
  static int cells[2 * n];
  o2c_map_list list = {0, 0, 0};
  for (int i = 0; i < n; i++) {
    records[i].data = &cells[2 * i];
    const o2c_map item[] = {O2C_POINTEE(O2C_FROM, records[i].data, 0, 1)};
    o2c_append(&list, LIST(item));
  }
  const o2c_map whole[] = {O2C_OBJECT(O2C_TOFROM, records)};
  o2c_append(&list, LIST(whole));
  const size_t copies = mock.copies;
  o2c_region region;
  EXPECT(o2c_begin(&region, 0, list.o2c_items, list.o2c_length) && mock.copies == copies + 1);
  for (int i = 0; i < n; i++) *ON_DEVICE(records[i]).data = ON_DEVICE(records[i]).after = i;
  o2c_end(&region);
  for (int i = 0; i < n; i++) EXPECT(records[i].data == &cells[2 * i] && cells[2 * i] == i && records[i].after == i);
  o2c_free_list(&list);
  EXPECT(table_is_empty());
}

static void members_make_one_aligned_entry(void) {
  int storage[4] = {7};
  struct { _Alignas(64) char first[20]; int small; double unmapped; int *data; int last; } s = {.small = 2, .data = storage};
  BEGIN(O2C_POINTEE(O2C_TO, s.data, 0, 4), O2C_OBJECT(O2C_TOFROM, s.small), O2C_OBJECT(O2C_PARTS, s));
  EXPECT(!peek(&s.first) && !peek(&s.last) && peek(&s.unmapped));
  EXPECT((uintptr_t)o2c_device_address(&region, &s) % 64 == 0 && ON_DEVICE(s.data)[0] == 7);
  ON_DEVICE(s.small) = 20;
  o2c_end(&region);
  EXPECT(s.small == 20 && s.data == storage && table_is_empty());

  ENTER(O2C_OBJECT(O2C_PARTS, s), O2C_POINTEE(O2C_TO, s.data, 0, 0));
  EXPECT(ON_DEVICE(s.data) == storage);
  EXIT(O2C_OBJECT(O2C_PARTS, s), O2C_POINTEE(O2C_RELEASE, s.data, 0, 0));
  EXPECT(table_is_empty());
}

static void an_implicit_item_uses_the_part_that_is_present(void) {
  int a[100] = {0};
  ENTER(O2C_SECTION(O2C_TO, a, 10, 10));
  BEGIN(O2C_OBJECT(O2C_TOFROM | O2C_IMPLICIT, a));
  const int count = 10, amount = 3;
  o2c_launch(&region, add, o2c_cover(count), O2C_DEVICE(a + 10, maps[0]), O2C_VALUE(count), O2C_VALUE(amount));
  o2c_end(&region);
  EXPECT(a[10] == 0 && !peek(a));
  EXIT(O2C_SECTION(O2C_FROM | O2C_PRESENT, a, 10, 10));
  EXPECT(a[10] == 3 && a[19] == 3 && table_is_empty());
}

static void constants_and_null_sections_are_harmless(void) {
  static const int table[4] = {1, 2, 3, 4};
  const int *null = NULL;
  BEGIN(O2C_OBJECT(O2C_TOFROM, table), O2C_BYTES(O2C_TOFROM, "null", null, null, 40, 0));
  o2c_end(&region);
  EXPECT(table_is_empty());
}

static void memory_routines_copy_between_any_two_devices(void) {
  const int host = omp_get_initial_device();
  int from[4][5], to[3][4] = {{0}}, shadow[20];
  for (int i = 0; i < 20; i++) from[i / 5][i % 5] = i;
  int *first = omp_target_alloc(sizeof from, 0), *second = omp_target_alloc(2 * sizeof from, 1);
  EXPECT(host == 2 && !omp_target_alloc(0, 0) && !omp_target_alloc((size_t)1 << 40, 0));
  EXPECT(!omp_target_memcpy(first, from, sizeof from, 0, 0, 0, host));
  EXPECT(!omp_target_memcpy_async(second, first, sizeof from, sizeof from, 0, 1, 0, 0, NULL));
  EXPECT(!omp_target_memcpy(second, second, sizeof from, 0, sizeof from, 1, 1));
  const size_t volume[] = {2, 3}, to_at[] = {1, 1}, from_at[] = {2, 2}, to_shape[] = {3, 4}, from_shape[] = {4, 5};
  EXPECT(!omp_target_memcpy_rect(to, second, sizeof(int), 2, volume, to_at, from_at, to_shape, from_shape, omp_initial_device, 1));
  EXPECT(to[1][0] == 0 && to[1][1] == 12 && to[2][3] == 19 && to[0][3] == 0);
  EXPECT(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, host) >= 3);

  EXPECT(!omp_target_associate_ptr(shadow, first, 40, 8, 0) && !omp_target_associate_ptr(shadow, first, 40, 8, 0));
  EXPECT(omp_target_associate_ptr(shadow, first, 40, 12, 0) && omp_get_mapped_ptr(shadow + 1, 0) == first + 3);
  EXIT(O2C_SECTION(O2C_DELETE, shadow, 0, 10));
  UPDATE(O2C_SECTION(O2C_FROM, shadow, 0, 10));
  EXPECT(shadow[0] == 2 && omp_target_is_present(shadow, 0) && !omp_target_is_present(shadow, 1));
  EXPECT(!omp_target_disassociate_ptr(shadow, 0) && omp_target_disassociate_ptr(shadow, 0) && table_is_empty());
  EXPECT(omp_target_is_accessible(shadow, 4, host) && !omp_target_is_accessible(shadow, 4, 0));
  omp_target_free(first, 0);
  omp_target_free(second, 1);
}

/* ---- Random constructs against a model that knows each cell by itself ---- */

enum { CELLS = 400 };
static int cells[CELLS];
static struct { int host, device, known, entry; } model[CELLS]; /* entry: 1 + its first cell, or 0 */
static int references[CELLS + 1];
static uint64_t seed;

static int pick(int bound) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (int)(seed >> 33) % bound;
}

static void model_copy(int first, int count, int to_device) {
  for (int i = first; i < first + count; i++) {
    if (to_device) model[i].device = model[i].host, model[i].known = 1;
    else model[i].host = model[i].known ? model[i].device : cells[i];
  }
}

static void random_construct(void) {
  const int first = pick(CELLS), entry = model[first].entry, always = pick(4) ? 0 : O2C_ALWAYS, moves = pick(3) > 0;
  int count = 1;
  while (pick(6) && first + count < CELLS && model[first + count].entry == entry) count++;
  switch (pick(6)) {
  case 0:
  case 1:
    ENTER(O2C_SECTION((moves ? O2C_TO : 0) | always, cells, first, count));
    for (int i = first; !entry && i < first + count; i++) model[i].entry = first + 1, model[i].known = 0;
    references[model[first].entry]++;
    if (moves && (!entry || always)) model_copy(first, count, 1);
    break;
  case 2:
  case 3: {
    const int deletes = !moves && pick(2);
    EXIT(O2C_SECTION((moves ? O2C_FROM : 0) | (deletes ? O2C_DELETE : 0) | always, cells, first, count));
    if (!entry) break;
    references[entry] = deletes ? 0 : references[entry] - 1;
    if (moves && (!references[entry] || always)) model_copy(first, count, 0);
    for (int i = entry - 1; !references[entry] && i < CELLS && model[i].entry == entry; i++) model[i].entry = 0;
    break;
  }
  case 4:
    UPDATE(O2C_SECTION(moves ? O2C_TO : O2C_FROM, cells, first, count));
    if (entry) model_copy(first, count, moves);
    break;
  default: cells[first] = model[first].host = pick(1000000);
  }
}

static int balanced_height(const o2c_node *node) {
  if (!node) return 0;
  const int left = balanced_height(node->child[0]), right = balanced_height(node->child[1]);
  EXPECT(abs(left - right) <= 1 && node->height == 1 + (left > right ? left : right));
  return node->height;
}

static void the_table_agrees_with_a_model(void) {
  for (int round = 1; round <= 4; round++) {
    seed = round;
    for (int step = 0; step < 5000; step++) {
      random_construct();
      for (int i = 0; step % 8 == 0 && i < CELLS; i++) {
        const int *copy = peek(&cells[i]);
        EXPECT(cells[i] == model[i].host && !copy == !model[i].entry);
        EXPECT(!copy || !model[i].known || *copy == model[i].device);
      }
      balanced_height(o2c_all.devices[0].entries);
      balanced_height(o2c_all.devices[0].sections);
    }
  }
  for (int i = 0; i < CELLS; i++) EXIT(O2C_SECTION(O2C_DELETE, cells, i, 1));
  EXPECT(table_is_empty());
}

int main(int argc, char **argv) {
  const test_case cases[] = {
      CASE(copies_follow_the_reference_count),
      CASE(an_upload_has_read_its_source_on_return),
      CASE(overlapping_items_share_an_entry_and_count_once),
      CASE(pointers_are_found_by_base_and_past_the_end),
      CASE(a_regions_own_section_wins_over_the_entry_at_its_base),
      CASE(attached_pointers_survive_copies_both_ways),
      CASE(a_mappers_long_list_takes_one_copy_for_all_its_pointers),
      CASE(members_make_one_aligned_entry),
      CASE(an_implicit_item_uses_the_part_that_is_present),
      CASE(constants_and_null_sections_are_harmless),
      CASE(memory_routines_copy_between_any_two_devices),
      CASE(the_table_agrees_with_a_model),
  };
  return run_cases(LIST(cases), argc, argv);
}
