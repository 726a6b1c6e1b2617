//! Integer expressions that a clause can hold: polynomials in the user's own variables and macros.
//!
//! A constant keeps its macro's name, so that a proposal stays right when the macro is given another value.

mod extents;
mod facts;
mod spelling;

use crate::analysis::accesses::{self, Atom, Summary};
use crate::analysis::evaluation::{self, Storage, Surroundings};
use crate::analysis::index::Index;
use crate::analysis::loops::CanonicalLoop;
use crate::analysis::polynomial::Polynomial;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{TokenId, words_in};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::syntax::walk::Node;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

pub type NameId = usize;
pub type Size = Polynomial<NameId>;

/// The least and the greatest of some values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub low: Size,
    pub high: Size,
}

impl Span {
    pub fn length(&self) -> Option<Size> {
        self.high.minus(&self.low)?.plus(&Size::number(1))
    }

    pub fn atoms(&self) -> impl Iterator<Item = NameId> {
        self.low.atoms().chain(self.high.atoms())
    }

    pub fn map(&self, change: impl Fn(&Size) -> Option<Size>) -> Option<Self> {
        Some(Self { low: change(&self.low)?, high: change(&self.high)? })
    }
}

/// A variable, a named constant, or an expression that is no polynomial.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// It can stand as an operand of `*`.
    text: String,
    /// The variable, if it is nothing else.
    pub variable: Option<SymbolId>,
    /// The variables and enumerators that it names.
    pub variables: Vec<SymbolId>,
    /// The members and elements that it reads.
    pub loads: Vec<ExprId>,
    /// Its value with the macros as they are now.
    pub constant: Option<i128>,
    /// Where its macros have their meaning.
    origin: Option<TokenId>,
    is_unsigned: bool,
    is_wide: bool,
    /// It is a test in parentheses, whose value is 0 or 1.
    is_comparison: bool,
    /// The user wrote no such expression.
    pub is_derived: bool,
    /// How many `?:` that has brought into it.
    pub choices: u32,
}

/// What tells one name from another: its text, its variables and its value.
type NameKey = (String, Vec<SymbolId>, Option<i128>);
type Interval = (i128, i128);

pub struct Sizes<'a> {
    program: Program<'a>,
    index: &'a Index<'a>,
    names: RefCell<IndexMap<NameKey, Rc<Name>>>,
    values: RefCell<FxHashMap<SymbolId, Option<Interval>>>,
    bytes: RefCell<FxHashMap<SymbolId, Option<Size>>>,
}

impl<'a> Sizes<'a> {
    pub fn new(program: Program<'a>, index: &'a Index<'a>) -> Self {
        let (names, values, bytes) = Default::default();
        Self { program, index, names, values, bytes }
    }

    pub fn name(&self, id: NameId) -> Rc<Name> {
        self.names.borrow()[id].clone()
    }

    fn intern(&self, name: Name) -> NameId {
        let mut names = self.names.borrow_mut();
        let entry = names.entry((name.text.clone(), name.variables.clone(), name.constant));
        let id = entry.index();
        entry.or_insert_with(|| Rc::new(name));
        id
    }

    pub fn variable(&self, variable: SymbolId) -> NameId {
        let (program, symbol) = (self.program, self.program.symbol(variable));
        let integer = program.model.integer_of(&symbol.ty);
        self.intern(Name {
            text: symbol.name.to_string(),
            variable: Some(variable),
            variables: vec![variable],
            constant: program.initializer(variable).filter(|_| symbol.ty.is_const()).and_then(|it| program.folded(it)),
            is_unsigned: integer.is_some_and(|integer| !integer.is_signed()),
            is_wide: integer.is_some_and(|integer| integer.size() >= 8),
            ..Name::default()
        })
    }

    /// None unless the expression can be evaluated earlier than it is written, with no effect and no fault.
    fn expression(&self, expr: ExprId) -> Option<NameId> {
        let (program, tokens) = (self.program, self.program.at(expr));
        if let Some(variable) = program.variable(expr).filter(|_| program.source.macro_at(tokens).is_none()) {
            return Some(self.variable(variable));
        }
        let integer = program.model.integer_of(program.ty(expr))?;
        let mut name = Name {
            text: self.operand_text(expr),
            constant: program.folded(expr).or(program.model.constant(expr)),
            origin: Some(tokens.start),
            is_unsigned: !integer.is_signed(),
            is_wide: integer.size() >= 8,
            is_comparison: matches!(*program.kind(expr), ExprKind::Binary(op, ..) if is_test(op)),
            ..Name::default()
        };
        let is_unsafe = program.any_expr(Node::Expr(expr), |inner| {
            name.variables.extend(program.model.referent(inner));
            let is_load = match *program.kind(inner) {
                ExprKind::Index { index, .. } if program.model.constant(index).is_none() => return true,
                ExprKind::Index { .. } | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => true,
                _ => false,
            };
            name.loads.extend(is_load.then_some(inner));
            program.may_trap(inner)
        });
        (program.is_pure(expr) && (!is_unsafe || name.constant.is_some())).then(|| self.intern(name))
    }

    /// A name for an expression in other sizes.
    fn derived(&self, mut name: Name, parts: [&Size; 2]) -> Size {
        name.is_derived = true;
        for part in parts.into_iter().flat_map(Size::atoms).map(|id| self.name(id)) {
            name.variables.extend(&part.variables);
            name.loads.extend(&part.loads);
            name.origin = name.origin.or(part.origin);
            name.is_wide |= part.is_wide;
            name.choices += part.choices;
        }
        Size::atom(self.intern(name))
    }

    /// The greater or the lesser of two sizes.
    pub fn extreme(&self, a: &Size, b: &Size, is_greater: bool) -> Option<Size> {
        let [first, second] = [a, b].map(|size| self.spell(size, false));
        let excess = if is_greater { a.minus(b) } else { b.minus(a) }?;
        let test = self.spell_condition(&excess.minus(&Size::number(1))?);
        let choose = if is_greater { i128::max } else { i128::min };
        let constant = self.constant(a).zip(self.constant(b)).map(|(a, b)| choose(a, b));
        Some(self.derived(
            Name { text: format!("({test} ? {first} : {second})"), constant, choices: 1, ..Name::default() },
            [a, b],
        ))
    }

    /// Of a dividend that is not negative.
    pub fn quotient(&self, dividend: &Size, divisor: &Size) -> Size {
        let constant = self.constant(dividend).zip(self.constant(divisor)).and_then(|(a, b)| a.checked_div(b));
        if let Some(number) = constant.filter(|_| dividend.atoms().chain(divisor.atoms()).next().is_none()) {
            return Size::number(number);
        }
        let text = format!("({} / {})", self.spell_operand(dividend), self.spell_operand(divisor));
        self.derived(Name { text, constant, is_unsigned: true, ..Name::default() }, [dividend, divisor])
    }

    pub fn of_atom(&self, atom: Atom, summary: &Summary) -> Option<NameId> {
        match atom {
            Atom::Variable(variable) => Some(self.variable(variable)),
            Atom::Counter(id) => Some(self.variable(summary.loops.get(&id)?.0)),
            Atom::Term(term) => {
                let term = &summary.terms[term];
                self.expression(term.expr.filter(|_| term.is_closed && term.loops.is_empty())?)
            }
        }
    }

    pub fn of_polynomial(&self, value: &accesses::Polynomial, summary: &Summary) -> Option<Size> {
        substituted(value, |atom| self.of_atom(atom, summary).map(Size::atom))
    }

    pub fn of(&self, expr: ExprId) -> Option<Size> {
        let (integer, summary) =
            evaluation::value_of(self.program, self, expr).filter(|_| self.program.is_pure(expr))?;
        self.of_polynomial(&integer.value, &summary).filter(|_| !integer.wraps)
    }

    /// The values that a loop's counter stays between.
    pub fn range(&self, counted: &CanonicalLoop) -> Option<Span> {
        let is_pure = counted.expressions().all(|expr| self.program.is_pure(expr));
        let (range, summary) = evaluation::range_of(self.program, self, counted).filter(|_| is_pure)?;
        Some(Span { low: self.of_polynomial(&range.low, &summary)?, high: self.of_polynomial(&range.high, &summary)? })
    }

    /// A size in a function's parameters, in the terms of one call.
    pub fn at_call(&self, size: &Size, call: ExprId) -> Option<Size> {
        let (program, index) = (self.program, self.index);
        substituted(size, |id| {
            let name = self.name(id);
            match name.variable.filter(|&variable| index.parameter_of(variable).is_some()) {
                Some(parameter) if index.definitions(parameter).is_empty() => {
                    let argument = index.argument(call, parameter)?;
                    let is_kept = program.size_of(&program.symbol(parameter).ty) >= Some(4);
                    self.of(argument).filter(|_| is_kept)
                }
                _ if name.variables.iter().all(|&it| program.symbol(it).owner.is_none()) => Some(Size::atom(id)),
                _ => self.of(self.sole_value(name.variable?)?).and_then(|value| self.at_call(&value, call)),
            }
        })
    }

    /// The initializer of a local variable that keeps it, and whose value does not depend on itself.
    fn sole_value(&self, variable: SymbolId) -> Option<ExprId> {
        let program = self.program;
        let is_fixed = self.index.definitions(variable).len() == 1 && !program.is_static(variable);
        program.initializer(variable).filter(|&value| is_fixed && !program.mentions(Node::Expr(value), variable))
    }

    /// Whether its names mean the same just before this token.
    pub fn is_visible(&self, size: &Size, at: TokenId) -> bool {
        let (program, macros) = (self.program, &self.program.source.macros);
        size.atoms().map(|id| self.name(id)).all(|name| {
            let is_same = |word: &str| {
                let [there, here] = [name.origin, Some(at)].map(|token| macros.at(word, token?));
                there.map(|id| &macros.definitions[id].text) == here.map(|id| &macros.definitions[id].text)
            };
            let is_visible = |&symbol: &SymbolId| match program.is_variable(symbol) {
                true => self.index.is_visible(symbol, at),
                false => {
                    program.symbol(symbol).token < at && program.symbol(symbol).owner.is_none()
                        || self.index.is_visible(symbol, at)
                }
            };
            name.variables.iter().all(is_visible) && words_in(&name.text).all(|word| is_same(&word))
        })
    }
}

/// Every variable is an unknown, and every constant that is not made of others keeps its name.
impl Surroundings for Sizes<'_> {
    fn storage(&self, _: SymbolId) -> Storage {
        Storage::Invariant
    }

    fn constant_name(&self, expr: ExprId) -> Option<&str> {
        self.program.constant_name(expr)
    }
}

/// Whether the operator's result is 0 or 1.
pub fn is_test(op: BinaryOp) -> bool {
    use BinaryOp::{And, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual, Or};
    matches!(op, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual | And | Or)
}

/// With each atom replaced by a size. None if one has no replacement.
pub fn substituted<A: Copy + Ord>(value: &Polynomial<A>, size: impl Fn(A) -> Option<Size>) -> Option<Size> {
    let sizes =
        value.atoms().map(|atom| Some((atom, size(atom)?))).collect::<Option<std::collections::BTreeMap<_, _>>>()?;
    value.substituted(|atom| sizes[&atom].clone())
}
