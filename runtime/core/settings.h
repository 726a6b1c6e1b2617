/* The environment variables. */
#pragma once
#include "core/state.h"

static int o2c_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static char o2c_lower_case(char c) { return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c; }

/* An empty variable counts as one that is not set. */
static const char *o2c_environment(const char *name) {
  const char *text = getenv(name);
  while (text && o2c_is_space(*text)) text++;
  return text && *text ? text : NULL;
}

/* OpenMP's values may be in either case, with white space after them. */
static int o2c_spells(const char *text, const char *word) {
  while (*word && o2c_lower_case(*text) == *word) text++, word++;
  while (o2c_is_space(*text)) text++;
  return !*word && !*text;
}

static int o2c_environment_number(const char *name, int least, int otherwise) {
  const char *text = o2c_environment(name);
  char *rest;
  if (!text) return otherwise;
  const long value = strtol(text, &rest, 10);
  if (rest == text || !o2c_spells(rest, "") || value < least || value > INT_MAX)
    o2c_fail("%s is `%s`, but must be a whole number from %d up", name, text, least);
  return (int)value;
}

static int o2c_offload_setting(void) {
  const char *text = o2c_environment("OMP_TARGET_OFFLOAD");
  if (!text || o2c_spells(text, "default")) return O2C_OFFLOAD_DEFAULT;
  if (o2c_spells(text, "mandatory")) return O2C_OFFLOAD_MANDATORY;
  if (o2c_spells(text, "disabled")) return O2C_OFFLOAD_DISABLED;
  o2c_fail("OMP_TARGET_OFFLOAD is `%s`, but must be MANDATORY, DISABLED or DEFAULT", text);
}

static void o2c_read_settings(o2c_settings *settings) {
  const char *profile = o2c_environment("OMP2CUDA_PROFILE");
  settings->offload = o2c_offload_setting();
  settings->default_device = o2c_environment_number("OMP_DEFAULT_DEVICE", O2C_HOST, 0);
  settings->teams = o2c_environment_number("OMP_NUM_TEAMS", 1, 0);
  settings->teams_thread_limit = o2c_environment_number("OMP_TEAMS_THREAD_LIMIT", 1, 0);
  settings->trace = o2c_environment_number("OMP2CUDA_TRACE", 0, 0);
  settings->stage = o2c_environment_number("OMP2CUDA_STAGE", 0, 1);
  settings->pool_mib = o2c_environment_number("OMP2CUDA_POOL_MIB", 0, -1);
  settings->heap_mib = o2c_environment_number("OMP2CUDA_HEAP_MIB", 1, -1);
  settings->stack_bytes = o2c_environment_number("OMP2CUDA_STACK_BYTES", 0, -1);
  settings->profile = profile && !o2c_spells(profile, "0") ? o2c_copy_text(profile) : NULL;
}
