// Atomics, and the part of the C library that a device has. Host code in the same file as kernels
// calls these too, and gets the host's.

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
  return (Bits)old;
}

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

constexpr size_t heap_alignment = 16;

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

O2C_EMU_API void *o2c_emu_malloc(size_t bytes) {
  if (!in_kernel()) return malloc(bytes);
  Device &device = devices[running->device];
  device.has_heap = true;
  const size_t room = (device.limits[cudaLimitMallocHeapSize] - device.heap_used) / heap_alignment * heap_alignment;
  const Address address = bytes <= room ? device.memory.allocate(bytes, Origin::kernel_call) : 0;
  if (address) device.heap_used += round_up(bytes, heap_alignment);
  return (void *)address;
}

O2C_EMU_API void o2c_emu_free(void *pointer) {
  if (!in_kernel()) return free(pointer);
  if (!pointer) return;
  Device &device = devices[running->device];
  const Slot *slot = device.memory.slot_near((Address)pointer);
  if (!slot || slot->range.begin != (Address)pointer || slot->origin != Origin::kernel_call)
    fault("free of %p, which malloc on this device did not return", pointer);
  if (!slot->live) fault("free of %p, which is already freed", pointer);
  device.heap_used -= round_up(slot->range.size, heap_alignment);
  device.memory.release(slot);
}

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
  return count >= 0 && running->dialect == O2C_EMU_CUDA ? count : length;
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
