/* The emulator's <hip/hip_runtime.h>: the runtime API and, in a file that is compiled with the
   emulator's kernel flags, HIP's kernel language. */
#ifndef O2C_EMULATOR_HIP_RUNTIME_H
#define O2C_EMULATOR_HIP_RUNTIME_H

#include "hip_runtime_api.h"

#ifdef O2C_EMULATOR_KERNELS
#include "../o2c_emulator/atomics.h"
#include "../o2c_emulator/intrinsics.h"
#include "../o2c_emulator/kernel_address.h"
#include "../o2c_emulator/language.h"
#include "../o2c_emulator/vectors.h"

/* The kernel flags include <cuda_runtime.h> in every file. Take back what HIP does not have. */
#undef __CUDACC__
#pragma GCC poison __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync __ballot_sync __any_sync __all_sync
#pragma GCC poison __syncwarp __activemask __isLocal __nanosleep __trap

#define __HIPCC__ 1

#define O2C_EMU_SHUFFLE(o2c_name, o2c_kind)                                                         \
  template <class o2c_type>                                                                         \
  static O2C_EMU_INLINE auto o2c_name(o2c_type o2c_value, int o2c_lane, int o2c_width = warpSize,   \
                                      int o2c_line = __builtin_LINE()) {                            \
    return o2c_emu_shuffle(o2c_kind, nullptr, +o2c_value, o2c_lane, o2c_width, o2c_line);           \
  }
O2C_EMU_SHUFFLE(__shfl, O2C_EMU_SHUFFLE_INDEX)
O2C_EMU_SHUFFLE(__shfl_up, O2C_EMU_SHUFFLE_UP)
O2C_EMU_SHUFFLE(__shfl_down, O2C_EMU_SHUFFLE_DOWN)
O2C_EMU_SHUFFLE(__shfl_xor, O2C_EMU_SHUFFLE_XOR)
#undef O2C_EMU_SHUFFLE

static O2C_EMU_INLINE o2c_emu_bits __ballot(int o2c_vote, int o2c_line = __builtin_LINE()) {
  return o2c_emu_warp(O2C_EMU_BALLOT, nullptr, o2c_vote != 0, 0, 0, o2c_line);
}
static O2C_EMU_INLINE int __any(int o2c_vote, int o2c_line = __builtin_LINE()) {
  return __ballot(o2c_vote, o2c_line) != 0;
}
static O2C_EMU_INLINE int __all(int o2c_vote, int o2c_line = __builtin_LINE()) {
  return __ballot(!o2c_vote, o2c_line) == 0;
}

#define __builtin_amdgcn_is_private(o2c_address) o2c_emu_is_local(o2c_address)
/* Ticks at 100 MHz, as on gfx1030. */
static O2C_EMU_INLINE long long wall_clock64() { return o2c_emu_nanoseconds() / 10; }
#endif

#endif
