/* The runtime of programs that omp2cuda generates for Spark. Link it into the program once. With
   O2C_SPARK_LIBRARY it is the part that goes into the library of each kernel file instead. */
#define _GNU_SOURCE
#define O2C_SPARK
#define O2C_DECLARATIONS_ONLY
#include "omp2cuda_runtime.h"

#include "spark/calls.h"

#ifdef O2C_SPARK_LIBRARY
#include "spark/task.h"
#else
#include "core/core.h"
#include "core/interop.h"
#include "core/blas.h"
#include "drivers/defaults.h"
#include "spark/scripts.h"
#include "spark/memory.h"
#include "spark/session.h"
#include "spark/spread.h"
#include "spark/driver.h"
#endif
