/* Target tasks outside any host `parallel`. A task's construct runs at once and changes the table in program order,
   but its copies and kernels go to one of several streams, and nothing waits for them. The streams of later tasks
   follow its event. An event costs the host three calls of the driver, so a task gets one only when something needs it.

   The translator puts o2c_taskwait before all code that could complete a task out of its sight. */
#pragma once
#include "core/pool.h"
#include "core/stage.h"

enum {
  O2C_PENDING_TASKS = 256,
  O2C_TASK_BUFFERS = 16, /* page-locked, for the copies of one host thread's tasks */
  O2C_TASK_BUFFER_BYTES = 16 << 20
};

/* Host addresses through which tasks are ordered: two uses conflict if they meet and one is exclusive. */
typedef struct {
  o2c_address begin, end;
  const o2c_device *device; /* null for a `depend` item; otherwise the use is of the copy on that device */
  int is_exclusive;
} o2c_use;

typedef struct {
  o2c_lane *lane;
  o2c_size last_task;
} o2c_task_stream;

struct o2c_task {
  o2c_size number; /* from 1 */
  o2c_task_stream *stream;
  o2c_lane *displaced; /* the thread's own lane, while the construct runs */
  void *event; /* or null */
  o2c_size followed[O2C_TASK_STREAMS]; /* the last task in each stream of the device that it is known to follow */
  o2c_use *uses;
  o2c_delivery *deliveries;
  o2c_size use_count, use_room, delivery_count, delivery_room;
  o2c_address delivers_from, delivers_to; /* bounds on all of its deliveries */
};

typedef struct {
  char *memory;
  o2c_size used, last_task;
} o2c_task_buffer;

/* Tasks complete in the order of their numbers. A thread that ends leaves its list to a later one. */
struct o2c_task_list {
  o2c_task_list *next_spare;
  o2c_size completed;
  o2c_task ring[O2C_PENDING_TASKS];
  o2c_task_stream *streams; /* by device */
  o2c_task_buffer buffers[O2C_TASK_BUFFERS];
};

typedef struct {
  int are_known; /* an older object's runtime, if the linker prefers it, knows no tasks and never sets this */
  o2c_task_list *spare;
} o2c_task_support;
O2C_API o2c_task_support o2c_tasks O2C_SYMBOL(tasks);
O2C_SHARED o2c_task_support o2c_tasks;

static o2c_task *o2c_task_numbered(o2c_size number) { return &o2c_queued.tasks->ring[number % O2C_PENDING_TASKS]; }
static o2c_size o2c_newest_task(void) { return o2c_queued.tasks->completed + o2c_queued.pending_tasks; }
static int o2c_stream_index(const o2c_task *task) { return (int)((task->stream - o2c_queued.tasks->streams) % O2C_TASK_STREAMS); }

/* Gives the array room for one more item. */
static void *o2c_grow(void *items, o2c_size count, o2c_size *room, o2c_size bytes) {
  return count < *room ? items : o2c_host_resize(items, (*room = 2 * count + 8) * bytes);
}

static void o2c_deliver(o2c_task *task) {
  if (task->delivery_count) o2c_store_in_parallel(task->deliveries, task->delivery_count);
  task->delivery_count = task->delivers_to = 0;
}

/* Waits for the tasks up to this one, and stores what they copy back. */
static void o2c_complete_through(const char *function, o2c_size number) {
  const o2c_device *announced = NULL;
  while (o2c_queued.tasks->completed < number) {
    o2c_task *task = o2c_task_numbered(++o2c_queued.tasks->completed);
    o2c_lane *lane = task->stream->lane;
    o2c_queued.pending_tasks--;
    lane->function = function;
    if (o2c_all.settings.trace && announced != lane->device) o2c_say("wait for device %d in %s", lane->device->number, function);
    announced = lane->device;
    const int is_covered = task->number < task->stream->last_task && task->stream->last_task <= number;
    if (task->delivery_count || !is_covered)
      o2c_check_wait(lane, task->event ? o2c_driver_await(lane->device, task->event) : o2c_driver_wait(lane->device, lane->stream));
    if (task->event) o2c_check_wait(lane, o2c_driver_drop_event(lane->device, task->event));
    o2c_deliver(task);
    if (task->stream->last_task == task->number) o2c_settle(lane);
  }
}

static void o2c_complete_tasks(const char *function) {
  if (o2c_queued.pending_tasks) o2c_complete_through(function, o2c_newest_task());
}

/* All of this thread's work that may hold blocks of the lane's device. */
static void o2c_finish_everything(o2c_lane *lane) {
  o2c_complete_tasks(lane->function);
  if (o2c_queued.task) o2c_finish(o2c_queued.task->displaced);
  o2c_finish(lane);
}

static int o2c_conflicts(const o2c_task *task, const o2c_use *use) {
  o2c_size i;
  for (i = 0; i < task->use_count; i++) {
    const o2c_use *own = &task->uses[i];
    if (own->device == use->device && own->begin < use->end && use->begin < own->end && (own->is_exclusive || use->is_exclusive))
      return 1;
  }
  return 0;
}

/* One that is made late also covers the tasks that have joined the stream since. */
static void *o2c_event_of(o2c_task *task) {
  o2c_lane *lane = task->stream->lane;
  if (!task->event) o2c_check(lane, o2c_driver_record(lane->device, lane->stream, &task->event), "order the work of", "nowait");
  return task->event;
}

static void o2c_follow(o2c_lane *lane, void *event) {
  o2c_check(lane, o2c_driver_follow(lane->device, lane->stream, event), "order the work of", "nowait");
  lane->busy = 1;
}

/* Puts the running construct after the tasks that conflict with the use. A task on their device follows their
   events. For anything else, the host waits. */
static void o2c_order(const char *function, o2c_use use) {
  o2c_task *task = o2c_queued.task;
  o2c_size number;
  if (!o2c_queued.tasks) return;
  for (number = o2c_newest_task(); number > o2c_queued.tasks->completed; number--) {
    o2c_task *earlier = o2c_task_numbered(number);
    const int is_near = task && earlier->stream->lane->device == task->stream->lane->device;
    if ((is_near && number <= task->followed[o2c_stream_index(earlier)]) || !o2c_conflicts(earlier, &use)) continue;
    if (!is_near) {
      o2c_complete_through(function, number);
      break;
    }
    if (o2c_all.settings.trace) o2c_say("event of task %zu before task %zu in %s", number, task->number, function);
    o2c_follow(task->stream->lane, o2c_event_of(earlier));
    task->followed[o2c_stream_index(earlier)] = number;
  }
  if (!task) return;
  task->uses = (o2c_use *)o2c_grow(task->uses, task->use_count, &task->use_room, sizeof use);
  task->uses[task->use_count++] = use;
}

static int o2c_has_tasks(void) { return o2c_queued.task || o2c_queued.pending_tasks; }

/* A construct that is no task waits for every task that uses its data. */
static void o2c_use_data(const o2c_lane *lane, o2c_address begin, o2c_address end, int is_exclusive) {
  const o2c_use use = {begin, end, lane->device, is_exclusive || !o2c_queued.task};
  if (o2c_has_tasks()) o2c_order(lane->function, use);
}

/* Before the runtime reads or writes the host's memory: completes the tasks that copy back into it. */
static void o2c_await_deliveries(const char *function, o2c_address begin, o2c_address end) {
  o2c_size number, i;
  if (!o2c_queued.pending_tasks) return;
  for (number = o2c_newest_task(); number > o2c_queued.tasks->completed; number--) {
    const o2c_task *task = o2c_task_numbered(number);
    if (end <= task->delivers_from || task->delivers_to <= begin) continue;
    for (i = 0; i < task->delivery_count; i++)
      if (begin < task->deliveries[i].host + task->deliveries[i].bytes && task->deliveries[i].host < end)
        o2c_complete_through(function, number);
    if (number <= o2c_queued.tasks->completed) return;
  }
}

/* Page-locked memory that is the running task's until it completes. */
static char *o2c_reserve_for_task(o2c_lane *lane, const char *name, o2c_size bytes) {
  o2c_task_list *tasks = o2c_queued.tasks;
  o2c_task *task = o2c_queued.task;
  for (;;) {
    o2c_size oldest = task->number;
    int i;
    for (i = 0; i < O2C_TASK_BUFFERS; i++) {
      o2c_task_buffer *buffer = &tasks->buffers[i];
      if (buffer->last_task <= tasks->completed) buffer->used = 0;
      oldest = o2c_least(oldest, buffer->last_task);
      if (buffer->used + bytes > O2C_TASK_BUFFER_BYTES) continue;
      if (!buffer->memory)
        o2c_check(lane, o2c_driver_lock_pages(lane->device, O2C_TASK_BUFFER_BYTES, &buffer->memory), "lock pages for", name);
      char *memory = buffer->memory + buffer->used;
      buffer->used += o2c_round_up(bytes, 64);
      buffer->last_task = task->number;
      return memory;
    }
    o2c_complete_through(lane->function, o2c_least(oldest, task->number - 1));
    if (oldest < task->number) continue;
    o2c_finish(lane);
    o2c_deliver(task);
    for (i = 0; i < O2C_TASK_BUFFERS; i++) tasks->buffers[i].used = 0;
  }
}

/* A copy from or to pageable memory would hold the host up until the stream reaches it. */
static void o2c_copy_in_task(o2c_lane *lane, const char *name, o2c_address host, o2c_address copy, o2c_size bytes, int direction) {
  o2c_task *task = o2c_queued.task;
  o2c_size at;
  for (at = 0; at < bytes; at += O2C_TASK_BUFFER_BYTES) {
    const o2c_size length = o2c_least(bytes - at, O2C_TASK_BUFFER_BYTES);
    const o2c_delivery piece = {host + at, o2c_reserve_for_task(lane, name, length), length, 0};
    if (direction == O2C_TO_DEVICE) {
      const o2c_delivery inward = {(o2c_address)piece.mail, (const char *)piece.host, length, 0};
      o2c_store_in_parallel(&inward, 1);
      o2c_queue_copy(lane, name, copy + at, (o2c_address)piece.mail, length, direction);
      continue;
    }
    o2c_queue_copy(lane, name, (o2c_address)piece.mail, copy + at, length, direction);
    task->delivers_from = task->delivery_count ? o2c_least(task->delivers_from, piece.host) : piece.host;
    task->delivers_to = o2c_most(task->delivers_to, piece.host + length);
    task->deliveries = (o2c_delivery *)o2c_grow(task->deliveries, task->delivery_count, &task->delivery_room, sizeof piece);
    task->deliveries[task->delivery_count++] = piece;
  }
}

static void o2c_leave_tasks(void) {
  if (!o2c_queued.tasks) return;
  O2C_DEFER_CANCELLATION;
  o2c_complete_tasks("a thread's end");
  o2c_hold(&o2c_program_lock);
  o2c_queued.tasks->next_spare = o2c_tasks.spare;
  o2c_tasks.spare = o2c_queued.tasks;
  o2c_let_go(&o2c_program_lock);
  o2c_queued.tasks = NULL;
}
