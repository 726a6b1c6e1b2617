//! The names of the passes, and the remarks that they leave.

use crate::ir::remark::Remark;

/// Declares the enum, the list of its variants and their names.
macro_rules! passes {
    ($($pass:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $($pass),* }

        impl Pass {
            pub const ALL: &[Self] = &[$(Self::$pass),*];

            pub fn name(self) -> &'static str {
                [$(stringify!($pass)),*][self as usize]
            }
        }
    };
}

passes! {
    Forward Normalize
    Unnest Hoist Chain Fuse Overlap Stage
    Scan Relax Widen Fold Untile Pack Fit Cache Unwrap Deepen Restrict Privatize Preload Tile Blas Coalesce Window Lanes Split Transpose Coarsen Carry Bundle Stream
}

/// Why a pass leaves code alone.
pub type Refusal = String;

impl Pass {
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
