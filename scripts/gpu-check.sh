#!/usr/bin/env bash
# For a machine with an NVIDIA card, nvcc and the release binary. It needs no network.
#
#   scripts/gpu-check.sh          both of the following
#   scripts/gpu-check.sh check    runs every case and workload on the card, and under compute-sanitizer
#   scripts/gpu-check.sh bench    times the workloads beside reference.cu and any offloading compiler
#
# OMP2CUDA names the binary, ROUNDS the runs of each program (3), and BUDGET the seconds after which
# no new run of compute-sanitizer starts (250).
# EMULATE=1 rehearses the script with no card: small sizes and no reference.
set -uo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
shopt -s nullglob

omp2cuda=${OMP2CUDA:-target/release/omp2cuda}
rounds=${ROUNDS:-3} budget=${BUDGET:-250} failures=0
[[ -x $omp2cuda ]] || die "$omp2cuda is missing; run \`cargo build --release\` or set OMP2CUDA"
if [[ -n ${EMULATE:-} ]]; then
  target=(--backend cuda --emulate) size=test
else
  target=(--backend cuda) size=full
  NVCC=$(find_nvcc) || die "nvcc is missing"
  export NVCC
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || die "no card answers"
  "$NVCC" --version | grep release
fi
echo "$("$omp2cuda" --version), commit $(git describe --always --dirty 2>/dev/null || echo unknown), on $(uname -sm)"
"${CC:-cc}" --version | head -n 1
export OMP_TARGET_OFFLOAD=MANDATORY
make_work_folder

fail() {
  echo "FAILED: $*"
  failures=$((failures + 1))
}

# Runs a command in the background once a processor is free.
spawn() {
  while (($(jobs -pr | wc -l) >= $(nproc))); do wait -n; done
  "$@" &
}

check() {
  local form source tool sanitizer
  for form in "" --literal --single-file; do
    echo "== cases and workloads $form"
    "$omp2cuda" suite "${target[@]}" $form testdata/cases testdata/workloads | grep -v "^passed"
    ((PIPESTATUS[0] == 0)) || fail "suite $form"
  done
  sanitizer=$(PATH=$PATH:$(dirname "${NVCC:-.}") command -v compute-sanitizer) || sanitizer=
  if [[ -z $sanitizer || -n ${EMULATE:-} ]]; then
    echo "== compute-sanitizer is not run"
    return
  fi
  echo "== compute-sanitizer"
  mkdir "$work/checked"
  for source in testdata/{cases,workloads}/*.c; do
    spawn "$omp2cuda" cc "${target[@]}" -g "$source" -lm -o "$work/checked/$(basename "$source" .c)"
  done
  wait
  for source in "$work"/checked/*; do
    for tool in memcheck racecheck; do
      ((SECONDS < budget)) || { fail "out of time before $tool of ${source##*/}" && return; }
      timeout 30 "$sanitizer" --tool $tool --error-exitcode 1 "$source" >"$work/log" 2>&1 ||
        { tail -n 20 "$work/log" && fail "$tool of ${source##*/}"; }
    done
  done
}

bench() {
  local folder
  for folder in testdata/workloads{,/ordinary}; do
    echo "== timings of $folder"
    "$omp2cuda" bench "${target[@]}" --size "$size" --rounds "$rounds" --timeout 60 "$folder" || fail "bench $folder"
  done
}

case ${1:-all} in
  check) check ;;
  bench) bench ;;
  all) check; bench ;;
  *) die "the argument is check or bench" ;;
esac
echo "$failures failures in $SECONDS s"
((failures == 0))
