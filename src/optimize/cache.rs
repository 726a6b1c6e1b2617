//! Cache: a team copies into shared memory what its parallel loops load again and again. That is a table which all
//! teams use, such as the derivative matrix of a spectral-element code, or the block of the team's own element.
//!
//! ```c
//! #pragma omp target teams distribute           the block loads d into d_cache; barrier;
//! for (e ...) {                                 for (e ...) {
//!   #pragma omp parallel for collapse(2)          the block loads its part of u into u_cache; barrier;
//!   for (i ...) for (j ...)                       ...
//!     for (k ...)
//!       sum += d[j * 8 + k] * u[e * 64 + ...];    sum += d_cache[j][k] * u_cache[...];
//! ```

use super::loops::{self, listed};
use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::portable::occurrences;
use super::{Settings, privatize, restrict};
use crate::analysis::accesses::{Access, Atom, LoopId, Polynomial, Root};
use crate::analysis::loops::canonical;
use crate::ir::plan::Plan;
use crate::ir::{Cache, Mapping};
use crate::offload::Analysis;
use crate::offload::construct::{Construct, Kind};
use crate::source::TokenRange;
use crate::syntax::walk::Node;
use indexmap::{IndexMap, IndexSet};

/// With more, few blocks would fit a multiprocessor.
const MOST_BYTES: i128 = 16 << 10;
/// A copy repays its cost if each element is loaded so often.
const LEAST_LOADS: i128 = 3;
/// Of a loop whose subscripts are worked out one by one.
const MOST_ITERATIONS: i128 = 4096;

pub fn run<'a>(analysis: &'a Analysis<'a>, plan: &mut Plan<'a>, settings: Settings) -> Option<()> {
    let shared = loops::spread(plan).filter(|it| it.threads.is_none() && it.tiles.is_none() && !it.sequential)?;
    let suits = settings.is_cuda_like && plan.grid.is_none() && analysis.effects(Node::Stmt(shared.body)).forks;
    let nest = &suits.then(|| Nest::through_parallel_loops(analysis, plan, settings))??;
    let (program, written, parallel) = (nest.program, nest.summary.written(), parallel_loops(nest));
    let mut groups: IndexMap<(Root, Polynomial), Vec<Load>> = IndexMap::new();
    for access in
        nest.summary.accesses.iter().chain(&nest.summary.constants).filter(|it| !written.contains(&it.place.root))
    {
        if let Some((origin, load)) = Load::of(nest, &parallel, access) {
            groups.entry((access.place.root, origin)).or_default().push(load);
        }
    }
    // The team's own arrays come first, since they would otherwise move to device memory.
    let own = nest.changed(nest.body).into_iter().filter_map(|it| program.size_of(&program.symbol(it).ty));
    let taken = own.map(i128::from).sum::<i128>() + privatize::shared_bytes(nest, plan)?;
    let mut room = MOST_BYTES.min(Mapping::SHARED_BYTES - taken);
    let mut caches = Vec::new();
    for ((_, origin), loads) in groups.iter().filter(|(_, loads)| is_worth_it(loads)) {
        let cache = cache(nest, origin, loads).and_then(|cache| {
            let size = i128::from(program.size_of(&cache.ty).unwrap_or(0));
            let rest = Some(room - size * cache.lengths().iter().product::<i128>()).filter(|&rest| rest >= 0);
            room = rest.ok_or_else(|| format!("`{}` is too large for shared memory", program.name(cache.base)))?;
            Ok(cache)
        });
        caches.extend(cache.inspect_err(|reason| plan.remarks.push(Pass::Cache.refused(reason))));
    }
    caches.first()?;
    restrict::find(nest).inspect_err(|reason| plan.remarks.push(Pass::Cache.refused(reason))).ok()?.assume(plan);
    let names = listed(caches.iter().map(|it| program.name(it.base)).collect::<IndexSet<_>>());
    plan.remarks.push(Pass::Cache.made(format!("a team keeps what it rereads of {names} in shared memory")));
    plan.caches = caches;
    Some(())
}

/// Each `parallel for`, with its loop whose neighbouring iterations go to neighbouring threads.
fn parallel_loops(nest: &Nest) -> Vec<(TokenRange, LoopId)> {
    let mut all = Vec::new();
    nest.program.ast.walk(Node::Stmt(nest.body), &mut |node| {
        let Node::Stmt(stmt) = node else { return false };
        let Some([Construct { kind: Kind::Parallel { .. }, .. }, last]) =
            nest.analysis.constructs.get(&stmt).map(|it| &it.constructs[..])
        else {
            return true;
        };
        all.extend(last.kind.nest().last().map(|fastest| (nest.tokens(stmt), fastest.stmt)));
        false
    });
    all
}

/// A load in a parallel loop. Its offset is linear in counters of constant range, and in their digits.
struct Load<'n> {
    access: &'n Access,
    offset: Polynomial,
    /// The least offset and the greatest.
    ends: [i128; 2],
    /// How often an iteration of the `distribute` makes it, at most.
    count: i128,
    /// The distance between the elements of neighbouring threads.
    stride: i128,
}

impl<'n> Load<'n> {
    /// Also gives the subscript from which the offset counts.
    fn of(nest: &Nest, parallel: &[(TokenRange, LoopId)], access: &'n Access) -> Option<(Polynomial, Self)> {
        let &(whole, fastest) = parallel.iter().find(|it| access.loops.contains(&it.1))?;
        let is_plain = nest.program.is_pure(access.expr) && access.place.subscripts().all(|index| !index.wraps);
        let index = occurrences(nest, &[access]).filter(|_| is_plain).and_then(|_| nest.flat_index(access))?;
        let is_inner = |atom| loop_of(nest, atom).is_some_and(|id| !nest.axes.contains(&id));
        let outer = index.substituted(|it| if is_inner(it) { Polynomial::number(0) } else { Polynomial::atom(it) })?;
        let origin = outer.minus(&outer.substituted(|_| Polynomial::number(0))?)?;
        let offset = index.minus(&origin)?;
        // Only the team's first thread is sure to have the counter of a sequential loop around the parallel one.
        let is_own =
            |atom| loop_of(nest, atom).is_some_and(|id| access.loops.contains(&id) && whole.contains(nest.tokens(id)));
        offset.atoms().all(is_own).then_some(())?;
        let count = nest.inner_loops(access).try_fold(1i128, |all, id| {
            all.checked_mul(nest.summary.length(id).and_then(|it| it.constant()).unwrap_or(LEAST_LOADS))
        })?;
        let (ends, steps) = (ends(nest, &offset)?, values(nest, &offset, fastest).unwrap_or_default());
        let stride = steps.get(1).map_or(0, |second| (second - steps[0]).abs());
        Some((origin, Self { access, offset, ends, count, stride }))
    }

    /// Whether each iteration of the `distribute` makes it at all of its offsets.
    fn is_sure(&self, nest: &Nest) -> bool {
        let runs_in_full = |id| {
            canonical(nest.program, id).is_ok_and(|each| each.stride(nest.program) == 1)
                && nest.summary.length(id).and_then(|it| it.constant()) > Some(0)
                && !nest.summary.uncertain.contains(&id)
        };
        !self.access.is_conditional && nest.inner_loops(self.access).all(runs_in_full)
    }
}

/// The loop of a counter, or of a digit of one.
fn loop_of(nest: &Nest, atom: Atom) -> Option<LoopId> {
    match atom {
        Atom::Counter(id) => Some(id),
        Atom::Term(term) => {
            let form = nest.digit(atom).and(nest.summary.terms[term].form.as_ref())?;
            loop_of(nest, form.operands[0].value.atoms().next()?)
        }
        Atom::Variable(_) => None,
    }
}

/// For each iteration of a short loop, the sum of those terms of a linear value that depend on its counter.
fn values(nest: &Nest, value: &Polynomial, id: LoopId) -> Option<Vec<i128>> {
    let (range, mut own) = (nest.summary.range(id)?, Vec::new());
    for (atoms, factor) in value.terms() {
        match *atoms {
            [atom] if loop_of(nest, atom) == Some(id) => own.push((nest.digit(atom)?, i64::try_from(factor).ok()?)),
            [] | [_] => {}
            _ => return None,
        }
    }
    let [low, high] = [range.low.constant()?, range.high.constant()?].map(i32::try_from);
    let counters =
        Some(i128::from(low.ok()?)..=high.ok()?.into()).filter(|all| all.end() - all.start() < MOST_ITERATIONS)?;
    Some(
        counters
            .map(|counter| own.iter().map(|&(digit, factor)| digit.at(counter) * i128::from(factor)).sum())
            .collect(),
    )
}

/// The least and the greatest value. None unless it depends only on loops of constant range.
fn ends(nest: &Nest, value: &Polynomial) -> Option<[i128; 2]> {
    let loops: IndexSet<LoopId> = value.atoms().map(|atom| loop_of(nest, atom)).collect::<Option<_>>()?;
    let constant = value.substituted(|_| Polynomial::number(0))?.constant()?;
    loops.into_iter().try_fold([constant; 2], |[low, high], id| {
        let all = values(nest, value, id)?;
        Some([low.checked_add(*all.iter().min()?)?, high.checked_add(*all.iter().max()?)?])
    })
}

/// The least and the greatest offset of any of the loads.
fn extremes(loads: &[Load]) -> [i128; 2] {
    loads.iter().fold(loads[0].ends, |[low, high], load| [low.min(load.ends[0]), high.max(load.ends[1])])
}

fn is_worth_it(loads: &[Load]) -> bool {
    let ([low, high], count) = (extremes(loads), loads.iter().fold(0i128, |all, it| all.saturating_add(it.count)));
    let least = if loads.iter().any(|it| it.stride > 1) { 1 } else { LEAST_LOADS };
    high.checked_sub(low).is_some_and(|span| span > 0 && span < count / least)
}

fn cache(nest: &Nest, origin: &Polynomial, loads: &[Load]) -> Result<Cache, Refusal> {
    let (program, access, [low, high]) = (nest.program, loads[0].access, extremes(loads));
    let name = nest.root_name(access.place.root);
    // An array that has both ends has all between them.
    let has_end = |at: usize| loads.iter().any(|it| it.ends[at] == [low, high][at] && it.is_sure(nest));
    Pass::Cache
        .require((!has_end(0) || !has_end(1)).then(|| format!("the loads of `{name}` are under a condition")))?;
    let found = || {
        let base = access.place.root.variable().filter(|&it| !nest.declares(nest.body, it))?;
        let offsets = loads.iter().map(|it| it.offset.minus(&Polynomial::number(low))).collect::<Option<Vec<_>>>()?;
        let stride = loads.iter().map(|it| it.stride).max().filter(|&it| it > 1 && it % 2 == 0);
        let in_rows = |row| Some((row, offsets.iter().map(|it| split(nest, it, row)).collect::<Option<Vec<_>>>()?));
        let (row, subscripts) = stride.and_then(in_rows).unzip();
        let subscripts = subscripts.unwrap_or_else(|| offsets.into_iter().map(|it| vec![it]).collect());
        let all_named = |own: &Vec<Polynomial>| own.iter().map(|it| nest.with_names(it)).collect::<Option<Vec<_>>>();
        let subscripts = subscripts.iter().map(all_named).collect::<Option<Vec<_>>>()?;
        Some(Cache {
            base,
            ty: program.ty(access.expr).unqualified(),
            start: nest.with_names(&origin.plus(&Polynomial::number(low))?)?,
            is_common: nest.axes.iter().all(|&axis| origin.atoms().all(|atom| !nest.summary.varies(atom, axis))),
            length: high - low + 1,
            row,
            loads: loads.iter().map(|it| it.access.expr).zip(subscripts).collect(),
        })
    };
    found().ok_or_else(|| format!("the subscripts of `{name}` depend on more than counters"))
}

/// The row and the column of an offset, where rows have this length. None if the column may run into another row.
fn split(nest: &Nest, offset: &Polynomial, length: i128) -> Option<Vec<Polynomial>> {
    let term = |(atoms, factor): (&[Atom], i128)| match *atoms {
        [atom] if factor % length == 0 => Polynomial::atom(atom).scaled(factor / length),
        _ => Some(Polynomial::number(0)),
    };
    let row = offset.terms().try_fold(Polynomial::number(0), |sum, each| sum.plus(&term(each)?))?;
    let [low, high] = ends(nest, &offset.plus_times(&row, -length)?)?;
    let row = row.plus(&Polynomial::number(low.div_euclid(length)))?;
    (low.div_euclid(length) == high.div_euclid(length)).then_some(vec![row.clone(), offset.plus_times(&row, -length)?])
}
