/* The part of the implementation that is the same for every back end; a driver follows it.

   It is both C and C++. So that it builds under any -std= without a feature-test macro, which would
   change what the user's code sees, it keeps to what the C library always declares, and declares
   no variable in a `for`. Each piece calls only those before it. */
#pragma once

#include "core/support.h"
#include "core/tree.h"
#include "core/state.h"
#include "core/driver.h"
#include "core/queued.h"
#include "core/settings.h"
#include "core/profile.h"
#include "core/table.h"
#include "core/pool.h"
#include "core/results.h"
#include "core/stage.h"
#include "core/tasks.h"
#include "core/transfer.h"
#include "core/variables.h"
#include "core/devices.h"
#include "core/plan.h"
#include "core/mapping.h"
#include "core/keeping.h"
#include "core/constructs.h"
#include "core/task_constructs.h"
#include "core/grid.h"
#include "core/launch.h"
#include "core/checks.h"
#include "core/memory_routines.h"
#include "core/heap.h"
