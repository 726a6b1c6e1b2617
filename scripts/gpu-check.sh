#!/usr/bin/env bash
# For a machine with an NVIDIA card, nvcc and the release binary. It needs no network.
#
#   scripts/gpu-check.sh          both of the following
#   scripts/gpu-check.sh check    runs the test programs and workloads on the card, and under compute-sanitizer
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
rounds=${ROUNDS:-3} budget=${BUDGET:-250}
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
: >"$work/failures"

fail() {
  echo "FAILED: $*"
  echo >>"$work/failures"
}

# Runs a command in the background once a processor is free.
spawn() {
  while (($(jobs -pr | wc -l) >= $(nproc))); do wait -n; done
  "$@" &
}

# Prints the rest of each tag of a source that starts with a word. The top of tests/programs.rs lists the tags.
tag() {
  sed -n 's|^// test: ||p' "$1" | sed 's/, /\n/g' | sed -n "s/^$2 *//p"
}

has_tag() {
  grep -q "^// test: .*$2" "$1"
}

# Builds a source in a form and runs it. One of testdata/passes must also print what it prints without OpenMP.
try() {
  local source=$1 form=$2 program words=() settings=() other
  program=$work/$(tr / - <<<"${source%.c}")$form
  has_tag "$source" no-cuda && return
  [[ $form == --single-file ]] && has_tag "$source" split-only && return
  read -ra words <<<"$(tag "$source" options) $(sed -n 's|^// Options: ||p' "$source")"
  for other in $(tag "$source" with); do words+=("$(dirname "$source")/$other"); done
  read -ra settings <<<"$(tag "$source" env)"
  if ! "$omp2cuda" cc "${target[@]}" ${form:+"$form"} -O1 -g -fopenmp "${words[@]}" "$source" -lm -o "$program" 2>"$program.log" ||
    ! timeout 60 env "${settings[@]}" "$program" >"$program.out" 2>"$program.log"; then
    if grep -q "cannot access the host's pageable memory" "$program.log"; then
      echo "skipped: $source $form, since this machine has no unified shared memory"
      rm "$program"
    else
      fail "$source $form"$'\n'"$(tail -q -n 8 "$program".{out,log} 2>/dev/null)"
    fi
  elif [[ $source == testdata/passes/* ]]; then
    "${CC:-cc}" -w "$source" -lm -o "$program.sequential"
    "$program.sequential" | diff - "$program.out" >"$program.log" || fail "$source $form"$'\n'"$(head "$program.log")"
  fi
}

sanitize() {
  local sanitizer=$1 tool=$2 program=$3
  [[ -e $program ]] || return
  # Programs ask for devices and memory that are not there, to test the answer. That is no fault of a kernel.
  timeout 60 "$sanitizer" --tool "$tool" --report-api-errors no --error-exitcode 1 "$program" >"$program.$tool" 2>&1 ||
    fail "$tool of ${program##*/}, status $?"$'\n'"$(grep = "$program.$tool" | head -n 12)"
}

check() {
  local sources form source tool sanitizer
  mapfile -t sources < <(grep -lw main testdata/{passes,meaning,programs,cases,workloads,workloads/ordinary}/*.c)
  for form in "" --literal --single-file; do
    echo "== ${#sources[@]} programs $form, after $SECONDS s"
    for source in "${sources[@]}"; do spawn try "$source" "$form"; done
  done
  wait
  sanitizer=$(PATH=$PATH:$(dirname "${NVCC:-.}") command -v compute-sanitizer) || sanitizer=
  if [[ -z $sanitizer || -n ${EMULATE:-} ]]; then
    echo "== compute-sanitizer is not run"
    return
  fi
  for tool in memcheck racecheck; do
    echo "== compute-sanitizer's $tool, after $SECONDS s"
    for source in "${sources[@]}"; do
      ((SECONDS < budget)) || { fail "out of time before $tool of $source" && break 2; }
      has_tag "$source" "no-$tool" && echo "skipped: $tool of $source" && continue
      spawn sanitize "$sanitizer" $tool "$work/$(tr / - <<<"${source%.c}")"
    done
  done
  wait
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
failures=$(wc -l <"$work/failures")
echo "$failures failures in $SECONDS s"
((failures == 0))
