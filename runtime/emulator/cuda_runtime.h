/* The emulator's <cuda_runtime.h>: the runtime API and, in a file that is compiled with the
   emulator's kernel flags, CUDA's kernel language. */
#ifndef O2C_EMULATOR_CUDA_RUNTIME_H
#define O2C_EMULATOR_CUDA_RUNTIME_H

#include "cuda_runtime_api.h"

#ifdef O2C_EMULATOR_KERNELS
#include "o2c_emulator/atomics.h"
#include "o2c_emulator/intrinsics.h"
#include "o2c_emulator/kernel_address.h"
#include "o2c_emulator/language.h"
#include "o2c_emulator/vectors.h"

#define __CUDACC__ 1

/* CUDA's masks have 32 bits. So that CUDA code can be tried with warps of 64, the full 32-bit mask
   names every lane, masks of 64 bits are taken as they are, and votes return 64 bits. */
struct o2c_emu_mask {
  o2c_emu_bits o2c_lanes;
  template <class o2c_type>
  O2C_EMU_INLINE o2c_emu_mask(o2c_type o2c_mask)
      : o2c_lanes(sizeof o2c_mask == 4 && (unsigned)o2c_mask == ~0u ? ~0ull
                  : sizeof o2c_mask == 4                            ? (unsigned)o2c_mask
                                                                    : (o2c_emu_bits)o2c_mask) {}
};

#define O2C_EMU_SHUFFLE(o2c_name, o2c_kind)                                                                   \
  template <class o2c_type>                                                                                   \
  static O2C_EMU_INLINE auto o2c_name(o2c_emu_mask o2c_mask, o2c_type o2c_value, int o2c_lane,                \
                                      int o2c_width = warpSize, int o2c_line = __builtin_LINE()) {            \
    return o2c_emu_shuffle(o2c_kind, &o2c_mask.o2c_lanes, +o2c_value, o2c_lane, o2c_width, o2c_line);         \
  }
O2C_EMU_SHUFFLE(__shfl_sync, O2C_EMU_SHUFFLE_INDEX)
O2C_EMU_SHUFFLE(__shfl_up_sync, O2C_EMU_SHUFFLE_UP)
O2C_EMU_SHUFFLE(__shfl_down_sync, O2C_EMU_SHUFFLE_DOWN)
O2C_EMU_SHUFFLE(__shfl_xor_sync, O2C_EMU_SHUFFLE_XOR)
#undef O2C_EMU_SHUFFLE

static O2C_EMU_INLINE o2c_emu_bits __ballot_sync(o2c_emu_mask o2c_mask, int o2c_vote, int o2c_line = __builtin_LINE()) {
  return o2c_emu_warp(O2C_EMU_BALLOT, &o2c_mask.o2c_lanes, o2c_vote != 0, 0, 0, o2c_line);
}
static O2C_EMU_INLINE int __any_sync(o2c_emu_mask o2c_mask, int o2c_vote, int o2c_line = __builtin_LINE()) {
  return __ballot_sync(o2c_mask, o2c_vote, o2c_line) != 0;
}
static O2C_EMU_INLINE int __all_sync(o2c_emu_mask o2c_mask, int o2c_vote, int o2c_line = __builtin_LINE()) {
  return __ballot_sync(o2c_mask, !o2c_vote, o2c_line) == 0;
}
static O2C_EMU_INLINE void __syncwarp(o2c_emu_mask o2c_mask = ~0u, int o2c_line = __builtin_LINE()) {
  o2c_emu_warp(O2C_EMU_SYNC, &o2c_mask.o2c_lanes, 0, 0, 0, o2c_line);
}
static O2C_EMU_INLINE o2c_emu_bits __activemask(int o2c_line = __builtin_LINE()) {
  return o2c_emu_warp(O2C_EMU_BALLOT, nullptr, 1, 0, 0, o2c_line);
}

static O2C_EMU_INLINE unsigned __isLocal(const void *o2c_address) { return o2c_emu_is_local(o2c_address); }
static O2C_EMU_INLINE void __nanosleep(unsigned) { o2c_emu_yield(); }
[[noreturn]] static O2C_EMU_INLINE void __trap() { o2c_emu_trap(); }
#endif

#endif
