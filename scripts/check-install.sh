#!/usr/bin/env bash
# Installs omp2cuda outside the checkout, from `cargo package` and from a git URL (the last commit),
# and runs the headline command with each.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

nvcc=$(find_nvcc) || die "nvcc is missing; scripts/test.sh installs it"
checkout=$PWD
make_work_folder
# The two installs share their dependencies' builds.
export CARGO_TARGET_DIR=$work/target

cargo package --quiet --locked --allow-dirty --no-verify
mkdir "$work/crate" "$work/use"
tar -xzf "$work"/target/package/omp2cuda-*.crate -C "$work/crate" --strip-components 1
cp testdata/workloads/matmul_outer.c "$work/use/matmul.c"
cp testdata/workloads/workload.h "$work/use"

cd "$work/use"
cargo install --quiet --locked --root "$work/package" --path "$work/crate"
cargo install --quiet --locked --root "$work/git" --git "file://$checkout" omp2cuda
rm -rf "$work/crate" "$work/target"

for origin in package git; do
  echo "== installed from $origin"
  rm -f matmul matmul.cu omp2cuda_runtime.h
  "$work/$origin/bin/omp2cuda" matmul.c -o matmul.cu
  "$nvcc" matmul.cu -o matmul -L"$(cuda_libraries "$nvcc")"
  ./matmul
  OMP_TARGET_OFFLOAD=MANDATORY "$work/$origin/bin/omp2cuda" run matmul.c
done
