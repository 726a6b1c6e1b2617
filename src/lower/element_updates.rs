//! Statements such as `count[k] += 1` on a reduced array, where they do not stay as they are written.

use super::bindings::Updating;
use super::lowering::Lowering;
use crate::analysis::loops::canonical;
use crate::analysis::updates::{self, Operator, Update};
use crate::ir::build::unrolled;
use crate::ir::code::{Name, Step, Value};
use crate::ir::iterations::{LONGEST_UNROLLED, constant_count};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::syntax::ast::{ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;

impl Lowering<'_, '_> {
    pub fn element_update(&mut self, expr: ExprId) -> Option<Vec<Step>> {
        let program = self.program;
        let update = updates::update(program, expr).filter(|_| !self.env.updated_arrays.is_empty())?;
        let array = indexed(program, update.target)?;
        match self.env.updated_arrays.iter().rfind(|(reduced, _)| *reduced == array)?.1 {
            Updating::InPlace => {
                let operand = update.operand.map_or(Value::Int(1), |operand| self.value(operand));
                let address = self.value(update.target).address();
                Some(vec![Step::Do(super::atomics::helper(update.op)?.of([address, operand]))])
            }
            Updating::BySelection(length) => self.selected_update(array, &update, length),
        }
    }

    fn selected_update(&mut self, array: SymbolId, update: &Update, length: i128) -> Option<Vec<Step>> {
        let (program, mut steps) = (self.program, Vec::new());
        let ExprKind::Index { base, index } = *program.bare(update.target) else { return None };
        program.folded(index).is_none().then_some(())?;
        let place = self.value(index);
        let place = self.keep(Name::After(array, "place"), &Type::int(), place, &mut steps);
        let term = update.operand.map_or(Value::Int(1), |operand| {
            let value = self.value(operand);
            self.keep(Name::After(array, "term"), &program.model.promoted_operand(operand), value, &mut steps)
        });
        let element = self.variable(Name::Own("element"), &Type::int());
        let own = self.value(base).at(element.into());
        let chosen = Value::from(element).equals(place).choose(own.clone().binary(update.op, term), own.clone());
        steps.extend(unrolled(element, length, vec![own.set(chosen)]));
        Some(vec![Step::Block(steps)])
    }
}

/// Whether some subscript of the array depends on more than the counters of short loops, which the device compiler turns
/// into constants as it unrolls those.
pub fn has_open_subscript(program: Program, body: StmtId, array: SymbolId) -> bool {
    let mut counters = Vec::new();
    program.ast.walk(Node::Stmt(body), &mut |node| {
        if let Node::Stmt(stmt) = node
            && matches!(program.ast.stmt(stmt).kind, StmtKind::For { .. })
        {
            let is_short = |each: &_| constant_count(program, each).is_some_and(|count| count <= LONGEST_UNROLLED);
            counters.extend(canonical(program, stmt).ok().filter(is_short).map(|each| each.counter));
        }
        true
    });
    let is_open =
        |part| program.variable(part).is_some_and(|it| !counters.contains(&it) && program.folded(part).is_none());
    let is_at_open =
        |expr| program.subscript_of(expr, array).is_some_and(|it| program.any_expr(Node::Expr(it), is_open));
    program.any_expr(Node::Stmt(body), is_at_open)
}

/// The array or pointer that an element is of.
pub fn indexed(program: Program, element: ExprId) -> Option<SymbolId> {
    let ExprKind::Index { base, .. } = *program.bare(element) else { return None };
    program.variable(base).or_else(|| indexed(program, base).filter(|_| program.ty(base).is_array()))
}

/// Whether the statement names the array only to update an element with the reduction's operator.
pub fn only_updates(program: Program, body: StmtId, array: SymbolId, operator: Operator) -> bool {
    let mut only = true;
    program.ast.walk(Node::Stmt(body), &mut |node| {
        match node {
            Node::Stmt(stmt) => {
                if let StmtKind::Expr(expr) = program.ast.stmt(stmt).kind
                    && let Some(update) =
                        updates::update(program, expr).filter(|update| indexed(program, update.target) == Some(array))
                {
                    let mentions = |expr: ExprId| {
                        program
                            .at(expr)
                            .ids()
                            .filter(|token| program.model.symbol_at.get(token) == Some(&array))
                            .count()
                    };
                    only &= Operator::of(update.op) == Some(operator) && updates::is_exact(program, &update);
                    only &= mentions(update.target) == 1 && update.operand.is_none_or(|operand| mentions(operand) == 0);
                    return false;
                }
            }
            Node::Expr(expr) => only &= program.model.referent(expr) != Some(array),
            Node::Directive(_) => only &= !program.mentions(node, array),
            Node::Declaration(_) => {}
        }
        only
    });
    only
}
