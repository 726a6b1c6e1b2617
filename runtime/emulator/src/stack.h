// What a card would refuse of a thread's own memory: too much of it, too deep a recursion, and a
// subscript outside an array. The frames are the host's, whose sizes are close to a card's.
#pragma once
#include "report.h"
#include "fibre.h"
#include "device_memory.h"

namespace {

// hipcc refuses more. CUDA allows 512 KiB, but an H100 reserves it for 270,336 threads: 35 GB at this size.
constexpr size_t max_local_bytes = 128 << 10;

// A compiler sizes the stack for any chain of calls that does not recurse, so only a recursion meets the limit.
NEVER_INLINE void check_stack(const Frame *innermost, size_t depth) {
  const size_t limit = devices[running->device].limits[cudaLimitStackSize];
  const Frame *outermost = innermost;
  for (const Frame *frame = innermost; is_on_stack(frame); frame = frame->caller)
    if (frame->resumes_at == innermost->resumes_at) outermost = frame;
  if ((Address)outermost - (Address)innermost > limit)
    fault("stack overflow: the recursion of `%s` takes more than the %zu bytes that a thread has; "
          "OMP2CUDA_STACK_BYTES sets them", place_of(Trace::from(THIS_FRAME)).function, limit);
  if (depth > max_local_bytes && depth > limit)
    fault("stack overflow: `%s` and its callers take %zu bytes of local memory, but the limit is %zu",
          place_of(Trace::from(THIS_FRAME)).function, depth, max_local_bytes);
}

// The sanitizers' descriptions of a place and a type.
struct Location {
  const char *file;
  unsigned line, column;
};

struct TypeName {
  uint16_t kind, info; // an integer's info is its sign, and twice the logarithm of its width
  char quoted[1];
};

bool is_in_name(char c) { return c == '_' || c == '$' || c & 0x80 || isalnum((unsigned char)c); }

// The line of the compiled text that `#line` directives give this place; null if there is none.
const char *line_at(const char *text, Location where) {
  const size_t file_length = strlen(where.file);
  bool is_in_file = !strstr(text, "\n#line ") && strcmp(where.file + file_length - 2, ".h");
  // Generated lines take numbers too. So the column has to fit, and the line that is nearest to its directive wins.
  const char *found = nullptr;
  unsigned start = 1, best_start = 0;
  for (unsigned number = 1; *text; text += strcspn(text, "\n"), text += *text != 0) {
    char *rest;
    if (strncmp(text, "#line ", 6)) {
      if (number++ != where.line || !is_in_file || strcspn(text, "\n") < where.column || start <= best_start) continue;
      if (is_in_name(text[where.column - 1]) || strchr("]*=", text[where.column - 1])) found = text, best_start = start;
    } else if (start = number = (unsigned)strtoul(text + 6, &rest, 10), *rest == ' ') {
      is_in_file = !strncmp(rest + 2, where.file, file_length) && rest[2 + file_length] == '"';
    }
  }
  return found;
}

// The name that the expression at a place begins with. Compilers point at it or at a bracket after it.
Range name_at(const char *text, Location where) {
  const char *line = where.file && where.column ? line_at(text, where) : nullptr;
  if (!line) return {(Address)"?", 1};
  const char *at = line + where.column - 1;
  at += *at == '*' && is_in_name(at[1]);
  for (int depth = 0; at > line && (depth || !is_in_name(*at)); at--)
    depth += *at == ']' ? 1 : *at == '[' && depth ? -1 : 0;
  while (at > line && is_in_name(at[-1])) at--;
  size_t length = 0;
  while (is_in_name(at[length])) length++;
  return {(Address)at, length};
}

struct SubscriptCheck {
  Location where;
  const TypeName *array, *index;
};

} // namespace

O2C_EMU_API void o2c_emu_enter() {
  if (!in_kernel()) return;
  const size_t depth = current_stack.end() - (Address)THIS_FRAME;
  if (UNLIKELY(depth > devices[running->device].limits[cudaLimitStackSize]) && is_on_stack(THIS_FRAME->caller))
    check_stack(THIS_FRAME->caller, depth);
}

void o2c_emu_bad_subscript(const void *description, size_t value, const char *text) {
  if (!in_kernel()) return;
  const SubscriptCheck &check = *(const SubscriptCheck *)description;
  const Range name = name_at(text, check.where);
  // Programs walk a whole matrix as `m[0][k]`, and cards let them.
  if (!strncmp((const char *)name.end(), "[0][", 4)) return;
  const unsigned unused_bits = 64 - (1u << (check.index->info >> 1)) % 128;
  const long long index = check.index->info & 1 ? (long long)value << unused_bits % 64 >> unused_bits % 64 : (long long)value;
  fault("index %lld of `%.*s` is out of bounds: its type is %s", index, (int)name.size, (const char *)name.begin,
        check.array->quoted);
}

void o2c_emu_bad_pointer(const void *description, size_t address, const char *text) {
  if (!in_kernel() || !current_stack.holds(address)) return;
  const Range name = name_at(text, *(const Location *)description);
  fault("an access through `%.*s` is out of bounds of the local variable that it points into", (int)name.size,
        (const char *)name.begin);
}
