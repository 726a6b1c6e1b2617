#!/usr/bin/env bash
# Usage: fuzz/run.sh replay|directives|pipeline [libFuzzer options]
# Fuzzes one target for 10 minutes, starting from the project's own C files. Needs `cargo install cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")"
target=$1
shift
corpus=corpus/$target
mkdir -p "$corpus"

for file in ../testdata/*/*.c ../tests/front_end/programs/*.c; do
  # System headers would make a seed a hundred times as long, so their functions go undeclared.
  text=$(grep -v '^ *# *include *<' "$file")
  printed=$(cc -E -dD -dI -w -fopenmp -I "$(dirname "$file")" -x c - <<<"$text" 2>/dev/null |
    awk '/^# [0-9]+ "/ { own = /"<stdin>"/; sub(/"<stdin>".*/, "\"a.c\"") } own') || continue
  seed=$corpus/$(basename "$file")
  case $target in
    replay) printf '%s\n\0%s\n' "$text" "$printed" >"$seed" ;;
    directives) sed -n 's/^ *#pragma omp //p' <<<"$printed" | split -l 1 - "$seed." ;;
    pipeline) sed -E '/^(# |#define|#undef|#include|$)/d' <<<"$printed" >"$seed" ;;
  esac
done

# The dictionary holds every word that the parsers know.
grep -rhoE '"[A-Za-z_#][A-Za-z0-9_ ]{1,30}"' ../src/syntax ../src/source | sort -u >corpus/words
cargo fuzz run --sanitizer none --codegen-units 16 "$target" -- \
  -dict=corpus/words -max_len=8192 -timeout=20 -rss_limit_mb=2048 -max_total_time=600 "$@"
