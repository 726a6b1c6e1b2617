//! Decides whether one loop, or one plain statement, can be a kernel, and with which clauses.

mod device_code;
mod independence;
mod references;
pub mod sharing;
mod vouched;

use super::context::{Context, Scope};
use super::maps::{self, Demand, Maps};
use crate::analysis::accesses::Summary;
use crate::analysis::evaluation::{self, Storage, Surroundings};
use crate::analysis::loops::{self, CanonicalLoop, Test};
use crate::analysis::updates::Operator;
use crate::diagnostic::Diagnostic;
use crate::sema::model::SymbolId;
use crate::sema::types::TypeKind;
use crate::source::TriviaKind;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::DirectiveId;
use sharing::Sharing;
use vouched::Reduction;
pub use vouched::{Vouched, loop_directives};

#[derive(Clone, Debug)]
pub struct Kernel {
    /// With the host directive that it has now, if any.
    pub stmt: StmtId,
    /// The directive that the proposal replaces.
    pub replaces: Option<DirectiveId>,
    /// A `parallel` around it, which goes away.
    pub removes: Option<DirectiveId>,
    pub has_simd: bool,
    /// The loops that threads share, outermost first. None for a plain statement.
    pub nest: Vec<CanonicalLoop>,
    pub sharing: Sharing,
    /// The functions and constants that the device needs.
    pub helpers: Vec<SymbolId>,
    pub demand: Demand,
    /// What it maps when it stands alone.
    pub maps: Maps,
    /// Only the user's directive says that its iterations are independent.
    pub is_trusted: bool,
    /// One thread runs its loops.
    pub is_serial: bool,
}

impl Kernel {
    /// The floating-point variables that a new `reduction` would round differently.
    pub fn reordered(&self, context: Context) -> impl Iterator<Item = SymbolId> {
        let rounds = move |each: &&Reduction| {
            matches!(each.operator, Operator::Sum | Operator::Product)
                && context.object_type(each.variable).innermost().is_float()
                && self.replaces.is_none()
        };
        self.sharing.reductions.iter().filter(rounds).map(|each| each.variable)
    }
}

pub struct Refusal {
    pub reason: Diagnostic,
    /// The cause would hold for every loop inside too.
    pub covers_inner_loops: bool,
}

impl From<Diagnostic> for Refusal {
    fn from(reason: Diagnostic) -> Self {
        Self { reason, covers_inner_loops: false }
    }
}

/// `stmt` is a loop, or a host loop directive.
pub fn of_loop(context: Context, stmt: StmtId) -> Result<Kernel, Refusal> {
    let vouched = Vouched::read(context, stmt)?;
    let outermost = vouched.as_ref().map_or(stmt, |vouched| vouched.body);
    let counted = counted(context, outermost)?;
    check_placement(context, stmt)?;
    let helpers = device_code::check(context, outermost, vouched.as_ref().is_some_and(|it| it.is_parallel))?;
    let mut sharing = sharing::of_loop(context, &counted, vouched.as_ref())?;
    let summary = summarize(context, outermost, &sharing)?;
    let proof = independence::prove(context, &summary, counted, vouched.as_ref(), &sharing)?;
    sharing.check_later_uses(context, stmt)?;

    let scope = Scope::new(context, &[stmt]);
    let mut demand = references::demand(context, &scope, stmt, &summary, &sharing)?;
    demand.conditions.extend(proof.conditions);
    demand.references.retain(|reference| !helpers.contains(&reference.root));
    let maps =
        maps::find(context, &scope, &[&demand]).map_err(|reason| Refusal { reason, covers_inner_loops: true })?;
    sharing.name_sections(context, &maps, outermost, proof.reduced)?;
    sharing.private.retain(|&variable| proof.nest.iter().all(|each| each.counter != variable));
    Ok(Kernel {
        stmt,
        replaces: vouched.as_ref().map(|vouched| vouched.directive),
        removes: vouched.as_ref().and_then(|vouched| vouched.outer),
        has_simd: vouched.is_some_and(|vouched| vouched.has_simd),
        nest: proof.nest,
        sharing,
        helpers,
        demand,
        maps,
        is_trusted: proof.is_trusted,
        is_serial: false,
    })
}

/// An expression statement that one thread runs, so that its arrays need not come back to the host.
pub fn of_statement(context: Context, stmt: StmtId) -> Option<Kernel> {
    let is_plain = matches!(context.program.ast.stmt(stmt).kind, StmtKind::Expr(_));
    if !is_plain
        || check_placement(context, stmt).is_err()
        || !device_code::check(context, stmt, false).ok()?.is_empty()
    {
        return None;
    }
    let sharing = sharing::of_statement(context, stmt)?;
    let (summary, scope) = (summarize(context, stmt, &sharing).ok()?, Scope::new(context, &[stmt]));
    let demand = references::demand(context, &scope, stmt, &summary, &sharing).ok()?;
    let (nest, helpers, maps) = Default::default();
    Some(Kernel {
        stmt,
        replaces: None,
        removes: None,
        has_simd: false,
        nest,
        sharing,
        helpers,
        demand,
        maps,
        is_trusted: false,
        is_serial: false,
    })
}

/// A loop in the canonical form of OpenMP 4.5.
fn counted(context: Context, stmt: StmtId) -> Result<CanonicalLoop, Diagnostic> {
    let program = context.program;
    let counted = loops::canonical(program, stmt).map_err(|mut fault| {
        fault.title = fault.title.replacen("this loop is", "it is", 1);
        fault
    })?;
    let fault = |what: &str| {
        Err(Diagnostic::error(loops::first_token(program, stmt), format!("it is not in canonical form: {what}")))
    };
    let StmtKind::For { init, condition, step, .. } = program.ast.stmt(stmt).kind else { return Ok(counted) };
    let first = if let StmtKind::Expr(expr) = program.ast.stmt(init).kind { Some(expr) } else { None };
    let is_wrapped = |expr: ExprId| matches!(program.kind(expr), ExprKind::Paren(_));
    if !matches!(program.symbol(counted.counter).ty.kind, TypeKind::Integer(_)) {
        fault("its counter is not a plain integer")
    } else if counted.test == Test::NotEqual {
        fault("OpenMP 4.5 allows no `!=` in the condition")
    } else if [first, condition, step].into_iter().flatten().any(is_wrapped) {
        fault("OpenMP allows no parentheses around a part of its head")
    } else {
        Ok(counted)
    }
}

/// Whether a directive can be written before the statement.
pub fn check_placement(context: Context, stmt: StmtId) -> Result<(), Diagnostic> {
    let (source, tokens) = (context.program.source, context.tokens(stmt));
    let fault = |title: &str| Err(Diagnostic::error(loops::first_token(context.program, stmt), title));
    let binds_loop = |line: &str| {
        let mut words = line.trim_start_matches([' ', '\t', '#']).split(|it: char| !it.is_ascii_alphanumeric());
        words.next() == Some("pragma")
            && words.any(|word| matches!(word, "ivdep" | "unroll" | "nounroll" | "loop" | "vector" | "acc" | "simd"))
    };
    let mut lines = source.trivia_before(tokens.start).iter().filter(|trivia| trivia.kind != TriviaKind::Blank);
    if source.is_amid_call(tokens.start) || source.is_amid_call(tokens.end) {
        fault("it is inside a macro, where no directive can be written")
    } else if source.place_of(tokens.start).file != source.main_files[source.unit_of(tokens.start)] {
        fault("it is in an included file")
    } else if lines.any(|trivia| source.text(trivia.span).lines().any(binds_loop)) {
        fault("another `#pragma` stands before it")
    } else {
        Ok(())
    }
}

fn summarize(context: Context, stmt: StmtId, sharing: &Sharing) -> Result<Summary, Diagnostic> {
    let around = Around { context, sharing, unit: context.program.source.unit_of(context.tokens(stmt).start) };
    let summary = evaluation::summarize(context.program, &around, &[], stmt);
    match summary.opaque.first() {
        Some(opaque) => Err(Diagnostic::error(opaque.at, &opaque.reason)),
        None => Ok(summary),
    }
}

struct Around<'a> {
    context: Context<'a>,
    sharing: &'a Sharing,
    unit: usize,
}

impl Surroundings for Around<'_> {
    fn storage(&self, variable: SymbolId) -> Storage {
        match () {
            _ if self.sharing.has_copy(variable) => Storage::Private,
            _ if self.context.program.symbol(variable).ty.is_scalar() => Storage::Invariant,
            _ => Storage::Shared,
        }
    }

    fn only_computes(&self, function: SymbolId) -> bool {
        device_code::only_computes(self.context.program, function)
    }

    /// `device_code` has let only harmless directives through.
    fn is_transparent(&self, _: StmtId) -> bool {
        true
    }

    fn unit(&self) -> usize {
        self.unit
    }

    fn constant_name(&self, expr: ExprId) -> Option<&str> {
        self.context.sizes.constant_name(expr)
    }
}
