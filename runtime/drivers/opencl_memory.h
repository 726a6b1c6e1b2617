/* OpenCL: queues, memory and copies. With shared virtual memory a device address is real. Without,
   each buffer gets a made-up range of addresses, which the host cannot read by mistake. */
#pragma once
#include "drivers/opencl_devices.h"

static o2c_fault o2c_driver_new_stream(o2c_device *device, void **stream) {
  const o2c_cl_device *cl = o2c_cl_of(device);
  cl_int error;
  *stream = clCreateCommandQueue(cl->context, cl->id, 0, &error);
  return o2c_cl_fault("clCreateCommandQueue", error);
}

static o2c_fault o2c_driver_wait(o2c_device *device, void *stream) {
  (void)device;
  return o2c_cl_fault("clFinish", clFinish((cl_command_queue)stream));
}

/* Another queue may wait for an event only once its own queue is flushed. */
static o2c_fault o2c_driver_record(o2c_device *device, void *stream, void **result) {
  cl_event event = NULL;
  o2c_fault fault = NULL;
  (void)device;
  O2C_CL_TRY(clEnqueueMarkerWithWaitList((cl_command_queue)stream, 0, NULL, &event));
  O2C_CL_TRY(clFlush((cl_command_queue)stream));
  *result = event;
  return fault;
}

static o2c_fault o2c_driver_follow(o2c_device *device, void *stream, void *handle) {
  const cl_event event = (cl_event)handle;
  (void)device;
  return o2c_cl_fault("clEnqueueBarrierWithWaitList", clEnqueueBarrierWithWaitList((cl_command_queue)stream, 1, &event, NULL));
}

static o2c_fault o2c_driver_await(o2c_device *device, void *handle) {
  const cl_event event = (cl_event)handle;
  (void)device;
  return o2c_cl_fault("clWaitForEvents", clWaitForEvents(1, &event));
}

static o2c_fault o2c_driver_drop_event(o2c_device *device, void *event) {
  (void)device;
  return o2c_cl_fault("clReleaseEvent", clReleaseEvent((cl_event)event));
}

/* OpenCL 1.2 has no portable way to lock pages. */
static o2c_fault o2c_driver_lock_pages(o2c_device *device, o2c_size bytes, char **memory) {
  (void)device;
  *memory = (char *)o2c_host_resize(NULL, bytes);
  return NULL;
}

/* The caller holds the lock. */
static o2c_fault o2c_cl_new_block(o2c_cl_device *cl, o2c_cl_block *block) {
  cl_int error;
  if (o2c_cl_has_svm(cl)) {
    /* Devices may refuse an alignment above that of OpenCL's largest type, which is the default. */
    block->node.key = (o2c_address)clSVMAlloc(cl->context, CL_MEM_READ_WRITE, block->bytes, 0);
    return NULL;
  }
  block->buffer = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, block->bytes, NULL, &error);
  if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_RESOURCES || error == CL_OUT_OF_HOST_MEMORY) return NULL;
  block->node.key = ((o2c_address)-1 / 8 + 1) + cl->next_address;
  cl->next_address += o2c_round_up(block->bytes + 1, 4096);
  return o2c_cl_fault("clCreateBuffer", error);
}

/* Many drivers find memory for a buffer only at its first use, so the total is checked here. */
static o2c_fault o2c_driver_allocate(o2c_device *device, o2c_size bytes, o2c_address *address) {
  o2c_cl_device *cl = o2c_cl_of(device);
  o2c_cl_block block = {{{NULL, NULL}, 0, 0}, bytes, NULL};
  o2c_fault fault = NULL;
  o2c_hold(&cl->lock);
  if (bytes <= cl->largest_block && cl->allocated_bytes + bytes <= device->memory) fault = o2c_cl_new_block(cl, &block);
  *address = fault ? 0 : block.node.key;
  if (*address) {
    o2c_tree_insert(&cl->blocks, (o2c_node *)o2c_host_copy(&block, sizeof block));
    cl->allocated_bytes += bytes;
    cl->block_count++;
    cl->generation++;
  }
  o2c_let_go(&cl->lock);
  return fault;
}

static o2c_fault o2c_driver_free(o2c_device *device, o2c_address address) {
  o2c_cl_device *cl = o2c_cl_of(device);
  o2c_fault fault = NULL;
  o2c_hold(&cl->lock);
  o2c_cl_block *block = (o2c_cl_block *)o2c_tree_find(cl->blocks, address);
  o2c_tree_remove(&cl->blocks, &block->node);
  cl->allocated_bytes -= block->bytes;
  cl->block_count--;
  cl->generation++;
  if (block->buffer) O2C_CL_TRY(clReleaseMemObject(block->buffer));
  else clSVMFree(cl->context, (void *)address);
  o2c_let_go(&cl->lock);
  free(block);
  return fault;
}

/* The block that holds the whole range, or null. The caller holds the lock. */
static const o2c_cl_block *o2c_cl_block_at(const o2c_cl_device *cl, o2c_address address, o2c_size bytes) {
  const o2c_cl_block *block = (const o2c_cl_block *)o2c_at_or_before(cl->blocks, address);
  return block && address - block->node.key + bytes <= block->bytes ? block : NULL;
}

typedef struct {
  cl_mem buffer;
  size_t offset;
} o2c_cl_place;

static o2c_fault o2c_cl_locate(o2c_cl_device *cl, o2c_address address, o2c_size bytes, o2c_cl_place *place) {
  o2c_hold(&cl->lock);
  const o2c_cl_block *block = o2c_cl_block_at(cl, address, bytes);
  if (block) {
    place->buffer = block->buffer;
    place->offset = address - block->node.key;
  }
  o2c_let_go(&cl->lock);
  return block ? NULL : "the range is not within one allocation of this device";
}

static o2c_fault o2c_driver_copy(o2c_device *device, void *stream, o2c_address to, o2c_address from, o2c_size bytes,
                                 int direction) {
  o2c_cl_device *cl = o2c_cl_of(device);
  const cl_command_queue queue = (cl_command_queue)stream;
  o2c_cl_place target = {NULL, 0}, source = {NULL, 0};
  o2c_fault fault = direction == O2C_TO_HOST ? NULL : o2c_cl_locate(cl, to, bytes, &target);
  if (!fault && direction != O2C_TO_DEVICE) fault = o2c_cl_locate(cl, from, bytes, &source);
  if (o2c_cl_has_svm(cl))
    O2C_CL_TRY(clEnqueueSVMMemcpy(queue, CL_FALSE, (void *)to, (const void *)from, bytes, 0, NULL, NULL));
  else if (direction == O2C_TO_DEVICE)
    O2C_CL_TRY(clEnqueueWriteBuffer(queue, target.buffer, CL_FALSE, target.offset, bytes, (const void *)from, 0, NULL, NULL));
  else if (direction == O2C_TO_HOST)
    O2C_CL_TRY(clEnqueueReadBuffer(queue, source.buffer, CL_FALSE, source.offset, bytes, (void *)to, 0, NULL, NULL));
  else
    O2C_CL_TRY(clEnqueueCopyBuffer(queue, source.buffer, target.buffer, source.offset, target.offset, bytes, 0, NULL, NULL));
  return fault;
}

static o2c_fault o2c_driver_zero(o2c_device *device, void *stream, o2c_address address, o2c_size bytes) {
  static const char zero = 0;
  o2c_cl_device *cl = o2c_cl_of(device);
  const cl_command_queue queue = (cl_command_queue)stream;
  o2c_cl_place target = {NULL, 0};
  o2c_fault fault = o2c_cl_locate(cl, address, bytes, &target);
  if (o2c_cl_has_svm(cl)) O2C_CL_TRY(clEnqueueSVMMemFill(queue, (void *)address, &zero, 1, bytes, 0, NULL, NULL));
  else O2C_CL_TRY(clEnqueueFillBuffer(queue, target.buffer, &zero, 1, target.offset, bytes, 0, NULL, NULL));
  return fault;
}
