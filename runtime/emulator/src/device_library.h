// Atomics, and the small functions of the C library. Host code in the same file as kernels
// calls these too, and gets the host's.
#pragma once
#include "hooks.h"

namespace {

template <class T> T updated(int operation, T old, T operand, T expected) {
  switch (operation) {
  case O2C_EMU_AND: return old & operand;
  case O2C_EMU_OR: return old | operand;
  case O2C_EMU_XOR: return old ^ operand;
  case O2C_EMU_ADD: return (T)((Bits)old + (Bits)operand);
  case O2C_EMU_SUB: return (T)((Bits)old - (Bits)operand);
  case O2C_EMU_MIN: return operand < old ? operand : old;
  case O2C_EMU_MAX: return operand > old ? operand : old;
  case O2C_EMU_INC: return old >= operand ? 0 : old + 1;
  case O2C_EMU_DEC: return old == 0 || old > operand ? operand : old - 1;
  case O2C_EMU_CAS: return old == expected ? operand : old;
  default: return operand;
  }
}

template <class Real, class T> T real_updated(int operation, T old, T operand, T) {
  if (operation != O2C_EMU_ADD) return operand;
  return __builtin_bit_cast(T, __builtin_bit_cast(Real, old) + __builtin_bit_cast(Real, operand));
}

// Now and then another thread gets in first, so that retry loops and locks see contention.
constexpr unsigned atomics_per_turn = 61;
unsigned atomics_done;

// A swap may reach a byte or a short through the word around it, so it counts only where it changes something.
void note_atomic(Address address, size_t bytes, bool is_swap, Bits changes) {
  if (!is_swap) races.note({address, bytes, Use::atomic}, true);
  for (size_t byte = 0; is_swap && byte < bytes; byte++)
    if (changes >> 8 * byte & 0xff) races.note({address + byte, 1, Use::atomic}, true);
  races.synchronize(address, true, !is_swap || changes);
}

template <class T, T (*update)(int, T, T, T) = updated<T>>
Bits perform_atomic(int operation, void *address, Bits operand, Bits expected, const void *instruction) {
  if (++atomics_done % atomics_per_turn == 0) yield();
  else note_poll();
  check_atomic({(Address)address, sizeof(T), Use::atomic}, operation == O2C_EMU_CAS && sizeof(T) == 4, instruction);
  // Host threads may be using the same page-locked memory.
  T old = __atomic_load_n((T *)address, __ATOMIC_RELAXED), value;
  do value = update(operation, old, (T)operand, (T)expected);
  while (value != old && !__atomic_compare_exchange_n((T *)address, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  if (value != old) current->polls = 0;
  if (settings.races) note_atomic((Address)address, sizeof(T), operation == O2C_EMU_CAS, (T)(old ^ value));
  return (Bits)old;
}

} // namespace

o2c_emu_bits o2c_emu_atomic(int operation, int type, void *address, o2c_emu_bits operand, o2c_emu_bits expected) {
  require_kernel("an atomic function");
  const auto perform = type == O2C_EMU_U16   ? perform_atomic<uint16_t>
                       : type == O2C_EMU_I32 ? perform_atomic<int32_t>
                       : type == O2C_EMU_U32 ? perform_atomic<uint32_t>
                       : type == O2C_EMU_I64 ? perform_atomic<int64_t>
                       : type == O2C_EMU_U64 ? perform_atomic<uint64_t>
                       : type == O2C_EMU_F32 ? perform_atomic<uint32_t, real_updated<float>>
                                             : perform_atomic<uint64_t, real_updated<double>>;
  return perform(operation, address, operand, expected, CALLER);
}

int o2c_emu_is_local(const void *address) { return current_stack.holds((Address)address); }

void o2c_emu_copy_vector(void *to, const void *from, size_t bytes, size_t alignment) {
  if (in_kernel()) {
    check_alignment({(Address)from, bytes, Use::read}, alignment);
    check_alignment({(Address)to, bytes, Use::write}, alignment);
  }
  on_range(from, bytes, Use::read);
  on_range(to, bytes, Use::write);
  memmove(to, from, bytes);
}

O2C_EMU_API void *o2c_emu_memmove(void *to, const void *from, size_t bytes) {
  on_range(from, bytes, Use::read);
  on_range(to, bytes, Use::write);
  return memmove(to, from, bytes);
}

O2C_EMU_API void *o2c_emu_memset(void *to, int value, size_t bytes) {
  on_range(to, bytes, Use::write);
  return memset(to, value, bytes);
}

// <assert.h> declares this only without NDEBUG.
[[noreturn]] void host_assert_fail(const char *, const char *, unsigned, const char *) __asm__("__assert_fail");

O2C_EMU_API void o2c_emu_assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  if (in_kernel()) fault("%s:%u: assertion `%s` failed", file, line, condition);
  host_assert_fail(condition, file, line, function);
}

void o2c_emu_trap() {
  require_kernel("__trap");
  fault("the kernel aborted");
}

O2C_EMU_API void o2c_emu_abort() {
  if (in_kernel()) o2c_emu_trap();
  abort();
}
