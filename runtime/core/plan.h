/* A construct's list, turned into ranges in address order, so that the list's order does not matter
   and items that overlap share an entry. */
#pragma once
#include "core/devices.h"

typedef struct {
  o2c_address begin, end; /* an implicit item's are cut to the part that is present */
  o2c_address shift;      /* device address minus host address */
  o2c_address anchor;     /* a device address within the entry; 0 if the item is not on the device */
  o2c_entry *entry;       /* valid only while `traffic` is held */
  int attached;
} o2c_item;

enum { O2C_SPAN_STRUCT, O2C_SPAN_DATA, O2C_SPAN_POINTER };

typedef struct {
  o2c_address begin, end;
  const o2c_map *map;
  int kind;
} o2c_span;

/* Host memory that one entry must cover. */
typedef struct {
  o2c_address begin, end;
  const o2c_map *map; /* gives the name and the base address */
  o2c_entry *entry;
} o2c_group;

struct o2c_plan {
  o2c_plan *next_spare;
  int capacity;
  const o2c_map *maps;
  o2c_item *items; /* one for each of the maps */
  int count;
  o2c_span *spans;
  o2c_group *groups;
  int group_count;
};

static void o2c_free_plans(o2c_plan *plan) {
  while (plan) {
    o2c_plan *next = plan->next_spare;
    free(plan->items);
    free(plan->spans);
    free(plan->groups);
    free(plan);
    plan = next;
  }
}

/* Plans are reused, so that a construct that runs again allocates nothing. */
static o2c_plan *o2c_take_plan(const char *function, const o2c_map *maps, int count) {
  o2c_thread *thread = o2c_this_thread();
  o2c_plan *plan = thread->spare_plans ? thread->spare_plans : O2C_NEW(o2c_plan, 1);
  int i;
  thread->spare_plans = plan->next_spare;
  if (count > plan->capacity) {
    plan->capacity = count;
    plan->items = (o2c_item *)o2c_host_resize(plan->items, (o2c_size)count * sizeof(o2c_item));
    plan->spans = (o2c_span *)o2c_host_resize(plan->spans, 2 * (o2c_size)count * sizeof(o2c_span));
    plan->groups = (o2c_group *)o2c_host_resize(plan->groups, 2 * (o2c_size)count * sizeof(o2c_group));
  }
  plan->maps = maps;
  plan->count = count;
  plan->group_count = 0;
  for (i = 0; i < count; i++) {
    const o2c_map *map = &maps[i];
    const o2c_address begin = (o2c_address)map->o2c_begin;
    /* A section of a null pointer maps nothing, whatever its length, as with gcc and clang. */
    const o2c_item item = {begin, begin + (map->o2c_base ? map->o2c_bytes : 0), 0, 0, NULL, 0};
    if (o2c_is_negative(map->o2c_bytes) || item.end < begin)
      o2c_fail("in %s: `%s` would take %zu bytes: the length of its section is negative", function, map->o2c_name,
               map->o2c_bytes);
    plan->items[i] = item;
  }
  return plan;
}

static void o2c_return_plan(o2c_plan *plan) {
  o2c_thread *thread = o2c_this_thread();
  plan->next_spare = thread->spare_plans;
  thread->spare_plans = plan;
}

/* By address; a struct comes before its members. */
static int o2c_span_order(const void *a, const void *b) {
  const o2c_span *left = (const o2c_span *)a, *right = (const o2c_span *)b;
  if (left->begin != right->begin) return left->begin < right->begin ? -1 : 1;
  if (left->kind != right->kind) return left->kind - right->kind;
  return (left->end < right->end) - (left->end > right->end);
}

static void o2c_join_sections(const o2c_plan *plan, o2c_span *span) {
  int i;
  for (i = 0; i < plan->count; i++) {
    const o2c_item *other = &plan->items[i];
    if (!(plan->maps[i].o2c_flags & O2C_JOINED) || plan->maps[i].o2c_base != span->map->o2c_base || other->begin == other->end)
      continue;
    span->begin = o2c_least(span->begin, other->begin);
    span->end = o2c_most(span->end, other->end);
  }
}

static int o2c_sort_spans(o2c_plan *plan) {
  int count = 0, i;
  for (i = 0; i < plan->count; i++) {
    const o2c_map *map = &plan->maps[i];
    const o2c_address slot = (o2c_address)map->o2c_pointer;
    const o2c_span data = {plan->items[i].begin, plan->items[i].end, map,
                           map->o2c_flags & O2C_PARTS ? O2C_SPAN_STRUCT : O2C_SPAN_DATA};
    const o2c_span pointer = {slot, slot + sizeof(void *), map, O2C_SPAN_POINTER};
    if (data.begin < data.end) {
      plan->spans[count] = data;
      if (map->o2c_flags & O2C_JOINED) o2c_join_sections(plan, &plan->spans[count]);
      count++;
    }
    if (slot) plan->spans[count++] = pointer;
  }
  if (count > 1) qsort(plan->spans, (o2c_size)count, sizeof(o2c_span), o2c_span_order);
  return count;
}

/* Spans join a group if they overlap it or lie in the same O2C_PARTS struct. A base pointer takes
   room on the device only as a member of such a struct. */
static void o2c_form_groups(o2c_plan *plan) {
  const int count = o2c_sort_spans(plan);
  const o2c_span *outer = NULL, *last_outer = NULL;
  o2c_group *group = NULL;
  int i;
  plan->group_count = 0;
  for (i = 0; i < count; i++) {
    const o2c_span *span = &plan->spans[i];
    const int inside = outer && span->end <= outer->end;
    if (span->kind == O2C_SPAN_STRUCT && !inside) outer = span;
    if (span->kind == O2C_SPAN_STRUCT || (span->kind == O2C_SPAN_POINTER && !inside)) continue;
    if (group && (span->begin < group->end || (inside && outer == last_outer))) {
      group->end = o2c_most(group->end, span->end);
    } else {
      const o2c_group fresh = {span->begin, span->end, inside ? outer->map : span->map, NULL};
      group = &plan->groups[plan->group_count++];
      *group = fresh;
    }
    if (inside) last_outer = outer;
  }
}

/* An iterator may name an array element by element, and the elements must stay together. */
static int o2c_extend_item(o2c_map *earlier, int count, const o2c_map *map) {
  for (; count > 0; count--, earlier--) {
    if (earlier->o2c_base != map->o2c_base || earlier->o2c_name != map->o2c_name || earlier->o2c_flags != map->o2c_flags ||
        earlier->o2c_pointer != map->o2c_pointer)
      continue;
    if ((o2c_address)map->o2c_begin + map->o2c_bytes == (o2c_address)earlier->o2c_begin) earlier->o2c_begin = map->o2c_begin;
    else if ((o2c_address)earlier->o2c_begin + earlier->o2c_bytes != (o2c_address)map->o2c_begin) continue;
    earlier->o2c_bytes += map->o2c_bytes;
    return 1;
  }
  return 0;
}

O2C_SHARED void o2c_append(o2c_map_list *list, const o2c_map *maps, int count) {
  const int before = list->o2c_length;
  int i;
  if (count <= 0) return;
  if (count > INT_MAX / 4 - list->o2c_length) o2c_fail("the list that holds `%s` has too many items", maps->o2c_name);
  if (list->o2c_length + count > list->o2c_capacity) {
    list->o2c_capacity = 2 * (list->o2c_length + count);
    list->o2c_items = (o2c_map *)o2c_host_resize(list->o2c_items, (o2c_size)list->o2c_capacity * sizeof *maps);
  }
  for (i = 0; i < count; i++)
    if (before < count || !o2c_extend_item(list->o2c_items + before - 1, count, maps + i))
      list->o2c_items[list->o2c_length++] = maps[i];
}

O2C_SHARED void o2c_free_list(o2c_map_list *list) {
  free(list->o2c_items);
  memset(list, 0, sizeof *list);
}
