// printf in kernels. Host code in the same file calls it too, and gets the host's.
#pragma once
#include "hooks.h"

namespace {

void check_string(const char *text, int limit) {
  for (int i = 0; i != limit; i++) {
    check_range({(Address)(text + i), 1, Use::read}, nullptr);
    if (!text[i]) break;
  }
}

// Checks the strings that printf is about to read. Returns the number of arguments, as CUDA's does.
int check_format(const char *format, va_list arguments) {
  check_string(format, -1);
  int count = 0;
  for (const char *at = format; (at = strchr(at, '%')); at++) {
    int precision = -1;
    bool wide = false;
    for (at++; *at && strchr("-+ #'0123456789.*hlzjt", *at); at++) {
      if (*at == '.') precision = atoi(at + 1);
      wide |= strchr("lzjt", *at) != nullptr;
      if (running->dialect == O2C_EMU_CUDA && (strchr("zjt'", *at) || !strncmp(at, "hh", 2) || !strncmp(at, ".*", 2)))
        fault("CUDA's printf has no `z`, `j`, `t`, `hh`, `'` or `.*`, so it cannot print the format \"%s\"", format);
      if (*at != '*') continue;
      const int value = va_arg(arguments, int);
      if (at[-1] == '.') precision = value < 0 ? -1 : value;
      count++;
    }
    if (*at == '%') continue;
    if (!*at || !strchr("diouxXcpsaAeEfFgG", *at)) fault("printf on a device cannot print the format \"%s\"", format);
    count++;
    if (*at == 's') {
      if (const char *text = va_arg(arguments, const char *)) check_string(text, precision);
    } else if (strchr("aAeEfFgG", *at)) {
      (void)va_arg(arguments, double);
    } else if (wide || *at == 'p') {
      (void)va_arg(arguments, long long);
    } else {
      (void)va_arg(arguments, int);
    }
  }
  if (count > 32 && running->dialect == O2C_EMU_CUDA) fault("printf has %d arguments, but the limit is 32", count);
  return count;
}

// CUDA keeps a launch's output in a ring, and overwrites the oldest. It takes at least the text's room.
void check_buffer(size_t bytes) {
  const size_t limit = devices[running->device].limits[cudaLimitPrintfFifoSize];
  if ((usage.printed += bytes) > limit)
    fault("the kernel prints more than the %zu bytes that CUDA keeps for it; OMP2CUDA_PRINTF_MIB raises that", limit);
}

} // namespace

O2C_EMU_API int o2c_emu_printf(const char *format, ...) {
  va_list arguments;
  int count = -1;
  if (in_kernel()) {
    va_start(arguments, format);
    count = check_format(format, arguments);
    va_end(arguments);
  }
  va_start(arguments, format);
  const int length = vprintf(format, arguments);
  va_end(arguments);
  if (count < 0 || running->dialect != O2C_EMU_CUDA) return length;
  check_buffer(length > 0 ? length : 0);
  return count;
}
