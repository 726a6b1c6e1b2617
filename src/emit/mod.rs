//! Plan to text. Knows no OpenMP rules.

pub mod cpp;
pub mod files;
pub mod names;
pub mod types;
pub mod writer;
