# Sourced by the other scripts: finds nvcc as the tests do, and moves to the root of the checkout.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=${XDG_CACHE_HOME:-$HOME/.cache}/omp2cuda-tools

# Prints the path of nvcc, or fails.
find_nvcc() {
  local candidate
  for candidate in "${NVCC:-}" nvcc "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" "${CUDA_PATH:-/usr/local/cuda}/bin/nvcc" \
    .tools/nvidia/cu13/bin/nvcc "$tools/nvidia/cu13/bin/nvcc"; do
    if candidate=$(command -v "$candidate"); then
      realpath "$candidate"
      return
    fi
  done
  return 1
}

# The folder in which NVIDIA's wheels keep the libraries that their nvcc does not look for.
cuda_libraries() {
  realpath -m "$(dirname "$1")/../lib"
}

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# Sets `work` to a folder that is removed when the script ends.
make_work_folder() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
}
