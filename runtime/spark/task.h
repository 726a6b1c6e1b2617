/* One task, in a process of its own on an executor. A file holds the task's data at offsets that equal
   its device addresses. The loop runs on a copy-on-write mapping, and what then differs from the file
   goes back as patches:

     patch = { skipped bytes, length, that many bytes }...     numbers take 7 bits a byte */
#pragma once
#include "spark/calls.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { O2C_PATCH_BYTES = 4 << 20 };

typedef struct {
  uint64_t begin, end;
  uint64_t unit; /* changes are widened to objects of this size, so that racing stores never mix */
} o2c_stretch;

static FILE *o2c_results;
static unsigned char o2c_patch[O2C_PATCH_BYTES + 2 * O2C_PAGE];
static size_t o2c_patch_length;
static uint64_t o2c_patch_end;

__attribute__((__noreturn__)) static void o2c_give_up(const char *action) {
  fprintf(stderr, "cannot %s: %s\n", action, strerror(errno));
  _exit(1);
}

static void o2c_send_result(uint64_t kind, const void *bytes, uint64_t length) {
  const uint64_t head[] = {kind, length};
  if (!fwrite(head, sizeof head, 1, o2c_results) || fwrite(bytes, 1, length, o2c_results) != length)
    o2c_give_up("return the results");
}

void o2c_keep_partial(const volatile void *copy, o2c_size bytes) {
  for (o2c_size at = 0; at < bytes; at += O2C_PATCH_BYTES)
    o2c_send_result(O2C_PARTIAL_RESULTS, (const char *)(uintptr_t)copy + at,
                    bytes - at < O2C_PATCH_BYTES ? bytes - at : O2C_PATCH_BYTES);
}

void *o2c_region_malloc(o2c_size bytes) { return malloc(bytes); }

/* Device memory is the program's to release. */
void o2c_region_free(void *memory) {
  if ((o2c_size)memory < O2C_ARENA_BEGIN || (o2c_size)memory >= O2C_ARENA_END) free(memory);
}

static void o2c_end_patch(void) {
  if (o2c_patch_length) o2c_send_result(O2C_PATCH, o2c_patch, o2c_patch_length);
  o2c_patch_length = o2c_patch_end = 0;
}

static void o2c_put_number(uint64_t number) {
  for (; number > 127; number >>= 7) o2c_patch[o2c_patch_length++] = (unsigned char)(number | 128);
  o2c_patch[o2c_patch_length++] = (unsigned char)number;
}

static void o2c_put_change(uint64_t begin, uint64_t end) {
  if (begin < o2c_patch_end || o2c_patch_length > O2C_PATCH_BYTES) o2c_end_patch();
  o2c_put_number(begin - o2c_patch_end);
  o2c_put_number(end - begin);
  memcpy(o2c_patch + o2c_patch_length, (const void *)begin, end - begin);
  o2c_patch_length += end - begin;
  o2c_patch_end = end;
}

static int o2c_differs(const char *now, const char *before, size_t unit) {
  switch (unit) {
  case 1: return *now != *before;
  case 4: return memcmp(now, before, 4) != 0;
  case 8: return memcmp(now, before, 8) != 0;
  default: return memcmp(now, before, unit) != 0;
  }
}

static void o2c_report_changes(int file, o2c_stretch stretch) {
  static char before[64 * O2C_PAGE];
  for (uint64_t base = stretch.begin; base < stretch.end; base += sizeof before) {
    const size_t length = stretch.end - base < sizeof before ? stretch.end - base : sizeof before;
    const char *now = (const char *)base;
    if (pread(file, before, length, (off_t)base) != (ssize_t)length) o2c_give_up("read the task's data");
    if (!memcmp(now, before, length)) continue;
    for (size_t at = 0; at + stretch.unit <= length;) {
      const size_t first = at;
      while (at + stretch.unit <= length && at - first < O2C_PAGE && o2c_differs(now + at, before + at, stretch.unit))
        at += stretch.unit;
      if (at > first) o2c_put_change(base + first, base + at);
      else at += stretch.unit;
    }
  }
}

/* The handler is reset, so the access faults again and ends the process. */
static void o2c_report_fault(int number, siginfo_t *fault, void *context) {
  const o2c_size address = (o2c_size)fault->si_addr;
  const int is_device = address >= O2C_ARENA_BEGIN && address < O2C_ARENA_END;
  (void)number, (void)context;
  dprintf(STDERR_FILENO, "it touched address %#zx, %s\n", address,
          is_device ? "which is outside the mapped sections or the partition hint" : "which is not mapped data");
}

/* Runs the iterations between each cut and the next. Every list ends with an item of zeros, but for the cuts. */
O2C_API void o2c_run_task(o2c_range_call *, const o2c_slot *, const o2c_count *, int, int, const o2c_stretch *,
                          const o2c_stretch *, int);
void o2c_run_task(o2c_range_call *loop, const o2c_slot *arguments, const o2c_count *cuts, int cut_count, int file,
                  const o2c_stretch *pages, const o2c_stretch *written, int results) {
  const struct sigaction on_fault = {.sa_sigaction = o2c_report_fault, .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
  if (!(o2c_results = fdopen(results, "w"))) o2c_give_up("return the results");
  for (; pages->end; pages++)
    if (mmap((void *)pages->begin, pages->end - pages->begin, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED_NOREPLACE | MAP_NORESERVE, file, (off_t)pages->begin) != (void *)pages->begin)
      o2c_give_up("map the task's data");
  sigaction(SIGSEGV, &on_fault, NULL);
  for (int i = 1; i < cut_count; i++) loop(cuts[i - 1], cuts[i], arguments);
  for (; written->end; written++) o2c_report_changes(file, *written);
  o2c_end_patch();
  if (fflush(NULL)) o2c_give_up("return the results");
}
