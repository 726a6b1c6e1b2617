//! The accesses of a whole region, whichever threads make them.

use crate::analysis::accesses::Summary;
use crate::analysis::evaluation::{Storage, Surroundings, summarize};
use crate::offload::calls::only_computes;
use crate::offload::{Passing, Region};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::StmtId;

/// Directives are passed over, so the copies that they make count as the original unless `privates` lists them.
pub fn accesses(program: Program, region: &Region, privates: &[SymbolId]) -> Summary {
    summarize(program, &Around { program, region, privates }, &[], region.body)
}

struct Around<'a> {
    program: Program<'a>,
    region: &'a Region,
    privates: &'a [SymbolId],
}

impl Surroundings for Around<'_> {
    fn storage(&self, variable: SymbolId) -> Storage {
        let is_pointer = self.program.symbol(variable).ty.is_pointer();
        match self.region.capture(variable).map(|capture| (capture.passing, capture.used.may_change())) {
            _ if self.privates.contains(&variable) && is_pointer => Storage::PrivatePointee,
            _ if self.privates.contains(&variable) => Storage::Private,
            Some((Passing::Table, _)) => Storage::Invariant,
            Some((Passing::Mapped | Passing::Declared | Passing::DeviceAddress, _)) => Storage::Shared,
            Some((passing, _)) if passing != Passing::Value && !is_pointer => Storage::Shared,
            Some((_, false)) => Storage::Invariant,
            None if self.program.is_static(variable) => Storage::Shared,
            _ => Storage::Private,
        }
    }

    fn only_computes(&self, function: SymbolId) -> bool {
        only_computes(self.program, function)
    }

    fn is_transparent(&self, _directive: StmtId) -> bool {
        true
    }
}
