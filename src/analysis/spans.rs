//! The elements of an array that code may touch, as one interval.
//!
//! ```c
//! for (i = 1; i < n - 1; i++)
//!   for (j = 0; j < m; j++)
//!     ... a[(i - 1) * m + j] + a[(i + 1) * m + j] ...        // from 0 to n * m - 1
//! ```

use super::accesses::{Access, Atom, Integer, Part, Polynomial, Range, Root, Summary};
use std::collections::BTreeSet;

pub struct Span {
    /// Holds every first subscript, and perhaps more.
    pub range: Range,
    /// It is right if these are positive. They are factors of strides.
    pub assumed: BTreeSet<Atom>,
}

pub fn of(summary: &Summary, root: Root) -> Option<Span> {
    let accesses: Vec<&Access> = summary.accesses.iter().filter(|access| access.place.root == root).collect();
    if summary.is_partial || summary.lent.get(&root) == Some(&true) {
        return None;
    }
    // A loop around all of the accesses has an iteration, or else no span is wrong.
    let common = accesses.first()?.loops.iter().filter(|id| accesses.iter().all(|access| access.loops.contains(id)));
    let proved: BTreeSet<Atom> = common.filter_map(|&id| positive_bound(summary.range(id)?)).collect();
    let mut search = Search { summary, positive: proved.clone() };
    let ranges = accesses.iter().map(|access| search.range(access)).collect::<Option<Vec<_>>>()?;
    let low = extreme(ranges.iter().map(|range| &range.low), |a, b| search.is_at_most(a, b))?;
    let high = extreme(ranges.iter().map(|range| &range.high), |a, b| search.is_at_most(b, a))?;
    Some(Span { range: Range { low, high }, assumed: &search.positive - &proved })
}

/// The values of a later subscript. None if they depend on the sign of a stride.
pub fn of_subscript(summary: &Summary, index: &Integer) -> Option<Range> {
    let mut search = Search { summary, positive: BTreeSet::new() };
    let range = Range { low: search.end(&index.value, false)?, high: search.end(&index.value, true)? };
    (!index.wraps && search.positive.is_empty()).then_some(range)
}

/// Bounds of several values. Each value is at least one of the `least`, and at most one of the `greatest`.
pub struct Extremes {
    pub least: Vec<Polynomial>,
    pub greatest: Vec<Polynomial>,
    /// As for a [`Span`].
    pub assumed: BTreeSet<Atom>,
}

pub fn extremes<'p>(summary: &Summary, values: impl Iterator<Item = &'p Polynomial>) -> Option<Extremes> {
    let (mut search, mut ends) = (Search { summary, positive: BTreeSet::new() }, [BTreeSet::new(), BTreeSet::new()]);
    for value in values {
        ends[0].insert(search.end(value, false)?);
        ends[1].insert(search.end(value, true)?);
    }
    let is_below = |a, b| a != b && search.is_at_most(a, b);
    let [lows, highs] = &ends;
    let least = lows.iter().filter(|low| !lows.iter().any(|other| is_below(other, low))).cloned().collect();
    let greatest = highs.iter().filter(|high| !highs.iter().any(|other| is_below(high, other))).cloned().collect();
    (!summary.is_partial).then_some(Extremes { least, greatest, assumed: search.positive })
}

/// The value that comes before all others.
fn extreme<'p>(
    mut all: impl Iterator<Item = &'p Polynomial> + Clone,
    precedes: impl Fn(&Polynomial, &Polynomial) -> bool,
) -> Option<Polynomial> {
    let best = all.clone().reduce(|best, other| if precedes(other, best) { other } else { best })?;
    all.all(|other| precedes(best, other)).then(|| best.clone())
}

/// The atom that is at least 1 if the range is not empty.
fn positive_bound(range: &Range) -> Option<Atom> {
    let length = range.high.minus(&range.low)?;
    let atom = length.atoms().next()?;
    (length.minus(&Polynomial::atom(atom))?.constant()? < 0).then_some(atom)
}

struct Search<'a> {
    summary: &'a Summary,
    positive: BTreeSet<Atom>,
}

impl Search<'_> {
    /// Given what the search has assumed so far.
    fn is_at_most(&self, value: &Polynomial, other: &Polynomial) -> bool {
        other.minus(value).is_some_and(|room| room.is_never_negative(|atom| self.positive.contains(&atom)))
    }

    fn range(&mut self, access: &Access) -> Option<Range> {
        let [Part::Index(first), rest @ ..] = &access.place.path[..] else { return None };
        // `s->tail[k]` and `a[0][k]` may run past the first element.
        let may_overrun = first.value.constant().is_some() && rest.iter().any(|part| matches!(part, Part::Index(_)));
        if first.wraps || may_overrun || rest.iter().any(|part| matches!(part, Part::Unknown(_))) {
            return None;
        }
        Some(Range { low: self.end(&first.value, false)?, high: self.end(&first.value, true)? })
    }

    /// The least or the greatest value.
    fn end(&mut self, value: &Polynomial, is_greatest: bool) -> Option<Polynomial> {
        let summary = self.summary;
        let end = |counter, stride: &Polynomial| {
            let Atom::Counter(id) = counter else { return None };
            // A loop that is left early may have any bound, such as `LONG_MAX`.
            let range = summary.range(id).filter(|_| !summary.uncertain.contains(&id))?;
            let is_fixed = |atom| !matches!(atom, Atom::Counter(_));
            let rises = stride.is_never_negative(is_fixed);
            (rises || stride.scaled(-1)?.is_never_negative(is_fixed)).then_some(())?;
            self.positive.extend(stride.atoms());
            Some(if rises == is_greatest { &range.high } else { &range.low }.clone())
        };
        value.eliminated(|atom| summary.depth(atom), end)
    }
}
