/* CUDA's built-in names for a grid of one thread, so that the helpers of the other back ends serve here too. */
#pragma once
#include "spark/calls.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define __device__
#define __host__
#define __threadfence() ((void)0)
#define __isLocal(o2c_address) true
#define __trap abort
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
#define __clz(o2c_bits) ((o2c_bits) ? __builtin_clz(o2c_bits) : 32)
#define __clzll(o2c_bits) ((o2c_bits) ? __builtin_clzll(o2c_bits) : 64)

#define malloc o2c_region_malloc
#define free o2c_region_free
