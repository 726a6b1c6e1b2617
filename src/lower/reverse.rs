//! The host plan of a region that offloads back to the host: a launch for each of its other statements.

use crate::ir::host::{HostStep, Unnested};
use crate::offload::construct::Construct;
use crate::offload::reverse::Reversal;
use crate::offload::uses::Use;
use crate::offload::{Analysis, Capture, Data, Passing, Region};
use crate::sema::model::SymbolId;
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::walk::Node;

pub fn split(analysis: &Analysis, region: &Region) -> Option<Unnested> {
    let (program, reversal) = (analysis.program, analysis.reversals.get(&region.data.stmt)?);
    let tokens = program.ast.stmt(region.data.stmt).tokens;
    let outer: Vec<SymbolId> =
        reversal.own.iter().copied().filter(|&symbol| !tokens.holds(program.symbol(symbol).token)).collect();
    let copies = outer.iter().map(|&symbol| (symbol, region.capture(symbol).is_some())).collect();
    let steps = Split { analysis, region, reversal }.steps(&program.statements(region.body));
    Some(Unnested { copies, steps: if outer.is_empty() { steps } else { vec![HostStep::Place(outer, steps)] } })
}

struct Split<'a> {
    analysis: &'a Analysis<'a>,
    region: &'a Region,
    reversal: &'a Reversal,
}

impl Split<'_> {
    fn steps(&self, statements: &[StmtId]) -> Vec<HostStep> {
        let (program, mut steps) = (self.analysis.program, Vec::new());
        for (position, &stmt) in statements.iter().enumerate() {
            match (self.reversal.returns.iter().find(|each| each.stmt == stmt), &program.ast.stmt(stmt).kind) {
                (Some(back), _) => steps.push(HostStep::Return(Box::new(back.clone()))),
                (_, StmtKind::Empty) => {}
                (_, &StmtKind::Declaration(id)) => {
                    let declared: Vec<SymbolId> = program.declared_by(id).map(|(symbol, _)| symbol).collect();
                    let set: Vec<SymbolId> =
                        declared.iter().copied().filter(|&symbol| program.initializer(symbol).is_some()).collect();
                    let mut rest = Vec::from_iter((!set.is_empty()).then(|| self.launch(stmt, &set)));
                    rest.extend(self.steps(&statements[position + 1..]));
                    steps.extend([HostStep::Declare(declared.clone()), HostStep::Place(declared, rest)]);
                    break;
                }
                _ => steps.push(self.launch(stmt, &[])),
            }
        }
        steps
    }

    /// The statement as a region, under the `target` of the whole. `set` are the variables that it initializes.
    fn launch(&self, stmt: StmtId, set: &[SymbolId]) -> HostStep {
        let (program, whole) = (self.analysis.program, self.region);
        let tokens = program.ast.stmt(stmt).tokens;
        let mut uses = self.analysis.uses(Node::Stmt(stmt));
        uses.extend(set.iter().map(|&symbol| (symbol, Use { first: tokens, store: Some(tokens), ..Use::default() })));
        uses.sort_by_key(|&symbol, _| program.symbol(symbol).token);
        let capture = |(symbol, used)| match whole.capture(symbol) {
            _ if self.reversal.own.contains(&symbol) => {
                Some(Capture { symbol, passing: Passing::Mapped, map: None, used })
            }
            outer => outer.map(|outer| Capture { used, ..*outer }),
        };
        HostStep::Launch(Box::new(Region {
            fused: Vec::new(),
            data: Data { stmt, ..whole.data.clone() },
            spine: vec![Construct { privates: Vec::new(), ..whole.spine[0].clone() }],
            body: stmt,
            thread_limit: whole.thread_limit,
            captures: uses.into_iter().filter_map(capture).collect(),
        }))
    }
}
