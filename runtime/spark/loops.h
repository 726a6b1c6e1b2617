/* How the runtime calls kernels and loops, whatever their parameters. A kernel file is compiled twice:
   with O2C_SPARK_LIBRARY into the library that tasks load, and then into the program, which embeds it. */
#pragma once
#include "spark/one_thread.h"

/* Braces evaluate their arguments from left to right; parentheses need not. */
template <class... o2c_p> struct o2c_in_order {
  o2c_in_order(void (*o2c_function)(o2c_p...), o2c_p... o2c_values) { o2c_function(o2c_values...); }
};

template <class o2c_t> static inline o2c_t o2c_load(const void *o2c_address) {
  alignas(o2c_t) char o2c_copy[sizeof(o2c_t)];
  return *(o2c_t *)__builtin_memcpy(o2c_copy, o2c_address, sizeof(o2c_t));
}

template <class... o2c_p> static void o2c_call(void (*o2c_function)(o2c_p...), void *const *o2c_arguments) {
  o2c_in_order<o2c_p...>{o2c_function, o2c_load<o2c_p>(*o2c_arguments++)...};
}

template <class... o2c_p>
static void o2c_call(void (*o2c_function)(o2c_count, o2c_count, o2c_p...), o2c_count o2c_first, o2c_count o2c_end,
                     const o2c_slot *o2c_slots) {
  o2c_in_order<o2c_count, o2c_count, o2c_p...>{o2c_function, o2c_first, o2c_end, o2c_load<o2c_p>(o2c_slots++)...};
}

static inline o2c_loop_work o2c_iterations(o2c_count o2c_number) { return {o2c_number, 0, 1}; }

static inline o2c_loop_work o2c_reducing(o2c_loop_work o2c_work, o2c_size o2c_bytes) {
  o2c_work.o2c_partial_bytes = o2c_bytes;
  return o2c_work;
}

static inline o2c_loop_work o2c_split_if(o2c_loop_work o2c_work, bool o2c_condition) {
  o2c_work.o2c_may_split &= o2c_condition;
  return o2c_work;
}

#undef O2C_KERNEL_ADDRESS

#ifdef O2C_SPARK_LIBRARY

#define O2C_KERNEL_ADDRESS(o2c_function) 0
#define O2C_EMBED_LIBRARY(o2c_quoted_path)
#define O2C_LOOP(o2c_function, o2c_reach)                                                               \
  O2C_API void o2c_task_##o2c_function(o2c_count o2c_first, o2c_count o2c_end, const o2c_slot *o2c_slots) { \
    o2c_call(o2c_function, o2c_first, o2c_end, o2c_slots);                                              \
  }
#define o2c_spread(...) __builtin_trap()

#else

template <class o2c_t> static inline o2c_slot o2c_slot_of(o2c_t o2c_value) {
  o2c_slot o2c_result = {};
  __builtin_memcpy(&o2c_result, &o2c_value, sizeof o2c_value);
  return o2c_result;
}

template <class... o2c_p> static void o2c_spread_with(const o2c_loop *o2c_which, o2c_loop_work o2c_work, o2c_p... o2c_values) {
  const o2c_slot o2c_slots[] = {o2c_slot_of(o2c_values)..., {}};
  o2c_spread_loop(o2c_which, o2c_work, o2c_slots, sizeof...(o2c_values));
}

extern "C" __attribute__((__visibility__("hidden"))) const char o2c_library_begin[] __asm__(".Lo2c_library_begin"),
    o2c_library_end[] __asm__(".Lo2c_library_end");

template <class o2c_t, o2c_t o2c_function> static void o2c_enter(void *const *o2c_arguments) {
  o2c_call(o2c_function, o2c_arguments);
}

#define O2C_KERNEL_ADDRESS(o2c_function) ((const void *)&o2c_enter<decltype(&o2c_function), &o2c_function>)
#define O2C_EMBED_LIBRARY(o2c_quoted_path) \
  __asm__(".pushsection .rodata\n.Lo2c_library_begin: .incbin " o2c_quoted_path "\n.Lo2c_library_end:\n.popsection");
#define O2C_LOOP(o2c_function, o2c_reach)                                               \
  static const o2c_loop o2c_loop_##o2c_function = {                                     \
      "o2c_task_" #o2c_function,                                                        \
      [](o2c_count o2c_first, o2c_count o2c_end, const o2c_slot *o2c_slots) {           \
        o2c_call(o2c_reach, o2c_first, o2c_end, o2c_slots);                             \
      },                                                                                \
      o2c_library_begin, o2c_library_end};
#define o2c_spread(o2c_function, ...) o2c_spread_with(&o2c_loop_##o2c_function, __VA_ARGS__)

#endif
