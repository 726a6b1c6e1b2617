/* OpenMP's interop objects. Few omp.h files have their types, so those are renamed too. */
#pragma once
#include "api.h"

typedef void *o2c_interop;
typedef __INTPTR_TYPE__ o2c_intptr;
typedef int o2c_interop_code;

enum { O2C_IFR_CUDA = 1, O2C_IFR_CUDA_DRIVER, O2C_IFR_OPENCL, O2C_IFR_SYCL, O2C_IFR_HIP, O2C_IFR_LEVEL_ZERO, O2C_IFR_HSA };
enum {
  O2C_IPR_TARGETSYNC = -9, O2C_IPR_DEVICE_CONTEXT, O2C_IPR_DEVICE, O2C_IPR_PLATFORM, O2C_IPR_DEVICE_NUM,
  O2C_IPR_VENDOR_NAME, O2C_IPR_VENDOR, O2C_IPR_FR_NAME, O2C_IPR_FR_ID
};
enum {
  O2C_IRC_OTHER = -6, O2C_IRC_TYPE_STR, O2C_IRC_TYPE_PTR, O2C_IRC_TYPE_INT, O2C_IRC_OUT_OF_RANGE, O2C_IRC_EMPTY,
  O2C_IRC_SUCCESS, O2C_IRC_NO_VALUE
};

/* `init`, with a device argument as for a region and whether `targetsync` is asked for. The host, or
   a device that does not exist, gives omp_interop_none. */
O2C_API void o2c_interop_init(o2c_interop *, int, int) O2C_SYMBOL(interop_init);
/* `use` and `destroy` wait for what the program has queued in the object's stream. */
O2C_API void o2c_interop_use(o2c_interop) O2C_SYMBOL(interop_use);
O2C_API void o2c_interop_destroy(o2c_interop *) O2C_SYMBOL(interop_destroy);

O2C_API int o2c_get_num_interop_properties(o2c_interop) O2C_SYMBOL(get_num_interop_properties);
O2C_API o2c_intptr o2c_get_interop_int(o2c_interop, int, int *) O2C_SYMBOL(get_interop_int);
O2C_API void *o2c_get_interop_ptr(o2c_interop, int, int *) O2C_SYMBOL(get_interop_ptr);
O2C_API const char *o2c_get_interop_str(o2c_interop, int, int *) O2C_SYMBOL(get_interop_str);
O2C_API const char *o2c_get_interop_name(o2c_interop, int) O2C_SYMBOL(get_interop_name);
O2C_API const char *o2c_get_interop_type_desc(o2c_interop, int) O2C_SYMBOL(get_interop_type_desc);
O2C_API const char *o2c_get_interop_rc_desc(o2c_interop, int) O2C_SYMBOL(get_interop_rc_desc);

#undef omp_interop_none
#define omp_interop_none ((o2c_interop)0)
#define omp_interop_t o2c_interop
#define omp_intptr_t o2c_intptr
#define omp_interop_fr_t o2c_interop_code
#define omp_interop_property_t o2c_interop_code
#define omp_interop_rc_t o2c_interop_code
#define omp_ifr_cuda O2C_IFR_CUDA
#define omp_ifr_cuda_driver O2C_IFR_CUDA_DRIVER
#define omp_ifr_opencl O2C_IFR_OPENCL
#define omp_ifr_sycl O2C_IFR_SYCL
#define omp_ifr_hip O2C_IFR_HIP
#define omp_ifr_level_zero O2C_IFR_LEVEL_ZERO
#define omp_ifr_hsa O2C_IFR_HSA
#define omp_ipr_fr_id O2C_IPR_FR_ID
#define omp_ipr_fr_name O2C_IPR_FR_NAME
#define omp_ipr_vendor O2C_IPR_VENDOR
#define omp_ipr_vendor_name O2C_IPR_VENDOR_NAME
#define omp_ipr_device_num O2C_IPR_DEVICE_NUM
#define omp_ipr_platform O2C_IPR_PLATFORM
#define omp_ipr_device O2C_IPR_DEVICE
#define omp_ipr_device_context O2C_IPR_DEVICE_CONTEXT
#define omp_ipr_targetsync O2C_IPR_TARGETSYNC
#define omp_ipr_first O2C_IPR_TARGETSYNC
#define omp_irc_no_value O2C_IRC_NO_VALUE
#define omp_irc_success O2C_IRC_SUCCESS
#define omp_irc_empty O2C_IRC_EMPTY
#define omp_irc_out_of_range O2C_IRC_OUT_OF_RANGE
#define omp_irc_type_int O2C_IRC_TYPE_INT
#define omp_irc_type_ptr O2C_IRC_TYPE_PTR
#define omp_irc_type_str O2C_IRC_TYPE_STR
#define omp_irc_other O2C_IRC_OTHER
#define omp_get_num_interop_properties o2c_get_num_interop_properties
#define omp_get_interop_int o2c_get_interop_int
#define omp_get_interop_ptr o2c_get_interop_ptr
#define omp_get_interop_str o2c_get_interop_str
#define omp_get_interop_name o2c_get_interop_name
#define omp_get_interop_type_desc o2c_get_interop_type_desc
#define omp_get_interop_rc_desc o2c_get_interop_rc_desc
