#!/usr/bin/env bash
# For a machine with an NVIDIA card, nvcc and the release binary. It needs no network.
#
#   scripts/gpu-check.sh          both of the following, in under 10 minutes
#   scripts/gpu-check.sh check    runs every case and workload on the card, and under compute-sanitizer
#   scripts/gpu-check.sh bench    times the workloads beside reference.cu and any offloading compiler
#
# OMP2CUDA names the binary, ROUNDS the runs of each program (3), and BUDGET the seconds after which
# no new run starts (500). EMULATE=1 rehearses the script with no card: small sizes and no reference.
set -uo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
shopt -s nullglob

omp2cuda=${OMP2CUDA:-target/release/omp2cuda}
rounds=${ROUNDS:-3} budget=${BUDGET:-500} failures=0
[[ -x $omp2cuda ]] || die "$omp2cuda is missing; run \`cargo build --release\` or set OMP2CUDA"
if [[ -n ${EMULATE:-} ]]; then
  target=(--backend cuda --emulate) size=test
else
  target=(--backend cuda) size=full
  NVCC=$(find_nvcc) || die "nvcc is missing"
  export NVCC
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader || die "no card answers"
fi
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
      ((SECONDS < budget / 2)) || { fail "out of time before $tool of ${source##*/}" && return; }
      timeout 30 "$sanitizer" --tool $tool --error-exitcode 1 "$source" >"$work/log" 2>&1 ||
        { tail -n 20 "$work/log" && fail "$tool of ${source##*/}"; }
    done
  done
}

# Adds to `compilers` each other compiler whose regions reach this card.
find_offloading_compilers() {
  local arch candidate words
  arch=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n 1 | tr -d .)
  cat >"$work/offloads.c" <<'END'
#include <omp.h>
int main(void) {
  int on_host = 1;
#pragma omp target map(from: on_host)
  on_host = omp_is_initial_device();
  return on_host;
}
END
  for candidate in {clang,clang-{21,20,19,18}}" -fopenmp --offload-arch=sm_$arch" "nvc -mp=gpu -gpu=cc$arch" \
    "gcc -fopenmp -foffload=nvptx-none -foffload-options=-lm -fcf-protection=none -fno-stack-protector"; do
    read -ra words <<<"$candidate"
    if "${words[@]}" "$work/offloads.c" -o "$work/offloads" 2>/dev/null && "$work/offloads" 2>/dev/null; then
      compilers[${words[0]}]=$candidate
    fi
  done
}

build_reference() {
  local libraries cublas
  libraries=$(cuda_libraries "$NVCC")
  # NVIDIA's wheels have only the name with a version.
  cublas=("$libraries"/libcublas.so.*)
  "$NVCC" -O3 -arch=native -Xcompiler -fopenmp testdata/workloads/reference.cu -o "$work/reference" \
    -L"$libraries" -Xlinker -rpath="$libraries" -l"${cublas[0]:+:}$(basename "${cublas[0]:-cublas}")"
}

build_workload() { # variant, source
  local words
  read -ra words <<<"${compilers[$1]}"
  [[ ${words[0]} != cc ]] || words=("$omp2cuda" "${words[@]}")
  "${words[@]}" -O3 "$2" -lm -o "$work/bin/$(basename "$2" .c).$1"
}

# Each line of `results` is: workload, variant, milliseconds, and ok or WRONG.
run_round() {
  local program name variant line
  [[ ! -x $work/reference ]] || timeout 120 "$work/reference" | sed 's|/| reference/|; s/ ms / /' >>"$work/results"
  for program in "$work"/bin/*; do
    ((SECONDS < budget)) || return
    IFS=. read -r name variant <<<"${program##*/}"
    line=$(timeout 40 "$program" "$size" | cut -d ' ' -f 2,4)
    echo "$name $variant ${line:-0 FAILED}" >>"$work/results"
    [[ -n $line ]] || rm "$program"
  done
}

print_table() {
  sort -k 1,2 -k 3,3g "$work/results" | awk '
    { key = $1 " " $2; if (!(key in count)) order[++rows] = key; time[key, ++count[key]] = $3 }
    $4 != "ok" { fault[key] = $4 }
    END {
      for (row = 1; row <= rows; row++) {
        key = order[row]; split(key, part, " ")
        median[key] = (time[key, int((count[key] + 1) / 2)] + time[key, int(count[key] / 2) + 1]) / 2
        if (part[2] ~ /^reference/ && !(key in fault) && (!best[part[1]] || median[key] < best[part[1]]))
          best[part[1]] = median[key]
      }
      printf "%-16s %-17s %12s %5s %19s\n", "workload", "built by", "median ms", "runs", "over best reference"
      for (row = 1; row <= rows; row++) {
        key = order[row]; split(key, part, " ")
        ratio = (key in fault) ? fault[key] : best[part[1]] ? sprintf("%.2f", median[key] / best[part[1]]) : "-"
        printf "%-16s %-17s %12.4f %5d %19s\n", part[1], part[2], median[key], count[key], ratio
      }
    }'
}

bench() {
  local source variant round
  declare -A compilers=([omp2cuda]="cc ${target[*]}" [literal]="cc ${target[*]} --literal")
  mkdir "$work/bin"
  if [[ -z ${EMULATE:-} ]]; then
    find_offloading_compilers
    spawn build_reference
  fi
  for source in testdata/workloads/*.c; do
    for variant in "${!compilers[@]}"; do spawn build_workload "$variant" "$source"; done
  done
  wait
  touch "$work/results"
  for ((round = 0; round < rounds && SECONDS < budget; round++)); do run_round; done
  echo "== timings"
  print_table
  for source in testdata/workloads/*.c; do
    for variant in omp2cuda $([[ -n ${EMULATE:-} ]] || echo reference); do
      grep -q "^$(basename "$source" .c) $variant" "$work/results" || fail "no time for $source by $variant"
    done
  done
  # Another compiler's wrong answer is in the table, and is not ours to fail on.
  ! grep -E ' (omp2cuda|literal|reference/[a-z]+) ' "$work/results" | grep -v ' ok$' || fail "wrong answers"
}

case ${1:-all} in
  check) check ;;
  bench) bench ;;
  all) check; bench ;;
  *) die "the argument is check or bench" ;;
esac
echo "$failures failures in $SECONDS s"
((failures == 0))
