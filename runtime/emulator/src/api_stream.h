// The runtime API: streams and events.
#pragma once
#include "api_device.h"

namespace {

List<Event *> spare_events;
thread_local Stream *per_thread_streams[max_devices];

Stream *resolve(cudaStream_t handle) {
  if (!handle || handle == cudaStreamLegacy) return &legacy_streams[current_device];
  if (handle == cudaStreamPerThread) {
    Stream *&own = per_thread_streams[current_device];
    return own ? own : own = new_stream(current_device, Ordering::blocking);
  }
  Stream *stream = (Stream *)handle;
  if (stream->destroyed) stop("a stream is used after it was destroyed");
  return stream;
}

Event &resolve(cudaEvent_t handle) {
  Event *event = (Event *)handle;
  if (!event || event->destroyed) stop("an event is used before it was created or after it was destroyed");
  return *event;
}

} // namespace

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return api_call([=] {
    const Ordering ordering = flags & cudaStreamNonBlocking ? Ordering::independent : Ordering::blocking;
    *stream = (cudaStream_t)new_stream(current_device, ordering);
    return cudaSuccess;
  });
}

// Work that is still queued stays so, until the device is waited for.
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api_call([=] {
    if (resolve(stream) != (Stream *)stream) return cudaErrorInvalidResourceHandle;
    resolve(stream)->destroyed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api_call([=] { return run_until(end_of(resolve(stream))), count_wait(), cudaSuccess; });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return api_call([=] { return query(end_of(resolve(stream))); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return api_call([=] { return enqueue_wait(resolve(stream), resolve(event).mark), cudaSuccess; });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
  return api_call([=] {
    Work work = new_work(Task::call);
    work.function = function;
    work.data = data;
    enqueue(resolve(stream), work);
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *result, unsigned flags) {
  return api_call([=] {
    Event *event = spare_events.length ? spare_events[--spare_events.length] : zeroed<Event>();
    *event = {current_device, false, !(flags & cudaEventDisableTiming), {}, 0};
    *result = (cudaEvent_t)event;
    return cudaSuccess;
  });
}

// Queued work may still point to the event, so it is kept for reuse.
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api_call([=] {
    spare_events.push(&resolve(event))->destroyed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event_handle, cudaStream_t stream_handle) {
  return api_call([=] {
    Stream *stream = resolve(stream_handle);
    Event *event = &resolve(event_handle);
    if (event->device != stream->device)
      stop("an event of device %d is recorded in a stream of device %d", event->device, stream->device);
    Work work = new_work(Task::record);
    work.event = event;
    event->mark = enqueue(stream, work);
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api_call([=] { return run_until(resolve(event).mark), count_wait(), cudaSuccess; });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api_call([=] { return query(resolve(event).mark); });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api_call([=] {
    const Event &first = resolve(start), &second = resolve(end);
    if (!first.timed || !second.timed || !first.mark.stream || !second.mark.stream) return cudaErrorInvalidResourceHandle;
    if (is_pending(first.mark) || is_pending(second.mark)) return cudaErrorNotReady;
    *milliseconds = (float)((int64_t)(second.nanoseconds - first.nanoseconds) / 1e6);
    return cudaSuccess;
  });
}
