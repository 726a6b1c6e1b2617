//! Warnings for legal but mistaken code. Each speaks only when the unit shows the mistake: what
//! an unseen caller or an alias could put right is left alone.

mod accesses;
mod catalogue;
mod copies;
mod extents;
mod lost;
mod places;
mod pointers;
mod presence;
mod races;
mod unwritten;
pub mod versions;
mod world;

pub use catalogue::{Lint, WARNINGS, Warning, is_silenced};

use super::{Analysis, Data, Region};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::FunctionId;
use crate::syntax::directive::DirectiveId;
use accesses::Accesses;
use indexmap::IndexMap;
use presence::{Presence, Residence};
use world::World;

/// In the code that `keeps_data` lists, arrays stay on the device whatever the maps say.
pub fn check(analysis: &Analysis, keeps_data: &[TokenRange]) -> Vec<Diagnostic> {
    let mut functions: IndexMap<FunctionId, (Vec<&Region>, Vec<&Data>)> = IndexMap::new();
    analysis.regions.iter().for_each(|region| functions.entry(region.data.function).or_default().0.push(region));
    analysis.data.iter().for_each(|data| functions.entry(data.function).or_default().1.push(data));
    // The host's part in the middle of a region could put anything right.
    functions
        .retain(|_, (regions, _)| regions.iter().all(|region| !analysis.reversals.contains_key(&region.data.stmt)));
    let world = World::of(analysis);
    let mut found = Vec::new();
    for (id, (regions, data)) in functions {
        let accesses = Accesses::of(analysis, id);
        let presence = Presence::new(analysis, &world, &accesses, id, &regions, &data);
        let function = Function { analysis, program: analysis.program, accesses: &accesses, presence: &presence };
        for region in regions {
            let lost = lost::scalars(function, region);
            // A lost sum is one mistake, though its threads race too.
            let is_new = |race: &Diagnostic| lost.iter().all(|other| other.labels[0].0 != race.labels[0].0);
            found.extend(races::check(function, region).into_iter().filter(is_new));
            found.extend(lost);
            found.extend(pointers::check(function, region));
        }
        for residence in presence.residences() {
            found.extend(unwritten::check(function, residence));
            found.extend(lost::changes(function, residence));
            found.extend(extents::check(function, residence));
        }
        found.extend(copies::check(function, keeps_data));
    }
    found
}

/// What is known of one host function that holds device constructs.
#[derive(Clone, Copy)]
struct Function<'a> {
    analysis: &'a Analysis<'a>,
    program: Program<'a>,
    accesses: &'a Accesses,
    presence: &'a Presence<'a>,
}

impl Function<'_> {
    fn name_of(self, data: &Data) -> TokenRange {
        self.program.ast.directives[data.directives[0]].name
    }

    /// The list item, or for an implicit map its directive.
    fn clause_of(self, residence: &Residence) -> TokenRange {
        if residence.map.implicit { self.name_of(residence.data) } else { residence.map.at }
    }
}

pub fn shared_counter(program: Program, counter: SymbolId, at: TokenRange, directive: DirectiveId) -> Diagnostic {
    let name = program.name(counter);
    Lint::SharedCounter
        .at(at, format!("the loop counter `{name}` is shared by all threads; it is made private"))
        .label(program.ast.directives[directive].name, format!("`{name}` is declared outside this construct"))
        .help(format!("add `private({name})`, or declare it in the loop"))
}
