/* Built programs on disk. An entry holds a checksum, its whole key, and the binary, so a damaged
   entry and a clash of names both read as a miss. A cache that cannot be written is no error. */
#pragma once
#include "drivers/opencl_devices.h"

O2C_EXTERN int o2c_libc_mkdir(const char *, unsigned) __asm__("mkdir");
O2C_EXTERN int o2c_libc_process(void) __asm__("getpid");

enum { O2C_PATH_BYTES = 4096 };

typedef struct {
  char *bytes;
  o2c_size length;
} o2c_text;

/* Keeps a null character after the text. */
static void o2c_add_bytes(o2c_text *text, const void *bytes, o2c_size length) {
  text->bytes = (char *)o2c_host_resize(text->bytes, text->length + length + 1);
  memcpy(text->bytes + text->length, bytes, length);
  text->length += length;
  text->bytes[text->length] = 0;
}

/* 64-bit FNV-1a. */
static cl_ulong o2c_checksum(const char *bytes, o2c_size length) {
  cl_ulong sum = (cl_ulong)0xcbf29ce4u << 32 | 0x84222325u;
  while (length--) sum = (sum ^ (unsigned char)*bytes++) * ((cl_ulong)1 << 40 | 0x1b3);
  return sum;
}

/* Returns 0 if there is no place for a cache. */
static int o2c_cache_path(const o2c_text *key, char path[O2C_PATH_BYTES]) {
  const char *folder = o2c_environment("OMP2CUDA_CACHE_DIR"), *below = "";
  if (!folder) folder = o2c_environment("XDG_CACHE_HOME"), below = "/omp2cuda";
  if (!folder) folder = o2c_environment("HOME"), below = "/.cache/omp2cuda";
  const cl_ulong name = o2c_checksum(key->bytes, key->length);
  return folder && __builtin_snprintf(path, O2C_PATH_BYTES, "%s%s/%08x%08x.bin", folder, below, (unsigned)(name >> 32),
                                      (unsigned)name) < O2C_PATH_BYTES;
}

/* Gives the binary, which the caller frees, or an empty text. */
static o2c_text o2c_cache_read(const o2c_text *key) {
  o2c_text entry = {NULL, 0}, binary = {NULL, 0};
  char path[O2C_PATH_BYTES], block[16384];
  cl_ulong sum;
  o2c_size length;
  FILE *file = o2c_cache_path(key, path) ? fopen(path, "rb") : NULL;
  if (!file) return binary;
  if (fread(&sum, sizeof sum, 1, file) == 1)
    while ((length = fread(block, 1, sizeof block, file))) o2c_add_bytes(&entry, block, length);
  fclose(file);
  if (entry.length > key->length && !memcmp(entry.bytes, key->bytes, key->length) &&
      sum == o2c_checksum(entry.bytes, entry.length))
    o2c_add_bytes(&binary, entry.bytes + key->length, entry.length - key->length);
  free(entry.bytes);
  return binary;
}

/* The folders are private, because the entries are code that the user's programs will run. */
static void o2c_make_parents(char *path) {
  char *slash = path;
  while ((slash = strchr(slash + 1, '/'))) {
    *slash = 0;
    o2c_libc_mkdir(path, 0700);
    *slash = '/';
  }
}

/* Opens a file beside the entry, to be renamed, so that no reader sees half an entry. */
static FILE *o2c_cache_begin(const o2c_text *key, char path[O2C_PATH_BYTES], char draft[O2C_PATH_BYTES + 16]) {
  if (!o2c_cache_path(key, path)) return NULL;
  o2c_make_parents(path);
  __builtin_snprintf(draft, O2C_PATH_BYTES + 16, "%.4095s.%d", path, o2c_libc_process());
  return fopen(draft, "wbx");
}

static void o2c_cache_write(const o2c_text *key, const char *binary, o2c_size length) {
  char path[O2C_PATH_BYTES], draft[O2C_PATH_BYTES + 16];
  o2c_text entry = {NULL, 0};
  FILE *file = o2c_cache_begin(key, path, draft);
  if (!file) return;
  o2c_add_bytes(&entry, key->bytes, key->length);
  o2c_add_bytes(&entry, binary, length);
  const cl_ulong sum = o2c_checksum(entry.bytes, entry.length);
  const int written = fwrite(&sum, sizeof sum, 1, file) == 1 && fwrite(entry.bytes, entry.length, 1, file) == 1;
  if (fclose(file) || !written || rename(draft, path)) remove(draft);
  free(entry.bytes);
}
