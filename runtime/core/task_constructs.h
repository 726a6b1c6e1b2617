/* The entry points for target tasks: which stream each gets, and what `depend` waits for. */
#pragma once
#include "core/plan.h"

static o2c_task_list *o2c_own_tasks(void) {
  if (o2c_queued.tasks) return o2c_queued.tasks;
  o2c_hold(&o2c_program_lock);
  o2c_task_list *tasks = o2c_tasks.spare ? o2c_tasks.spare : O2C_NEW(o2c_task_list, 1);
  o2c_tasks.spare = tasks->next_spare;
  o2c_let_go(&o2c_program_lock);
  if (!tasks->streams) tasks->streams = O2C_NEW(o2c_task_stream, (o2c_size)o2c_all.device_count * O2C_TASK_STREAMS);
  return o2c_queued.tasks = tasks;
}

static o2c_use o2c_use_of(const o2c_dependence *dependence) {
  const o2c_address item = (o2c_address)dependence->o2c_item;
  const o2c_use use = {item, item ? item + 1 : (o2c_address)-1, NULL, dependence->o2c_writes};
  return use;
}

/* The stream whose last task this one depends on, which saves an event. Otherwise the first idle one, or the one
   that has waited longest for work. */
static o2c_task_stream *o2c_choose_stream(o2c_task_stream *streams, const o2c_dependence *dependences, int count) {
  const o2c_size completed = o2c_queued.tasks->completed;
  o2c_task_stream *best = streams;
  int i, j;
  for (i = 0; i < O2C_TASK_STREAMS; i++) {
    for (j = 0; j < count && streams[i].last_task > completed; j++) {
      const o2c_use use = o2c_use_of(&dependences[j]);
      if (o2c_conflicts(o2c_task_numbered(streams[i].last_task), &use)) return &streams[i];
    }
    if (best->last_task > completed && streams[i].last_task < best->last_task) best = &streams[i];
  }
  return best;
}

/* Whether the task has `depend` items, and these dependences write them all. What depends on it from now on then also
   depends on their task. */
static int o2c_is_superseded(const o2c_task *task, const o2c_dependence *dependences, int count) {
  o2c_size i, items = 0;
  int j;
  for (i = 0; i < task->use_count; i++) {
    if (task->uses[i].device) continue;
    for (j = 0; j < count; j++) {
      const o2c_use use = o2c_use_of(&dependences[j]);
      if (use.is_exclusive && use.begin <= task->uses[i].begin && task->uses[i].end <= use.end) break;
    }
    if (j == count) return 0;
    items++;
  }
  return items > 0;
}

/* It is on the device's list, so a second thread waits for it before it starts, but does not crowd the device. */
static o2c_lane *o2c_new_task_lane(const o2c_lane *own) {
  o2c_hold(&own->device->traffic);
  o2c_lane *lane = o2c_new_lane(own->function, own->device);
  lane->taken = O2C_TAKEN_FOR_TASKS;
  o2c_let_go(&own->device->traffic);
  return lane;
}

/* A profile waits for each event, and under unified shared memory the host's variables are the kernels'. */
O2C_SHARED int o2c_has_streams(void) {
  int (*volatile level)(void) = o2c_host_level;
  return !(level && level()) && o2c_get_num_devices() && o2c_tasks.are_known && !o2c_all.profile && !o2c_memory_is_shared();
}

O2C_SHARED void o2c_await_in(const char *function, const o2c_dependence *dependences, int count) {
  O2C_DEFER_CANCELLATION;
  int i;
  for (i = 0; i < count; i++) o2c_order(function, o2c_use_of(&dependences[i]));
}

O2C_SHARED void o2c_taskwait_in(const char *function) {
  O2C_DEFER_CANCELLATION;
  if (!o2c_queued.callers_wait[O2C_FOR_TASKS]) o2c_complete_tasks(function);
}

O2C_SHARED void o2c_begin_task_in(const char *function, int device, const o2c_dependence *dependences, int count) {
  O2C_DEFER_CANCELLATION;
  if (!o2c_has_streams()) return;
  o2c_lane *own = o2c_lane_for_construct(function, device);
  if (!own) {
    o2c_await_in(function, dependences, count);
    return;
  }
  o2c_task_list *tasks = o2c_own_tasks();
  if (o2c_queued.pending_tasks == O2C_PENDING_TASKS) o2c_complete_through(function, tasks->completed + O2C_PENDING_TASKS / 2);
  o2c_task_stream *stream = o2c_choose_stream(tasks->streams + own->device->number * O2C_TASK_STREAMS, dependences, count);
  if (!stream->lane) stream->lane = o2c_new_task_lane(own);
  o2c_task *before = stream->last_task > tasks->completed ? o2c_task_numbered(stream->last_task) : NULL;
  if (before && !o2c_is_superseded(before, dependences, count)) o2c_event_of(before);
  o2c_task *task = o2c_queued.task = o2c_task_numbered(o2c_newest_task() + 1);
  task->event = NULL;
  task->number = stream->last_task = o2c_newest_task() + 1;
  task->stream = stream;
  task->displaced = own;
  task->use_count = 0;
  memset(task->followed, 0, sizeof task->followed);
  task->followed[o2c_stream_index(task)] = task->number;
  stream->lane->function = function;
  o2c_this_thread()->lanes[own->device->number] = stream->lane;
  if (o2c_all.settings.trace)
    o2c_say("task %zu in stream %d of device %d in %s", task->number, o2c_stream_index(task) + 1, own->device->number, function);
  /* Constructs that are no tasks count as complete, though their work may still be queued. */
  if (own->busy) {
    void *event = NULL;
    o2c_check(own, o2c_driver_record(own->device, own->stream, &event), "order the work of", "nowait");
    o2c_follow(stream->lane, event);
    o2c_check_wait(own, o2c_driver_drop_event(own->device, event));
  }
  o2c_await_in(function, dependences, count);
}

O2C_SHARED void o2c_end_task(void) {
  O2C_DEFER_CANCELLATION;
  o2c_task *task = o2c_queued.task;
  if (!task) return;
  o2c_lane *lane = task->stream->lane;
  if (task->delivery_count) o2c_event_of(task);
  o2c_this_thread()->lanes[lane->device->number] = task->displaced;
  o2c_queued.task = NULL;
  o2c_queued.pending_tasks++;
}

/* A copy is a task of the device that it goes to, or else of the one that it comes from. Depend objects are opaque,
   so with any of them it depends on all memory. */
O2C_SHARED void o2c_begin_copy_task(int to_device, int from_device, int objects) {
  const o2c_dependence all = O2C_ALL_MEMORY;
  const char *routine = "omp_target_memcpy_async";
  o2c_begin_task_in(routine, o2c_lane_for_routine(routine, to_device) ? to_device : from_device, &all, objects > 0);
}
