#!/usr/bin/env bash
# Renews the lists of names that the headers of CUDA, HIP and the runtime take at file scope.
# It needs nvcc, hipcc and g++. Names that the namer knows by their prefix are left out.
set -euo pipefail
export LC_ALL=C
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

printf '#include <%s.h>\n' assert float limits math pthread stdarg stddef stdint stdio stdlib string sys/time time >cuda.cu
{ echo '#include <hip/hip_runtime.h>'; cat cuda.cu; } >hip.hip
hip=(env HIP_PLATFORM=amd hipcc --offload-arch=gfx90a --cuda-host-only)
plain() { grep -Ev '^(_|(cuda|hip|CUDA|HIP|CU|pthread|PTHREAD)[A-Z_]|CUDART)' | sort -u; }

{ nvcc -E -Xcompiler -dM cuda.cu; "${hip[@]}" -E -dM hip.hip; } |
  sed -nE 's/^#define (\w+)( .*)?$/\1/p' | plain >macros

# A name is declared if a using-declaration of it compiles.
declared() {
  local text=$1
  shift
  grep -v '^#' "$text" | grep -oE '\b[A-Za-z]\w*' | plain >words
  { cat "$text"; echo '# 1 "probe"'; sed 's/.*/namespace probe_& { using ::&; }/' words; } >probe.ii
  { "$@" probe.ii 2>&1 || true; } | sed -nE 's/^probe:([0-9]+):.*error.*/\1/p' >absent
  awk 'NR == FNR { absent[$1]; next } !(FNR in absent)' absent words
}
nvcc -E cuda.cu >cuda.ii
"${hip[@]}" -E hip.hip >hip.ii
{
  declared cuda.ii g++ -fsyntax-only -w
  declared hip.ii g++ -fsyntax-only -w
  nvcc -E -Xcompiler -dM cuda.cu | sed -nE 's/^#define (\w+)\(.*/\1/p' | plain
} | sort -u | comm -23 - macros >globals

for list in macros globals; do
  tr '\n' ' ' <"$list" | fold -sw 120 | sed 's/ $//' >"$root/src/emit/names/$list.txt"
  echo >>"$root/src/emit/names/$list.txt"
done
