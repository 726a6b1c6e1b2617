//! What a kernel does with each scalar that it assigns: `private`, `reduction`, or a copy back to the host.

use super::vouched::{Reduction, Vouched};
use crate::analysis::accumulations;
use crate::analysis::later_uses::is_read_after;
use crate::analysis::liveness::{always_sets, reads_first};
use crate::analysis::loops::{CanonicalLoop, first_token};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::suggest::context::Context;
use crate::suggest::cost;
use crate::suggest::maps::Maps;
use crate::suggest::sizes::{Size, Span};
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind, Storage, UnaryOp};
use crate::syntax::directive::DirectiveKind;
use crate::syntax::walk::Node;
use indexmap::IndexMap;

/// Each thread gets a copy of a reduced array, so it has to be small.
const MOST_REDUCED: i128 = 256;

#[derive(Clone, Debug, Default)]
pub struct Sharing {
    /// With the counters, until the kernel's loops are chosen.
    pub private: Vec<SymbolId>,
    pub firstprivate: Vec<SymbolId>,
    pub lastprivate: Vec<SymbolId>,
    pub reductions: Vec<Reduction>,
    /// The scalars that come back to the host, and whether they go to the device first.
    pub mapped: Vec<(SymbolId, bool)>,
    /// The stores into variables that only this proposal makes private.
    privatized: Vec<(SymbolId, ExprId)>,
}

pub fn of_loop(context: Context, counted: &CanonicalLoop, vouched: Option<&Vouched>) -> Result<Sharing, Diagnostic> {
    let (program, assigned) = (context.program, assigned(context, counted.stmt));
    let mut sharing =
        vouched.map_or(Ok(Sharing::default()), |vouched| Sharing::inherited(program, vouched, &assigned))?;
    let in_head = |variable| counted.expressions().any(|expr| program.mentions(Node::Expr(expr), variable));
    for (&variable, &store) in &assigned {
        let name = program.name(variable);
        let fault = |title: String| Diagnostic::error(program.at(store), title);
        if in_head(variable) {
            return Err(fault(format!("it changes `{name}`, on which its bounds depend")));
        } else if sharing.has_copy(variable) || sharing.reductions.iter().any(|each| each.variable == variable) {
            continue;
        } else if matches!(program.kind(store), ExprKind::Unary(UnaryOp::AddressOf, _)) {
            return Err(fault(format!("it takes the address of `{name}`, which all iterations share")));
        } else if variable == counted.counter || !reads_first(program, &[counted.body], variable) {
            sharing.private.push(variable);
            sharing.privatized.extend((vouched.is_none() || variable != counted.counter).then_some((variable, store)));
        } else if vouched.is_some() && is_atomic(context, store) {
            sharing.mapped.push((variable, true));
        } else if let Some(found) =
            accumulations::find(program, counted.body, &|it| program.model.referent(it) == Some(variable))
        {
            sharing.reductions.push(Reduction { operator: found.operator, variable, span: None, at: store });
        } else {
            let mut fault = fault(format!("`{name}` carries a value from one iteration to the next"));
            fault.labels[0].1 = "written here".into();
            let read = first_read(context, counted.body, variable).map(|read| program.at(read));
            fault.labels.extend(read.map(|read| (read, "read here".into())));
            return Err(fault);
        }
    }
    let reduced = sharing.reductions.iter().map(|reduction| reduction.variable);
    let returned =
        reduced.chain(sharing.lastprivate.iter().copied()).filter(|&it| program.symbol(it).ty.is_arithmetic());
    sharing.mapped.extend(returned.map(|variable| (variable, true)).collect::<Vec<_>>());
    match sharing.mapped.iter().find(|&&(variable, _)| !can_map(program, variable)) {
        Some(&(variable, _)) => Err(Diagnostic::error(
            first_token(program, counted.stmt),
            format!("`{}` is `register` or a pointer, so it cannot be copied back", program.name(variable)),
        )),
        None => Ok(sharing),
    }
}

pub fn of_statement(context: Context, stmt: StmtId) -> Option<Sharing> {
    let program = context.program;
    let each = |variable| {
        let is_replaced = always_sets(program, stmt, variable) && !reads_first(program, &[stmt], variable);
        can_map(program, variable).then_some((variable, !is_replaced))
    };
    Some(Sharing {
        mapped: assigned(context, stmt).into_keys().map(each).collect::<Option<_>>()?,
        ..Sharing::default()
    })
}

impl Sharing {
    fn inherited(
        program: Program,
        vouched: &Vouched,
        assigned: &IndexMap<SymbolId, ExprId>,
    ) -> Result<Self, Diagnostic> {
        let is_scalar = |variable| program.symbol(variable).ty.is_scalar();
        // A scalar that is only read is firstprivate anyway, and a pointer must not be: it would keep the host's address.
        let firstprivate: Vec<_> =
            vouched.firstprivate.iter().copied().filter(|&it| !is_scalar(it) || assigned.contains_key(&it)).collect();
        let is_unfit = |&variable: &SymbolId| {
            let (ty, is_last) = (&program.symbol(variable).ty, vouched.lastprivate.contains(&variable));
            ty.is_variably_modified()
                || firstprivate.contains(&variable) && (is_last || !ty.innermost().is_arithmetic())
                || is_last && !ty.is_arithmetic()
        };
        if let Some(variable) =
            [&vouched.private, &firstprivate, &vouched.lastprivate].into_iter().flatten().copied().find(is_unfit)
        {
            let title = format!("its clause for `{}` cannot be carried over to a device", program.name(variable));
            return Err(Diagnostic::error(vouched.at(program), title));
        }
        let (private, lastprivate) = (vouched.private.clone(), vouched.lastprivate.clone());
        Ok(Self { private, firstprivate, lastprivate, reductions: vouched.reductions.clone(), ..Self::default() })
    }

    /// Whether the kernel works on a copy of the variable that is no part of any section.
    pub fn has_copy(&self, variable: SymbolId) -> bool {
        [&self.private, &self.firstprivate, &self.lastprivate].iter().any(|list| list.contains(&variable))
            || self.mapped.iter().any(|&(mapped, _)| mapped == variable)
    }

    pub fn check_later_uses(&self, context: Context, stmt: StmtId) -> Result<(), Diagnostic> {
        let Context { program, index, .. } = context;
        match self.privatized.iter().find(|&&(variable, _)| is_read_after(program, index, stmt, variable)) {
            Some(&(variable, store)) => Err(Diagnostic::error(
                program.at(store),
                format!("the value that it leaves in `{}` may be read later", program.name(variable)),
            )
            .help("if it is not, declare the variable in the loop")),
            None => Ok(()),
        }
    }

    /// Adds the reductions of arrays. `conflict` is the dependence that stands if a section is too large.
    pub fn name_sections(
        &mut self,
        context: Context,
        maps: &Maps,
        outermost: StmtId,
        reduced: Vec<(Reduction, Diagnostic)>,
    ) -> Result<(), Diagnostic> {
        let Context { program, sizes, .. } = context;
        for (reduction, conflict) in reduced {
            let section = maps.sections.iter().find(|section| section.root == reduction.variable);
            let span = section.and_then(|section| section.span.clone());
            let length: Option<Size> = span.as_ref().map_or_else(|| sizes.extent(reduction.variable), Span::length);
            let is_fixed = span.is_some() || !program.symbol(reduction.variable).ty.is_variably_modified();
            let is_small =
                |length: i128| length <= MOST_REDUCED && length as f64 <= cost::iterations(context, outermost);
            if !is_fixed || !length.and_then(|length| sizes.constant(&length)).is_some_and(is_small) {
                return Err(conflict.help(format!(
                    "a `reduction` would mend this, for a constant length of at most {MOST_REDUCED} and no fewer iterations"
                )));
            }
            let reduction = Reduction { span, ..reduction };
            if !reduction.is_portable(program) {
                return Err(conflict);
            }
            self.reductions.push(reduction);
        }
        Ok(())
    }
}

/// The outer scalars that the statement assigns or takes the address of, each with the first place where it does.
fn assigned(context: Context, stmt: StmtId) -> IndexMap<SymbolId, ExprId> {
    let (program, tokens, mut found) = (context.program, context.tokens(stmt), IndexMap::new());
    let outer = |expr| {
        program.variable(expr).filter(|&it| program.ty(expr).is_scalar() && !tokens.holds(program.symbol(it).token))
    };
    program.any_expr(Node::Stmt(stmt), |expr| {
        match *program.kind(expr) {
            ExprKind::Unary(UnaryOp::AddressOf | UnaryOp::Real | UnaryOp::Imaginary, operand) => {
                found.extend(outer(operand).map(|variable| (variable, expr)));
            }
            _ => {
                if let Some((variable, target)) = program.stored(expr).and_then(|it| Some((outer(it)?, it))) {
                    found.entry(variable).or_insert(target);
                }
            }
        }
        false
    });
    found
}

fn first_read(context: Context, body: StmtId, variable: SymbolId) -> Option<ExprId> {
    let (Context { program, index, .. }, mut read) = (context, None);
    program.any_expr(Node::Stmt(body), |expr| {
        let is_stored = || index.user(expr).and_then(|user| program.stored(user)) == Some(expr);
        read = Some(expr).filter(|_| program.model.referent(expr) == Some(variable) && !is_stored());
        read.is_some()
    });
    read
}

fn is_atomic(context: Context, store: ExprId) -> bool {
    let ast = context.program.ast;
    context.index.enclosing(Node::Expr(store)).any(|stmt| {
        matches!(ast.stmt(stmt).kind, StmtKind::Directive { directive, .. }
            if matches!(ast.directives[directive].kind, DirectiveKind::Atomic))
    })
}

fn can_map(program: Program, variable: SymbolId) -> bool {
    let symbol = program.symbol(variable);
    let storage =
        symbol.declarators.first().and_then(|&(declaration, _)| program.ast.declarations[declaration].storage);
    symbol.ty.is_arithmetic() && !matches!(storage, Some((Storage::Register, _)))
}
