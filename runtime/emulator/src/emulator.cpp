// The emulator's implementation: one translation unit, compiled without instrumentation.
//
// One lock guards all state, and kernels run under it, on the host thread that waits for them. So
// only one block exists at a time, and its state is global. Nothing here has a destructor, throws or
// uses the C++ library: a C compiler driver links it.

// Each part uses only those above it.
#include "support.h"
#include "settings.h"
#include "kernel.h"
#include "host_memory.h"
#include "trace.h"
#include "report.h"
#include "device_memory.h"
#include "shared_memory.h"
#include "sectors.h"
#include "fibre.h"
#include "stack.h"
#include "order.h"
#include "scheduler.h"
#include "streams.h"
#include "races.h"
#include "access.h"
#include "hooks.h"
#include "device_library.h"
#include "heap.h"
#include "printf.h"
#include "signals.h"
#include "queue.h"
#include "api_device.h"
#include "api_stream.h"
#include "api_memory.h"
#include "api_launch.h"
#include "api_blas.h"
