//! Finds the record of an array that an iteration has to itself, and whether it has to be loaded and stored.

use super::limits::{Limits, MOST_BYTES};
use crate::analysis::accesses::{Access, Atom, Integer, LoopId, Part, Place, Polynomial, Range};
use crate::analysis::loops::canonical;
use crate::analysis::polynomial;
use crate::ir::build::array;
use crate::ir::code::Value;
use crate::ir::launch::Check;
use crate::ir::{Record, RecordRow, Slot};
use crate::optimize::bundle::{WIDEST, bytes, whole};
use crate::optimize::footprints;
use crate::optimize::loops::SECTOR_BYTES;
use crate::optimize::nest::Nest;
use crate::optimize::pass::{Pass, Refusal};
use crate::optimize::portable::{Portable, occurrences};
use crate::sema::model::{Layout, SymbolId};
use crate::sema::types::{Length, Type, TypeKind};

/// The most iterations of the loops around an access that are gone through.
const MOST_INSTANCES: usize = 1024;
/// A row of variable length is reasoned about as one of this length, which has a first, a middle and a last element.
const SAMPLE_LENGTH: i128 = 3;

pub struct Found {
    pub record: Record,
    pub variable_length: Option<Polynomial>,
    pub checks: Vec<Check>,
}

/// An access, and the way to it from its record.
type Member<'n> = (&'n Access, Vec<Part>);

/// `accesses` are all those to one array. None unless they would otherwise touch each sector three times or more.
pub fn find(nest: &Nest, portable: &Portable, limits: &Limits, axis: LoopId, accesses: &[&Access]) -> Option<Found> {
    let is_plain = |it: &&Access| {
        !it.in_callee && !it.is_atomic && nest.program.is_pure(it.expr) && it.place.subscripts().all(|it| !it.wraps)
    };
    let is_outer = |id: &LoopId| *id != axis && nest.axes.contains(id);
    let is_steady = |atom| !matches!(atom, Atom::Term(term) if !nest.summary.terms[term].loops.iter().all(is_outer));
    accesses.iter().all(|it| is_plain(it) && it.place.atoms().all(is_steady)).then_some(())?;
    let array = Array { nest, portable, limits, axis, accesses };
    array.structs().or_else(|| array.rows())
}

/// Whether a counter goes up to the end of a row of this length, from its first element or its second.
pub fn is_within(range: &Range, length: &Polynomial) -> bool {
    matches!(range.low.constant(), Some(0 | 1)) && length.minus(&range.high) == Some(Polynomial::number(1))
}

struct Array<'n> {
    nest: &'n Nest<'n>,
    portable: &'n Portable<'n>,
    limits: &'n Limits,
    axis: LoopId,
    accesses: &'n [&'n Access],
}

/// What an iteration does with the bytes of its record.
struct Usage {
    touched: Vec<bool>,
    sure: Vec<bool>,
    stores: Vec<std::ops::Range<u64>>,
    is_loaded: bool,
}

impl Usage {
    fn is_stored(&self) -> bool {
        !self.stores.is_empty()
    }
}

impl Array<'_> {
    fn structs(&self) -> Option<Found> {
        let (nest, program, first) = (self.nest, self.nest.program, self.accesses[0]);
        let depth = 1 + first.place.path.iter().position(|part| {
            matches!(part, Part::Index(index) if index.value.atoms().any(|atom| atom == Atom::Counter(self.axis)))
        })?;
        let element = Place { root: first.place.root, path: first.place.path[..depth].to_vec() };
        let is_alone = element.step(self.axis) == Some(1)
            && element.atoms().all(|atom| !matches!(atom, Atom::Counter(id) if self.is_inner(id)));
        let (mut members, mut slots) = (Vec::new(), Vec::new());
        for &access in self.accesses.iter().filter(|_| is_alone) {
            let path = access.place.path.strip_prefix(&element.path[..])?;
            let (expr, is_pointer) = whole(program, access.expr, path.len())?;
            slots.push((expr, if is_pointer { Slot::Address } else { Slot::Struct }));
            members.push((access, path.to_vec()));
        }
        let (start, slot) = slots.iter().find(|it| self.portable.counters(it.0).is_some())?.clone();
        let ty =
            if matches!(slot, Slot::Address) { program.ty(start).pointee()? } else { program.ty(start) }.unqualified();
        let Layout { size, align } = program.model.layout(&ty)?;
        let is_plain = ty.is_record() && is_assignable(nest, &ty) && i128::from(size) <= MOST_BYTES;
        let usage = self.usage(&ty, &members, None).filter(|_| is_plain && (4..=WIDEST).contains(&align))?;
        let touched = usage.touched.iter().filter(|&&it| it).count() as u64;
        // Bundle loads 16 bytes at a time well enough, but its stores would each fill half a sector.
        let gains = match size % WIDEST {
            0 => size > WIDEST && usage.is_stored(),
            _ => size.min(SECTOR_BYTES).min(touched) >= 3 << size.trailing_zeros(),
        };
        (gains && 2 * touched > size).then_some(())?;
        let is_partial = usage.is_stored() && usage.sure.contains(&false);
        // A change of one member would store its neighbour in the same piece too.
        let splits_pieces = usage.stores.iter().any(|it| it.start % align != 0 || it.end % align != 0);
        Pass::Coalesce.require((!usage.sure.contains(&true) || is_partial && splits_pieces).then(Refusal::new)).ok()?;
        let (is_loaded, is_stored) = (usage.is_loaded, usage.is_stored());
        let (base, start) = (nest.base(first)?, (start, slot));
        let record =
            Record { base, ty, row: None, start, counters: Vec::new(), slots, is_loaded, is_stored, is_partial };
        Some(Found { record, variable_length: None, checks: Vec::new() })
    }

    fn rows(&self) -> Option<Found> {
        let (nest, program, counter) = (self.nest, self.nest.program, Atom::Counter(self.axis));
        let (base, _) = occurrences(nest, self.accesses)?;
        let ty = program.ty(self.accesses[0].expr).unqualified();
        let size = program.size_of(&ty).filter(|size| [4, 8].contains(size))?;
        let indices: Vec<Polynomial> = self.accesses.iter().map(|it| nest.flat_index(it)).collect::<Option<_>>()?;
        let length = indices[0].stride(counter)?;
        let (sample, room, value) = match (length.constant(), length.atoms().next()) {
            (Some(length), _) if (2..=MOST_BYTES / i128::from(size)).contains(&length) => {
                (length, length | 1, Value::Int(length))
            }
            (None, Some(atom @ Atom::Variable(variable))) if length == Polynomial::atom(atom) => {
                (SAMPLE_LENGTH, self.limits.room, Value::Symbol(variable))
            }
            _ => return None,
        };
        let variable_length = length.constant().is_none().then(|| length.clone());
        let is_inner = |atom| matches!(atom, Atom::Counter(id) if self.is_inner(id));
        let origin = indices[0]
            .substituted(|atom| if is_inner(atom) { Polynomial::number(0) } else { Polynomial::atom(atom) })?;
        let offsets: Vec<Polynomial> = indices.iter().map(|it| it.minus(&origin)).collect::<Option<_>>()?;
        // The row starts at the least element that an access touches.
        let lows: Vec<_> = offsets.iter().map(|it| self.least(it, variable_length.as_ref())).collect::<Option<_>>()?;
        let least = lows.iter().map(|it| it.0).min()?;
        let mut starts = self.accesses.iter().zip(lows).filter(|it| it.1.0 == least);
        let (start, (_, counters)) = starts.find(|(access, (_, given))| {
            let is_given = |&it: &SymbolId| {
                nest.axes.iter().any(|id| nest.summary.loops[id].0 == it) || given.iter().any(|own| own.0 == it)
            };
            self.portable.counters(access.expr).is_some_and(|named| named.iter().all(is_given))
        })?;
        let (mut members, mut slots) = (Vec::new(), Vec::new());
        for (&access, offset) in self.accesses.iter().zip(offsets) {
            let value = offset.minus(&Polynomial::number(least))?;
            let is_own = |atom| matches!(atom, Atom::Counter(id) if self.is_inner(id) && access.loops.contains(&id));
            let named = nest.with_names(&value).filter(|_| value.atoms().all(is_own))?;
            let is_counter = |atom| value == Polynomial::atom(atom) && self.is_over_row(atom, variable_length.as_ref());
            (variable_length.is_none() || value.is_zero() || value.atoms().any(is_counter)).then_some(())?;
            slots.push((access.expr, Slot::Number(named)));
            members.push((access, vec![Part::Index(Integer { value, wraps: false })]));
        }
        let usage = self.usage(&array(&ty, &[sample]), &members, variable_length.as_ref())?;
        let is_sure = !usage.sure.contains(&false);
        let is_partial = usage.is_stored() && !is_sure;
        let touched = usage.touched.iter().filter(|&&it| it).count();
        (2 * touched > usage.touched.len() && !(is_partial && variable_length.is_some())).then_some(())?;
        let row_bytes = size * sample as u64;
        let has_loops = self.accesses.iter().any(|it| nest.inner_loops(it).next().is_some());
        let piece = if has_loops || !is_sure { size } else { WIDEST.min(1 << row_bytes.trailing_zeros()) };
        (row_bytes.min(SECTOR_BYTES) >= 3 * piece).then_some(())?;
        // The array may end at any number that the iteration does not touch, unless the launch finds it all there.
        let checks = match Pass::Coalesce.require((!is_sure).then(Refusal::new)) {
            Ok(()) => Vec::new(),
            Err(_) if usage.touched.ends_with(&[true]) => footprints::presence(nest, [start.place.root])?,
            Err(_) => self.presence(start, &origin.plus(&Polynomial::number(least - 1))?.plus(&length)?)?,
        };
        let (is_loaded, is_stored) = (usage.is_loaded, usage.is_stored());
        let may_be_long = variable_length.is_some() && self.limits.longest > room;
        let row = Some(RecordRow { length: value, room, may_be_long });
        let start = (start.expr, Slot::Number(polynomial::Polynomial::number(0)));
        Some(Found {
            record: Record { base, ty, row, start, counters, slots, is_loaded, is_stored, is_partial },
            variable_length,
            checks,
        })
    }

    /// The checks that all rows exist, up to a last element that has this subscript and that no access touches.
    fn presence(&self, start: &Access, last: &Polynomial) -> Option<Vec<Check>> {
        (start.place.path.len() == 1).then_some(())?;
        let (mut nest, root) = (self.nest.clone(), start.place.root);
        let path = vec![Part::Index(Integer { value: last.clone(), wraps: false })];
        nest.summary.accesses.push(Access { place: Place { root, path }, ..start.clone() });
        footprints::presence(&nest, [root])
    }

    fn is_inner(&self, id: LoopId) -> bool {
        !self.nest.axes.contains(&id)
    }

    fn is_over_row(&self, counter: Atom, length: Option<&Polynomial>) -> bool {
        let Atom::Counter(id) = counter else { return false };
        self.nest.summary.range(id).zip(length).is_some_and(|(range, length)| is_within(range, length))
    }

    /// The least and the greatest value of an inner counter.
    fn ends(&self, id: LoopId, length: Option<&Polynomial>) -> Option<[i128; 2]> {
        let range = self.nest.summary.range(id)?;
        let is_over_row = self.is_over_row(Atom::Counter(id), length);
        let ends = [range.low.constant()?, if is_over_row { SAMPLE_LENGTH - 1 } else { range.high.constant()? }];
        (0..self.limits.longest).contains(&(ends[1] - ends[0])).then_some(ends)
    }

    /// The least value of an offset, and the values of the inner counters that give it.
    fn least(&self, offset: &Polynomial, length: Option<&Polynomial>) -> Option<(i128, Vec<(SymbolId, i128)>)> {
        let (mut least, mut counters) = (0i128, Vec::new());
        for (atoms, factor) in offset.terms() {
            let value = match *atoms {
                [] => 1,
                [Atom::Counter(id)] if self.is_inner(id) => {
                    let value = self.ends(id, length)?[usize::from(factor < 0)];
                    counters.push((self.nest.summary.loops[&id].0, value));
                    value
                }
                _ => return None,
            };
            least = least.checked_add(value.checked_mul(factor)?)?;
        }
        Some((least, counters))
    }

    /// The path for each value of the inner counters in it.
    fn paths(&self, path: Vec<Part>, length: Option<&Polynomial>) -> Option<Vec<Vec<Part>>> {
        let mut all = vec![Place { root: self.accesses[0].place.root, path }];
        for &id in self.nest.summary.loops.keys().filter(|&&id| self.is_inner(id)) {
            if all[0].atoms().any(|atom| atom == Atom::Counter(id)) {
                let [low, high] = self.ends(id, length).filter(|_| all.len() <= MOST_INSTANCES)?;
                let values = |place| {
                    (low..=high).map(move |value| Place::at(place, Atom::Counter(id), &Polynomial::number(value)))
                };
                all = all.iter().flat_map(values).collect::<Option<_>>()?;
            }
        }
        Some(all.into_iter().map(|place| place.path).collect())
    }

    /// None unless every access stays within the record.
    fn usage(&self, ty: &Type, members: &[Member], length: Option<&Polynomial>) -> Option<Usage> {
        let (nest, program) = (self.nest, self.nest.program);
        let nothing = vec![false; program.size_of(ty)? as usize];
        let runs_in_full = |id| {
            let steps_by_one = canonical(program, id).is_ok_and(|it| it.stride(program) == 1);
            let is_known = self.ends(id, length).is_some() || self.limits.rereads.contains_key(&id);
            steps_by_one && is_known && !nest.summary.uncertain.contains(&id)
        };
        let mut usage = Usage { touched: nothing.clone(), sure: nothing, stores: Vec::new(), is_loaded: false };
        let mut sure_stores: Vec<(&Access, Vec<usize>)> = Vec::new();
        for (access, path) in members {
            let ranges = self.paths(path.clone(), length)?.into_iter().map(|path| bytes(program, ty, &path));
            let ranges = ranges.collect::<Option<Vec<_>>>()?;
            let own: Vec<usize> = ranges.iter().cloned().flatten().map(|it| it as usize).collect();
            usage.stores.extend(ranges.into_iter().filter(|_| access.stores));
            // A store in a loop around both has so far made only what this iteration of that loop makes.
            let is_over = |store: &Access| !nest.inner_loops(store).any(|id| access.loops.contains(&id));
            let has_set = |byte| {
                sure_stores.iter().any(|(it, bytes)| bytes.contains(byte) && (it.place == access.place || is_over(it)))
            };
            usage.is_loaded |= access.loads && !own.iter().all(has_set);
            let is_sure = !access.is_conditional && nest.inner_loops(access).all(runs_in_full);
            own.iter().for_each(|&byte| (usage.touched[byte], usage.sure[byte]) = (true, usage.sure[byte] || is_sure));
            sure_stores.extend((is_sure && access.stores).then_some((*access, own)));
        }
        usage.is_loaded |= (0..usage.sure.len()).any(|byte| sure_stores.iter().all(|it| !it.1.contains(&byte)));
        Some(usage)
    }
}

/// Whether C++ lets shared memory hold the type, which it does not if a member is `const`.
fn is_assignable(nest: &Nest, ty: &Type) -> bool {
    let is_own = ty.same(&ty.unqualified());
    match &ty.kind {
        TypeKind::Array(element, Length::Fixed(..)) => is_own && is_assignable(nest, element),
        &TypeKind::Record(tag) => {
            is_own && nest.program.model.tags[tag].members.iter().all(|it| is_assignable(nest, &it.ty))
        }
        _ => is_own && (ty.is_integer() || ty.is_float()),
    }
}
