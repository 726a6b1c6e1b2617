//! The names of the passes, and the remarks that they leave.

use crate::ir::remark::Remark;

#[derive(Clone, Copy)]
pub enum Pass {
    Relax,
    Widen,
    Unnest,
    Restrict,
    Deepen,
    Tile,
    Pack,
    Lanes,
    Transpose,
    Stream,
    Fold,
    Privatize,
    Scan,
    Preload,
    Window,
    Coarsen,
    Bundle,
    Fit,
    Blas,
    Hoist,
    Chain,
    Overlap,
    Stage,
}

/// Why a pass leaves code alone.
pub type Refusal = String;

impl Pass {
    pub fn name(self) -> &'static str {
        match self {
            Self::Relax => "Relax",
            Self::Widen => "Widen",
            Self::Unnest => "Unnest",
            Self::Restrict => "Restrict",
            Self::Deepen => "Deepen",
            Self::Tile => "Tile",
            Self::Pack => "Pack",
            Self::Lanes => "Lanes",
            Self::Transpose => "Transpose",
            Self::Stream => "Stream",
            Self::Fold => "Fold",
            Self::Privatize => "Privatize",
            Self::Scan => "Scan",
            Self::Preload => "Preload",
            Self::Window => "Window",
            Self::Coarsen => "Coarsen",
            Self::Bundle => "Bundle",
            Self::Fit => "Fit",
            Self::Blas => "Blas",
            Self::Hoist => "Hoist",
            Self::Chain => "Chain",
            Self::Overlap => "Overlap",
            Self::Stage => "Stage",
        }
    }

    pub fn made(self, what: impl Into<String>) -> Remark {
        Remark { pass: self.name(), applied: true, reason: what.into(), at: None }
    }

    pub fn refused(self, why: impl Into<String>) -> Remark {
        Remark { pass: self.name(), applied: false, reason: why.into(), at: None }
    }

    /// The verdict of the pass's legality test.
    pub fn require(self, obstacle: Option<Refusal>) -> Result<(), Refusal> {
        obstacle.filter(|_| !self.is_unchecked()).map_or(Ok(()), Err)
    }

    /// To show that tests notice a wrong pass, a build with the feature `unchecked-passes` skips the
    /// legality test of the pass that `OMP2CUDA_UNCHECKED` names.
    #[cfg(feature = "unchecked-passes")]
    #[allow(clippy::disallowed_methods, reason = "no released build has this")]
    fn is_unchecked(self) -> bool {
        std::env::var("OMP2CUDA_UNCHECKED").is_ok_and(|name| name.eq_ignore_ascii_case(self.name()))
    }

    #[cfg(not(feature = "unchecked-passes"))]
    fn is_unchecked(self) -> bool {
        false
    }
}
