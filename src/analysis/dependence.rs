//! The proof that different iterations of a loop touch different objects.
//!
//! Two accesses meet where the differences of their subscripts are all zero. A flat subscript is first split into the
//! dimensions that it stands for: `(i - i') * n + (j - j')` is zero only if both differences are, provided that
//! `|j - j'| < n`. What algebra leaves of such a proviso is an assumption, for the caller to check at run time.
//! The loop is independent if the equations contradict each other, or imply that its two counters are equal.
//!
//! Different roots are taken not to overlap. That too is the caller's to prove or check.

use super::accesses::{Access, Atom, Integer, LoopId, Part, Polynomial, Root, Summary};
use super::polynomial;
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

/// The proof gives up beyond this many pairs of accesses.
const MOST_PAIRS: usize = 4096;

/// An atom in the first of the two iterations, or with `true`, its other value in the second.
type Unknown = (Atom, bool);
type Difference = polynomial::Polynomial<Unknown>;

pub struct Question<'a> {
    pub summary: &'a Summary,
    /// The loops in which both iterations are at the same point.
    pub outer: &'a [LoopId],
    pub subject: LoopId,
    /// What the subject's counter changes by, or 1 if that is not known.
    pub step: i128,
    /// Whether the subject's counter has at most 32 bits.
    pub is_narrow: bool,
    /// Whether an assumption may name the atom.
    pub can_check: &'a dyn Fn(Atom) -> bool,
}

pub enum Obstacle<'a> {
    /// Two iterations may meet in a store and another access.
    Conflict(&'a Access, &'a Access),
    TooCostly,
}

impl Question<'_> {
    /// The values that have to be positive for no two iterations to meet in these accesses.
    pub fn prove<'x>(&self, accesses: impl IntoIterator<Item = &'x Access>) -> Result<Vec<Polynomial>, Obstacle<'x>> {
        let mut distinct: IndexMap<_, &Access> = IndexMap::new();
        for access in accesses {
            let known = distinct.entry((&access.place, &access.loops)).or_insert(access);
            *known = if access.stores { access } else { known };
        }
        let mut by_root: IndexMap<Root, Vec<&Access>> = IndexMap::new();
        distinct.values().for_each(|&access| by_root.entry(access.place.root).or_default().push(access));
        let pairs = by_root.values().flat_map(|all| {
            all.iter().filter(|each| each.stores).flat_map(move |&store| all.iter().map(move |&other| (store, other)))
        });
        if pairs.clone().nth(MOST_PAIRS).is_some() {
            return Err(Obstacle::TooCostly);
        }
        let (written, mut assumptions) = (self.summary.written(), Vec::new());
        for (store, other) in pairs {
            let mut pair = Pair {
                question: self,
                written: &written,
                accesses: [store, other],
                equations: Vec::new(),
                assumptions: Vec::new(),
            };
            if !pair.are_apart() {
                return Err(Obstacle::Conflict(store, other));
            }
            for assumption in pair.assumptions {
                assumptions.extend((!assumptions.contains(&assumption)).then_some(assumption));
            }
        }
        Ok(assumptions)
    }
}

/// Two accesses to one root, each in its own iteration.
struct Pair<'a> {
    question: &'a Question<'a>,
    written: &'a BTreeSet<Root>,
    accesses: [&'a Access; 2],
    /// What is zero if they meet. No two have the same leading monomial.
    equations: Vec<Difference>,
    assumptions: Vec<Polynomial>,
}

impl Pair<'_> {
    fn are_apart(&mut self) -> bool {
        let [first, second] = self.accesses.map(|access| &access.place);
        if matches!(first.root, Root::Indirect(term) if !self.is_common(Atom::Term(term))) {
            return false;
        }
        for parts in first.path.iter().zip(&second.path) {
            match parts {
                (Part::Member(ours), Part::Member(theirs)) if ours != theirs => return true,
                (Part::Member(_), Part::Member(_)) => {}
                (Part::Index(ours), Part::Index(theirs)) if self.separates(ours, theirs) == Some(true) => return true,
                (Part::Index(_), Part::Index(_)) => {}
                _ => break,
            }
        }
        false
    }

    /// Whether the atom has one value in both iterations.
    fn is_common(&self, atom: Atom) -> bool {
        let Question { summary, outer, .. } = self.question;
        match atom {
            Atom::Variable(_) => true,
            Atom::Counter(id) => outer.contains(&id),
            Atom::Term(term) => {
                let term = &summary.terms[term];
                term.loops.iter().all(|id| outer.contains(id)) && term.sources.is_disjoint(self.written)
            }
        }
    }

    /// None for a value that a store may change, since it would not be one unknown.
    fn in_iteration(&self, value: &Polynomial, is_second: bool) -> Option<Difference> {
        let is_stable = |atom| !matches!(atom, Atom::Term(term) if !self.question.summary.terms[term].sources.is_disjoint(self.written));
        value
            .atoms()
            .all(is_stable)
            .then(|| value.substituted(|atom| Difference::atom((atom, is_second && !self.is_common(atom)))))?
    }

    /// The subject's counter in the first iteration, less that in the second.
    fn distance(&self) -> Option<Difference> {
        let counter = Atom::Counter(self.question.subject);
        Difference::atom((counter, false)).minus(&Difference::atom((counter, true)))
    }

    /// Adds the equations of one dimension. Returns whether they settle the question.
    fn separates(&mut self, first: &Integer, second: &Integer) -> Option<bool> {
        let parts = [self.in_iteration(&first.value, false)?, self.in_iteration(&second.value, true)?.scaled(-1)?];
        let difference = parts[0].plus(&parts[1])?;
        if first.wraps || second.wraps {
            let distance = self.distance()?;
            return Some(self.question.is_narrow && (difference == distance || difference == distance.scaled(-1)?));
        }
        let attempt = |parts: &[Difference], rows: &[Difference]| {
            let mut pair = Self { equations: self.equations.clone(), assumptions: self.assumptions.clone(), ..*self };
            (pair.settles(parts, rows), pair)
        };
        let (whole, is_settled) = ([difference], |it: &(Option<bool>, Self)| it.0 == Some(true));
        let plain = attempt(&whole, &[]);
        let is_proved = is_settled(&plain) && plain.1.assumptions.len() == self.assumptions.len();
        // In `(i - k) * ld + j - j'`, the stride is that of a counter which both iterations share.
        let rows = if is_proved { Vec::new() } else { self.row_lengths(&parts[0]) };
        let by_rows = (!rows.is_empty()).then(|| attempt(&whole, &rows)).filter(is_settled);
        // In `i * 100 + j - (j' * 100 + i)`, only the subscripts themselves still show the stride.
        let better = by_rows.or_else(|| (!is_settled(&plain)).then(|| attempt(&parts, &[])).filter(is_settled));
        let verdict;
        (verdict, *self) = better.unwrap_or(plain);
        verdict
    }

    /// The variable strides of the shared counters in a subscript, such as the `n` of `2 * i * n + j`.
    fn row_lengths(&self, subscript: &Difference) -> Vec<Difference> {
        let counters = subscript.atoms().filter(|&(atom, _)| matches!(atom, Atom::Counter(_)) && self.is_common(atom));
        let is_fixed = |(atom, _)| !matches!(atom, Atom::Counter(_)) && self.is_common(atom);
        let strides = counters.filter_map(|counter| subscript.stride(counter)?.primitive());
        let lengths: IndexSet<_> = strides.filter(|it| it.constant().is_none() && it.atoms().all(is_fixed)).collect();
        lengths.into_iter().collect()
    }

    /// As `separates`, for the difference that is the sum of these parts.
    fn settles(&mut self, parts: &[Difference], rows: &[Difference]) -> Option<bool> {
        let varies = |(atom, _)| matches!(atom, Atom::Counter(_)) || !self.is_common(atom);
        let digits = Difference::digits(parts, rows, varies)?;
        for (position, (stride, digit)) in digits.iter().enumerate() {
            let lower = &digits[position + 1..];
            let extreme = |sign| {
                let parts = lower.iter().map(|(stride, digit)| stride.times(&self.greatest(&digit.scaled(sign)?)?));
                parts.into_iter().try_fold(stride.clone(), |room, part| room.minus(&part?))
            };
            let provisos = [extreme(1)?, extreme(-1)?].into_iter().chain(lower.iter().map(|each| each.0.clone()));
            let assumed = provisos.map(|value| self.assume_positive(&value)).collect::<Option<Vec<_>>>()?;
            self.assumptions.extend(assumed.into_iter().flatten());
            if self.is_never_zero(digit)
                || self.falls_between_steps(digit) == Some(true)
                || self.implies_same_iteration(digit)?
            {
                return Some(true);
            }
        }
        Some(false)
    }

    /// An upper bound that names no counter.
    fn greatest(&self, value: &Difference) -> Option<Difference> {
        let summary = self.question.summary;
        let end = |(counter, is_second), stride: &Difference| {
            let Atom::Counter(id) = counter else { return None };
            let range = summary.range(id)?;
            self.in_iteration(if stride.constant()? > 0 { &range.high } else { &range.low }, is_second)
        };
        let value = value.eliminated(|(atom, _)| summary.depth(atom), end)?;
        value.greatest(|(atom, _)| summary.limits(atom).filter(|_| !(self.question.can_check)(atom)))
    }

    fn is_never_zero(&self, digit: &Difference) -> bool {
        let is_negative =
            |value: &Difference| self.greatest(value).and_then(|it| it.constant()).is_some_and(|it| it < 0);
        is_negative(digit) || digit.scaled(-1).is_some_and(|negated| is_negative(&negated))
    }

    /// Whether the digit is zero only for counters that are no whole number of steps apart, as in a red-black sweep.
    fn falls_between_steps(&self, digit: &Difference) -> Option<bool> {
        let Question { summary, subject, step, .. } = *self.question;
        let ([start, _], distance) = (summary.ends.get(&subject)?, self.distance()?);
        let gap = [digit.minus(&distance)?, digit.plus(&distance)?].iter().find_map(Difference::constant)?;
        Some(gap % step != 0 && start.value.atoms().all(|atom| self.is_common(atom)))
    }

    /// Nothing if the value is proved positive, or else the assumption that it is. None if that cannot be checked.
    fn assume_positive(&self, value: &Difference) -> Option<Option<Polynomial>> {
        if let Some(number) = value.constant() {
            return (number > 0).then_some(None);
        }
        let value = value
            .atoms()
            .all(|(atom, _)| self.is_common(atom))
            .then(|| value.substituted(|(atom, _)| Polynomial::atom(atom)))??;
        // Each loop around an access has an iteration.
        let ranges =
            self.accesses.iter().flat_map(|access| &access.loops).filter_map(|&id| self.question.summary.range(id));
        let mut spare = ranges.filter_map(|range| value.minus(&range.high)?.plus(&range.low)?.constant());
        if spare.any(|spare| spare > 0) {
            return Some(None);
        }
        let can_check = value.atoms().all(self.question.can_check);
        can_check.then_some(Some(value))
    }

    /// Adds the equation `digit = 0`, by Gaussian elimination.
    fn implies_same_iteration(&mut self, digit: &Difference) -> Option<bool> {
        let equation = self.reduced(digit.clone())?;
        match equation.constant() {
            Some(number) => return Some(number != 0),
            None => self.equations.push(equation),
        }
        Some(self.reduced(self.distance()?)?.is_zero())
    }

    fn reduced(&self, mut value: Difference) -> Option<Difference> {
        loop {
            let Some((leading, size)) = value.leading() else { return Some(value) };
            let pivot =
                self.equations.iter().find_map(|each| Some((each, each.leading().filter(|it| it.0 == leading)?.1)));
            let Some((equation, its_size)) = pivot else { return Some(value) };
            value = value.scaled(its_size)?.plus_times(equation, -size)?;
        }
    }
}
