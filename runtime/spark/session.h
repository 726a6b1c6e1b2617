/* The program's one Spark application. A launcher in Python reads the configuration, starts
   spark-submit at the first loop, and clears everything away when the socket closes, however the
   program ends. */
#pragma once
#include "core/settings.h"
#include "spark/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The Python files as JSON. omp2cuda writes the definition. */
static const char *o2c_scripts(void);

static struct {
  int socket;
  pid_t launcher, owner;
  char fault[1800];
} o2c_session;

/* A failure shows in the next reply. */
static void o2c_send(const void *bytes, o2c_size length) {
  for (const char *at = bytes, *end = at + length; at < end;) {
    const ssize_t sent = send(o2c_session.socket, at, (size_t)(end - at), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) at += sent;
  }
}

typedef struct {
  uint64_t kind, length;
  char *bytes; /* the caller's to free; a zero follows them */
} o2c_reply;

static int o2c_receive_bytes(void *bytes, o2c_size length) {
  for (char *at = bytes, *end = at + length; at < end;) {
    const ssize_t received = recv(o2c_session.socket, at, (size_t)(end - at), 0);
    if (received == 0 || (received < 0 && errno != EINTR)) return 0;
    if (received > 0) at += received;
  }
  return 1;
}

static o2c_reply o2c_receive(void) {
  uint64_t head[2];
  if (o2c_receive_bytes(head, sizeof head)) {
    const o2c_reply reply = {head[0], head[1], o2c_host_resize(NULL, head[1] + 1)};
    reply.bytes[reply.length] = 0;
    if (o2c_receive_bytes(reply.bytes, reply.length)) return reply;
    free(reply.bytes);
  }
  return (o2c_reply){O2C_FAILED, 0, o2c_copy_text("Spark's launcher has ended; it needs Python 3.10 or later")};
}

/* Returns when no process or file of the application is left. A forked child has no say. */
__attribute__((__destructor__(101))) static void o2c_stop_spark(void) {
  if (!o2c_session.launcher || o2c_session.owner != getpid()) return;
  shutdown(o2c_session.socket, SHUT_RDWR);
  while (waitpid(o2c_session.launcher, NULL, 0) < 0 && errno == EINTR) {}
  o2c_session.launcher = 0;
}

O2C_PRINTF(2, 3) static int o2c_note_fault(int kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(o2c_session.fault, sizeof o2c_session.fault, format, arguments);
  va_end(arguments);
  return kind;
}

/* Gives 0 or an error number. The launcher gets a session of its own, so that it outlives Ctrl-C and tidies up. */
static int o2c_spawn_launcher(const char *python) {
  static const char bootstrap[] = "import sys; sys.path[:] = filter(None, sys.path); import json\n"
                                  "files = json.loads(input()); exec(files['o2c_unpack.py']); main(files)";
  char *const words[] = {(char *)(uintptr_t)python, "-c", (char *)(uintptr_t)bootstrap, program_invocation_short_name, NULL};
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return errno;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawnp(&o2c_session.launcher, python, &actions, &attributes, words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error) close(ends[0]);
  o2c_session.socket = ends[0];
  o2c_session.owner = error ? 0 : getpid();
  return error;
}

/* Gives O2C_DONE, or O2C_ABSENT or O2C_FAILED with the session's fault. */
static int o2c_start_launcher(void) {
  const char *python = o2c_environment("PYSPARK_DRIVER_PYTHON");
  if (!python) python = o2c_environment("PYSPARK_PYTHON");
  if (!python) python = "python3";
  const int error = o2c_spawn_launcher(python);
  if (error) return o2c_note_fault(O2C_ABSENT, "cannot run `%s`, which spark-submit needs: %s", python, strerror(error));
  o2c_send(o2c_scripts(), strlen(o2c_scripts()));
  const o2c_reply reply = o2c_receive();
  o2c_note_fault(0, "%s", reply.bytes);
  free(reply.bytes);
  if (reply.kind != O2C_DONE) o2c_stop_spark();
  return (int)reply.kind;
}
