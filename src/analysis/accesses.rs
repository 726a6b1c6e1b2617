//! The loads and stores of a piece of code, in a form that does not depend on how they are spelt.
//!
//! ```c
//! const float *row = a + i * n;        // All three load `a[i * n + k]`.
//! row[k];   *(a + (i * n + k));   a[index(i, k, n)];
//! ```
//!
//! [`evaluation`](super::evaluation) makes a [`Summary`], and [`dependence`](super::dependence) reasons about it.

use super::polynomial;
use crate::sema::model::SymbolId;
use crate::sema::types;
use crate::source::TokenRange;
use crate::syntax::ast::{BinaryOp, ExprId, StmtId};
use indexmap::IndexMap;
use smol_str::SmolStr;
use std::collections::{BTreeMap, BTreeSet};

/// A loop of any kind, by its statement.
pub type LoopId = StmtId;
/// A position in [`Summary::terms`].
pub type TermId = usize;
pub type Polynomial = polynomial::Polynomial<Atom>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A variable that has one value throughout the code.
    Variable(SymbolId),
    Term(TermId),
    Counter(LoopId),
}

/// A value that is no polynomial, such as a quotient or the result of a load.
#[derive(Clone, Debug, Default)]
pub struct Term {
    /// Where it is first computed, if that is outside any callee.
    pub expr: Option<ExprId>,
    /// It has one value in each iteration of these loops, unless one of its `sources` is written.
    pub loops: BTreeSet<LoopId>,
    pub sources: BTreeSet<Root>,
    /// It is computed from counters, invariants and memory alone, and not from a variable that changes.
    pub is_closed: bool,
    pub form: Option<Form>,
}

/// How a term is computed from integers, for a caller that wants to bound it.
#[derive(Clone, Debug)]
pub struct Form {
    pub operator: Operator,
    pub operands: Vec<Integer>,
    pub ty: types::Integer,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Binary(BinaryOp),
    /// `<`, `<=`, `>` or `>=` in an unsigned type, where a negative operand is large.
    UnsignedComparison(BinaryOp),
    /// `?:`, whose first operand is the condition.
    Choice,
    Conversion,
    /// Any other operator, function or constant, by its spelling.
    Named(SmolStr),
}

/// The value of an integer expression.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Integer {
    pub value: Polynomial,
    /// The polynomial is right only modulo 2^32.
    pub wraps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Root {
    Variable(SymbolId),
    /// What a pointer variable leads to. The pointer has one value throughout the code.
    Pointee(SymbolId),
    /// What any other pointer leads to, such as one that is loaded from memory.
    Indirect(TermId),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Index(Integer),
    Member(SmolStr),
    /// Somewhere in the root: a cast or a union hides where. The term tells what that depends on.
    Unknown(TermId),
}

/// An object: a root, and the way from it to a part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub root: Root,
    pub path: Vec<Part>,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub place: Place,
    /// The lvalue, or for an access in a callee, the call.
    pub expr: ExprId,
    pub in_callee: bool,
    /// It is the target of an `atomic` update, so other iterations may update it too.
    pub is_atomic: bool,
    pub loads: bool,
    pub stores: bool,
    /// An iteration of the innermost loop around it may skip it.
    pub is_conditional: bool,
    /// Outermost first.
    pub loops: Vec<LoopId>,
}

/// Something whose effect on memory is not known, such as a call of `printf`.
#[derive(Clone, Debug)]
pub struct Opaque {
    pub at: TokenRange,
    pub reason: String,
}

/// The least and the greatest value that a counter can have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: Polynomial,
    pub high: Polynomial,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Those to memory that outlives the code, in the order of evaluation.
    pub accesses: Vec<Access>,
    /// The loads from constant arrays and structs, which meet no store.
    pub constants: Vec<Access>,
    /// The accesses to arrays that only this code sees.
    pub private_accesses: Vec<Access>,
    pub opaque: Vec<Opaque>,
    /// Each counted loop, outer ones first, with its counter and, if that is known, its range.
    pub loops: IndexMap<LoopId, (SymbolId, Option<Range>)>,
    pub terms: Vec<Term>,
    /// The start and the bound of each inner counted loop, whatever its step.
    pub ends: BTreeMap<LoopId, [Integer; 2]>,
    /// The counted loops whose step is a variable, or longer than that of a loop which was unrolled by hand.
    pub leaping: BTreeSet<LoopId>,
    /// The loops that may be skipped or left early.
    pub uncertain: BTreeSet<LoopId>,
    /// The roots whose addresses are kept or passed on. An indirect or opaque access may reach any of them.
    /// With true, the address is that of an inner part, from which C programs also reach neighbouring parts.
    pub lent: BTreeMap<Root, bool>,
    /// The values that may have wrapped round in a type of 32 bits, and then became offsets or got a wider type.
    /// Where each of them fits that type, all subscripts are exact.
    pub widened: BTreeMap<Polynomial, types::Integer>,
    /// Accesses may be missing or wrong, since evaluation met a label, or code that it cannot read.
    pub is_partial: bool,
}

impl Root {
    /// The variable by which code names it.
    pub fn variable(self) -> Option<SymbolId> {
        match self {
            Self::Variable(symbol) | Self::Pointee(symbol) => Some(symbol),
            Self::Indirect(_) => None,
        }
    }
}

impl Place {
    pub fn subscripts(&self) -> impl DoubleEndedIterator<Item = &Integer> {
        self.path.iter().filter_map(|part| if let Part::Index(index) = part { Some(index) } else { None })
    }

    /// All that its address depends on, apart from a variable at its root.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        let root = if let Root::Indirect(term) = self.root { Some(term) } else { None };
        let unknown =
            self.path.iter().filter_map(|part| if let Part::Unknown(term) = *part { Some(term) } else { None });
        root.into_iter().chain(unknown).map(Atom::Term).chain(self.subscripts().flat_map(|index| index.value.atoms()))
    }

    /// What the same access touches so many iterations later.
    pub fn shifted(&self, counter: Atom, by: i128) -> Option<Self> {
        self.at(counter, &Polynomial::atom(counter).plus(&Polynomial::number(by))?)
    }

    /// By how many iterations this place has to be shifted to give the other, if at most `farthest` do that.
    pub fn distance_to(&self, other: &Self, counter: Atom, farthest: i128) -> Option<i128> {
        (-farthest..=farthest).find(|&by| self.shifted(counter, by).as_ref() == Some(other))
    }

    /// What the same access touches where the counter has this value.
    pub fn at(&self, counter: Atom, value: &Polynomial) -> Option<Self> {
        let mut place = self.clone();
        for part in &mut place.path {
            if let Part::Index(index) = part {
                index.value = index
                    .value
                    .substituted(|atom| if atom == counter { value.clone() } else { Polynomial::atom(atom) })?;
            }
        }
        Some(place)
    }

    /// The constant by which the last subscript grows with a loop's counter, if nothing else in the place has it.
    pub fn step(&self, id: LoopId) -> Option<i128> {
        let counter = Atom::Counter(id);
        let mut subscripts = self.subscripts().rev();
        let step = subscripts.next()?.value.stride(counter)?.constant()?;
        subscripts.all(|index| index.value.atoms().all(|atom| atom != counter)).then_some(step)
    }
}

impl Summary {
    pub fn stores(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.stores)
    }

    pub fn written(&self) -> BTreeSet<Root> {
        self.stores().map(|store| store.place.root).collect()
    }

    /// Whether the atom may differ between iterations of the loop, other than through stores.
    pub fn varies(&self, atom: Atom, id: LoopId) -> bool {
        match atom {
            Atom::Variable(_) => false,
            Atom::Term(term) => self.terms[term].loops.contains(&id),
            Atom::Counter(own) => own == id,
        }
    }

    pub fn moves(&self, place: &Place, id: LoopId) -> bool {
        place.atoms().any(|atom| self.varies(atom, id))
    }

    /// Whether neighbouring iterations of the loop touch neighbouring elements.
    pub fn walks(&self, place: &Place, id: LoopId) -> bool {
        let is_through_term = place.atoms().any(|atom| matches!(atom, Atom::Term(_)) && self.varies(atom, id));
        matches!(place.step(id), Some(1 | -1)) && !is_through_term && !self.leaping.contains(&id)
    }

    /// Whether they do so along rows, as `a[k * n + t % n]` does in a loop over `t` that was collapsed by hand.
    pub fn walks_in_rows(&self, place: &Place, id: LoopId) -> bool {
        let last = place.subscripts().next_back().map(|index| &index.value);
        let is_unit = |value: &Polynomial, atom| value.stride(atom).and_then(|it| it.constant()) == Some(1);
        let is_column = |atom| {
            let Atom::Term(term) = atom else { return false };
            self.terms[term].form.as_ref().is_some_and(|form| {
                form.operator == Operator::Binary(BinaryOp::Remainder)
                    && is_unit(&form.operands[0].value, Atom::Counter(id))
            })
        };
        self.walks(place, id)
            || last.is_some_and(|last| last.atoms().any(|atom| is_column(atom) && is_unit(last, atom)))
    }

    /// The least and the greatest value of a term such as `i % 2` or `i & 1`.
    pub fn limits(&self, atom: Atom) -> Option<[i128; 2]> {
        let Atom::Term(term) = atom else { return None };
        let form = self.terms[term].form.as_ref()?;
        let number = form.operands.get(1).filter(|it| !it.wraps)?.value.constant().filter(|&number| number > 0)?;
        match form.operator {
            Operator::Binary(BinaryOp::Remainder) => Some([1 - number, number - 1]),
            Operator::Binary(BinaryOp::BitAnd) => Some([0, number]),
            _ => None,
        }
    }

    /// For a counter, a number that is greater than those of the loops around its own.
    pub fn depth(&self, atom: Atom) -> Option<usize> {
        if let Atom::Counter(id) = atom { self.loops.get_index_of(&id) } else { None }
    }

    pub fn range(&self, id: LoopId) -> Option<&Range> {
        self.loops.get(&id)?.1.as_ref()
    }

    /// How many values a loop's range holds, which is its count if it steps by one.
    pub fn length(&self, id: LoopId) -> Option<Polynomial> {
        self.range(id).and_then(|range| range.high.minus(&range.low)?.plus(&Polynomial::number(1)))
    }

    /// The summary of the code in which these loops, of one range, have become the first of them.
    pub fn fused(&self, loops: &[LoopId]) -> Option<Self> {
        let id = |own: LoopId| if loops.contains(&own) { loops[0] } else { own };
        let atom = |atom| if let Atom::Counter(own) = atom { Atom::Counter(id(own)) } else { atom };
        let rename =
            |value: &mut Polynomial| value.substituted(|each| Polynomial::atom(atom(each))).map(|it| *value = it);
        let mut fused = self.clone();
        for access in &mut fused.accesses {
            access.loops.iter_mut().for_each(|each| *each = id(*each));
            for part in &mut access.place.path {
                if let Part::Index(index) = part {
                    rename(&mut index.value)?;
                }
            }
        }
        for range in fused.loops.values_mut().filter_map(|(_, range)| range.as_mut()) {
            rename(&mut range.low).and(rename(&mut range.high))?;
        }
        fused.terms.iter_mut().for_each(|term| term.loops = term.loops.iter().copied().map(id).collect());
        Some(fused)
    }
}
