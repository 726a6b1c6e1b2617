//! Subscripts in the forms that lowering can write anew.

use super::Nest;
use crate::analysis::accesses::{Access, Atom, Integer, LoopId, Operator, Part, Polynomial, Root};
use crate::analysis::polynomial;
use crate::ir::{self, Digit};
use crate::sema::model::SymbolId;
use crate::sema::types::{Length, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId};
use crate::syntax::walk::Node;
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

    /// How many elements lie between what neighbouring iterations of a loop touch, if that is a constant.
    pub fn flat_step(&self, access: &Access, id: LoopId) -> Option<i128> {
        self.flat_index(access)?.stride(Atom::Counter(id))?.constant()
    }

    /// The value in terms of variables. None if it has a term that is no digit of one, or a name that is not unique.
    pub fn with_names(&self, value: &Polynomial) -> Option<polynomial::Polynomial<Digit>> {
        let names: FxHashMap<Atom, Digit> =
            value.atoms().map(|it| Some((it, self.digit(it)?))).collect::<Option<_>>()?;
        names.values().all(|name| !self.is_shadowing(name.variable)).then_some(())?;
        value.substituted(|atom| polynomial::Polynomial::atom(names[&atom]))
    }

    /// Each use of a private array, with its loop. None unless all are elements at the counter of one of these loops.
    pub fn elements_at_counters<'l>(
        &self,
        array: SymbolId,
        loops: &[&'l ir::Loop],
    ) -> Option<Vec<(ExprId, &'l ir::Loop)>> {
        let program = self.program;
        let loop_of = |expr| {
            let counter = program.variable(program.subscript_of(expr, array)?)?;
            let holds_it = |each: &ir::Loop| self.tokens(each.header.body).contains(program.at(expr));
            loops.iter().copied().find(|each| each.header.counter == counter && holds_it(each))
        };
        self.uses.get(&array).is_none_or(|used| !used.escapes).then_some(())?;
        let elements = program.only_uses(Node::Stmt(self.body), array, |expr| loop_of(expr).is_some())?;
        elements.into_iter().map(|expr| Some((expr, loop_of(expr)?))).collect()
    }

    pub fn digit(&self, atom: Atom) -> Option<Digit> {
        let form = match atom {
            Atom::Variable(variable) => return Some(Digit::whole(variable)),
            Atom::Counter(id) => return Some(Digit::whole(self.summary.loops.get(&id)?.0)),
            Atom::Term(term) => self.summary.terms[term].form.as_ref().filter(|form| form.ty.is_signed())?,
        };
        let [Integer { value, wraps: false }, Integer { value: by, wraps: false }] = &form.operands[..] else {
            return None;
        };
        let inner = value.atoms().next().filter(|&atom| *value == Polynomial::atom(atom))?;
        let (inner, by) = (self.digit(inner).filter(|it| it.modulus.is_none())?, by.constant().filter(|&by| by > 0)?);
        match form.operator {
            Operator::Binary(BinaryOp::Divide) => Some(Digit { divisor: inner.divisor.checked_mul(by)?, ..inner }),
            Operator::Binary(BinaryOp::Remainder) => Some(Digit { modulus: Some(by), ..inner }),
            _ => None,
        }
    }
}
