// The emulated device's limits, and the switches in the environment.
#pragma once
#include "support.h"

// Defined by a program that has a `requires` directive.
extern "C" __attribute__((weak, visibility("default"))) unsigned o2c_requirements;

namespace {

constexpr int max_devices = 16;
// Those of an H100. Limits that depend on how many threads run at once are taken at this number.
constexpr unsigned card_multiprocessors = 132;
constexpr unsigned max_block_threads = 1024;
constexpr unsigned max_multiprocessor_threads = 2048;
constexpr unsigned max_multiprocessor_blocks = 16;
constexpr dim3 max_block(1024, 1024, 64);
constexpr dim3 max_grid(0x7fffffff, 65535, 65535);
constexpr size_t max_parameter_bytes = 4096;

constexpr size_t max_shared_bytes(int dialect) { return dialect == O2C_EMU_HIP ? 64 << 10 : 48 << 10; }

struct Settings {
  int warp; // 0 leaves it to the dialect
  int devices, multiprocessors;
  size_t memory;
  bool reverse, unified, sectors, races, overlap;
  bool counts; // with it, `sectors` is set too
  // Which launch or copy fails, counted from 1; 0 for none.
  Bits failing_launch, failing_copy;
} settings;

int warp_size(int dialect) { return settings.warp ? settings.warp : dialect == O2C_EMU_HIP ? 64 : 32; }

struct Switch {
  const char *name, *value;

  explicit Switch(const char *variable) : name(variable), value(getenv(variable)) {}
  bool is_set() const { return value && *value; }
  [[noreturn]] void refuse(const char *wanted) const { stop("%s is `%s`, but must be %s", name, value, wanted); }

  Bits number(const char *digits, Bits least, Bits most, const char *wanted) const {
    char *end;
    const Bits result = strtoull(digits, &end, 10);
    if (*digits < '0' || *digits > '9' || *end || result < least || result > most) refuse(wanted);
    return result;
  }
  // Whether the value is the second of two words. Unset means the first.
  bool is_second(const char *first, const char *second, const char *wanted) const {
    if (!is_set() || !strcmp(value, first)) return false;
    if (strcmp(value, second)) refuse(wanted);
    return true;
  }
};

void read_injected_fault() {
  const Switch fail("OMP2CUDA_EMULATOR_FAIL");
  if (!fail.is_set()) return;
  const char *wanted = "launch or copy, or one of them with a count from 1, as in copy:3";
  const size_t word = strcspn(fail.value, ":");
  const Bits nth = fail.value[word] ? fail.number(fail.value + word + 1, 1, INT64_MAX, wanted) : 1;
  if (word == 6 && !strncmp(fail.value, "launch", word)) settings.failing_launch = nth;
  else if (word == 4 && !strncmp(fail.value, "copy", word)) settings.failing_copy = nth;
  else fail.refuse(wanted);
}

void read_settings() {
  const Switch warp("OMP2CUDA_EMULATOR_WARP"), devices("OMP2CUDA_EMULATOR_DEVICES"), memory("OMP2CUDA_EMULATOR_MEMORY");
  if (warp.is_set()) settings.warp = warp.is_second("32", "64", "32 or 64") ? 64 : 32;
  settings.devices = devices.is_set() ? (int)devices.number(devices.value, 0, max_devices, "from 0 to 16") : 1;
  settings.memory = memory.is_set() ? memory.number(memory.value, 0, 1ull << 40, "a number of bytes up to 2^40") : 8ull << 30;
  settings.reverse = Switch("OMP2CUDA_EMULATOR_ORDER").is_second("forward", "reverse", "forward or reverse");
  const Switch unified("OMP2CUDA_EMULATOR_UNIFIED");
  const unsigned unified_shared_memory = 2;
  settings.unified = unified.is_set() ? unified.is_second("0", "1", "0 or 1")
                                      : &o2c_requirements && (o2c_requirements & unified_shared_memory);
  const Switch multiprocessors("OMP2CUDA_EMULATOR_MULTIPROCESSORS");
  settings.multiprocessors =
      multiprocessors.is_set() ? (int)multiprocessors.number(multiprocessors.value, 1, 1024, "from 1 to 1024") : 2;
  settings.counts = Switch("OMP2CUDA_EMULATOR_COUNTS").is_second("0", "1", "0 or 1");
  settings.sectors = Switch("OMP2CUDA_EMULATOR_SECTORS").is_second("0", "1", "0 or 1") || settings.counts;
  settings.races = Switch("OMP2CUDA_EMULATOR_RACES").is_second("0", "1", "0 or 1");
  settings.overlap = Switch("OMP2CUDA_EMULATOR_OVERLAP").is_second("0", "1", "0 or 1");
  read_injected_fault();
}

} // namespace
