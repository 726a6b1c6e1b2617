// O2C_KERNEL_ADDRESS(kernel): a constant that describes the kernel, where a card's runtime would
// look its address up in a table that the compiler wrote.
#pragma once
#include "language.h"

template <int... o2c_index> struct o2c_emu_indices {};
template <int o2c_left, int... o2c_index>
struct o2c_emu_count_up : o2c_emu_count_up<o2c_left - 1, o2c_left - 1, o2c_index...> {};
template <int... o2c_index> struct o2c_emu_count_up<0, o2c_index...> : o2c_emu_indices<o2c_index...> {};

template <class o2c_pointer> struct o2c_emu_signature;
template <class... o2c_parameter> struct o2c_emu_signature<void (*)(o2c_parameter...)> {
  struct o2c_entry {
    unsigned o2c_size, o2c_alignment;
  };
  static constexpr o2c_entry o2c_layout[] = {{sizeof(o2c_parameter), alignof(o2c_parameter)}..., {0, 0}};

  template <int... o2c_index>
  __attribute__((__no_sanitize__("thread"))) static void o2c_spread(void (*o2c_function)(), void **o2c_arguments,
                                                                    o2c_emu_indices<o2c_index...>) {
    (void)o2c_arguments;
    ((void (*)(o2c_parameter...))o2c_function)(*(o2c_parameter *)o2c_arguments[o2c_index]...);
  }
  __attribute__((__no_sanitize__("thread"))) static void o2c_call(void (*o2c_function)(), void **o2c_arguments) {
    o2c_spread(o2c_function, o2c_arguments, o2c_emu_count_up<sizeof...(o2c_parameter)>());
  }
};

template <auto o2c_function> static const char *o2c_emu_name() { return __PRETTY_FUNCTION__; }

template <auto o2c_function>
static const o2c_emu_kernel o2c_emu_kernel_of = {
    O2C_EMU_MAGIC, (void (*)())o2c_function, o2c_emu_signature<decltype(o2c_function)>::o2c_call,
    o2c_emu_name<o2c_function>, &o2c_emu_signature<decltype(o2c_function)>::o2c_layout[0].o2c_size};

#undef O2C_KERNEL_ADDRESS
#define O2C_KERNEL_ADDRESS(...) ((const void *)&o2c_emu_kernel_of<&__VA_ARGS__>)
