//! W007: a section that is provably shorter than its uses.
//!
//! Subscripts and bounds are polynomials in variables that do not change. A subscript is at its
//! greatest and least at the corners of the loops around it.

use super::Function;
use super::accesses::{self, Act};
use super::catalogue::Lint;
use super::presence::Residence;
use crate::analysis::accesses::{Access, Atom, Part, Polynomial, Summary};
use crate::analysis::evaluation::{Storage, Surroundings, Value, summarize_after};
use crate::analysis::loops::canonical;
use crate::diagnostic::Diagnostic;
use crate::offload::maps::{self, Dimension};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::syntax::ast::{ExprId, StmtId};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

pub fn check(function: Function, residence: &Residence) -> Option<Diagnostic> {
    let (program, place) = (function.program, &residence.place);
    let maps::Storage::Section { base, dimensions } = &residence.map.storage else { return None };
    let &Dimension::Range { lower, length: Some(length), stride: None } = dimensions.first()? else { return None };
    let all = || function.accesses.within(place.root, residence.tokens);
    if all().any(|access| access.act.writes() && access.place != *place && access.place.leads_to(place)) {
        return None;
    }
    let around = WhileMapped { function, residence, storage: RefCell::default() };
    let section: Vec<ExprId> = [*base, length].into_iter().chain(lower).collect();
    let regions: IndexSet<StmtId> = all().filter_map(|access| access.context.region).collect();
    let (access, side) = regions.into_iter().find_map(|region| overrun(program, &around, &section, region))?;
    let title = format!("this goes {side} of the mapped section of `{}`", place.name(program));
    let warning = Lint::ShortSection.at(program.at(access), title).label(residence.map.at, "the section");
    Some(warning.help("a section is `[first:length]`; map every element that the region uses"))
}

/// The region's first access that is sure to leave the section, which is its base, its length and perhaps its start.
fn overrun(
    program: Program,
    around: &WhileMapped,
    section: &[ExprId],
    region: StmtId,
) -> Option<(ExprId, &'static str)> {
    let (values, summary) = summarize_after(program, around, section, &[], region);
    let Value::Address(base) = &values[0] else { return None };
    let (Part::Index(offset), way) = base.path.split_last()? else { return None };
    let number = |value: &Value| value.clone().integer().filter(|it| !it.wraps).map(|it| it.value);
    let first = values.get(2).map_or(Some(Polynomial::number(0)), number)?.plus(&offset.value)?;
    let end = first.plus(&number(&values[1]).filter(|length| !length.is_zero())?)?;
    summary.accesses.iter().find_map(|access| {
        let [Part::Index(index), ..] = access.place.path.strip_prefix(way)? else { return None };
        let (corners, positive) =
            (access.place.root == base.root).then(|| corners(program, &summary, access, &index.value))??;
        let is_exact = |value: &Polynomial| value.atoms().all(|atom| matches!(atom, Atom::Variable(_)));
        let reaches = |beyond: Option<Polynomial>| {
            beyond.is_some_and(|beyond| beyond.is_never_negative(|atom| positive.contains(&atom)))
        };
        let mut corners = corners.iter().filter(|corner| is_exact(corner));
        if corners.clone().any(|corner| reaches(corner.minus(&end))) {
            return Some((access.expr, "past the end"));
        }
        let is_before =
            corners.any(|corner| reaches(first.minus(corner).and_then(|it| it.minus(&Polynomial::number(1)))));
        is_before.then_some((access.expr, "before the start"))
    })
}

/// The subscript with all counters at their least, and at their greatest; and the variables that are at least 1 if the
/// loops run at all. None unless the access is sure to be made at both corners of a box.
fn corners(
    program: Program,
    summary: &Summary,
    access: &Access,
    subscript: &Polynomial,
) -> Option<([Polynomial; 2], Vec<Atom>)> {
    let mut positive = Vec::new();
    for &id in &access.loops {
        let (each, range) = (canonical(program, id).ok()?, summary.range(id)?);
        let past = range.high.plus(&Polynomial::number(1))?;
        let is_box = range.low.atoms().chain(past.atoms()).all(|atom| matches!(atom, Atom::Variable(_)));
        let is_empty = range.low.minus(&past)?.is_never_negative(|_| false);
        let skips = each.step.is_some_and(|step| program.folded(step) != Some(1)) || summary.uncertain.contains(&id);
        (is_box && !is_empty && !skips).then_some(())?;
        let starts_at_zero = range.low.is_never_negative(|_| false);
        positive.extend(past.atoms().filter(|&atom| starts_at_zero && past == Polynomial::atom(atom)));
    }
    let corner = |is_high| {
        subscript.substituted(|atom| {
            let range = if let Atom::Counter(id) = atom { summary.range(id) } else { None };
            range.map_or(Polynomial::atom(atom), |range| if is_high { &range.high } else { &range.low }.clone())
        })
    };
    (!access.is_conditional).then_some(([corner(false)?, corner(true)?], positive))
}

/// A variable is invariant if it keeps its value while the data is mapped.
struct WhileMapped<'a> {
    function: Function<'a>,
    residence: &'a Residence<'a>,
    storage: RefCell<FxHashMap<SymbolId, Storage>>,
}

impl Surroundings for WhileMapped<'_> {
    fn storage(&self, variable: SymbolId) -> Storage {
        *self.storage.borrow_mut().entry(variable).or_insert_with(|| {
            let keeps = |access: &accesses::Access| access.act == Act::Read || access.place.is_indirect();
            match self.function.accesses.with_copies(variable, self.residence.tokens).iter().all(keeps) {
                _ if !self.function.program.symbol(variable).ty.is_scalar() => Storage::Shared,
                true => Storage::Invariant,
                false => Storage::Private,
            }
        })
    }
}
