/* A loop, as a request to the Spark driver. o2c_request.py reads it.

   The iterations are cut into runs, and tasks are made of whole runs. Each run has its own copies of
   the reductions, and the cuts depend on the loop alone, so a result is the same on any cluster. */
#pragma once
#include "spark/memory.h"
#include "spark/session.h"

enum { O2C_MOST_RUNS = 4096, O2C_FEWEST_RUNS = 16, O2C_ALL_PARTIALS = 16 << 20 };

typedef struct o2c_reference {
  struct o2c_reference *next;
  const char *name;
  o2c_address pointer;
  o2c_size unit;
  o2c_count offsets[O2C_MOST_RUNS][2]; /* the first and last byte; the first is larger if there is none */
} o2c_reference;

/* The launch at hand. There is one at a time. */
static struct {
  const o2c_lane *lane;
  const o2c_kernel *kernel;
  int parameter_count, loops;
  o2c_address stack;

  o2c_size runs, run;
  o2c_reference *references;
  int touches_everything;

  char *partials;
  o2c_size partial_bytes, partials_taken;
} o2c_running;

void o2c_touch(const char *name, const volatile void *array, o2c_count first, o2c_count last, o2c_size unit) {
  o2c_reference *reference = o2c_running.references;
  while (reference && (reference->pointer != (o2c_address)array || strcmp(reference->name, name))) reference = reference->next;
  if (!reference) {
    reference = o2c_host_resize(NULL, sizeof *reference);
    reference->next = o2c_running.references;
    reference->name = name;
    reference->pointer = (o2c_address)array;
    reference->unit = 0;
    for (o2c_size run = 0; run < o2c_running.runs; run++) reference->offsets[run][0] = LLONG_MAX, reference->offsets[run][1] = LLONG_MIN;
    o2c_running.references = reference;
  }
  o2c_count *offsets = reference->offsets[o2c_running.run];
  if (first < offsets[0]) offsets[0] = first;
  if (last > offsets[1]) offsets[1] = last;
  if (unit) reference->unit = unit;
}

void o2c_touch_everything(void) { o2c_running.touches_everything = 1; }

o2c_count o2c_partial_count(void) { return (o2c_count)o2c_running.runs; }

void o2c_take_partial(volatile void *copy, o2c_size bytes) {
  memcpy((void *)(o2c_address)copy, o2c_running.partials + o2c_running.partials_taken, bytes);
  o2c_running.partials_taken += bytes;
}

static o2c_size o2c_count_runs(o2c_loop_work work) {
  const o2c_size affordable = o2c_most(O2C_ALL_PARTIALS / o2c_most(work.o2c_partial_bytes, 1), O2C_FEWEST_RUNS);
  if (work.o2c_iterations <= 0) return 0;
  return work.o2c_may_split ? o2c_least((o2c_size)work.o2c_iterations, o2c_least(affordable, O2C_MOST_RUNS)) : 1;
}

static void o2c_put(FILE *request, uint64_t number) { fwrite(&number, sizeof number, 1, request); }

static void o2c_put_bytes(FILE *request, const void *bytes, o2c_size length) {
  o2c_put(request, length);
  fwrite(bytes, 1, length, request);
}

static void o2c_put_text(FILE *request, const char *text) { o2c_put_bytes(request, text, strlen(text)); }

/* Each list ends with a zero. Of the stack, only the callers' frames count. */
static void o2c_put_memory(FILE *request, o2c_address frame) {
  for (const o2c_arena_block *block = o2c_arena; block; block = block->next) {
    o2c_put(request, block->begin == o2c_running.stack ? frame : block->begin);
    o2c_put(request, block->end);
  }
  o2c_put(request, 0);
  for (int i = 0; i < o2c_running.parameter_count; i++) {
    const o2c_parameter *parameter = &o2c_running.lane->parameters[i];
    if (parameter->value || !parameter->anchor) continue;
    o2c_put(request, parameter->anchor);
    o2c_put(request, parameter->pointer);
  }
  o2c_put(request, 0);
  for (o2c_reference *reference; (reference = o2c_running.references); free(reference)) {
    o2c_running.references = reference->next;
    if (!reference->pointer) continue;
    o2c_put(request, reference->pointer);
    o2c_put_text(request, reference->name);
    o2c_put(request, reference->unit);
    o2c_put_bytes(request, reference->offsets, o2c_running.runs * sizeof *reference->offsets);
  }
  o2c_put(request, 0);
}

static void o2c_send_request(const o2c_loop *loop, o2c_loop_work work, const o2c_slot *arguments, int count, o2c_address frame) {
  const o2c_size runs = o2c_running.runs, iterations = (o2c_size)work.o2c_iterations;
  o2c_count cuts[O2C_MOST_RUNS + 1];
  for (o2c_size run = 0; run <= runs; run++) cuts[run] = (o2c_count)(iterations / runs * run + iterations % runs * run / runs);
  o2c_running.touches_everything = 0;
  for (o2c_running.run = 0; o2c_running.run < runs; o2c_running.run++)
    loop->o2c_reach(cuts[o2c_running.run], cuts[o2c_running.run + 1], arguments);

  char *bytes;
  size_t length;
  FILE *request = open_memstream(&bytes, &length);
  if (!request) o2c_fail("out of host memory for a request to Spark");
  o2c_put_text(request, o2c_running.kernel->o2c_name);
  o2c_put_text(request, o2c_running.lane->function);
  o2c_put(request, (uint64_t)o2c_all.settings.trace);
  o2c_put_bytes(request, loop->o2c_begin, (o2c_size)(loop->o2c_end - loop->o2c_begin));
  o2c_put_text(request, loop->o2c_symbol);
  o2c_put_bytes(request, arguments, (o2c_size)count * sizeof *arguments);
  o2c_put_bytes(request, cuts, (runs + 1) * sizeof *cuts);
  o2c_put(request, work.o2c_partial_bytes);
  o2c_put(request, (uint64_t)o2c_running.touches_everything);
  o2c_put_memory(request, frame);
  if (fclose(request)) o2c_fail("out of host memory for a request to Spark");
  o2c_send(bytes, length);
  free(bytes);
}

static o2c_size o2c_get_number(const unsigned char **at) {
  o2c_size number = 0;
  for (int shift = 0;; shift += 7) {
    number |= (o2c_size)(**at & 127) << shift;
    if (*(*at)++ < 128) return number;
  }
}

static void o2c_apply_patch(o2c_reply patch) {
  o2c_address address = 0;
  for (const unsigned char *at = (const unsigned char *)patch.bytes, *end = at + patch.length; at < end;) {
    address += o2c_get_number(&at);
    const o2c_size length = o2c_get_number(&at);
    memcpy((void *)address, at, length);
    address += length, at += length;
  }
}

/* A failure ends the program before the region copies anything back. */
static void o2c_serve_driver(void) {
  for (int is_done = 0; !is_done;) {
    const o2c_reply reply = o2c_receive();
    uint64_t range[2];
    switch (reply.kind) {
    case O2C_READ:
      memcpy(range, reply.bytes, sizeof range);
      o2c_send((const void *)range[0], range[1] - range[0]);
      break;
    case O2C_PATCH: o2c_apply_patch(reply); break;
    case O2C_PARTIAL_RESULTS:
      o2c_running.partials = o2c_host_resize(o2c_running.partials, o2c_running.partial_bytes + reply.length);
      memcpy(o2c_running.partials + o2c_running.partial_bytes, reply.bytes, reply.length);
      o2c_running.partial_bytes += reply.length;
      break;
    case O2C_OUTPUT: fwrite(reply.bytes, 1, reply.length, stdout); break;
    case O2C_DONE: is_done = 1; break;
    default:
      o2c_stop_spark();
      o2c_fail("in %s: `%s` failed on Spark: %s", o2c_running.lane->function, o2c_running.kernel->o2c_name, reply.bytes);
    }
    free(reply.bytes);
  }
}

void o2c_spread_loop(const o2c_loop *loop, o2c_loop_work work, const o2c_slot *arguments, int count) {
  o2c_running.runs = o2c_count_runs(work);
  o2c_running.partial_bytes = o2c_running.partials_taken = 0;
  if (!o2c_running.runs) return;
  if (o2c_session.owner != getpid()) o2c_fail("in %s: a forked process cannot use its parent's Spark", o2c_running.lane->function);
  o2c_running.loops++;
  o2c_hold(&o2c_arena_lock);
  o2c_send_request(loop, work, arguments, count, (o2c_address)__builtin_frame_address(0) / 16 * 16);
  o2c_serve_driver();
  o2c_let_go(&o2c_arena_lock);
}
