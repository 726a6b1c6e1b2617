// The runtime API: allocation and copies.
#pragma once
#include "api_stream.h"

namespace {

cudaError_t allocate_pinned(void **result, size_t bytes, Pinning how) {
  *result = nullptr;
  if (!bytes) return cudaSuccess;
  if (posix_memalign(result, granule, bytes)) return cudaErrorMemoryAllocation;
  const Address begin = (Address)*result;
  poison(begin, bytes);
  pinned.insert(pinned.count_up_to(begin), {{begin, bytes}, how, current_device});
  return cudaSuccess;
}

// Returns false if no such memory begins there. Any device may still be using it.
bool release_pinned(void *pointer, Pinning how) {
  Pinned *memory = pinned.holding((Address)pointer);
  if (!memory || memory->range.begin != (Address)pointer || memory->how != how) return false;
  run_all_devices();
  pinned.remove(memory);
  if (how != Pinning::registered) free(pointer);
  return true;
}

// One end of a copy.
struct Side {
  enum { pageable, page_locked, on_device } place;
  int device;
};

Side locate(const void *pointer, size_t bytes, const char *role) {
  const Address address = (Address)pointer;
  if (!address) stop("the %s is a null pointer", role);
  const int device = device_at(address);
  if (device >= 0) {
    Reason reason;
    const Slot *slot = allocation_holding(devices[device].memory, address, bytes, &reason);
    if (!slot) stop("the %s, %zu bytes at %p, %s", role, bytes, pointer, reason.text);
    if (slot->origin == Origin::kernel_call) stop("the %s, %p, is from a kernel's malloc: only kernels can use it", role, pointer);
    return {Side::on_device, device};
  }
  const Pinned *memory = pinned.holding(address);
  if (!memory) return {Side::pageable, -1};
  if (!memory->range.holds(address, bytes))
    stop("the %s, %zu bytes at %p, runs past the end of its page-locked memory", role, bytes, pointer);
  return {Side::page_locked, -1};
}

void check_side(Side side, bool said_to_be_device, const char *role) {
  if (!said_to_be_device && side.place == Side::on_device) stop("the %s is device memory, but should be the host's", role);
  if (said_to_be_device && side.place == Side::pageable && !settings.unified)
    stop("the %s is host memory, but should be a device's", role);
}

enum class Call { synchronous, asynchronous };

Bits copies;

// Returns as early as "API synchronization behavior" in CUDA's manual allows. An asynchronous copy
// to pageable memory only might be complete on return, so here it is not.
cudaError_t copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, Stream *stream, Call call) {
  if ((unsigned)kind > cudaMemcpyDefault) return cudaErrorInvalidValue;
  if (!bytes) return cudaSuccess;
  const Side target = locate(to, bytes, "destination of a copy"), source = locate(from, bytes, "source of a copy");
  if (kind != cudaMemcpyDefault) {
    check_side(target, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice, "destination of a copy");
    check_side(source, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice, "source of a copy");
  }
  if (++copies == settings.failing_copy) return cudaErrorUnknown;

  Work work = new_work(Task::copy);
  work.to = (Address)to;
  work.from = (Address)from;
  work.bytes = bytes;
  const bool from_device = source.place == Side::on_device, to_device = target.place == Side::on_device;
  bool waits = (!from_device && !to_device) || (call == Call::synchronous && !(from_device && to_device));
  // Pageable memory is read before the call returns. Only the last piece of a synchronous copy can
  // still be on its way then.
  constexpr size_t staging_bytes = 64 << 10;
  if (to_device && source.place == Side::pageable && (call == Call::asynchronous || bytes <= staging_bytes)) {
    if (call == Call::synchronous) run_until(end_of(stream));
    work.from = (Address)memcpy(present(malloc(bytes)), from, bytes);
    work.staged = true;
    waits = false;
  }
  const Mark done = enqueue(stream, work);
  if (from_device != to_device) count_copy(bytes);
  if (waits) run_until(done), count_wait();
  return cudaSuccess;
}

cudaError_t copy_peer(void *to, int to_device, const void *from, int from_device, size_t bytes, Stream *stream) {
  if (!is_device(to_device) || !is_device(from_device)) return cudaErrorInvalidDevice;
  if (bytes && (device_at((Address)to) != to_device || device_at((Address)from) != from_device))
    stop("a copy from device %d to device %d is given memory that is not theirs", from_device, to_device);
  return copy(to, from, bytes, cudaMemcpyDeviceToDevice, stream, Call::asynchronous);
}

cudaError_t fill(void *to, int value, size_t bytes, Stream *stream, Call call) {
  if (!bytes) return cudaSuccess;
  const Side target = locate(to, bytes, "destination of a memset");
  check_side(target, true, "destination of a memset");
  Work work = new_work(Task::fill);
  work.to = (Address)to;
  work.value = value;
  work.bytes = bytes;
  const Mark done = enqueue(stream, work);
  if (call == Call::synchronous && target.place != Side::on_device) run_until(done);
  return cudaSuccess;
}

cudaPointerAttributes attributes_of(const void *pointer) {
  void *address = (void *)pointer;
  const int device = device_at((Address)pointer);
  Reason reason;
  if (device >= 0 && allocation_holding(devices[device].memory, (Address)pointer, 1, &reason))
    return {cudaMemoryTypeDevice, device, address, nullptr};
  if (const Pinned *memory = pinned.holding((Address)pointer))
    return {memory->how == Pinning::managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost, memory->device, address, address};
  constexpr int no_device = -2;
  return {cudaMemoryTypeUnregistered, no_device, nullptr, address};
}

} // namespace

cudaError_t cudaMalloc(void **result, size_t bytes) {
  return api_call([=] {
    *result = bytes ? (void *)devices[current_device].memory.allocate(bytes, Origin::host_call) : nullptr;
    return *result || !bytes ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFree(void *pointer) {
  return api_call([=] {
    if (!pointer || release_pinned(pointer, Pinning::managed)) return cudaSuccess;
    const int device = device_at((Address)pointer);
    if (device >= 0) run_device(device);
    const Slot *slot = device < 0 ? nullptr : devices[device].memory.slot_near((Address)pointer);
    if (!slot || slot->range.begin != (Address)pointer || slot->origin != Origin::host_call)
      stop("free of %p, which is not an allocation of device memory", pointer);
    if (!slot->live) stop("free of %p, which is already freed", pointer);
    devices[device].memory.release(slot);
    return cudaSuccess;
  });
}

cudaError_t cudaMallocManaged(void **result, size_t bytes, unsigned) {
  return api_call([=] { return allocate_pinned(result, bytes, Pinning::managed); });
}

cudaError_t cudaHostAlloc(void **result, size_t bytes, unsigned) {
  return api_call([=] { return allocate_pinned(result, bytes, Pinning::allocated); });
}

cudaError_t cudaFreeHost(void *pointer) {
  return api_call([=] {
    if (pointer && !release_pinned(pointer, Pinning::allocated))
      stop("free of %p, which is not an allocation of page-locked memory", pointer);
    return cudaSuccess;
  });
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned) {
  return api_call([=] {
    const Address begin = (Address)pointer;
    if (!begin || !bytes || device_at(begin) >= 0) return cudaErrorInvalidValue;
    const Pinned *before = pinned.last_up_to(begin + bytes - 1);
    if (before && before->range.end() > begin) return cudaErrorHostMemoryAlreadyRegistered;
    pinned.insert(pinned.count_up_to(begin), {{begin, bytes}, Pinning::registered, current_device});
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void *pointer) {
  return api_call([=] { return release_pinned(pointer, Pinning::registered) ? cudaSuccess : cudaErrorHostMemoryNotRegistered; });
}

cudaError_t cudaHostGetDevicePointer(void **result, void *pointer, unsigned) {
  return api_call([=] {
    if (!pinned.holding((Address)pointer)) return cudaErrorInvalidValue;
    *result = pointer;
    return cudaSuccess;
  });
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  return api_call([=] {
    *available = settings.memory - devices[current_device].memory.used;
    *total = settings.memory;
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *result, const void *pointer) {
  return api_call([=] { return *result = attributes_of(pointer), cudaSuccess; });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *result, const void *pointer) {
  return (hipError_t)api_call([=] {
    const cudaPointerAttributes found = attributes_of(pointer);
    if (found.type == cudaMemoryTypeUnregistered) return cudaErrorInvalidValue;
    *result = {found.type == cudaMemoryTypeDevice ? hipMemoryTypeDevice : hipMemoryTypeHost, found.device,
               found.devicePointer, found.hostPointer, found.type == cudaMemoryTypeManaged};
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return api_call([=] { return copy(to, from, bytes, kind, resolve(cudaStreamLegacy), Call::synchronous); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return api_call([=] { return copy(to, from, bytes, kind, resolve(stream), Call::asynchronous); });
}

// The host does not wait, but the copy is ordered with the default streams of the devices concerned.
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
  return api_call([=] {
    if (!is_device(to_device) || !is_device(from_device)) return cudaErrorInvalidDevice;
    Stream *own = resolve(cudaStreamLegacy), *ends[] = {&legacy_streams[to_device], &legacy_streams[from_device]};
    for (Stream *other : ends) enqueue_wait(own, end_of(other));
    const cudaError_t status = copy_peer(to, to_device, from, from_device, bytes, own);
    const Mark done = end_of(own);
    for (Stream *other : ends) enqueue_wait(other, done);
    return status;
  });
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                                cudaStream_t stream) {
  return api_call([=] { return copy_peer(to, to_device, from, from_device, bytes, resolve(stream)); });
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
  return api_call([=] { return fill(to, value, bytes, resolve(cudaStreamLegacy), Call::synchronous); });
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
  return api_call([=] { return fill(to, value, bytes, resolve(stream), Call::asynchronous); });
}

// Kernels that are queued already keep the label that they were launched under.
void o2c_emu_label(void *handle, const char *name, size_t address, size_t bytes) {
  (void)api_call([=] {
    Stream *stream = resolve((cudaStream_t)handle);
    Work work = new_work(Task::label);
    work.label.range = {address, bytes};
    snprintf(work.label.name, sizeof work.label.name, "%s", name);
    if (device_at(address) < 0) return cudaSuccess;
    if (stream->first) enqueue(stream, work);
    else execute(work);
    return cudaSuccess;
  });
}
