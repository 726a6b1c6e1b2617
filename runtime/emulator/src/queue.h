// Streams. Work stays queued until something waits for it, and then only that work runs, with what
// it is ordered after. Each piece has a ticket, numbered across all streams.
#pragma once
#include "hooks.h"
#include "signals.h"

namespace {

struct Stream;
struct Event;

enum class Task { launch, copy, fill, record, wait, call, label };

// A point in a stream: everything in it up to this ticket.
struct Mark {
  Stream *stream;
  Bits ticket;
};

struct Work {
  Task task;
  Bits ticket;
  Work *next;
  StreamClock *clock; // if overlap or races are looked for
  Launch launch;
  Address to, from; // copy, fill
  size_t bytes;
  bool staged; // `from` is the emulator's own copy of the source
  int value;
  Event *event; // record
  Mark awaited;         // wait
  cudaHostFn_t function;
  void *data;
  Label label;
};

enum class Ordering { legacy, blocking, independent };

struct Stream {
  int device;
  Ordering ordering;
  bool destroyed;
  Work *first, *last;
  size_t length;
  Bits queried; // the last ticket that a query was told is not ready
  unsigned number;
};

struct Event {
  int device;
  bool destroyed, timed;
  Mark mark; // no stream until it is recorded
  Bits nanoseconds;
};

// A card's queue is finite too: a host that is far ahead has to wait.
constexpr size_t max_queued = 4096;

Stream legacy_streams[max_devices];
List<Stream *> streams;
Bits last_ticket;
size_t queued_work;

void execute(const Launch &launch) {
  runner = pthread_self();
  running = &launch;
  usage = {};
  begin_checking();
  if (settings.races) races.begin_launch();
  if (settings.sectors) sectors.begin_launch(launch.kernel);
  with_signal_stack(run_grid);
  running = nullptr;
  if (settings.counts) sectors.print_launch(launch);
  free((void *)launch.arguments.begin);
}

void open_for_copy(Address address, size_t bytes) {
  const int device = device_at(address);
  if (device < 0) return;
  Reason reason;
  if (!allocation_holding(devices[device].memory, address, bytes, &reason))
    stop("a queued copy of %zu bytes at 0x%zx %s", bytes, (size_t)address, reason.text);
  devices[device].memory.open_for_copy({address, bytes});
}

void run_until(Mark mark);

bool is_operation(const Work &work) { return work.task == Task::launch || work.task == Task::copy || work.task == Task::fill; }

Operation operation_of(const Stream &stream, const Work &work) {
  const bool to_device = device_at(work.to) >= 0, from_device = device_at(work.from) >= 0;
  const char *copy = to_device == from_device ? "a copy" : to_device ? "a copy to the device" : "a copy to the host";
  return {work.launch.kernel, work.task == Task::fill ? "a memset" : copy, stream.number, work.ticket, last_ticket};
}

void look_for_missing_event(const Stream &stream, const Work &work) {
  stream_races.begin(operation_of(stream, work), work.clock, queued_work > stream.length);
  if (work.task == Task::copy && !work.staged) stream_races.note({work.from, work.bytes, Use::read});
  if (work.task != Task::launch) stream_races.note({work.to, work.bytes, Use::write});
}

void execute(const Work &work) {
  switch (work.task) {
  case Task::launch: return execute(work.launch);
  case Task::wait: return run_until(work.awaited);
  case Task::copy:
    open_for_copy(work.to, work.bytes);
    open_for_copy(work.from, work.bytes);
    memmove((void *)work.to, (const void *)work.from, work.bytes);
    if (work.staged) free((void *)work.from);
    return;
  case Task::fill:
    open_for_copy(work.to, work.bytes);
    memset((void *)work.to, work.value, work.bytes);
    return;
  case Task::record:
    if (work.event->mark.ticket == work.ticket) work.event->nanoseconds = o2c_emu_nanoseconds();
    return;
  case Task::label: return devices[device_at(work.label.range.begin)].memory.set_label(work.label);
  case Task::call:
    close_device_memory();
    return work.function(work.data);
  }
}

// The default stream and the blocking streams of a device wait for each other's earlier work.
void run_implicitly_ordered(const Stream &stream, Bits ticket) {
  if (stream.ordering == Ordering::blocking) run_until({&legacy_streams[stream.device], ticket});
  if (stream.ordering != Ordering::legacy) return;
  for (Stream *other : streams)
    if (other->device == stream.device && other->ordering == Ordering::blocking) run_until({other, ticket});
}

bool is_pending(Mark mark) { return mark.stream && mark.stream->first && mark.stream->first->ticket <= mark.ticket; }

void run_until(Mark mark) {
  while (is_pending(mark)) {
    Work *work = mark.stream->first;
    run_implicitly_ordered(*mark.stream, work->ticket - 1);
    if (settings.races && is_operation(*work)) look_for_missing_event(*mark.stream, *work);
    execute(*work);
    mark.stream->first = work->next;
    mark.stream->length--;
    if (!--queued_work) stream_races.clear();
    free(work->clock);
    free(work);
  }
}

// Streams that are not ordered with each other run from the oldest on, or from the newest back.
void run_device(int device) {
  for (size_t i = 0; i < streams.length; i++) {
    Stream *stream = streams[settings.reverse ? streams.length - 1 - i : i];
    if (stream->device == device) run_until({stream, last_ticket});
  }
  run_until({&legacy_streams[device], last_ticket});
}

void run_all_devices() {
  for (int device = 0; device < settings.devices; device++) run_device(device);
}

Work new_work(Task task) {
  Work work = {};
  work.task = task;
  return work;
}

template <class Visit> void for_each_stream(Visit visit) {
  for (int device = 0; device < settings.devices; device++) visit(legacy_streams[device]);
  for (Stream *stream : streams) visit(*stream);
}

// Finds what new work is ordered after. Work that has run already counts as before it, so only queued work matters.
void set_clock(Stream &stream, Work &work) {
  StreamClock &clock = *(work.clock = zeroed<StreamClock>());
  for_each_stream([&](const Stream &other) {
    const bool is_implied = other.device == stream.device && other.ordering != stream.ordering &&
                            other.ordering != Ordering::independent && stream.ordering != Ordering::independent;
    if (other.first && (&other == &stream || is_implied)) clock.merge(*other.last->clock);
  });
  for (const Work *each = is_pending(work.awaited) ? work.awaited.stream->first : nullptr; each; each = each->next)
    if (each->ticket == work.awaited.ticket) clock.merge(*each->clock);
  if (stream.number < StreamClock::streams) clock.tickets[stream.number] = work.ticket;
  if (!settings.overlap || !is_operation(work)) return;
  for_each_stream([&](const Stream &other) {
    for (const Work *each = &other == &stream ? nullptr : other.first; each; each = each->next)
      if (is_operation(*each) && !clock.follows(other.number, each->ticket)) overlaps.count(operation_of(other, *each), operation_of(stream, work));
  });
}

Mark enqueue(Stream *stream, const Work &description) {
  if (stream->length == max_queued) run_until({stream, stream->first->ticket + max_queued / 2});
  Work *work = zeroed<Work>();
  *work = description;
  work->ticket = ++last_ticket;
  queued_work++;
  if (settings.races || settings.overlap) set_clock(*stream, *work);
  (stream->length++ ? stream->last->next : stream->first) = work;
  stream->last = work;
  return {stream, work->ticket};
}

Mark enqueue_wait(Stream *stream, Mark awaited) {
  Work work = new_work(Task::wait);
  work.awaited = awaited;
  return enqueue(stream, work);
}

// Where a wait for the whole stream ends. For the default stream that takes in the blocking ones.
Mark end_of(Stream *stream) {
  bool behind_others = false;
  if (stream->ordering == Ordering::legacy)
    for (Stream *other : streams)
      behind_others |= other->device == stream->device && other->ordering == Ordering::blocking && other->first &&
                       (!stream->first || other->last->ticket > stream->last->ticket);
  if (behind_others) return enqueue_wait(stream, {});
  return {stream, stream->first ? stream->last->ticket : 0};
}

// The first query finds queued work unfinished. The next one waits, so that a polling loop ends.
cudaError_t query(Mark mark) {
  if (!is_pending(mark)) return cudaSuccess;
  if (mark.stream->queried < mark.stream->first->ticket) {
    mark.stream->queried = mark.ticket;
    return cudaErrorNotReady;
  }
  run_until(mark);
  return cudaSuccess;
}

Stream *new_stream(int device, Ordering ordering) {
  Stream *stream = nullptr;
  for (Stream *old : streams)
    if (old->destroyed && !old->first) stream = old;
  const unsigned number = stream ? stream->number : max_devices + (unsigned)streams.length;
  if (!stream) stream = streams.push(zeroed<Stream>());
  *stream = {device, ordering, false, nullptr, nullptr, 0, 0, number};
  return stream;
}

} // namespace
