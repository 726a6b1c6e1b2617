#!/usr/bin/env bash
# Runs the tests, installing what they need while they are built. The arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-tools.sh &
cargo test --no-run "$@"
wait $!
exec cargo test --no-fail-fast "$@"
