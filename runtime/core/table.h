/* A device's mapped ranges and attached pointers. The caller holds `traffic`; for a lookup of
   entries, `table` will do. */
#pragma once
#include "core/state.h"

/* The first entry that shares a byte with [begin, end). */
static o2c_entry *o2c_overlapping(const o2c_device *device, o2c_address begin, o2c_address end) {
  o2c_entry *entry = (o2c_entry *)o2c_at_or_before(device->entries, begin);
  if (entry && begin < entry->end) return entry;
  entry = (o2c_entry *)o2c_at_or_after(device->entries, begin);
  return entry && entry->range.key < end ? entry : NULL;
}

static o2c_entry *o2c_containing(const o2c_device *device, o2c_address address) {
  o2c_entry *entry = (o2c_entry *)o2c_at_or_before(device->entries, address);
  return entry && address < entry->end ? entry : NULL;
}

static int o2c_covers(const o2c_entry *entry, o2c_address begin, o2c_address end) {
  return entry->range.key <= begin && end <= entry->end;
}

/* The entry that a pointer belongs to. One that points into none may be the base of a section, lie
   between a section and its base, or point one past the end of an array. */
static o2c_entry *o2c_entry_for_pointer(const o2c_device *device, o2c_address address) {
  o2c_entry *before = (o2c_entry *)o2c_at_or_before(device->entries, address);
  if (before && address < before->end) return before;
  if (!address) return NULL;
  o2c_node *section = o2c_tree_find(device->sections, address);
  if (section) return (o2c_entry *)(void *)((char *)section - __builtin_offsetof(o2c_entry, section));
  o2c_entry *after = (o2c_entry *)o2c_at_or_after(device->entries, address);
  if (before && address == before->end && !before->single) return before;
  return after && after->section.key && after->section.key <= address ? after : NULL;
}

static int o2c_base_is_outside(const o2c_entry *entry) {
  return entry->section.key < entry->range.key || entry->section.key >= entry->end;
}

static o2c_entry *o2c_add_entry(o2c_device *device, const char *name, o2c_address base, o2c_address begin,
                                o2c_address end, o2c_address copy) {
  o2c_entry *entry = O2C_NEW(o2c_entry, 1);
  entry->range.key = begin;
  entry->section.key = base;
  entry->end = end;
  entry->shift = copy - begin;
  memcpy(entry->name, name, o2c_least(strlen(name), sizeof entry->name - 1));
  o2c_hold(&device->table);
  o2c_tree_insert(&device->entries, &entry->range);
  if (o2c_base_is_outside(entry)) o2c_tree_insert(&device->sections, &entry->section);
  o2c_let_go(&device->table);
  return entry;
}

/* The first attached pointer that shares a byte with [begin, end). */
static o2c_attachment *o2c_next_attachment(const o2c_device *device, o2c_address begin, o2c_address end) {
  o2c_node *slot = begin < end ? o2c_at_or_after(device->attachments, begin - (sizeof(void *) - 1)) : NULL;
  return slot && slot->key < end ? (o2c_attachment *)slot : NULL;
}

static void o2c_remove_attachment(o2c_device *device, o2c_attachment *attachment) {
  o2c_tree_remove(&device->attachments, &attachment->slot);
  free(attachment);
}

/* The entry's block is the caller's to release. */
static void o2c_remove_entry(o2c_device *device, o2c_entry *entry) {
  o2c_attachment *attachment;
  while ((attachment = o2c_next_attachment(device, entry->range.key, entry->end)))
    o2c_remove_attachment(device, attachment);
  o2c_hold(&device->table);
  o2c_tree_remove(&device->entries, &entry->range);
  if (o2c_base_is_outside(entry)) o2c_tree_remove(&device->sections, &entry->section);
  o2c_let_go(&device->table);
  free(entry);
}

/* Puts the device's values of attached pointers into an image of the host's bytes. */
static void o2c_patch_image(o2c_device *device, char *image, o2c_address host, o2c_size bytes) {
  const o2c_address end = host + bytes;
  o2c_address at = host;
  o2c_attachment *attachment;
  while ((attachment = o2c_next_attachment(device, at, end))) {
    const o2c_address slot = attachment->slot.key, first = o2c_most(slot, host);
    at = o2c_least(slot + sizeof(void *), end);
    memcpy(image + (first - host), (const char *)&attachment->value + (first - slot), at - first);
    if (at - first == sizeof(void *)) attachment->unwritten = 0;
  }
}

/* Bytes that the device left alone are not written: they may be constants in read-only memory. */
static void o2c_store_changes(o2c_address host, const char *image, o2c_size bytes) {
  if (memcmp((const void *)host, image, bytes)) memcpy((void *)host, image, bytes);
}

/* Stores an image of the device's bytes on the host, except for attached pointers. */
static void o2c_store_image(const o2c_device *device, const char *image, o2c_address host, o2c_size bytes) {
  const o2c_address end = host + bytes;
  o2c_address at = host;
  while (at < end) {
    const o2c_attachment *attachment = o2c_next_attachment(device, at, end);
    const o2c_address stop = attachment ? attachment->slot.key : end;
    if (stop > at) o2c_store_changes(at, image + (at - host), stop - at);
    at = attachment ? stop + sizeof(void *) : end;
  }
}
