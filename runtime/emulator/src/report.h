// Reports of what a kernel did wrong.
#pragma once
#include "trace.h"

namespace {

struct Position {
  char text[48];
};

// "7" where only x is in use, otherwise "(7,1,0)".
Position position(uint3 index, dim3 size) {
  Position result;
  if (size.y == 1 && size.z == 1) snprintf(result.text, sizeof result.text, "%u", index.x);
  else snprintf(result.text, sizeof result.text, "(%u,%u,%u)", index.x, index.y, index.z);
  return result;
}

// Where the processor found a fault, if it did.
const Trace *interrupted;

// Stops the program in the name of the thread that is running.
[[noreturn]] PRINTF_LIKE(1) void fault(const char *format, ...) {
  char cause[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  const SourcePlace place = place_of(interrupted ? *interrupted : Trace::from(THIS_FRAME));
  stop("kernel %s, block %s, thread %s: %s%s%s", name_of(running->kernel).text,
       position(o2c_emu_block_index, running->grid).text, position(o2c_emu_thread_index, running->block).text, cause,
       *place.line ? "\n  at " : "", place.line);
}

enum class Use { read, write, atomic };

struct Access {
  Address address;
  size_t bytes;
  Use use;
};

[[noreturn]] PRINTF_LIKE(2) void refuse(Access access, const char *format, ...) {
  char reason[900];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  const char *use = access.use == Use::read ? "read" : access.use == Use::write ? "write" : "atomic operation";
  fault("%s of %zu byte%s at 0x%zx %s", use, access.bytes, access.bytes == 1 ? "" : "s", (size_t)access.address, reason);
}

} // namespace
