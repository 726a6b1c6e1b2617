//! Blas: with `--use-blas`, a product of matrices calls the device's `gemm`.
//!
//! The statements of a cell are run on polynomials. In those, the product of the two operands stands for its sum over
//! the inner loop. The cell is a `gemm` if it stores `alpha * a * b + beta * c` and nothing else, where the host knows
//! `alpha` and `beta`.

use super::nest::Nest;
use super::pass::{Pass, Refusal};
use super::{loops, restrict};
use crate::analysis::accesses::{Atom, Integer, LoopId, Place};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::{accesses, updates};
use crate::ir::Tiling;
use crate::ir::code::{Helper, Value};
use crate::ir::launch::LibraryCall;
use crate::ir::plan::Plan;
use crate::sema::model::SymbolId;
use crate::sema::types::{Float, Type, TypeKind};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use indexmap::{IndexMap, IndexSet};

/// A smaller product is done before the library has chosen its kernel.
const LEAST_SIDE: i128 = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Factor {
    /// Of the rows with 0, and of the columns with 1.
    Operand(usize),
    /// What the cell's element held at the start.
    Old,
    Known(ExprId),
}

type Formula = Polynomial<Factor>;
const PRODUCT: [Factor; 2] = [Factor::Operand(0), Factor::Operand(1)];

pub fn run(nest: &Nest, plan: &mut Plan, tiling: &Tiling) {
    let verdict = gemm(nest, plan, tiling);
    plan.remarks.push(match &verdict {
        Ok(_) => Pass::Blas.made("the device's `gemm` computes the product, unless it is small"),
        Err(reason) => Pass::Blas.refused(reason),
    });
    plan.library_call = verdict.ok();
}

fn gemm(nest: &Nest, plan: &Plan, tiling: &Tiling) -> Result<LibraryCall, Refusal> {
    let (program, summary) = (nest.program, &nest.summary);
    let other =
        || Refusal::from("the loop is not `c = alpha * a * b + beta * c` on two matrices of `float` or `double`");
    let ([rows, columns], Some(store), [first, second]) = (plan.axes(), summary.stores().next(), &tiling.operands[..])
    else {
        return Err(other());
    };
    let ty = program.ty(store.expr).unqualified();
    let mut cell =
        Cell { nest, tiling, result: &store.place, values: IndexMap::from([(None, Formula::atom(Factor::Old))]) };
    let is_plain = matches!(ty.kind, TypeKind::Float(Float::Float | Float::Double)) && nest.reduced().next().is_none();
    let (alpha, beta) = cell.factors().filter(|_| is_plain).ok_or_else(other)?;
    let loops = [rows, columns, &tiling.sum];
    if !loops.iter().all(|each| each.counts_up(program) && loops::has_known_bounds(nest.host, each)) {
        return Err("a loop does not count up by one, between bounds that are known at the launch".into());
    }
    let mut checked = Plan { library_call: None, ..plan.clone() };
    restrict::find(nest)?.assume(&mut checked);
    let unfit = || Refusal::from("an operand is not a matrix with a fixed distance between its rows");
    let counts =
        loops.map(|each| summary.range(each.stmt).and_then(|it| it.high.minus(&it.low)?.plus(&Polynomial::number(1))));
    let counts = counts.into_iter().collect::<Option<Vec<_>>>().ok_or_else(unfit)?;
    let mut spare: IndexSet<_> =
        counts.iter().filter_map(|count| count.minus(&Polynomial::number(LEAST_SIDE - 1))).collect();
    let mut matrix = |expr: ExprId, axes: [usize; 2]| {
        let place =
            &summary.accesses.iter().find(|it| it.expr == expr && program.ty(expr).unqualified().same(&ty))?.place;
        let matrix = Matrix::of(nest, place, axes.map(|at| loops[at].stmt), &ty)?;
        // Rows must not overlap.
        if let Some(stride) = &matrix.flat_stride {
            spare
                .insert(stride.minus(&counts[axes[usize::from(!matrix.is_transposed)]])?.plus(&Polynomial::number(1))?);
        }
        Some(matrix)
    };
    let (a, b) = if first.axis == 0 { (first, second) } else { (second, first) };
    let [Some(a), Some(b), Some(c)] =
        [(a.loads[0], [0, 2]), (b.loads[0], [2, 1]), (store.expr, [0, 1])].map(|it| matrix(it.0, it.1))
    else {
        return Err(unfit());
    };
    if spare.iter().any(|value| value.constant().is_some_and(|it| it <= 0) || nest.host_value(value).is_none()) {
        return Err("the product is small, or the rows of an operand overlap".into());
    }
    nest.assume(&mut checked, spare.into_iter().filter(|value| value.constant().is_none()).collect());
    let word = |is_so: bool, so: &str, otherwise: &str| Value::Glue(if is_so { so } else { otherwise }.into());
    let mut arguments = vec![Value::SizeOf(ty.clone()), word(c.is_transposed, "O2C_COLUMN_MAJOR", "O2C_ROW_MAJOR")];
    arguments.extend([&a, &b].map(|it| word(it.is_transposed != c.is_transposed, "O2C_TRANSPOSE", "O2C_NO_TRANSPOSE")));
    arguments.extend(loops.map(|each| loops::count(program, each)));
    arguments.extend([alpha, a.first, a.stride, b.first, b.stride, beta, c.first, c.stride]);
    Ok(LibraryCall { checks: checked.checks, call: Value::Call(Helper::Gemm, arguments) })
}

/// As BLAS describes one.
struct Matrix {
    first: Value,
    stride: Value,
    /// The stride of an array that has one subscript.
    flat_stride: Option<accesses::Polynomial>,
    /// The outer of its two loops walks memory.
    is_transposed: bool,
}

impl Matrix {
    fn of(nest: &Nest, place: &Place, loops: [LoopId; 2], element: &Type) -> Option<Self> {
        let (summary, base) = (&nest.summary, Value::Symbol(place.root.variable()?));
        let is_transposed = place.step(loops[1]) != Some(1);
        let [slow, fast] = if is_transposed { [loops[1], loops[0]] } else { loops };
        (place.step(fast) == Some(1) && place.subscripts().filter(|index| !index.wraps).count() == place.path.len())
            .then_some(())?;
        let at_start = |atom| match atom {
            Atom::Counter(id) if loops.contains(&id) => {
                summary.range(id).map_or(Polynomial::atom(atom), |it| it.low.clone())
            }
            _ => Polynomial::atom(atom),
        };
        let offset = |index: &Integer| plain(nest.host_value(&index.value.substituted(at_start)?));
        let stride = |index: &Integer| index.value.stride(Atom::Counter(slow));
        match place.subscripts().collect::<Vec<_>>()[..] {
            [only] => {
                let flat = stride(only)?;
                Some(Self {
                    first: base + offset(only)?,
                    stride: plain(nest.host_value(&flat))?,
                    flat_stride: Some(flat),
                    is_transposed,
                })
            }
            [row, column] if stride(row)?.constant() == Some(1) && stride(column)?.is_zero() => {
                let length = Helper::RowLength.of([base.clone()]);
                let first = base.cast(&element.pointer_to()) + offset(row)? * length.clone() + offset(column)?;
                Some(Self { first, stride: length, flat_stride: None, is_transposed })
            }
            _ => None,
        }
    }
}

/// A lone variable needs no wider type.
fn plain(value: Option<Value>) -> Option<Value> {
    value.map(|value| if let Value::Cast(_, inner) = value { *inner } else { value })
}

struct Cell<'c> {
    nest: &'c Nest<'c>,
    tiling: &'c Tiling,
    result: &'c Place,
    /// Those of the variables, and under None that of the cell's element.
    values: IndexMap<Option<SymbolId>, Formula>,
}

impl Cell<'_> {
    /// `alpha` and `beta`.
    fn factors(&mut self) -> Option<(Value, Value)> {
        let (program, tiling) = (self.nest.program, self.tiling);
        let is_declaration = |&stmt: &StmtId| matches!(program.ast.stmt(stmt).kind, StmtKind::Declaration(_));
        let (&last, declarations) = tiling.inside.split_last().filter(|it| it.1.iter().all(is_declaration))?;
        let StmtKind::Expr(expr) = program.ast.stmt(last).kind else { return None };
        let update = updates::update(program, expr).filter(|it| matches!(it.op, BinaryOp::Add | BinaryOp::Subtract))?;
        self.run(&tiling.before)?;
        let sum = self.location(update.target)?;
        let start = self.values.swap_remove(&sum)?;
        self.run(declarations)?;
        let term = self.formula(update.operand?).filter(|term| term.terms().all(|it| unknowns(it.0) == PRODUCT))?;
        self.values.insert(sum, combined(update.op, &start, &term)?);
        self.run(&tiling.after)?;
        let (mut alpha, mut beta) = (Value::Int(0), Value::Int(0));
        for (factors, number) in self.values.get(&None)?.terms() {
            let known =
                factors.iter().filter_map(|factor| if let Factor::Known(expr) = *factor { Some(expr) } else { None });
            let real = |expr| {
                if program.ty(expr).is_float() {
                    Value::unchanged(expr)
                } else {
                    Value::unchanged(expr).cast(&Type::float(Float::Double))
                }
            };
            let value = known.map(real).fold(Value::Int(number), std::ops::Mul::mul);
            match unknowns(factors)[..] {
                [Factor::Old] => beta = beta + value,
                ref product if product == PRODUCT => alpha = alpha + value,
                _ => return None,
            }
        }
        Some((alpha, beta))
    }

    fn location(&self, lvalue: ExprId) -> Option<Option<SymbolId>> {
        let (nest, lvalue) = (self.nest, self.nest.program.ast.unparen(lvalue));
        let is_result =
            nest.summary.accesses.iter().any(|it| it.expr == lvalue && it.place == *self.result && !it.in_callee);
        let own = nest.program.variable(lvalue).filter(|&it| nest.is_local(it) && nest.program.ty(lvalue).is_float());
        if is_result { Some(None) } else { own.map(Some) }
    }

    fn run(&mut self, stmts: &[StmtId]) -> Option<()> {
        let program = self.nest.program;
        for &stmt in stmts {
            match program.ast.stmt(stmt).kind {
                StmtKind::Declaration(declaration) => {
                    for (symbol, value) in
                        program.declared_by(declaration).filter_map(|it| Some((it.0, it.1.initializer?)))
                    {
                        if !self.tiling.definitions.contains(&symbol) {
                            self.values.insert(
                                Some(symbol),
                                self.formula(value).filter(|_| program.symbol(symbol).ty.is_float())?,
                            );
                        }
                    }
                }
                StmtKind::Expr(expr) => {
                    let ExprKind::Assign(op, target, value) = *program.bare(expr) else { return None };
                    let value = self.formula(value)?;
                    let value = if let Some(op) = op { combined(op, &self.formula(target)?, &value)? } else { value };
                    self.values.insert(self.location(target)?, value);
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn formula(&self, expr: ExprId) -> Option<Formula> {
        let (program, expr) = (self.nest.program, self.nest.program.ast.unparen(expr));
        let literal = || {
            program.spell(expr).trim_end_matches(['f', 'F']).parse::<f64>().ok().filter(|&it| it == 0.0 || it == 1.0)
        };
        if let Some(operand) = self.tiling.operands.iter().find(|it| it.loads.contains(&expr)) {
            return Some(Formula::atom(Factor::Operand(operand.axis)));
        }
        match *program.kind(expr) {
            _ if !program.ty(expr).is_float() && !program.ty(expr).is_integer() => None,
            ExprKind::Number(_) if literal().is_some() => literal().map(|number| Formula::number(number as i128)),
            _ if program.folded(expr).is_some_and(|it| it.abs() < 1 << 20) => program.folded(expr).map(Formula::number),
            _ if self.nest.host.knows(expr) => Some(Formula::atom(Factor::Known(expr))),
            ExprKind::Binary(op, left, right) if program.ty(expr).is_float() => {
                combined(op, &self.formula(left)?, &self.formula(right)?)
            }
            _ => self.values.get(&self.location(expr)?).cloned(),
        }
    }
}

fn unknowns(factors: &[Factor]) -> Vec<Factor> {
    factors.iter().copied().filter(|factor| !matches!(factor, Factor::Known(_))).collect()
}

fn combined(op: BinaryOp, left: &Formula, right: &Formula) -> Option<Formula> {
    match op {
        BinaryOp::Add => left.plus(right),
        BinaryOp::Subtract => left.minus(right),
        BinaryOp::Multiply => left.times(right),
        _ => None,
    }
}
