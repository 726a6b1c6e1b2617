//! What C code touches and computes. Knows neither OpenMP's clauses nor any back end.

pub mod accesses;
pub mod accumulations;
pub mod aliasing;
pub mod clamps;
pub mod dependence;
pub mod effects;
pub mod evaluation;
pub mod index;
pub mod initializers;
pub mod jumps;
pub mod later_uses;
pub mod liveness;
pub mod loops;
pub mod polynomial;
pub mod rotations;
pub mod scopes;
pub mod spans;
pub mod steps;
pub mod sums;
pub mod updates;
