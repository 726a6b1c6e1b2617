//! Intel's `target variant dispatch`, which sends one BLAS call to the device's library.
//!
//! The runtime finds each operand in the mapping table, so `use_device_ptr` is only checked. The
//! call is complete on return, which `nowait` allows.

use super::{Analyzer, clauses};
use crate::diagnostic::Diagnostic;
use crate::offload::maps;
use crate::program::Program;
use crate::source::TokenRange;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::directive::{ClauseKind, Directive, DirectiveId, ListClause};

#[derive(Debug)]
pub struct BlasCall {
    pub routine: Routine,
    pub callee: ExprId,
    pub device: Option<ExprId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Routine {
    pub operation: Operation,
    pub is_double: bool,
    /// Otherwise it has Fortran's interface.
    pub is_cblas: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Gemm,
    Gemv,
    Axpy,
    Dot,
}

impl Analyzer<'_> {
    pub(super) fn blas_dispatch(&mut self, id: DirectiveId, body: StmtId) {
        let program = self.program;
        let directive = &program.ast.directives[id];
        clauses::check(program, id, &mut self.diagnostics);
        for item in directive.list(ListClause::UseDevicePtr) {
            let variable = maps::listed_variable(program, item, &mut self.diagnostics);
            if variable.is_some() && !program.ty(item).is_pointer() && !program.ty(item).is_array() {
                let title = format!("`{}` is not a pointer", program.spell(item));
                self.diagnostics.push(Diagnostic::error(program.at(item), title));
            }
        }
        match call_in(program, directive, body) {
            Ok(call) => self.blas_calls.push(call),
            Err(fault) => self.diagnostics.push(fault),
        }
        self.consumed.push(id);
    }
}

/// MKL's headers give their routines variants for Intel's cards, in forms that only Intel's compiler
/// reads. No build of ours can match them.
pub(super) fn is_variant_for_intel(program: Program, directive: &Directive) -> bool {
    let words: Vec<&str> = directive.tokens.ids().map(|token| program.source[token].text.as_str()).collect();
    words.get(1..3) == Some(&["declare", "variant"]) && words.windows(4).any(|run| run == ["arch", "(", "gen", ")"])
}

fn call_in(program: Program, directive: &Directive, body: StmtId) -> Result<BlasCall, Diagnostic> {
    let statement = program.ast.stmt(program.sole(body));
    let call = match statement.kind {
        StmtKind::Expr(expr) => outermost_call(program, expr),
        _ => None,
    };
    let Some((callee, arguments)) = call else {
        let title = "`target variant dispatch` needs one call, or the assignment of its result";
        return Err(Diagnostic::error(TokenRange::single(statement.tokens.start), title));
    };
    let name = program.spell(callee);
    let Some(routine) = Routine::named(&name) else {
        return Err(Diagnostic::error(program.at(callee), format!("`{name}` has no variant for the device"))
            .help("`gemm`, `gemv`, `axpy` and `dot` have one, in single and double precision"));
    };
    if arguments.len() != routine.arity() {
        let title = format!("BLAS's `{name}` takes {} arguments, not {}", routine.arity(), arguments.len());
        return Err(Diagnostic::error(program.at(callee), title));
    }
    let mut device = None;
    for clause in &directive.clauses {
        match clause.kind {
            ClauseKind::Device { ancestor: true, .. } => {
                return Err(Diagnostic::error(clause.tokens, "offloading back to the host is not supported"));
            }
            ClauseKind::Device { number, .. } => device = Some(number),
            _ => {}
        }
    }
    Ok(BlasCall { routine, callee, device })
}

fn outermost_call<'a>(program: Program<'a>, expr: ExprId) -> Option<(ExprId, &'a [ExprId])> {
    match program.bare(expr) {
        ExprKind::Call { callee, arguments } => Some((*callee, arguments)),
        ExprKind::Assign(_, _, value) | ExprKind::Cast(_, value) => outermost_call(program, *value),
        _ => None,
    }
}

impl Routine {
    /// Fortran's routines are spelt `dgemm`, `dgemm_` or `DGEMM`.
    fn named(name: &str) -> Option<Self> {
        let cblas = name.strip_prefix("cblas_");
        let short = cblas.map_or_else(|| name.strip_suffix('_').unwrap_or(name).to_ascii_lowercase(), str::to_owned);
        let is_double = short.starts_with('d');
        let stem = short.strip_prefix(['s', 'd'])?;
        let all = [Operation::Gemm, Operation::Gemv, Operation::Axpy, Operation::Dot];
        let operation = all.into_iter().find(|operation| operation.name() == stem)?;
        Some(Self { operation, is_double, is_cblas: cblas.is_some() })
    }

    fn arity(self) -> usize {
        let layout = usize::from(self.is_cblas);
        match self.operation {
            Operation::Gemm => 13 + layout,
            Operation::Gemv => 11 + layout,
            Operation::Axpy => 6,
            Operation::Dot => 5,
        }
    }
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gemm => "gemm",
            Self::Gemv => "gemv",
            Self::Axpy => "axpy",
            Self::Dot => "dot",
        }
    }
}
