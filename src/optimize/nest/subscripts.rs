//! Subscripts in the forms that lowering can write anew.

use super::Nest;
use crate::analysis::accesses::{Access, Atom, Part, Polynomial, Root};
use crate::analysis::{polynomial, scopes};
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, TypeKind};
use rustc_hash::FxHashMap;

impl Nest<'_> {
    /// The subscript that the access would have if its array had one dimension.
    pub fn flat_index(&self, access: &Access) -> Option<Polynomial> {
        let program = self.program;
        let mut ty = match access.place.root {
            Root::Variable(variable) | Root::Pointee(variable) => &program.symbol(variable).ty,
            Root::Indirect(term) => program.ty(self.summary.terms[term].expr?),
        };
        let mut flat = Polynomial::number(0);
        for (level, part) in access.place.path.iter().enumerate() {
            let (element, length) = match &ty.kind {
                TypeKind::Array(element, Length::Fixed(length, _)) => (&**element, i128::from(*length)),
                TypeKind::Array(element, _) if level == 0 => (&**element, 0),
                _ => (ty.pointee().filter(|_| level == 0)?, 0),
            };
            let Part::Index(index) = part else { return None };
            (ty, flat) = (element, flat.scaled(length)?.plus(&index.value)?);
        }
        Some(flat)
    }

    /// The value in terms of variables. None if it has a term, which no variable holds, or a name that is not unique.
    pub fn with_names(&self, value: &Polynomial) -> Option<polynomial::Polynomial<SymbolId>> {
        let name = |atom| match atom {
            Atom::Variable(variable) => Some((atom, variable)),
            Atom::Counter(id) => Some((atom, self.summary.loops.get(&id)?.0)),
            Atom::Term(_) => None,
        };
        let names: FxHashMap<Atom, SymbolId> = value.atoms().map(name).collect::<Option<_>>()?;
        let shadowing = scopes::shadowing(self.program, self.host.region.data.stmt);
        names.values().all(|name| !shadowing.contains(name)).then_some(())?;
        value.substituted(|atom| polynomial::Polynomial::atom(names[&atom]))
    }
}
