#!/usr/bin/env bash
# Times translation against `cc -E` plus `cc -fsyntax-only` on each workload, and 5,000 regions
# against 500. Fails past twice the compiler's time, 100 MB, or 12 times the cost of 500 regions.
# It needs hyperfine and GNU time. OMP2CUDA names a binary to use in place of a release build.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

command -v hyperfine >/dev/null && [[ -x /usr/bin/time ]] || die "install the packages hyperfine and time"
[[ -n ${OMP2CUDA:-} ]] || cargo build --release --quiet
omp2cuda=${OMP2CUDA:-target/release/omp2cuda}
make_work_folder

# The median over some runs. Each starts with no output on disk, so writing it is part of the time.
milliseconds() {
  local runs=$1
  shift
  hyperfine --shell none --warmup 1 --runs "$runs" --prepare "rm -f $work/out.cu $work/omp2cuda_runtime.h" \
    --export-csv "$work/times.csv" "${*@Q}" >/dev/null 2>"$work/log" || { cat "$work/log" >&2 && return 1; }
  awk -F, 'NR == 2 { print $4 * 1000 }' "$work/times.csv"
}

# The peak of the largest process, which may be the preprocessor.
megabytes() {
  /usr/bin/time -f %M -o "$work/peak" "$@" 2>/dev/null
  awk '{ print $1 / 1024 }' "$work/peak"
}

write_regions() {
  for ((region = 0; region < $1; region++)); do
    cat <<END
void scale_$region(int n, float a, float *y) {
#pragma omp target teams distribute parallel for map(tofrom: y[:n])
  for (int i = 0; i < n; i++) y[i] = a * y[i] + $region;
}
END
  done >"$work/regions.c"
}

for source in testdata/workloads/*.c; do
  translation=("$omp2cuda" "$source" -o "$work/out.cu")
  ours=$(milliseconds 30 "${translation[@]}")
  preprocessing=$(milliseconds 30 cc -fopenmp -E "$source")
  parsing=$(milliseconds 30 cc -fopenmp -fsyntax-only "$source")
  echo "$(basename "$source" .c) $ours $preprocessing $parsing $(megabytes "${translation[@]}")"
done >"$work/workloads"
for count in 500 5000; do
  write_regions $count
  translation=("$omp2cuda" "$work/regions.c" -o "$work/out.cu")
  ours=$(milliseconds 5 "${translation[@]}")
  echo "$count $ours $(megabytes "${translation[@]}")"
done >"$work/scaling"

awk 'BEGIN { printf "%-16s %12s %8s %6s %8s\n", "workload", "omp2cuda ms", "cc ms", "ratio", "peak MB" }
  NF == 5 {
    printf "%-16s %12.1f %8.1f %6.2f %8.1f\n", $1, $2, $3 + $4, $2 / ($3 + $4), $5
    missed += $2 > 2 * ($3 + $4) || $5 >= 100
  }
  NF == 3 { printf "%-16s %12.1f %24.1f\n", $1 " regions", $2, $3 }
  NF == 3 && time {
    printf "ten times the regions take %.1f times the time and %.1f times the memory\n", $2 / time, $3 / memory
    missed += $2 > 12 * time || $3 > 12 * memory
  }
  NF == 3 { time = $2; memory = $3 }
  END { exit missed > 0 }' "$work/workloads" "$work/scaling"
