// float4 and its kin. A card moves a whole vector with one instruction that needs the vector's
// alignment, so each copy goes to the emulator in one piece.
#pragma once
#include "language.h"

#define O2C_EMU_COPIES(o2c_name)                                                                          \
  o2c_name() = default;                                                                                   \
  O2C_EMU_INLINE o2c_name(const o2c_name &o2c_other) { *this = o2c_other; }                               \
  O2C_EMU_INLINE o2c_name &operator=(const o2c_name &o2c_other) {                                         \
    o2c_emu_copy_vector(this, &o2c_other, sizeof(o2c_name), alignof(o2c_name));                           \
    return *this;                                                                                         \
  }

#define O2C_EMU_VECTORS(o2c_name, o2c_type)                                                               \
  struct alignas(2 * sizeof(o2c_type)) o2c_name##2 {                                                      \
    o2c_type x, y;                                                                                        \
    O2C_EMU_COPIES(o2c_name##2)                                                                           \
    constexpr o2c_name##2(o2c_type o2c_x, o2c_type o2c_y) : x(o2c_x), y(o2c_y) {}                         \
  };                                                                                                      \
  struct alignas(sizeof(o2c_type) < 4 ? 4 * sizeof(o2c_type) : 16) o2c_name##4 {                          \
    o2c_type x, y, z, w;                                                                                  \
    O2C_EMU_COPIES(o2c_name##4)                                                                           \
    constexpr o2c_name##4(o2c_type o2c_x, o2c_type o2c_y, o2c_type o2c_z, o2c_type o2c_w)                 \
        : x(o2c_x), y(o2c_y), z(o2c_z), w(o2c_w) {}                                                       \
  };                                                                                                      \
  static inline o2c_name##2 make_##o2c_name##2(o2c_type o2c_x, o2c_type o2c_y) { return {o2c_x, o2c_y}; } \
  static inline o2c_name##4 make_##o2c_name##4(o2c_type o2c_x, o2c_type o2c_y, o2c_type o2c_z, o2c_type o2c_w) { \
    return {o2c_x, o2c_y, o2c_z, o2c_w};                                                                  \
  }

O2C_EMU_VECTORS(char, signed char)
O2C_EMU_VECTORS(uchar, unsigned char)
O2C_EMU_VECTORS(short, short)
O2C_EMU_VECTORS(ushort, unsigned short)
O2C_EMU_VECTORS(int, int)
O2C_EMU_VECTORS(uint, unsigned)
O2C_EMU_VECTORS(long, long)
O2C_EMU_VECTORS(ulong, unsigned long)
O2C_EMU_VECTORS(longlong, long long)
O2C_EMU_VECTORS(ulonglong, unsigned long long)
O2C_EMU_VECTORS(float, float)
O2C_EMU_VECTORS(double, double)

#undef O2C_EMU_VECTORS
#undef O2C_EMU_COPIES

struct int3 {
  int x, y, z;
};
struct float3 {
  float x, y, z;
};
struct double3 {
  double x, y, z;
};
static inline int3 make_int3(int o2c_x, int o2c_y, int o2c_z) { return {o2c_x, o2c_y, o2c_z}; }
static inline uint3 make_uint3(unsigned o2c_x, unsigned o2c_y, unsigned o2c_z) { return {o2c_x, o2c_y, o2c_z}; }
static inline float3 make_float3(float o2c_x, float o2c_y, float o2c_z) { return {o2c_x, o2c_y, o2c_z}; }
static inline double3 make_double3(double o2c_x, double o2c_y, double o2c_z) { return {o2c_x, o2c_y, o2c_z}; }
