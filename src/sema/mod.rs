//! Scopes, types and constants. Knows no back end.

pub mod model;
pub mod types;
