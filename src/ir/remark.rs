//! What a pass says of its work, for `--explain`.

use crate::source::TokenRange;

/// An optimisation made or refused.
#[derive(Clone, Debug)]
pub struct Remark {
    pub pass: &'static str,
    pub applied: bool,
    pub reason: String,
    /// The code that a refusal is about, where the user could change it to gain speed.
    pub at: Option<TokenRange>,
}
