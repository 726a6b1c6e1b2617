/* Interval arithmetic, with which a kernel file works out the subscripts that a range of iterations
   may use. A result that cannot be bounded is the span of all numbers. */
#pragma once
#include "spark/one_thread.h"

struct o2c_span {
  o2c_count o2c_low, o2c_high;
  constexpr o2c_span(o2c_count o2c_only) : o2c_low(o2c_only), o2c_high(o2c_only) {}
  constexpr o2c_span(o2c_count o2c_from, o2c_count o2c_to) : o2c_low(o2c_from), o2c_high(o2c_to) {}
};

static constexpr o2c_span o2c_anywhere(-__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__);

static inline o2c_span o2c_bounded(__int128 o2c_low, __int128 o2c_high) {
  if (o2c_low <= o2c_anywhere.o2c_low || o2c_high >= o2c_anywhere.o2c_high) return o2c_anywhere;
  return {(o2c_count)o2c_low, (o2c_count)o2c_high};
}

/* The least span that holds both. */
static inline o2c_span o2c_between(o2c_span o2c_a, o2c_span o2c_b) {
  return {o2c_min()(o2c_a.o2c_low, o2c_b.o2c_low), o2c_max()(o2c_a.o2c_high, o2c_b.o2c_high)};
}

/* A value that is converted to this type is the same number only if it fits. */
template <class o2c_t> static inline o2c_span o2c_as(o2c_span o2c_a) {
  const auto o2c_fits = [](o2c_count o2c_value) { return (__int128)(o2c_t)o2c_value == o2c_value; };
  return o2c_fits(o2c_a.o2c_low) && o2c_fits(o2c_a.o2c_high) ? o2c_a : o2c_anywhere;
}

static inline o2c_span operator+(o2c_span o2c_a, o2c_span o2c_b) {
  return o2c_bounded((__int128)o2c_a.o2c_low + o2c_b.o2c_low, (__int128)o2c_a.o2c_high + o2c_b.o2c_high);
}

static inline o2c_span operator-(o2c_span o2c_a, o2c_span o2c_b) {
  return o2c_bounded((__int128)o2c_a.o2c_low - o2c_b.o2c_high, (__int128)o2c_a.o2c_high - o2c_b.o2c_low);
}

static inline o2c_span operator*(o2c_span o2c_a, o2c_span o2c_b) {
  const auto o2c_corner = [](__int128 o2c_x, o2c_count o2c_y) { return o2c_bounded(o2c_x * o2c_y, o2c_x * o2c_y); };
  return o2c_between(o2c_between(o2c_corner(o2c_a.o2c_low, o2c_b.o2c_low), o2c_corner(o2c_a.o2c_low, o2c_b.o2c_high)),
                     o2c_between(o2c_corner(o2c_a.o2c_high, o2c_b.o2c_low), o2c_corner(o2c_a.o2c_high, o2c_b.o2c_high)));
}

static inline o2c_span operator/(o2c_span o2c_a, o2c_span o2c_b) {
  if (o2c_a.o2c_low < 0 || o2c_b.o2c_low <= 0) return o2c_anywhere;
  return {o2c_a.o2c_low / o2c_b.o2c_high, o2c_a.o2c_high / o2c_b.o2c_low};
}

static inline o2c_span operator%(o2c_span o2c_a, o2c_span o2c_b) {
  if (o2c_a.o2c_low < 0 || o2c_b.o2c_low <= 0) return o2c_anywhere;
  const o2c_span o2c_quotient = o2c_a / o2c_b;
  if (o2c_quotient.o2c_low != o2c_quotient.o2c_high) return {0, o2c_b.o2c_high - 1};
  return o2c_a - o2c_quotient * o2c_b;
}

static inline void o2c_touch_elements(const char *o2c_name, const volatile void *o2c_array, o2c_span o2c_subscripts,
                                      o2c_size o2c_each, o2c_size o2c_unit) {
  const o2c_span o2c_bytes = o2c_subscripts * (o2c_count)o2c_each + o2c_span(0, (o2c_count)o2c_each - 1);
  o2c_touch(o2c_name, o2c_array, o2c_bytes.o2c_low, o2c_bytes.o2c_high, o2c_unit);
}

/* A hint may be wrong. A task gets whole pages and faults outside them, so with the hint widened to
   pages, each access is either merged or reported. */
static inline void o2c_touch_hinted(const char *o2c_name, const volatile void *o2c_array, o2c_count o2c_first,
                                    o2c_count o2c_end, o2c_size o2c_each, o2c_size o2c_unit) {
  const o2c_size o2c_base = (o2c_size)o2c_array;
  if (o2c_first >= o2c_end) return;
  o2c_touch(o2c_name, o2c_array, (o2c_count)(((o2c_base + (o2c_size)o2c_first * o2c_each) & -(o2c_size)O2C_PAGE) - o2c_base),
            (o2c_count)(((o2c_base + (o2c_size)o2c_end * o2c_each - 1) | (O2C_PAGE - 1)) - o2c_base), o2c_unit);
}

/* The array, its subscripts, the size of an element, and for stores the size of what is stored. */
#define O2C_READS(o2c_array, o2c_at, o2c_each) o2c_touch_elements(#o2c_array, o2c_array, o2c_at, o2c_each, 0)
#define O2C_WRITES(o2c_array, ...) o2c_touch_elements(#o2c_array, o2c_array, __VA_ARGS__)
#define O2C_READS_PART(o2c_array, ...) o2c_touch_hinted(#o2c_array, o2c_array, __VA_ARGS__, 0)
#define O2C_WRITES_PART(o2c_array, ...) o2c_touch_hinted(#o2c_array, o2c_array, __VA_ARGS__)
