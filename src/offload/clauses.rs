//! Which clauses each directive takes. A clause that is not listed here is an error, never ignored.

use super::maps;
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema;
use crate::sema::model::SymbolId;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::directive::{
    Clause, ClauseKind, Directive, DirectiveId, DirectiveKind, Flag, Leaf, ListClause, ValueClause,
};
use crate::syntax::walk::Node;

/// Reports the clauses that do not belong, and the names in them that are not declared.
pub fn check(program: Program, id: DirectiveId, faults: &mut Vec<Diagnostic>) {
    let directive = &program.ast.directives[id];
    let title = program.source.spell(directive.name);
    for (position, clause) in directive.clauses.iter().enumerate() {
        let at = TokenRange::single(clause.tokens.start);
        let name = name_of(program, clause);
        if let Some(leaf) = clause.leaf().filter(|&leaf| !takes(leaf, name)) {
            faults.push(Diagnostic::error(at, format!("`{name}` is not a clause of `{}`", leaf.spelling())));
        } else if !accepted(directive).any(|names| names.split(' ').any(|known| known == name))
            && !shares_what_is_mapped(program, directive, clause)
        {
            faults.push(Diagnostic::error(at, format!("`{name}` is not a clause that `{title}` takes on a device")));
        } else if ONLY_ONCE.contains(&name)
            && directive.clauses[..position].iter().any(|earlier| name_of(program, earlier) == name)
        {
            faults.push(Diagnostic::error(at, format!("`{name}` appears twice")));
        } else if let ClauseKind::Allocate { align: Some(align), .. } = clause.kind {
            faults.push(unaligned(program, align));
        } else if let ClauseKind::If { modifier: Some(modifier), .. } = clause.kind
            && !title.replace('_', " ").contains(&program.source.spell(modifier).replace('_', " "))
        {
            faults.push(Diagnostic::error(
                modifier,
                format!("`{}` is no part of `{title}`", program.source.spell(modifier)),
            ));
        }
    }
    program.any_expr(Node::Directive(id), |expr| {
        if let ExprKind::Name(token) = *program.kind(expr)
            && program.model.referent(expr).is_none()
            && !program.source[token].text.starts_with("omp_")
        {
            faults.push(sema::undeclared(program.source, program.model, token));
        }
        false
    });
}

/// A variable that `target` maps is shared already, so programs get away with saying so.
fn shares_what_is_mapped(program: Program, directive: &Directive, clause: &Clause) -> bool {
    let is_mapped = |&item: &ExprId| {
        directive.kinds().any(
            |kind| matches!(kind, ClauseKind::Map(map) if map.items.iter().any(|&other| program.alike(item, other))),
        )
    };
    directive.has(Leaf::Target)
        && matches!(&clause.kind, ClauseKind::List(ListClause::Shared, items) if items.iter().all(is_mapped))
}

pub fn unaligned(program: Program, align: ExprId) -> Diagnostic {
    Diagnostic::error(program.at(align), "`align` is not supported in device code")
        .help("declare the variable with `_Alignas`")
}

const ONLY_ONCE: [&str; 9] =
    ["device", "collapse", "num_teams", "num_threads", "thread_limit", "schedule", "dist_schedule", "default", "bind"];

pub fn name_of<'a>(program: Program<'a>, clause: &Clause) -> &'a str {
    &program.source[clause.tokens.start].text
}

pub fn takes(leaf: Leaf, clause: &str) -> bool {
    of_leaf(leaf).split(' ').any(|known| known == clause)
}

fn of_leaf(leaf: Leaf) -> &'static str {
    match leaf {
        Leaf::Target => {
            "if device private firstprivate map is_device_ptr has_device_addr defaultmap nowait depend thread_limit \
             allocate uses_allocators in_reduction replayable"
        }
        Leaf::Teams => "num_teams thread_limit default private firstprivate shared reduction allocate",
        Leaf::Distribute => "private firstprivate lastprivate collapse dist_schedule order allocate",
        Leaf::Parallel => "if num_threads default private firstprivate shared reduction proc_bind allocate safesync",
        Leaf::For => {
            "private firstprivate lastprivate linear induction reduction schedule collapse ordered nowait order allocate"
        }
        Leaf::Simd => {
            "if safelen simdlen linear induction aligned nontemporal private lastprivate reduction collapse order"
        }
        Leaf::Loop => "bind collapse order private lastprivate reduction",
        Leaf::Sections => "private firstprivate lastprivate reduction nowait allocate",
        Leaf::Single => "private firstprivate copyprivate nowait allocate",
        Leaf::Masked => "filter",
        Leaf::Scope => "private firstprivate reduction nowait allocate",
        Leaf::Task => {
            "if final untied default mergeable private firstprivate shared in_reduction depend priority allocate affinity \
             replayable"
        }
        Leaf::Taskloop => {
            "if shared private firstprivate lastprivate reduction in_reduction default grainsize num_tasks collapse \
             final priority untied mergeable nogroup allocate replayable"
        }
        Leaf::Taskgroup => "task_reduction allocate",
        Leaf::Tile => "sizes",
        Leaf::Unroll => "full partial",
        Leaf::Interchange => "permutation",
        Leaf::Reverse => "",
    }
}

fn accepted(directive: &Directive) -> impl Iterator<Item = &'static str> {
    directive.leaves().iter().copied().map(of_leaf).chain([match directive.kind {
        DirectiveKind::Critical(_) => "hint",
        DirectiveKind::Atomic => {
            "read write update capture compare weak fail hint seq_cst acq_rel acquire release relaxed"
        }
        DirectiveKind::Ordered => "threads simd depend doacross",
        DirectiveKind::Scan => "inclusive exclusive",
        DirectiveKind::Flush(_) => "seq_cst acq_rel acquire release",
        DirectiveKind::Taskwait => "depend nowait",
        DirectiveKind::TargetData => "if device map use_device_ptr use_device_addr depend nowait nogroup",
        DirectiveKind::TargetEnterData | DirectiveKind::TargetExitData => "if device map depend nowait replayable",
        DirectiveKind::TargetUpdate => "if device to from depend nowait replayable",
        DirectiveKind::TargetVariantDispatch => "device use_device_ptr nowait",
        DirectiveKind::Assume => "holds absent contains no_openmp no_openmp_routines no_parallelism",
        DirectiveKind::Allocate(_) => "allocator align",
        DirectiveKind::Error => "at severity message",
        DirectiveKind::Cancel | DirectiveKind::CancellationPoint => "parallel for sections taskgroup if",
        DirectiveKind::DeclareTarget => "to enter local",
        DirectiveKind::Groupprivate(_) => "device_type",
        DirectiveKind::Taskgraph => "if nogroup graph_id graph_reset",
        DirectiveKind::DeclareReduction(_) => "initializer",
        DirectiveKind::DeclareMapper { .. } => "map",
        DirectiveKind::Interop => "init use destroy device depend nowait",
        DirectiveKind::Dispatch => "device depend nowait novariants nocontext is_device_ptr",
        _ => "",
    }])
}

impl Clause {
    /// The one leaf that it is for, if it names one.
    pub fn leaf(&self) -> Option<Leaf> {
        self.name_modifier?.leaf
    }
}

impl Directive {
    pub fn leaves(&self) -> &[Leaf] {
        if let DirectiveKind::Construct(leaves) = &self.kind { leaves } else { &[] }
    }

    pub fn has(&self, leaf: Leaf) -> bool {
        self.leaves().contains(&leaf)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &ClauseKind> {
        self.clauses.iter().map(|clause| &clause.kind)
    }

    /// The variables that a construct's clauses give each thread or task a copy of.
    pub fn copied(&self, program: Program) -> Vec<SymbolId> {
        let items = self.kinds().flat_map(|kind| match kind {
            ClauseKind::List(ListClause::Private | ListClause::Firstprivate, items)
            | ClauseKind::Reduction { items, .. }
            | ClauseKind::Lastprivate { items, .. }
            | ClauseKind::Linear { items, .. } => items.as_slice(),
            _ => &[],
        });
        items.filter_map(|&item| super::clauses::root_of(program, item)).collect()
    }

    pub fn flag(&self, flag: Flag) -> bool {
        self.kinds().any(|kind| matches!(kind, ClauseKind::Flag(found) if *found == flag))
    }

    /// Whether it has `nowait`, with no condition or with one that is known to hold.
    pub fn never_waits(&self, program: Program) -> bool {
        self.flag(Flag::Nowait)
            || self.value(ValueClause::Nowait).and_then(|it| program.folded(it)).is_some_and(|it| it != 0)
    }

    pub fn is_safesync(&self) -> bool {
        self.flag(Flag::Safesync) || self.value(ValueClause::Safesync).is_some()
    }

    pub fn value(&self, which: ValueClause) -> Option<ExprId> {
        self.kinds().find_map(|kind| match *kind {
            ClauseKind::Value(found, value) if found == which => Some(value),
            _ => None,
        })
    }

    pub fn list(&self, which: ListClause) -> impl Iterator<Item = ExprId> {
        let items = self.kinds().filter_map(move |kind| match kind {
            ClauseKind::List(found, items) if *found == which => Some(items),
            _ => None,
        });
        items.flatten().copied()
    }

    /// The `if` clause that applies to the leaf whose name starts with this word.
    pub fn condition(&self, program: Program, word: &str) -> Option<ExprId> {
        self.kinds().find_map(|kind| match *kind {
            ClauseKind::If { modifier, condition }
                if modifier.is_none_or(|name| program.source[name.start].text.split('_').next() == Some(word)) =>
            {
                Some(condition)
            }
            _ => None,
        })
    }
}

pub(super) fn takes_loop(leaf: Leaf) -> bool {
    matches!(
        leaf,
        Leaf::Distribute
            | Leaf::For
            | Leaf::Simd
            | Leaf::Loop
            | Leaf::Taskloop
            | Leaf::Tile
            | Leaf::Unroll
            | Leaf::Interchange
            | Leaf::Reverse
    )
}

pub(super) fn root_of(program: Program, item: ExprId) -> Option<SymbolId> {
    program.variable(maps::trace(program, item)?.0)
}
