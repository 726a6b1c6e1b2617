// Sends this file's memory accesses and C library calls to the emulator.
//
// The kernel flags turn on ThreadSanitizer's instrumentation, which, unlike AddressSanitizer's,
// covers variables that are named directly and tells volatile accesses from others. Renaming in
// the assembler also catches calls that the compiler makes up, leaves the names free in the source,
// and lets the rest of the program use the real sanitizers.
#pragma once
#include "abi.h"

#define O2C_EMU_REDIRECT(o2c_from, o2c_to) __asm__(".set " o2c_from ", o2c_emu_" o2c_to);

#define O2C_EMU_ACCESSES(o2c_bytes)                                                 \
  O2C_EMU_REDIRECT("__tsan_read" o2c_bytes, "read" o2c_bytes)                       \
  O2C_EMU_REDIRECT("__tsan_write" o2c_bytes, "write" o2c_bytes)                     \
  O2C_EMU_REDIRECT("__tsan_volatile_read" o2c_bytes, "poll" o2c_bytes)              \
  O2C_EMU_REDIRECT("__tsan_volatile_write" o2c_bytes, "post" o2c_bytes)             \
  O2C_EMU_REDIRECT("__tsan_unaligned_read" o2c_bytes, "read_bytes" o2c_bytes)       \
  O2C_EMU_REDIRECT("__tsan_unaligned_write" o2c_bytes, "write_bytes" o2c_bytes)     \
  O2C_EMU_REDIRECT("__tsan_unaligned_volatile_read" o2c_bytes, "read_bytes" o2c_bytes) \
  O2C_EMU_REDIRECT("__tsan_unaligned_volatile_write" o2c_bytes, "write_bytes" o2c_bytes)
O2C_EMU_ACCESSES("1")
O2C_EMU_ACCESSES("2")
O2C_EMU_ACCESSES("4")
O2C_EMU_ACCESSES("8")
O2C_EMU_ACCESSES("16")
O2C_EMU_REDIRECT("__tsan_read_range", "read_range")
O2C_EMU_REDIRECT("__tsan_write_range", "write_range")
O2C_EMU_REDIRECT("__tsan_func_entry", "enter")
O2C_EMU_REDIRECT("__tsan_func_exit", "ignore")
O2C_EMU_REDIRECT("__tsan_init", "ignore")
O2C_EMU_REDIRECT("__tsan_vptr_update", "ignore")
O2C_EMU_REDIRECT("__tsan_vptr_read", "ignore")

// GCC turns the atomic operations of host code into calls as well.
#define O2C_EMU_HOST_ATOMIC(o2c_name) O2C_EMU_REDIRECT("__tsan_atomic" o2c_name, "host_atomic" o2c_name)
#define O2C_EMU_HOST_ATOMICS(o2c_bits)                                                        \
  O2C_EMU_HOST_ATOMIC(o2c_bits "_load") O2C_EMU_HOST_ATOMIC(o2c_bits "_store")                \
  O2C_EMU_HOST_ATOMIC(o2c_bits "_exchange") O2C_EMU_HOST_ATOMIC(o2c_bits "_fetch_add")        \
  O2C_EMU_HOST_ATOMIC(o2c_bits "_fetch_sub") O2C_EMU_HOST_ATOMIC(o2c_bits "_fetch_and")       \
  O2C_EMU_HOST_ATOMIC(o2c_bits "_fetch_or") O2C_EMU_HOST_ATOMIC(o2c_bits "_fetch_xor")        \
  O2C_EMU_HOST_ATOMIC(o2c_bits "_fetch_nand") O2C_EMU_HOST_ATOMIC(o2c_bits "_compare_exchange_strong") \
  O2C_EMU_REDIRECT("__tsan_atomic" o2c_bits "_compare_exchange_weak", "host_atomic" o2c_bits "_compare_exchange_strong")
O2C_EMU_HOST_ATOMICS("8")
O2C_EMU_HOST_ATOMICS("16")
O2C_EMU_HOST_ATOMICS("32")
O2C_EMU_HOST_ATOMICS("64")
O2C_EMU_HOST_ATOMIC("_thread_fence")
O2C_EMU_REDIRECT("__tsan_atomic_signal_fence", "ignore")

// ThreadSanitizer passes over local variables, so the checks of undefined behaviour watch those. They
// give a line and a column, at which the emulator finds the variable's name in a copy of the compiled file.
#define O2C_EMU_QUOTE(o2c_text) #o2c_text
#define O2C_EMU_QUOTED(o2c_text) O2C_EMU_QUOTE(o2c_text)
#ifdef O2C_EMULATOR_SOURCE
__asm__(".pushsection .rodata\no2c_emu_text: .incbin " O2C_EMU_QUOTED(O2C_EMULATOR_SOURCE) "\n.byte 0\n.popsection");
#else
__asm__(".pushsection .rodata\no2c_emu_text: .byte 0\n.popsection");
#endif
extern "C" __attribute__((__visibility__("hidden"))) const char o2c_emu_text[];
#define O2C_EMU_HANDLER(o2c_from, o2c_to)                                                              \
  static void o2c_emu_on_##o2c_to(const void *, size_t) O2C_EMU_SYMBOL(on_##o2c_to);                   \
  __attribute__((__used__)) static void o2c_emu_on_##o2c_to(const void *o2c_check, size_t o2c_value) { \
    o2c_emu_##o2c_to(o2c_check, o2c_value, o2c_emu_text);                                              \
  }                                                                                                    \
  O2C_EMU_REDIRECT("__ubsan_handle_" o2c_from, "on_" #o2c_to)
O2C_EMU_HANDLER("out_of_bounds", bad_subscript)
O2C_EMU_HANDLER("type_mismatch_v1", bad_pointer)

O2C_EMU_REDIRECT("memcpy", "memmove")
O2C_EMU_REDIRECT("memmove", "memmove")
O2C_EMU_REDIRECT("memset", "memset")
O2C_EMU_REDIRECT("__tsan_memcpy", "memmove")
O2C_EMU_REDIRECT("__tsan_memmove", "memmove")
O2C_EMU_REDIRECT("__tsan_memset", "memset")
O2C_EMU_REDIRECT("malloc", "malloc")
O2C_EMU_REDIRECT("free", "free")
O2C_EMU_REDIRECT("printf", "printf")
O2C_EMU_REDIRECT("abort", "abort")
O2C_EMU_REDIRECT("__assert_fail", "assert_fail")

#undef O2C_EMU_HANDLER
#undef O2C_EMU_HOST_ATOMICS
#undef O2C_EMU_HOST_ATOMIC
#undef O2C_EMU_ACCESSES
#undef O2C_EMU_REDIRECT
