#!/bin/sh
# Regenerates grammars/*/parser.c from grammars/*/grammar.js.
# Needs node, cargo and the tree-sitter CLI 0.26; TREE_SITTER names it if it is not on the PATH.
set -eu

base_version=0.24.2
grammars=$(cd "$(dirname "$0")/../grammars" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The base grammar comes from its crate, which the translator itself does not link.
cargo init --quiet --vcs none --name base
cargo add --quiet "tree-sitter-c@=$base_version"
manifest=$(cargo metadata --quiet --format-version 1 | grep -o "\"[^\"]*/tree-sitter-c-$base_version/Cargo.toml\"" | tr -d '"')
base=$(dirname "$manifest")
cp "$base/LICENSE" "$grammars/gnu_c/LICENSE.tree-sitter-c"

for name in gnu_c openmp; do
  mkdir "$name"
  cp "$base/grammar.js" "$name/tree-sitter-c.js"
  cp "$grammars/$name/grammar.js" "$name/"
  (cd "$name" && "${TREE_SITTER:-tree-sitter}" generate --abi 14)
  cp "$name/src/parser.c" "$grammars/$name/"
done
mkdir -p "$grammars/tree_sitter"
cp gnu_c/src/tree_sitter/parser.h "$grammars/tree_sitter/"
