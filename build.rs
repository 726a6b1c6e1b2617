//! Compiles the checked-in tree-sitter parsers; `scripts/generate-grammars.sh` makes them.

fn main() {
    println!("cargo::rerun-if-changed=grammars");
    cc::Build::new()
        .include("grammars")
        .files(["grammars/gnu_c/parser.c", "grammars/openmp/parser.c"])
        .std("c11")
        .warnings(false)
        .compile("omp2cuda_grammars");
}
