//! What the translated unit asks of the host: its runtime, its OpenMP, and its tasks.

use super::construct::Kind;
use super::declared::Residence;
use super::host_directives::Around;
use super::{Analysis, Data, Passing, Region};
use crate::sema::model::SymbolId;
use crate::source::{TokenId, TokenRange};
use crate::syntax::ast::{ExprId, StmtId, Storage};
use crate::syntax::directive::{ClauseKind, Directive, DirectiveId, DirectiveKind, Flag, ListClause, ValueClause};
use crate::syntax::walk::Node;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

/// The routines, besides `omp_target_` ones, that must answer for our devices and not for the host compiler's.
const DEVICE_ROUTINES: &str = "get_num_devices get_default_device set_default_device get_initial_device get_device_num \
    is_initial_device set_num_teams get_max_teams set_teams_thread_limit get_teams_thread_limit get_mapped_ptr";

/// `interop` or `dispatch`: something that the host does at once, after what it depends on.
pub struct HostAction {
    pub stmt: StmtId,
    pub device: Option<ExprId>,
    pub dependences: Vec<TokenRange>,
    pub interop: Vec<(InteropAction, ExprId)>,
    pub dispatched: Option<StmtId>,
}

#[derive(Clone, Copy)]
pub enum InteropAction {
    /// With `targetsync`, the object has a queue.
    Init {
        queue: bool,
    },
    Use,
    Destroy,
}

impl HostAction {
    pub(super) fn of(stmt: StmtId, directive: &Directive, dispatched: Option<StmtId>) -> Self {
        let mut host_action = Self { stmt, device: None, dependences: Vec::new(), interop: Vec::new(), dispatched };
        for clause in &directive.clauses {
            match clause.kind {
                ClauseKind::Device { number, .. } => host_action.device = Some(number),
                ClauseKind::Depend { .. } => host_action.dependences.push(clause.tokens),
                ClauseKind::Init { targetsync, object, .. } => {
                    host_action.interop.push((InteropAction::Init { queue: targetsync }, object))
                }
                ClauseKind::Value(ValueClause::Use, object) => host_action.interop.push((InteropAction::Use, object)),
                ClauseKind::Value(ValueClause::Destroy, object) => {
                    host_action.interop.push((InteropAction::Destroy, object))
                }
                _ => {}
            }
        }
        host_action
    }
}

impl Analysis<'_> {
    pub fn all_data(&self) -> impl Iterator<Item = &Data> {
        self.regions.iter().map(|region| &region.data).chain(&self.data)
    }

    pub fn uses_runtime(&self) -> bool {
        let source = self.program.source;
        let is_device_routine =
            |name: &str| name.starts_with("target_") || DEVICE_ROUTINES.split(' ').any(|known| known == name);
        let mut own = source.tokens[source.units[0].ids()].iter().filter(|token| !token.in_system_header);
        self.all_data().next().is_some()
            || !self.consumed.is_empty()
            || !self.host_actions.is_empty()
            // Many host compilers know `taskwait nowait`, so that alone is no reason to need a device's toolchain.
            || self.respelt.iter().any(|(_, host)| host.around != Around::EmptyTask)
            || !self.choices.metadirectives.is_empty()
            || self.joined_names().next().is_some()
            || own.any(|token| token.text.strip_prefix("omp_").is_some_and(is_device_routine))
    }

    /// Whether directives remain outside the code of regions and device functions, which is right without them.
    pub fn needs_host_openmp(&self) -> bool {
        let program = self.program;
        let device_code = self.constructs.values().flat_map(|combined| &combined.constructs).map(|each| each.directive);
        let ours: FxHashSet<DirectiveId> = self
            .all_data()
            .flat_map(|data| data.directives.iter().copied())
            .chain(self.consumed.iter().copied())
            .chain(device_code)
            .collect();
        let is_hosts = |(id, directive): (DirectiveId, &Directive)| {
            let first = directive.tokens.start;
            let acts = !matches!(directive.kind, DirectiveKind::DeclareReduction(_) | DirectiveKind::DeclareSimd);
            acts && !ours.contains(&id)
                && program.source.is_in_first_unit(first)
                && !program.source[first].in_system_header
        };
        // Without its directive, a task would lose the copies that it makes unasked.
        let mut constructs = self.constructs.values().flat_map(|combined| &combined.constructs);
        program.ast.directives.iter().any(is_hosts) || constructs.any(|each| matches!(each.kind, Kind::Task { .. }))
    }

    /// The consumed directives that must go. A header keeps its own if they are all OpenMP 4.5,
    /// which does no harm and spares it being written out.
    pub fn removed_directives(&self) -> Vec<DirectiveId> {
        let source = self.program.source;
        let file_of = |&id: &DirectiveId| source.place_of(self.program.ast.directives[id].tokens.start).file;
        let is_new = |id: &&DirectiveId| {
            let directive = &self.program.ast.directives[**id];
            let is_old_clause = |token| matches!(source[token].text.as_str(), "to" | "link" | "(");
            !matches!(source.spell(directive.name).as_str(), "declare target" | "end declare target")
                || !directive.clauses.iter().all(|clause| is_old_clause(clause.tokens.start))
        };
        let edited: FxHashSet<_> =
            self.consumed.iter().filter(is_new).map(file_of).chain([source.main_files[0]]).collect();
        self.consumed.iter().copied().filter(|id| edited.contains(&file_of(id))).collect()
    }

    /// The `declare target` variables that this unit defines or that its constructs use. Others may
    /// be declared in a header and defined nowhere.
    pub fn resident_variables(&self) -> impl Iterator<Item = (SymbolId, Residence)> {
        let program = self.program;
        let captured = self.regions.iter().flat_map(|region| &region.captures).map(|capture| capture.symbol);
        let used: FxHashSet<SymbolId> =
            captured.chain(self.all_data().flat_map(|data| &data.maps).map(|map| map.root)).collect();
        self.declared.variables.iter().filter_map(move |(&variable, declared)| {
            let symbol = program.symbol(variable);
            let is_defined = symbol.declarators.iter().any(|&(declaration, declarator)| {
                let declaration = &program.ast.declarations[declaration];
                let defines = !matches!(declaration.storage, Some((Storage::Extern, _)))
                    || program.ast.declarators[declarator].initializer.is_some();
                defines && program.source.is_in_first_unit(declaration.tokens.start)
            });
            let is_sized = symbol.declarators.iter().any(|&(declaration, declarator)| {
                let is_here = program.source.is_in_first_unit(program.ast.declarations[declaration].tokens.start);
                is_here
                    && program.model.declared_types.get(declarator).is_some_and(|ty| program.model.layout(ty).is_some())
            });
            let residence = match () {
                _ if declared.link => Residence::Linked,
                _ if is_defined && program.initializer(variable).is_none() => Residence::Zeroed,
                _ => Residence::Initialized,
            };
            let is_wanted = is_defined || is_sized && used.contains(&variable);
            (declared.here && symbol.owner.is_none() && is_wanted).then_some((variable, residence))
        })
    }

    /// The static variables of a function that a `declare target` in it names.
    pub fn resident_locals(&self, directive: &Directive) -> impl Iterator<Item = (SymbolId, Residence)> {
        let lists = [
            (ListClause::Enter, Residence::Initialized),
            (ListClause::Local, Residence::Initialized),
            (ListClause::Link, Residence::Linked),
        ];
        let all = lists.into_iter().flat_map(move |(which, residence)| {
            directive.list(which).filter_map(move |item| Some((self.program.variable(item)?, residence)))
        });
        all.filter(|&(variable, _)| self.program.symbol(variable).owner.is_some())
    }

    /// The variables whose values a deferred region takes at its directive.
    pub fn taken_at_directive(&self, region: &Region) -> IndexSet<SymbolId> {
        let program = self.program;
        let is_value = |symbol: SymbolId| match region.passing(symbol) {
            Some(Passing::Value) => true,
            Some(Passing::Mapped | Passing::Declared | Passing::Table | Passing::DeviceAddress) => false,
            Some(Passing::MappedPointee | Passing::Lookup | Passing::AsIs) | None => {
                program.symbol(symbol).ty.is_scalar()
            }
        };
        let mut all: IndexSet<SymbolId> = region.captures.iter().map(|capture| capture.symbol).collect();
        for kind in region.spine.iter().flat_map(|construct| program.ast.directives[construct.directive].kinds()) {
            if let ClauseKind::NumTeams { upper: value, .. } | ClauseKind::Value(ValueClause::ThreadLimit, value) =
                *kind
            {
                all.extend(self.uses(Node::Expr(value)).into_keys());
            }
        }
        all.retain(|&symbol| is_value(symbol) && !self.declared.threadprivate.contains(&symbol));
        all
    }

    /// An `if` clause that has effects, and that more than one leaf would evaluate.
    pub fn repeated_condition(&self, data: &Data) -> Option<ExprId> {
        let is_combined = data.directives.iter().any(|&id| self.program.ast.directives[id].leaves().len() > 1);
        data.condition.filter(|&condition| is_combined && !self.program.is_pure(condition))
    }

    /// The variables that `allocate` directives of host code align, since few compilers know the clause.
    pub fn alignments(&self) -> impl Iterator<Item = (SymbolId, ExprId)> {
        let program = self.program;
        let aligned = program.ast.directives.values().filter_map(|directive| match &directive.kind {
            DirectiveKind::Allocate(items) => Some((items, directive.value(ValueClause::Align)?)),
            _ => None,
        });
        aligned.flat_map(move |(items, align)| {
            items.iter().filter_map(move |&item| Some((program.variable(item)?, align)))
        })
    }

    /// The word `inoutset` in `depend` clauses. `inout` orders no less, and every compiler has it.
    pub fn inoutsets(&self) -> impl Iterator<Item = TokenId> {
        let program = self.program;
        program.ast.directives.values().flat_map(Directive::kinds).filter_map(move |clause| match *clause {
            ClauseKind::Depend { kind, .. } if program.source[kind].is("inoutset") => Some(kind),
            _ => None,
        })
    }

    /// The condition of its `nowait`.
    pub fn defers_if(&self, data: &Data) -> Option<ExprId> {
        data.directives.iter().find_map(|&id| self.program.ast.directives[id].value(ValueClause::Nowait))
    }

    /// Whether a `target data` waits for the tasks of its statement, as it does from OpenMP 6.0 on.
    pub fn groups_tasks(&self, data: &Data) -> bool {
        let directive = &self.program.ast.directives[data.directives[0]];
        let has_newer_clause =
            !data.dependences.is_empty() || directive.flag(Flag::Nowait) || self.defers_if(data).is_some();
        (directive.name.ids().len() == 1 || has_newer_clause) && !directive.flag(Flag::Nogroup)
    }

    /// The parts of directives that say nothing to a host compiler, which may not know them.
    pub fn hidden_from_host(&self) -> impl Iterator<Item = TokenRange> {
        let directives = || self.program.ast.directives.values();
        let ends = directives().filter(|each| matches!(each.kind, DirectiveKind::EndMetadirective));
        let modifiers = directives().flat_map(|each| &each.clauses).filter_map(|clause| clause.name_modifier);
        let all = ends.map(|end| end.tokens).chain(modifiers.map(|modifier| modifier.tokens));
        all.filter(|tokens| self.program.source.is_in_first_unit(tokens.start))
    }

    /// The names, such as `declare_reduction`, that the host compiler may know only as several words.
    pub fn joined_names(&self) -> impl Iterator<Item = TokenRange> {
        use DirectiveKind::{CancellationPoint, DeclareReduction, DeclareSimd};
        let kept = self
            .program
            .ast
            .directives
            .values()
            .filter(|each| matches!(each.kind, CancellationPoint | DeclareReduction(_) | DeclareSimd));
        kept.map(|each| each.name)
            .filter(|name| name.ids().len() == 1 && self.program.source.is_in_first_unit(name.start))
    }

    pub fn tokens_of(&self, data: &Data) -> TokenRange {
        self.program.ast.stmt(data.stmt).tokens
    }
}
