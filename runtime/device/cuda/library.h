/* Functions of the C library that a device lacks, with C's signatures and in the "C" locale. */
#pragma once
#include "api.h"
#include "device/cuda/base.h"

O2C_ON_DEVICE o2c_size o2c_strlen(const char *o2c_text) {
  o2c_size o2c_length = 0;
  while (o2c_text[o2c_length]) o2c_length++;
  return o2c_length;
}

O2C_ON_DEVICE int o2c_strncmp(const char *o2c_a, const char *o2c_b, o2c_size o2c_limit) {
  for (o2c_size o2c_i = 0; o2c_i < o2c_limit; o2c_i++)
    if (o2c_a[o2c_i] != o2c_b[o2c_i] || !o2c_a[o2c_i]) return (unsigned char)o2c_a[o2c_i] - (unsigned char)o2c_b[o2c_i];
  return 0;
}

O2C_ON_DEVICE int o2c_strcmp(const char *o2c_a, const char *o2c_b) { return o2c_strncmp(o2c_a, o2c_b, ~(o2c_size)0); }

O2C_ON_DEVICE char *o2c_strncpy(char *o2c_to, const char *o2c_from, o2c_size o2c_length) {
  for (o2c_size o2c_i = 0; o2c_i < o2c_length; o2c_i++) o2c_to[o2c_i] = *o2c_from ? *o2c_from++ : '\0';
  return o2c_to;
}

O2C_ON_DEVICE char *o2c_strcpy(char *o2c_to, const char *o2c_from) { return o2c_strncpy(o2c_to, o2c_from, o2c_strlen(o2c_from) + 1); }

O2C_ON_DEVICE char *o2c_strncat(char *o2c_to, const char *o2c_from, o2c_size o2c_limit) {
  char *o2c_last = o2c_to + o2c_strlen(o2c_to);
  for (; o2c_limit && *o2c_from; o2c_limit--) *o2c_last++ = *o2c_from++;
  *o2c_last = '\0';
  return o2c_to;
}

O2C_ON_DEVICE char *o2c_strcat(char *o2c_to, const char *o2c_from) { return o2c_strncat(o2c_to, o2c_from, ~(o2c_size)0); }

O2C_ON_DEVICE char *o2c_strchr(const char *o2c_text, int o2c_wanted) {
  for (; *o2c_text != (char)o2c_wanted; o2c_text++)
    if (!*o2c_text) return nullptr;
  return (char *)o2c_text;
}

O2C_ON_DEVICE char *o2c_strrchr(const char *o2c_text, int o2c_wanted) {
  for (o2c_size o2c_i = o2c_strlen(o2c_text) + 1; o2c_i--;)
    if (o2c_text[o2c_i] == (char)o2c_wanted) return (char *)o2c_text + o2c_i;
  return nullptr;
}

O2C_ON_DEVICE char *o2c_strstr(const char *o2c_text, const char *o2c_wanted) {
  for (const o2c_size o2c_length = o2c_strlen(o2c_wanted); o2c_strncmp(o2c_text, o2c_wanted, o2c_length); o2c_text++)
    if (!*o2c_text) return nullptr;
  return (char *)o2c_text;
}

O2C_ON_DEVICE int o2c_memcmp(const void *o2c_a, const void *o2c_b, o2c_size o2c_length) {
  const unsigned char *o2c_left = (const unsigned char *)o2c_a, *o2c_right = (const unsigned char *)o2c_b;
  for (o2c_size o2c_i = 0; o2c_i < o2c_length; o2c_i++)
    if (o2c_left[o2c_i] != o2c_right[o2c_i]) return o2c_left[o2c_i] - o2c_right[o2c_i];
  return 0;
}

O2C_ON_DEVICE void *o2c_memchr(const void *o2c_memory, int o2c_wanted, o2c_size o2c_length) {
  unsigned char *o2c_bytes = (unsigned char *)o2c_memory;
  for (o2c_size o2c_i = 0; o2c_i < o2c_length; o2c_i++)
    if (o2c_bytes[o2c_i] == (unsigned char)o2c_wanted) return o2c_bytes + o2c_i;
  return nullptr;
}

O2C_ON_DEVICE void *o2c_memmove(void *o2c_to, const void *o2c_from, o2c_size o2c_length) {
  const bool o2c_backwards = (o2c_size)o2c_to > (o2c_size)o2c_from;
  for (o2c_size o2c_i = 0; o2c_i < o2c_length; o2c_i++) {
    const o2c_size o2c_index = o2c_backwards ? o2c_length - 1 - o2c_i : o2c_i;
    ((char *)o2c_to)[o2c_index] = ((const char *)o2c_from)[o2c_index];
  }
  return o2c_to;
}

O2C_ON_DEVICE int o2c_isdigit(int o2c_c) { return o2c_c >= '0' && o2c_c <= '9'; }
O2C_ON_DEVICE int o2c_isupper(int o2c_c) { return o2c_c >= 'A' && o2c_c <= 'Z'; }
O2C_ON_DEVICE int o2c_islower(int o2c_c) { return o2c_c >= 'a' && o2c_c <= 'z'; }
O2C_ON_DEVICE int o2c_isalpha(int o2c_c) { return o2c_isupper(o2c_c) || o2c_islower(o2c_c); }
O2C_ON_DEVICE int o2c_isalnum(int o2c_c) { return o2c_isalpha(o2c_c) || o2c_isdigit(o2c_c); }
O2C_ON_DEVICE int o2c_isspace(int o2c_c) { return o2c_c == ' ' || (o2c_c >= '\t' && o2c_c <= '\r'); }
O2C_ON_DEVICE int o2c_isblank(int o2c_c) { return o2c_c == ' ' || o2c_c == '\t'; }
O2C_ON_DEVICE int o2c_iscntrl(int o2c_c) { return (o2c_c >= 0 && o2c_c < ' ') || o2c_c == 127; }
O2C_ON_DEVICE int o2c_isprint(int o2c_c) { return o2c_c >= ' ' && o2c_c < 127; }
O2C_ON_DEVICE int o2c_isgraph(int o2c_c) { return o2c_c > ' ' && o2c_c < 127; }
O2C_ON_DEVICE int o2c_ispunct(int o2c_c) { return o2c_isgraph(o2c_c) && !o2c_isalnum(o2c_c); }
O2C_ON_DEVICE int o2c_isxdigit(int o2c_c) { return o2c_isdigit(o2c_c) || (o2c_c >= 'a' && o2c_c <= 'f') || (o2c_c >= 'A' && o2c_c <= 'F'); }
O2C_ON_DEVICE int o2c_toupper(int o2c_c) { return o2c_islower(o2c_c) ? o2c_c - 'a' + 'A' : o2c_c; }
O2C_ON_DEVICE int o2c_tolower(int o2c_c) { return o2c_isupper(o2c_c) ? o2c_c - 'A' + 'a' : o2c_c; }

/* C's `isinf`, which tells the two infinities apart. Host code of a single file calls it too. */
template <class o2c_t> static __host__ __device__ inline int o2c_isinf_sign(o2c_t o2c_x) {
  return isinf(o2c_x) ? (o2c_x < 0 ? -1 : 1) : 0;
}

/* The macros of math.h with these names. */
O2C_ON_DEVICE int o2c_isnormal(float o2c_x) { return isfinite(o2c_x) && fabsf(o2c_x) >= 1.17549435082228750797e-38f; }
O2C_ON_DEVICE int o2c_isnormal(double o2c_x) { return isfinite(o2c_x) && fabs(o2c_x) >= 2.22507385850720138309e-308; }

template <class o2c_t>
O2C_ON_DEVICE int o2c_fpclassify(int o2c_nan, int o2c_infinite, int o2c_normal, int o2c_subnormal, int o2c_zero, o2c_t o2c_x) {
  return isnan(o2c_x) ? o2c_nan : isinf(o2c_x) ? o2c_infinite : o2c_isnormal(o2c_x) ? o2c_normal : o2c_x != 0 ? o2c_subnormal : o2c_zero;
}

/* They differ from C's operators only in raising no exception, and a device raises none. */
#define O2C_COMPARISON(o2c_name, o2c_test) \
  template <class o2c_t, class o2c_u> O2C_ON_DEVICE int o2c_name(o2c_t o2c_a, o2c_u o2c_b) { return o2c_test; }
O2C_COMPARISON(o2c_isgreater, o2c_a > o2c_b)
O2C_COMPARISON(o2c_isgreaterequal, o2c_a >= o2c_b)
O2C_COMPARISON(o2c_isless, o2c_a < o2c_b)
O2C_COMPARISON(o2c_islessequal, o2c_a <= o2c_b)
O2C_COMPARISON(o2c_islessgreater, o2c_a < o2c_b || o2c_a > o2c_b)
O2C_COMPARISON(o2c_isunordered, !(o2c_a < o2c_b || o2c_a >= o2c_b))
#undef O2C_COMPARISON

/* The type is the kernel's own copy of `div_t` or its kin. */
template <class o2c_t> O2C_ON_DEVICE o2c_t o2c_div(int o2c_a, int o2c_b) { return {o2c_a / o2c_b, o2c_a % o2c_b}; }
template <class o2c_t> O2C_ON_DEVICE o2c_t o2c_ldiv(long o2c_a, long o2c_b) { return {o2c_a / o2c_b, o2c_a % o2c_b}; }
template <class o2c_t> O2C_ON_DEVICE o2c_t o2c_lldiv(long long o2c_a, long long o2c_b) { return {o2c_a / o2c_b, o2c_a % o2c_b}; }

/* For host code of a single file, in which glibc declares only GNU's function of this name. */
#ifdef __GLIBC__
extern "C" int o2c_posix_strerror_r(int, char *, size_t) __asm__("__xpg_strerror_r");
#else
#define o2c_posix_strerror_r strerror_r
#endif

O2C_ON_DEVICE int o2c_puts(const char *o2c_text) { return printf("%s\n", o2c_text) < 0 ? -1 : 1; }
O2C_ON_DEVICE int o2c_putchar(int o2c_c) { return printf("%c", o2c_c) < 0 ? -1 : (unsigned char)o2c_c; }

/* A device has one stream, and its text is written out when the kernel is over. */
O2C_ON_DEVICE int o2c_fputs(const char *o2c_text) { return printf("%s", o2c_text) < 0 ? -1 : 1; }
O2C_ON_DEVICE int o2c_fputc(int o2c_c) { return o2c_putchar(o2c_c); }
O2C_ON_DEVICE int o2c_putc(int o2c_c) { return o2c_putchar(o2c_c); }
O2C_ON_DEVICE int o2c_fflush() { return 0; }

/* `%*.*s`, whose precision CUDA's `printf` takes only as a number. */
O2C_ON_DEVICE int o2c_print_text(const char *o2c_text, int o2c_width, int o2c_precision) {
  int o2c_length = 0;
  while (o2c_length != o2c_precision && o2c_text[o2c_length]) o2c_length++;
  if (o2c_width > o2c_length) printf("%*s", o2c_width - o2c_length, "");
  for (int o2c_i = 0; o2c_i < o2c_length; o2c_i++) printf("%c", o2c_text[o2c_i]);
  if (-o2c_width > o2c_length) printf("%*s", -o2c_width - o2c_length, "");
  return 0;
}

O2C_ON_DEVICE __attribute__((__noreturn__)) void o2c_abort() {
#ifdef O2C_HIP
  abort();
#else
  __trap();
#endif
  __builtin_unreachable();
}

/* The status is 1, with which the host ends a program whose kernel has failed. */
O2C_ON_DEVICE __attribute__((__noreturn__)) void o2c_exit(int) { o2c_abort(); }

O2C_ON_DEVICE void *o2c_calloc(o2c_size o2c_number, o2c_size o2c_each) {
  if (o2c_each && o2c_number > ~(o2c_size)0 / o2c_each) return nullptr;
  char *o2c_memory = (char *)malloc(o2c_number * o2c_each);
  for (o2c_size o2c_i = 0; o2c_memory && o2c_i < o2c_number * o2c_each; o2c_i++) o2c_memory[o2c_i] = 0;
  return o2c_memory;
}

/* For memory that the generated code needs and cannot do without. `free` releases it. */
O2C_ON_DEVICE void *o2c_allocate(o2c_size o2c_bytes, const char *o2c_name = "a variable") {
  void *o2c_memory = malloc(o2c_bytes ? o2c_bytes : 1);
  if (o2c_memory) return o2c_memory;
  printf("omp2cuda: the device's heap has no room for the %llu bytes of `%s`; OMP2CUDA_HEAP_MIB sets its size\n",
         (unsigned long long)o2c_bytes, o2c_name);
  o2c_abort();
}

struct o2c_owner {
  const volatile void *o2c_memory;
  __device__ ~o2c_owner() { free((void *)o2c_memory); }
};
#define O2C_FREE_AT_END(o2c_pointer) const o2c_owner o2c_owner_of_##o2c_pointer = {o2c_pointer}

/* GCC's builtins of the same names. Counting the zeros of 0 gives the width. */
O2C_ON_DEVICE int o2c_popcount(unsigned o2c_bits) { return (int)__popc(o2c_bits); }
O2C_ON_DEVICE int o2c_popcountll(unsigned long long o2c_bits) { return (int)__popcll(o2c_bits); }
O2C_ON_DEVICE int o2c_clz(unsigned o2c_bits) { return __clz((int)o2c_bits); }
O2C_ON_DEVICE int o2c_clzll(unsigned long long o2c_bits) { return __clzll((long long)o2c_bits); }
O2C_ON_DEVICE int o2c_ctz(unsigned o2c_bits) { return o2c_bits ? (int)__ffs((int)o2c_bits) - 1 : 32; }
O2C_ON_DEVICE int o2c_ctzll(unsigned long long o2c_bits) { return o2c_bits ? (int)__ffsll((long long)o2c_bits) - 1 : 64; }
O2C_ON_DEVICE int o2c_ffs(int o2c_bits) { return (int)__ffs(o2c_bits); }
O2C_ON_DEVICE int o2c_ffsll(long long o2c_bits) { return (int)__ffsll(o2c_bits); }
O2C_ON_DEVICE int o2c_parity(unsigned o2c_bits) { return o2c_popcount(o2c_bits) & 1; }
O2C_ON_DEVICE int o2c_parityll(unsigned long long o2c_bits) { return o2c_popcountll(o2c_bits) & 1; }
O2C_ON_DEVICE unsigned short o2c_bswap16(unsigned short o2c_bits) { return (unsigned short)(o2c_bits << 8 | o2c_bits >> 8); }
O2C_ON_DEVICE unsigned o2c_bswap32(unsigned o2c_bits) {
  return (unsigned)o2c_bswap16((unsigned short)o2c_bits) << 16 | o2c_bswap16((unsigned short)(o2c_bits >> 16));
}
O2C_ON_DEVICE unsigned long o2c_bswap64(unsigned long o2c_bits) {
  return (unsigned long)o2c_bswap32((unsigned)o2c_bits) << 32 | o2c_bswap32((unsigned)(o2c_bits >> 32));
}
