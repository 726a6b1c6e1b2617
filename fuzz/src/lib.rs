//! What the fuzz targets share.

use omp2cuda::Unit;

/// A file `a.c`, and the lines that the preprocessor printed for it.
pub fn unit(file: &[u8], printed: &[u8]) -> Unit {
    let preprocessed = [b"# 1 \"a.c\"\n", printed].concat();
    Unit { preprocessed, files: [(b"a.c".to_vec(), file.to_vec())].into(), tag: "a".into() }
}
