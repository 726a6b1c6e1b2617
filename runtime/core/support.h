/* Messages, host memory, arithmetic and the clock. */
#pragma once
#include "api.h"
#include "omp/devices.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifndef CLOCK_MONOTONIC
#include <sys/time.h>
#endif

/* Marks the definition of something that api.h declares: the linker keeps one copy of it. */
#define O2C_SHARED __attribute__((__weak__))
#define O2C_PRINTF(o2c_format, o2c_first) __attribute__((__format__(__printf__, o2c_format, o2c_first)))
#define O2C_NEW(o2c_type, o2c_n) ((o2c_type *)o2c_host_zeros(o2c_n, sizeof(o2c_type)))
#define O2C_LOAD(o2c_place) __atomic_load_n(&(o2c_place), __ATOMIC_ACQUIRE)
#define O2C_STORE(o2c_place, o2c_value) __atomic_store_n(&(o2c_place), o2c_value, __ATOMIC_RELEASE)
#define O2C_MIB ((o2c_size)1 << 20)

/* A host or device address. Mapping moves addresses out of their objects, which only integers allow. */
typedef o2c_size o2c_address;

/* Declared here because <unistd.h> would take names such as `read` and `link` from the user. */
O2C_EXTERN int o2c_libc_processors(void) __asm__("get_nprocs");
O2C_EXTERN __attribute__((__noreturn__)) void o2c_libc_exit(int) __asm__("_exit");

/* One write for each line keeps the lines of several threads apart. */
O2C_PRINTF(1, 0) static void o2c_say_list(const char *format, va_list arguments) {
  char text[2048];
  __builtin_vsnprintf(text, sizeof text, format, arguments);
  fprintf(stderr, "omp2cuda: %s\n", text);
}

O2C_PRINTF(1, 2) static void o2c_say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  o2c_say_list(format, arguments);
  va_end(arguments);
}

/* Exit handlers are skipped: they could call the runtime while its locks are held, or unload the
   device's library under other threads. */
__attribute__((__noreturn__)) O2C_PRINTF(1, 2) static void o2c_fail(const char *format, ...) {
  va_list arguments;
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  fflush(NULL);
  va_start(arguments, format);
  o2c_say_list(format, arguments);
  va_end(arguments);
  fflush(stderr);
  o2c_libc_exit(1);
}

static void *o2c_host_resize(void *old, o2c_size bytes) {
  void *memory = realloc(old, bytes ? bytes : 1);
  if (!memory) o2c_fail("out of host memory: the runtime needs %zu bytes", bytes);
  return memory;
}

static void *o2c_host_zeros(o2c_size count, o2c_size bytes) {
  return memset(o2c_host_resize(NULL, count * bytes), 0, count * bytes);
}

static void *o2c_host_copy(const void *from, o2c_size bytes) {
  return memcpy(o2c_host_resize(NULL, bytes), from, bytes);
}

/* Names that outlive a construct are copied, because their library may be unloaded. */
static char *o2c_copy_text(const char *text) { return (char *)o2c_host_copy(text, strlen(text) + 1); }

/* Waits and writes are cancellation points, and a thread that ended at one would keep its locks for
   ever. From this line to the end of its block, `pthread_cancel` has to wait. */
#define O2C_DEFER_CANCELLATION \
  __attribute__((__cleanup__(o2c_restore_cancellation), __unused__)) int o2c_cancel_state = o2c_disable_cancellation()

static int o2c_disable_cancellation(void) {
  int state = PTHREAD_CANCEL_ENABLE;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  return state;
}

static void o2c_restore_cancellation(int *state) { pthread_setcancelstate(*state, state); }

static void o2c_hold(pthread_mutex_t *lock) { pthread_mutex_lock(lock); }
static void o2c_let_go(pthread_mutex_t *lock) { pthread_mutex_unlock(lock); }

static o2c_size o2c_least(o2c_size a, o2c_size b) { return a < b ? a : b; }
static o2c_size o2c_most(o2c_size a, o2c_size b) { return a > b ? a : b; }
static o2c_size o2c_divide_up(o2c_size a, o2c_size b) { return a / b + (a % b != 0); }
static o2c_size o2c_round_up(o2c_size a, o2c_size b) { return o2c_divide_up(a, b) * b; }

/* No object is this large, so such a size is a negative number that was converted. */
static int o2c_is_negative(o2c_size bytes) { return bytes > (o2c_size)-1 / 2; }

O2C_SHARED double o2c_seconds(void) {
#ifdef CLOCK_MONOTONIC
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
#else
  struct timeval now;
  gettimeofday(&now, NULL);
  return (double)now.tv_sec + 1e-6 * (double)now.tv_usec;
#endif
}

O2C_SHARED int o2c_processors(void) { return o2c_libc_processors(); }
