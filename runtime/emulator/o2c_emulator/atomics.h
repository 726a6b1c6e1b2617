// The atomic functions, for the types that CUDA has them for.
#pragma once
#include "language.h"

#define O2C_EMU_ATOMIC(o2c_name, o2c_operation, o2c_type, o2c_tag)                                              \
  static O2C_EMU_INLINE o2c_type o2c_name(o2c_type *o2c_address, o2c_type o2c_value) {                          \
    return o2c_emu_cast<o2c_type>(                                                                              \
        o2c_emu_atomic(o2c_operation, o2c_tag, o2c_address, o2c_emu_cast<o2c_emu_bits>(o2c_value), 0));         \
  }
#define O2C_EMU_INTEGER_ATOMICS(o2c_name, o2c_operation)            \
  O2C_EMU_ATOMIC(o2c_name, o2c_operation, int, O2C_EMU_I32)         \
  O2C_EMU_ATOMIC(o2c_name, o2c_operation, unsigned, O2C_EMU_U32)    \
  O2C_EMU_ATOMIC(o2c_name, o2c_operation, unsigned long long, O2C_EMU_U64)
#define O2C_EMU_COMPARE_AND_SWAP(o2c_type, o2c_tag)                                                             \
  static O2C_EMU_INLINE o2c_type atomicCAS(o2c_type *o2c_address, o2c_type o2c_expected, o2c_type o2c_value) {  \
    return (o2c_type)o2c_emu_atomic(O2C_EMU_CAS, o2c_tag, o2c_address, o2c_value, o2c_expected);                \
  }

O2C_EMU_INTEGER_ATOMICS(atomicAdd, O2C_EMU_ADD)
O2C_EMU_INTEGER_ATOMICS(atomicAnd, O2C_EMU_AND)
O2C_EMU_INTEGER_ATOMICS(atomicOr, O2C_EMU_OR)
O2C_EMU_INTEGER_ATOMICS(atomicXor, O2C_EMU_XOR)
O2C_EMU_INTEGER_ATOMICS(atomicMin, O2C_EMU_MIN)
O2C_EMU_INTEGER_ATOMICS(atomicMax, O2C_EMU_MAX)
O2C_EMU_INTEGER_ATOMICS(atomicExch, O2C_EMU_EXCHANGE)
O2C_EMU_ATOMIC(atomicAdd, O2C_EMU_ADD, float, O2C_EMU_F32)
O2C_EMU_ATOMIC(atomicAdd, O2C_EMU_ADD, double, O2C_EMU_F64)
O2C_EMU_ATOMIC(atomicSub, O2C_EMU_SUB, int, O2C_EMU_I32)
O2C_EMU_ATOMIC(atomicSub, O2C_EMU_SUB, unsigned, O2C_EMU_U32)
O2C_EMU_ATOMIC(atomicMin, O2C_EMU_MIN, long long, O2C_EMU_I64)
O2C_EMU_ATOMIC(atomicMax, O2C_EMU_MAX, long long, O2C_EMU_I64)
O2C_EMU_ATOMIC(atomicExch, O2C_EMU_EXCHANGE, float, O2C_EMU_F32)
O2C_EMU_ATOMIC(atomicInc, O2C_EMU_INC, unsigned, O2C_EMU_U32)
O2C_EMU_ATOMIC(atomicDec, O2C_EMU_DEC, unsigned, O2C_EMU_U32)
O2C_EMU_COMPARE_AND_SWAP(unsigned short, O2C_EMU_U16)
O2C_EMU_COMPARE_AND_SWAP(int, O2C_EMU_I32)
O2C_EMU_COMPARE_AND_SWAP(unsigned, O2C_EMU_U32)
O2C_EMU_COMPARE_AND_SWAP(unsigned long long, O2C_EMU_U64)

#undef O2C_EMU_COMPARE_AND_SWAP
#undef O2C_EMU_INTEGER_ATOMICS
#undef O2C_EMU_ATOMIC
