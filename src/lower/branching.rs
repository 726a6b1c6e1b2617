//! Finds the code in which a branch decides whether a barrier is reached. That is legal, since a whole
//! team goes one way, but a compiler that runs a team as loops between its barriers can get it wrong.

use crate::analysis::jumps;
use crate::ir::context::Mode;
use crate::ir::device::{Body, Device, Function};
use crate::ir::plan::Shape;
use crate::offload::Analysis;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;

pub fn mark(analysis: &Analysis, device: &mut Device) {
    let (program, functions) = (analysis.program, &mut device.functions);
    for function in functions.iter_mut().filter(|function| function.instance.context.mode != Mode::Alone) {
        let definition = program.definition(function.instance.symbol);
        function.body.skips_barriers |= definition.is_some_and(|id| skips(analysis, program.ast.functions[id].body));
    }
    let calls_one =
        |functions: &[Function], body: &Body| body.calls.iter().any(|&callee| functions[callee].body.skips_barriers);
    while let Some(caller) =
        functions.iter().position(|function| !function.body.skips_barriers && calls_one(functions, &function.body))
    {
        functions[caller].body.skips_barriers = true;
    }
    for kernel in device.kernels.iter_mut().filter(|kernel| kernel.shape == Shape::Team) {
        kernel.body.skips_barriers |= calls_one(functions, &kernel.body) || skips(analysis, kernel.region.body);
    }
}

fn skips(analysis: &Analysis, stmt: StmtId) -> bool {
    let (ast, effects) = (analysis.program.ast, analysis.effects(Node::Stmt(stmt)));
    let is_branch = |stmt| matches!(ast.stmt(stmt).kind, StmtKind::If { .. } | StmtKind::Switch { .. });
    let decides = |child| match child {
        Node::Stmt(inner) => {
            is_branch(inner) && !jumps::crossing(analysis.program, inner).is_empty() || skips(analysis, inner)
        }
        _ => false,
    };
    (effects.forks || effects.gathers) && (is_branch(stmt) || ast.children(Node::Stmt(stmt)).into_iter().any(decides))
}
