/* OMP2CUDA_PROFILE: a table at exit, or a file in the Trace Event format, which Perfetto opens. */
#pragma once
#include "core/queued.h"
#include "core/settings.h"

typedef struct {
  char *function, *name;
  const char *action;
  o2c_size calls, bytes;
  double seconds;
} o2c_profile_row;

struct o2c_profile {
  pthread_mutex_t lock;
  double start;
  FILE *events;
  o2c_size event_count;
  o2c_profile_row *rows;
  o2c_size row_count;
  int closed;
};

static int o2c_longer_first(const void *a, const void *b) {
  const double left = ((const o2c_profile_row *)a)->seconds, right = ((const o2c_profile_row *)b)->seconds;
  return (left < right) - (left > right);
}

static void o2c_close_profile(void) {
  o2c_profile *profile = o2c_all.profile;
  o2c_size i;
  o2c_hold(&profile->lock);
  profile->closed = 1;
  if (profile->events) {
    fputs("\n]\n", profile->events);
    const int failed = ferror(profile->events);
    if (fclose(profile->events) || failed) o2c_say("cannot write the whole profile to %s", o2c_all.settings.profile);
  } else {
    if (profile->rows) qsort(profile->rows, profile->row_count, sizeof *profile->rows, o2c_longer_first);
    o2c_say("profile %12s %9s %14s  %-9s  %-20s  %s", "time (ms)", "calls", "bytes", "event", "function", "name");
    for (i = 0; i < profile->row_count; i++) {
      const o2c_profile_row *row = &profile->rows[i];
      o2c_say("profile %12.3f %9zu %14zu  %-9s  %-20s  %s", row->seconds * 1e3, row->calls, row->bytes, row->action,
              row->function, row->name);
    }
  }
  o2c_let_go(&profile->lock);
}

static void o2c_open_profile(const char *setting) {
  const o2c_size length = strlen(setting);
  o2c_profile *profile = O2C_NEW(o2c_profile, 1);
  pthread_mutex_init(&profile->lock, NULL);
  profile->start = o2c_seconds();
  if (length >= 5 && o2c_spells(setting + length - 5, ".json")) {
    profile->events = fopen(setting, "w");
    if (!profile->events) o2c_fail("cannot create %s, which OMP2CUDA_PROFILE names", setting);
    fputs("[", profile->events);
  }
  o2c_all.profile = profile;
  atexit(o2c_close_profile);
}

static void o2c_write_json_text(FILE *file, const char *key, const char *text) {
  fprintf(file, "\"%s\":\"", key);
  for (; *text; text++) {
    if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ') fprintf(file, "\\u%04x", (unsigned)*text);
    else fputc(*text, file);
  }
  fputs("\",", file);
}

/* Times are whole nanoseconds with an exponent, because %f follows the program's locale. */
static void o2c_write_event(o2c_profile *profile, const o2c_lane *lane, const char *action, const char *name,
                            o2c_size bytes, double start, double end) {
  FILE *file = profile->events;
  const o2c_lane *older;
  int row = 0;
  for (older = lane->next; older; older = older->next) row++;
  fputs(profile->event_count++ ? ",\n{" : "\n{", file);
  o2c_write_json_text(file, "name", name);
  o2c_write_json_text(file, "cat", action);
  fprintf(file, "\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%.0fe-3,\"dur\":%.0fe-3,\"args\":{", lane->device->number,
          row, (start - profile->start) * 1e9, (end - start) * 1e9);
  o2c_write_json_text(file, "function", lane->function);
  fprintf(file, "\"bytes\":%zu}}", bytes);
}

static o2c_profile_row *o2c_profile_row_for(o2c_profile *profile, const char *function, const char *action,
                                            const char *name) {
  o2c_profile_row *row;
  o2c_size i;
  for (i = 0; i < profile->row_count; i++) {
    row = &profile->rows[i];
    if (!strcmp(row->name, name) && !strcmp(row->action, action) && !strcmp(row->function, function)) return row;
  }
  profile->rows = (o2c_profile_row *)o2c_host_resize(profile->rows, ++profile->row_count * sizeof *row);
  row = (o2c_profile_row *)memset(&profile->rows[i], 0, sizeof *row);
  row->function = o2c_copy_text(function);
  row->name = o2c_copy_text(name);
  row->action = action;
  return row;
}

static double o2c_profile_start(void) { return o2c_all.profile ? o2c_seconds() : 0; }

/* Waits for the work just queued, so that the host's clock measures it. */
static void o2c_profile_stop(o2c_lane *lane, double start, const char *action, const char *name, o2c_size bytes) {
  o2c_profile *profile = o2c_all.profile;
  if (!profile) return;
  o2c_check(lane, o2c_driver_wait(lane->device, lane->stream), "finish", name);
  const double end = o2c_seconds();
  o2c_hold(&profile->lock);
  if (!profile->closed && profile->events) {
    o2c_write_event(profile, lane, action, name, bytes, start, end);
  } else if (!profile->closed) {
    o2c_profile_row *row = o2c_profile_row_for(profile, lane->function, action, name);
    row->calls++;
    row->bytes += bytes;
    row->seconds += end - start;
  }
  o2c_let_go(&profile->lock);
}
