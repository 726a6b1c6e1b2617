// The host memory that kernels may use: what is page-locked or managed, and the constants of the
// executable or library that a kernel is in.
#pragma once
#include "support.h"

namespace {

enum class Pinning { allocated, registered, managed };

struct Pinned {
  Range range;
  Pinning how;
  int device;
};

List<Pinned> pinned;

struct Module {
  Address base;
  const char *path;
  Range constants[8];
  int constant_count;
  // This host thread's thread-local storage. In a library that dlopen loaded, it begins at 0 until
  // its first use.
  Range thread_storage;

  bool has_constant(Address address, size_t bytes) const {
    for (int i = 0; i < constant_count; i++)
      if (constants[i].holds(address, bytes)) return true;
    return false;
  }
};

Module module_of(const o2c_emu_kernel *kernel) {
  struct Search {
    Address code;
    Module module;
  } search = {(Address)kernel->o2c_function, {}};
  dl_iterate_phdr(
      [](dl_phdr_info *info, size_t, void *data) {
        Search &state = *(Search *)data;
        Module module = {info->dlpi_addr, *info->dlpi_name ? info->dlpi_name : "/proc/self/exe", {}, 0, {}};
        for (int i = 0; i < info->dlpi_phnum; i++) {
          const ElfW(Phdr) &header = info->dlpi_phdr[i];
          const bool constant = header.p_type == PT_GNU_RELRO || (header.p_type == PT_LOAD && !(header.p_flags & PF_W));
          if (constant && module.constant_count < 8)
            module.constants[module.constant_count++] = {info->dlpi_addr + header.p_vaddr, header.p_memsz};
          if (header.p_type == PT_TLS) module.thread_storage = {(Address)info->dlpi_tls_data, header.p_memsz};
        }
        if (!module.has_constant(state.code, 1)) return 0;
        state.module = module;
        return 1;
      },
      &search);
  return search.module;
}

} // namespace
