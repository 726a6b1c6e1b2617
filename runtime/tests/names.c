/* The header leaves the user's names alone, and the user's own declarations of OpenMP's routines
   do no harm. Valid as C89 and as C++. */
#ifdef COMMON_MACROS
/* What a command line may define. The vendors' headers go first, since they do not survive these. */
#include <cuda_runtime.h>
#include <omp.h>
#define T ?
#define N ?
#define n ?
#define i ?
#define a ?
#define size ?
#define count ?
#define value ?
#define length ?
#define first ?
#define name ?
#define teams ?
#define threads ?
#define real ?
#define min(left, right) ?
#define max(left, right) ?
#endif
#include "omp2cuda_runtime.h"

#ifdef O2C_HAS_OMP_H
#include <omp.h>
#endif
int omp_get_num_devices(void);
extern int omp_get_thread_num(void);
double omp_get_wtime(void);

#if defined(O2C_DECLARATIONS_ONLY) && !defined(__cplusplus)
int FILE, EOF, time_t, pthread_t, cudaError_t;
#endif
#ifndef __cplusplus
int read, link, stat, sysinfo;
#endif

static int counter;
O2C_DECLARE_TARGET(counter, "counter", O2C_ZEROED)
O2C_REQUIRES(0)

int main(void) { return omp_get_thread_num() + omp_get_num_devices() + (omp_get_wtime() < 0); }
