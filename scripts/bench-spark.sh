#!/usr/bin/env bash
# Measures Spark in local mode, on a machine that is otherwise idle. With no argument it does both parts.
#   compute   a region that takes 30 s with host OpenMP; fails past 1.25 times that on Spark, start-up included
#   data      the cost of a region and of a byte, and the memory for an array of 2.25 GiB; fails past 3 times its size
# It needs GNU time, and the pyspark of scripts/test.sh or of PATH. OMP2CUDA names a binary to use in place of a build.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

[[ -x /usr/bin/time ]] || die "install the package time"
[[ -n ${OMP2CUDA:-} ]] || cargo build --quiet
omp2cuda=$(realpath "${OMP2CUDA:-target/debug/omp2cuda}")
make_work_folder
unset OMPCLOUD_CONF_PATH
export PATH=$tools/python/bin:$PATH TMPDIR=$work
cc -O3 -ffp-contract=off -fopenmp -foffload=disable -DCLOUD=0 testdata/spark/bench.c -o "$work/host"
"$omp2cuda" cc -O3 -fopenmp --backend spark testdata/spark/bench.c -o "$work/spark"
cd "$work"

# Runs a program, and sets `wall` and `cpu` to its seconds. The CPU time leaves out Spark's Python workers,
# which their daemon never waits for.
timed() {
  local user system
  /usr/bin/time -f '%e %U %S' -o times "./$1" "${@:2}" >"$1.out"
  read -r wall user system <times
  cpu=$(awk "BEGIN { print $user + $system }")
}

report() {
  echo "$1: $wall s, $cpu s of CPU time, load $(cut -d' ' -f1 /proc/loadavg) on $(nproc) cores"
}

compute() {
  local steps=200000 host_wall
  timed host compute $steps
  steps=$(awk "BEGIN { printf \"%d\", $steps * 30 * $(nproc) / $cpu }")
  timed host compute "$steps"
  report "host OpenMP"
  host_wall=$wall
  timed spark compute "$steps"
  report "Spark"
  cmp host.out spark.out
  awk "BEGIN { ratio = $wall / $host_wall; printf \"ratio: %.3f\n\", ratio; exit ratio > 1.25 }"
}

# The KiB that the program and Spark hold in memory, and the KiB of their temporary files.
usage() {
  local process
  for process in $(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$work" 2>/dev/null); do
    cat "${process%/cwd}/smaps_rollup" 2>/dev/null || true
  done | awk '/^Pss:/ { sum += $2 } END { printf "%d ", sum }'
  du -sk . 2>/dev/null | cut -f1 || true
}

data() {
  local bytes=$((9 << 28))
  {
    timed spark data $bytes
    cat spark.out
    report "all of it"
  } &
  while kill -0 $! 2>/dev/null; do
    usage
    sleep 1
  done >samples
  wait $!
  awk -v size=$((bytes / 1024)) '$1 > memory { memory = $1 } $2 > disk { disk = $2 } END {
    printf "peak memory: %.2f times the array; temporary files: %.2f times\n", memory / size, disk / size
    exit memory > 3 * size
  }' samples
}

for part in ${1:-compute data}; do
  [[ $part == compute || $part == data ]] || die "the parts are compute and data"
  "$part"
done
