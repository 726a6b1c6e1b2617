/* What one host thread has left queued. It lies outside state.h, whose layouts older objects share. */
#pragma once
#include "core/driver.h"

enum { O2C_NAMED_KERNELS = 64, O2C_TASK_STREAMS = 8 /* for each device */ };

typedef struct o2c_task o2c_task;
typedef struct o2c_task_list o2c_task_list;

typedef struct {
  const o2c_lane *lane;
  const char *name;
} o2c_queued_kernel;

typedef struct {
  int callers_wait[2]; /* by O2C_FOR_REGIONS and O2C_FOR_TASKS: the callers that have taken the wait over */
  int shares_memory;   /* a kernel of the running region has a pointer that the host may be able to follow */
  o2c_task_list *tasks;
  o2c_task *task; /* the one whose construct is running */
  o2c_size pending_tasks;
  o2c_queued_kernel kernels[O2C_NAMED_KERNELS]; /* each once */
  int kernel_count;
} o2c_queued_work;

O2C_API __thread o2c_queued_work o2c_queued O2C_SYMBOL(queued);
O2C_SHARED __thread o2c_queued_work o2c_queued;

O2C_SHARED void o2c_take_over_wait(int which, int change) { o2c_queued.callers_wait[which] += change; }

static void o2c_note_kernel(o2c_lane *lane, const char *name) {
  const o2c_queued_kernel kernel = {lane, name};
  int i = 0;
  lane->busy = 1;
  if (lane->last_kernel == name) return;
  lane->last_kernel = name;
  while (i < o2c_queued.kernel_count && (o2c_queued.kernels[i].lane != lane || o2c_queued.kernels[i].name != name)) i++;
  if (i == o2c_queued.kernel_count && i < O2C_NAMED_KERNELS) o2c_queued.kernels[o2c_queued.kernel_count++] = kernel;
}

static void o2c_forget_kernels(o2c_lane *lane) {
  int kept = 0, i;
  for (i = 0; i < o2c_queued.kernel_count; i++)
    if (o2c_queued.kernels[i].lane != lane) o2c_queued.kernels[kept++] = o2c_queued.kernels[i];
  o2c_queued.kernel_count = kept;
  lane->last_kernel = NULL;
}

/* A card reports a kernel's fault at any later call, and does not say whose it was. This lists the kernels that
   may have run since the last wait, and gives their number. */
static int o2c_list_suspects(const o2c_lane *lane, char *text, o2c_size room) {
  int count = 0, i, j;
  *text = 0;
  for (i = 0; i < o2c_queued.kernel_count; i++) {
    const o2c_queued_kernel *kernel = &o2c_queued.kernels[i];
    for (j = 0; o2c_queued.kernels[j].name != kernel->name || o2c_queued.kernels[j].lane->device != kernel->lane->device;) j++;
    if (j < i || kernel->lane->device != lane->device) continue;
    const o2c_size used = strlen(text);
    if (__builtin_snprintf(text + used, room - used, "%s`%s`", count++ ? ", " : "", kernel->name) < 0) text[used] = 0;
  }
  return count;
}

static const char o2c_how_to_tell[] = "; with OMP2CUDA_PROFILE=1 each kernel is waited for, and the one that fails is named alone";

/* "in solve: cannot copy `x` on device 0: the cause" */
static void o2c_check(const o2c_lane *lane, o2c_fault fault, const char *action, const char *name) {
  char suspects[1024];
  if (!fault) return;
  const int count = o2c_all.profile ? 0 : o2c_list_suspects(lane, suspects, sizeof suspects);
  o2c_fail("in %s: cannot %s `%s` on device %d: %s%s%s%s", lane->function, action, name, lane->device->number, fault,
           count ? "; the fault may be that of " : "", count ? suspects : "", count > 1 ? o2c_how_to_tell : "");
}

static void o2c_check_wait(const o2c_lane *lane, o2c_fault fault) {
  char suspects[1024];
  if (!fault) return;
  const int count = o2c_list_suspects(lane, suspects, sizeof suspects);
  if (!count) o2c_fail("in %s: queued work failed on device %d: %s", lane->function, lane->device->number, fault);
  o2c_fail("in %s: %s%s, or work queued with %s, failed on device %d: %s%s", lane->function, count > 1 ? "one of " : "", suspects,
           count > 1 ? "them" : "it", lane->device->number, fault, count > 1 ? o2c_how_to_tell : "");
}
