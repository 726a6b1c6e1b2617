// Where in the user's source a thread is. Kernels are compiled with frame pointers and line tables,
// and binutils' addr2line reads those when there is something to report.
#pragma once
#include "kernel.h"
#include "host_memory.h"

namespace {

// The stack of the thread that is running.
Range current_stack;

// What x86-64 and AArch64 both keep at the frame pointer.
struct Frame {
  const Frame *caller;
  Address resumes_at;
};

#define THIS_FRAME ((const Frame *)__builtin_frame_address(0))

bool is_on_stack(const Frame *frame) { return current_stack.holds((Address)frame, sizeof *frame); }

// The innermost return addresses of a thread, and zeros after them.
struct Trace {
  static constexpr int depth = 10;
  Address calls[depth];

  static Trace from(const Frame *frame, Address first = 0) {
    Trace trace = {{first}};
    for (int i = first != 0; i < depth && is_on_stack(frame); frame = frame->caller) trace.calls[i++] = frame->resumes_at;
    return trace;
  }
};

struct SourcePlace {
  char function[128];
  char line[512]; // "file.c:12", or empty if it is not known
};

// Runs addr2line on one address of a module. For each function that is inlined there, the innermost
// first, it prints a line with the name and one with the place.
void look_up(const Module &module, Address offset, char *text, size_t room) {
  char path[PATH_MAX], number[24];
  int ends[2];
  *text = 0;
  if (!realpath(module.path, path) || pipe2(ends, O_CLOEXEC)) return;
  snprintf(number, sizeof number, "%zx", (size_t)offset);
  const char *words[] = {"addr2line", "-Cfie", path, number, nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child;
  const bool has_started = !posix_spawnp(&child, words[0], &actions, nullptr, (char **)words, environ);
  close(ends[1]);
  size_t length = 0;
  for (ssize_t got; (got = read(ends[0], text + length, room - 1 - length)) > 0;) length += got;
  text[length] = 0;
  close(ends[0]);
  if (has_started) waitpid(child, nullptr, 0);
}

// Whether it is a copy constructor or an assignment operator, which the compiler writes for a C struct.
bool copies_struct(const char *function) { return strstr(function, "::") && strstr(function, "&)"); }

// The innermost place that is neither the runtime's, the emulator's nor a system header's.
SourcePlace place_of(const Trace &trace) {
  const Module module = module_of(running->kernel);
  SourcePlace place = {};
  static char text[16 << 10];
  for (Address call : trace.calls) {
    if (!module.has_constant(call, 1)) continue;
    // A return address may belong to the next line.
    look_up(module, call - 1 - module.base, text, sizeof text);
    char *rest = text;
    while (const char *function = strsep(&rest, "\n")) {
      char *line = strsep(&rest, "\n");
      if (!line) break;
      if (char *remark = strstr(line, " (discriminator")) *remark = 0;
      const char *number = strrchr(line, ':');
      if (!number || atoi(number + 1) <= 0 || strstr(line, "/omp2cuda_runtime.h:") || strstr(line, "/o2c_emulator/") ||
          strstr(line, "_runtime.h:") || !strncmp(line, "/usr/include/", 13) || copies_struct(function))
        continue;
      char folder[PATH_MAX];
      const size_t known = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
      if (!strncmp(line, folder, known) && line[known] == '/') line += known + (known != 0);
      snprintf(place.function, sizeof place.function, "%.*s", (int)strcspn(function, "("), function);
      snprintf(place.line, sizeof place.line, "%s", line);
      return place;
    }
  }
  return place;
}

} // namespace
