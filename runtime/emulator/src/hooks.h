// The calls that the compiler's instrumentation makes; see o2c_emulator/redirect.h.
#pragma once
#include "races.h"
#include "access.h"

#define CALLER __builtin_return_address(0)

namespace {

// A volatile access is a relaxed atomic one, as in PTX.
template <size_t bytes, Use use, bool is_volatile = false> ALWAYS_INLINE void on_scalar(Address address) {
  if (!in_kernel()) return;
  if (UNLIKELY((use == Use::read && !--reach.reads_left) || !is_plainly_allowed<bytes>(address)))
    check_scalar(address, bytes, use, CALLER);
  if (LIKELY(!settings.races)) return;
  races.note({address, bytes, use}, is_volatile);
  if (is_volatile && !current_stack.holds(address)) races.synchronize(address, use == Use::read, use == Use::write);
}

ALWAYS_INLINE void on_range(const void *address, size_t bytes, Use use) {
  if (!in_kernel()) return;
  check_range({(Address)address, bytes, use}, CALLER);
  if (settings.races) races.note({(Address)address, bytes, use}, false);
}

} // namespace

#define ACCESS_HOOKS(bytes)                                                                                   \
  O2C_EMU_API void o2c_emu_read##bytes(Address address) { on_scalar<bytes, Use::read>(address); }             \
  O2C_EMU_API void o2c_emu_write##bytes(Address address) { on_scalar<bytes, Use::write>(address); }           \
  O2C_EMU_API void o2c_emu_poll##bytes(Address address) {                                                     \
    if (in_kernel() && !current_stack.holds(address)) note_poll();                                            \
    on_scalar<bytes, Use::read, true>(address);                                                               \
  }                                                                                                           \
  O2C_EMU_API void o2c_emu_post##bytes(Address address) { on_scalar<bytes, Use::write, true>(address); }      \
  O2C_EMU_API void o2c_emu_read_bytes##bytes(const void *address) { on_range(address, bytes, Use::read); }    \
  O2C_EMU_API void o2c_emu_write_bytes##bytes(const void *address) { on_range(address, bytes, Use::write); }
ACCESS_HOOKS(1)
ACCESS_HOOKS(2)
ACCESS_HOOKS(4)
ACCESS_HOOKS(8)
ACCESS_HOOKS(16)

O2C_EMU_API void o2c_emu_read_range(const void *address, size_t bytes) { on_range(address, bytes, Use::read); }
O2C_EMU_API void o2c_emu_write_range(const void *address, size_t bytes) { on_range(address, bytes, Use::write); }
O2C_EMU_API void o2c_emu_ignore() {}

// The atomics of host code. The memory orders that follow these arguments can only be weaker.
#define HOST_UPDATE(bits, name, builtin)                                                                      \
  O2C_EMU_API uint##bits##_t o2c_emu_host_atomic##bits##_##name(uint##bits##_t *address, uint##bits##_t value) { \
    return builtin(address, value, __ATOMIC_SEQ_CST);                                                         \
  }
#define HOST_ATOMICS(bits)                                                                                    \
  O2C_EMU_API uint##bits##_t o2c_emu_host_atomic##bits##_load(const uint##bits##_t *address) {                \
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                                        \
  }                                                                                                           \
  O2C_EMU_API int o2c_emu_host_atomic##bits##_compare_exchange_strong(uint##bits##_t *address,                \
                                                                      uint##bits##_t *expected, uint##bits##_t value) { \
    return __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);  \
  }                                                                                                           \
  HOST_UPDATE(bits, store, __atomic_exchange_n)                                                               \
  HOST_UPDATE(bits, exchange, __atomic_exchange_n)                                                            \
  HOST_UPDATE(bits, fetch_add, __atomic_fetch_add)                                                            \
  HOST_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                            \
  HOST_UPDATE(bits, fetch_and, __atomic_fetch_and)                                                            \
  HOST_UPDATE(bits, fetch_or, __atomic_fetch_or)                                                              \
  HOST_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                                            \
  HOST_UPDATE(bits, fetch_nand, __atomic_fetch_nand)
HOST_ATOMICS(8)
HOST_ATOMICS(16)
HOST_ATOMICS(32)
HOST_ATOMICS(64)

O2C_EMU_API void o2c_emu_host_atomic_thread_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
