/* OpenMP's rules for mapping, unmapping and updating a list. The caller holds `traffic`. */
#pragma once
#include "core/plan.h"

/* A region undoes exactly what its start did; `enter data` and `exit data` stand alone. */
enum { O2C_STRUCTURED, O2C_STANDALONE };

/* The entry that covers the range, or null if none touches it. */
static o2c_entry *o2c_present_entry(const o2c_lane *lane, const char *name, o2c_address begin, o2c_address end) {
  o2c_entry *entry = o2c_overlapping(lane->device, begin, end);
  if (entry && !o2c_covers(entry, begin, end))
    o2c_fail("in %s: `%s` (%zu bytes at %p) overlaps `%s` (%zu bytes at %p) on device %d, and a mapped range cannot "
             "be extended",
             lane->function, name, end - begin, (void *)begin, entry->name, entry->end - entry->range.key,
             (void *)entry->range.key, lane->device->number);
  return entry;
}

static void o2c_check_present(const o2c_lane *lane, const o2c_map *map, const o2c_item *item) {
  if (!(map->o2c_flags & O2C_PRESENT) || !map->o2c_base) return;
  if (item->begin < item->end ? o2c_overlapping(lane->device, item->begin, item->end)
                              : o2c_entry_for_pointer(lane->device, item->begin))
    return;
  o2c_fail("in %s: `%s` has the `present` modifier, but is not mapped on device %d", lane->function, map->o2c_name,
           lane->device->number);
}

static void o2c_cut_to_present(const o2c_lane *lane, const o2c_map *map, o2c_item *item) {
  const o2c_entry *entry = item->begin < item->end ? o2c_overlapping(lane->device, item->begin, item->end) : NULL;
  if (!entry) return;
  if (entry->end < item->end && o2c_overlapping(lane->device, entry->end, item->end))
    o2c_fail("in %s: `%s` is mapped in separate parts on device %d, and a kernel can reach only one: map them in one "
             "construct, or name the part in a map clause",
             lane->function, map->o2c_name, lane->device->number);
  item->begin = o2c_most(item->begin, entry->range.key);
  item->end = o2c_least(item->end, entry->end);
}

static void o2c_count_reference(const o2c_device *device, o2c_entry *entry, int change) {
  if (!entry || entry->permanent || entry->counted_by == device->construct) return;
  entry->counted_by = device->construct;
  entry->references += (o2c_size)change;
}

static o2c_entry *o2c_entry_of_item(const o2c_device *device, const o2c_map *map, const o2c_item *item) {
  if (item->begin < item->end) return o2c_overlapping(device, item->begin, item->end);
  return map->o2c_base ? o2c_entry_for_pointer(device, item->begin) : NULL;
}

static int o2c_moves(const o2c_map *map, unsigned direction) {
  return (map->o2c_flags & (direction | O2C_PARTS)) == direction;
}

static o2c_attachment *o2c_attachment_of(const o2c_device *device, const o2c_map *map) {
  return map->o2c_pointer ? (o2c_attachment *)o2c_tree_find(device->attachments, (o2c_address)map->o2c_pointer) : NULL;
}

/* Only records the value: an upload of the pointer's entry usually carries it to the device. */
static void o2c_attach(o2c_device *device, const o2c_map *map, o2c_item *item) {
  const o2c_address slot = (o2c_address)map->o2c_pointer;
  const o2c_entry *holder = slot ? o2c_containing(device, slot) : NULL;
  o2c_address value;
  if (!holder || !o2c_covers(holder, slot, slot + sizeof value)) return;
  /* A pointer to nothing that is mapped still needs its host value in a new entry. */
  if (!item->entry && holder->created_by != device->construct) return;
  memcpy(&value, (const void *)slot, sizeof value);
  value += item->shift;
  o2c_attachment *attachment = o2c_attachment_of(device, map);
  if (!attachment) {
    attachment = O2C_NEW(o2c_attachment, 1);
    attachment->slot.key = slot;
    attachment->unwritten = 1;
    o2c_tree_insert(&device->attachments, &attachment->slot);
  } else if (!item->entry) {
    return;
  }
  attachment->unwritten |= attachment->value != value;
  attachment->value = value;
  item->attached = item->entry != NULL;
  attachment->count += (o2c_size)item->attached;
}

static void o2c_write_attachment(o2c_lane *lane, const o2c_map *map) {
  o2c_attachment *attachment = o2c_attachment_of(lane->device, map);
  if (!attachment) return;
  const o2c_address slot = attachment->slot.key;
  if (attachment->unwritten)
    o2c_upload(lane, map->o2c_name, slot + o2c_containing(lane->device, slot)->shift, slot, sizeof(void *), 1);
  if (!attachment->count) o2c_remove_attachment(lane->device, attachment);
}

static int o2c_is_dying(const o2c_entry *entry) { return !entry->permanent && !entry->references; }

/* The last detachment gives the device's pointer the host's value again. */
static void o2c_detach(o2c_lane *lane, const o2c_map *map) {
  o2c_attachment *attachment = o2c_attachment_of(lane->device, map);
  if (!attachment || (--attachment->count && !(map->o2c_flags & O2C_DELETE))) return;
  const o2c_address slot = attachment->slot.key;
  const o2c_entry *holder = o2c_containing(lane->device, slot);
  o2c_remove_attachment(lane->device, attachment);
  if (!o2c_is_dying(holder)) o2c_upload(lane, map->o2c_name, slot + holder->shift, slot, sizeof(void *), 0);
}

static o2c_entry *o2c_place_group(o2c_lane *lane, const o2c_group *group) {
  const o2c_map *map = group->map;
  const o2c_address base = (o2c_address)map->o2c_base;
  const int is_result = map->o2c_flags & O2C_RESULT && group->end - group->begin == map->o2c_bytes;
  const o2c_address cell = is_result ? o2c_take_result(lane, map->o2c_name, map->o2c_bytes) : 0;
  o2c_entry *entry = cell ? o2c_add_entry(lane->device, map->o2c_name, base, group->begin, group->end, cell)
                          : o2c_create_entry(lane, map->o2c_name, base, group->begin, group->end);
  entry->single = (map->o2c_flags & O2C_SINGLE) && map->o2c_bytes == group->end - group->begin;
  return entry;
}

static void o2c_copy_in(o2c_lane *lane, const o2c_map *map, const o2c_item *item) {
  const o2c_address copy = item->begin + item->shift;
  const o2c_size bytes = item->end - item->begin;
  const int is_new = item->entry->created_by == lane->device->construct;
  if (is_new && bytes && o2c_is_result(lane->device, copy)) o2c_seed_result(lane, map->o2c_name, copy, item->begin, bytes);
  else if (is_new || map->o2c_flags & O2C_ALWAYS) o2c_upload(lane, map->o2c_name, copy, item->begin, bytes, 1);
}

static void o2c_use_entry(o2c_item *item) {
  item->shift = item->entry->shift;
  item->anchor = item->entry->range.key + item->shift;
}

/* The usual region inside `target data`: everything is present, and nothing is copied or attached. */
static int o2c_map_present_plan(o2c_device *device, o2c_plan *plan) {
  int i;
  for (i = 0; i < plan->count; i++) {
    o2c_item *item = &plan->items[i];
    if (plan->maps[i].o2c_pointer || plan->maps[i].o2c_flags & (O2C_ALWAYS | O2C_PARTS | O2C_JOINED) || item->begin == item->end)
      return 0;
    item->entry = o2c_containing(device, item->begin);
    if (!item->entry || item->end > item->entry->end) return 0;
  }
  for (i = 0; i < plan->count; i++) {
    o2c_count_reference(device, plan->items[i].entry, 1);
    o2c_use_entry(&plan->items[i]);
  }
  return 1;
}

static void o2c_map_plan(o2c_lane *lane, o2c_plan *plan, int form) {
  o2c_device *device = lane->device;
  int i;
  device->construct++;
  if (o2c_map_present_plan(device, plan)) return;
  for (i = 0; i < plan->count; i++) {
    const o2c_map *map = &plan->maps[i];
    o2c_check_present(lane, map, &plan->items[i]);
    if ((map->o2c_flags & (O2C_IMPLICIT | O2C_PARTS)) == O2C_IMPLICIT) o2c_cut_to_present(lane, map, &plan->items[i]);
  }
  o2c_form_groups(plan);
  for (i = 0; i < plan->group_count; i++) {
    const o2c_group *group = &plan->groups[i];
    o2c_entry *entry = o2c_present_entry(lane, group->map->o2c_name, group->begin, group->end);
    if (!entry) {
      entry = o2c_place_group(lane, group);
      entry->created_by = device->construct;
    }
    o2c_count_reference(device, entry, 1);
  }
  for (i = 0; i < plan->count; i++) {
    o2c_item *item = &plan->items[i];
    item->entry = o2c_entry_of_item(device, &plan->maps[i], item);
    if (item->entry) o2c_use_entry(item);
    if (form == O2C_STANDALONE && item->begin == item->end)
      o2c_count_reference(device, o2c_containing(device, item->begin), 1);
    o2c_attach(device, &plan->maps[i], item);
  }
  for (i = 0; i < plan->count; i++)
    if (plan->items[i].entry && o2c_moves(&plan->maps[i], O2C_TO)) o2c_copy_in(lane, &plan->maps[i], &plan->items[i]);
  for (i = 0; i < plan->count; i++) o2c_write_attachment(lane, &plan->maps[i]);
}

/* Lowers the count of each entry that the list touches, and notes each item's entry. */
static void o2c_drop_references(o2c_lane *lane, o2c_plan *plan, int form) {
  o2c_device *device = lane->device;
  int i;
  device->construct++;
  for (i = 0; i < plan->count; i++) {
    const o2c_map *map = &plan->maps[i];
    o2c_item *item = &plan->items[i];
    if (form == O2C_STANDALONE) o2c_check_present(lane, map, item);
    if (map->o2c_flags & O2C_PARTS) item->entry = NULL;
    else if (item->begin == item->end) item->entry = form == O2C_STANDALONE ? o2c_containing(device, item->begin) : NULL;
    else if (o2c_moves(map, O2C_FROM)) item->entry = o2c_present_entry(lane, map->o2c_name, item->begin, item->end);
    else item->entry = o2c_overlapping(device, item->begin, item->end);
    o2c_count_reference(device, item->entry, -1);
  }
  /* Groups add the entries that hold nothing but base pointers. */
  for (i = 0; i < plan->group_count; i++) {
    o2c_group *group = &plan->groups[i];
    group->entry = o2c_overlapping(device, group->begin, group->end);
    o2c_count_reference(device, group->entry, -1);
    if (group->entry && group->map->o2c_flags & O2C_DELETE) group->entry->references = 0;
  }
  for (i = 0; i < plan->count; i++)
    if (plan->items[i].entry && plan->maps[i].o2c_flags & O2C_DELETE) plan->items[i].entry->references = 0;
}

static void o2c_remove_dying(o2c_lane *lane, o2c_address begin, o2c_address end) {
  o2c_entry *entry = o2c_overlapping(lane->device, begin, end);
  if (!entry || !o2c_is_dying(entry)) return;
  const o2c_address copy = entry->range.key + entry->shift;
  if (o2c_is_result(lane->device, copy)) o2c_release_result(lane, copy);
  else o2c_release(lane, entry->block);
  o2c_remove_entry(lane->device, entry);
}

static void o2c_unmap_plan(o2c_lane *lane, o2c_plan *plan, int form) {
  int any_dies = 0, i;
  if (form == O2C_STANDALONE) o2c_form_groups(plan);
  o2c_drop_references(lane, plan, form);
  for (i = 0; i < plan->count; i++) {
    const o2c_map *map = &plan->maps[i];
    const o2c_item *item = &plan->items[i];
    any_dies |= item->entry && o2c_is_dying(item->entry);
    if (item->entry && o2c_moves(map, O2C_FROM) && (o2c_is_dying(item->entry) || map->o2c_flags & O2C_ALWAYS))
      o2c_download(lane, map->o2c_name, item->begin, item->begin + item->entry->shift, item->end - item->begin, 1);
  }
  if (lane->delivery_count) o2c_finish(lane);
  for (i = 0; i < plan->count; i++)
    if (form == O2C_STANDALONE || plan->items[i].attached) o2c_detach(lane, &plan->maps[i]);
  /* Several items may share an entry, so each is looked up again. */
  for (i = 0; i < plan->group_count; i++) o2c_remove_dying(lane, plan->groups[i].begin, plan->groups[i].end);
  for (i = 0; any_dies && i < plan->count; i++)
    if (plan->items[i].entry) o2c_remove_dying(lane, plan->items[i].begin, plan->items[i].begin + 1);
}

static void o2c_update_plan(o2c_lane *lane, const o2c_plan *plan) {
  int i;
  for (i = 0; i < plan->count; i++) {
    const o2c_map *map = &plan->maps[i];
    const o2c_item *item = &plan->items[i];
    const o2c_size bytes = item->end - item->begin;
    o2c_check_present(lane, map, item);
    if (!bytes || map->o2c_flags & O2C_PARTS) continue;
    const o2c_entry *entry = o2c_present_entry(lane, map->o2c_name, item->begin, item->end);
    if (!entry) continue;
    if (o2c_moves(map, O2C_TO)) o2c_upload(lane, map->o2c_name, item->begin + entry->shift, item->begin, bytes, 1);
    if (o2c_moves(map, O2C_FROM)) o2c_download(lane, map->o2c_name, item->begin, item->begin + entry->shift, bytes, 1);
  }
  if (lane->delivery_count) o2c_finish(lane);
}
