//! `metadirective`.

use super::{Chain, Chooser, Condition, Sides, fixed};
use crate::diagnostic::Diagnostic;
use crate::source::TokenRange;
use crate::syntax::ast::{Ast, StmtId};
use crate::syntax::directive::{ClauseKind, Directive, DirectiveId, DirectiveKind, Leaf};
use crate::syntax::walk::Node;

/// What the host makes of a metadirective.
pub struct Metadirective {
    pub stmt: StmtId,
    pub directive: DirectiveId,
    pub body: Option<StmtId>,
    pub chain: Chain<Arm>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    Nothing,
    /// A variant for the host compiler.
    Host(TokenRange),
    /// The device construct that has taken the metadirective's place in the tree.
    Offloaded,
}

impl Chooser<'_> {
    /// Returns the variants that the code inside sees around it, on the host and on the device.
    pub(super) fn metadirective(
        &mut self,
        stmt: StmtId,
        id: DirectiveId,
        body: Option<StmtId>,
        sides: &Sides,
    ) -> (Option<DirectiveId>, Option<DirectiveId>) {
        let program = self.program;
        let (directives, name) = (&program.ast.directives, program.ast.directives[id].name);
        let (mut candidates, mut otherwise) = (Vec::new(), None);
        for clause in &directives[id].clauses {
            match &clause.kind {
                ClauseKind::When { selector: Some(traits), variant } => {
                    candidates.push((traits.iter().collect(), *variant))
                }
                ClauseKind::When { selector: None, variant } => otherwise = *variant,
                _ => self.diagnostics.push(Diagnostic::error(
                    clause.tokens,
                    "`metadirective` takes only `when`, `default` and `otherwise`",
                )),
            }
        }
        let on_device = sides.device.rank(program, candidates.clone(), otherwise);
        // A region that stays on the host keeps the device's choices, which are the ones analyzed.
        let mut on_host =
            if sides.in_region { on_device.clone() } else { sides.host.rank(program, candidates, otherwise) };
        let is_offloaded = |variant: &DirectiveId| offloads(&directives[*variant]);
        // Among several `target` variants, the one for our devices serves: with none, it runs on the host.
        let is_for_device = |(conditions, _): &(Vec<Condition>, _)| {
            conditions.iter().all(|each| matches!(each, Condition::IsHost(_, false)))
        };
        if on_host.iter().all(|(_, variant)| variant.as_ref().is_some_and(is_offloaded))
            && on_host.iter().flat_map(|(conditions, _)| conditions).all(|each| matches!(each, Condition::IsHost(..)))
        {
            on_host =
                on_host.into_iter().find(is_for_device).map(|(_, variant)| (Vec::new(), variant)).into_iter().collect();
        }
        let offloaded: Vec<DirectiveId> =
            on_host.iter().filter_map(|(_, variant)| variant.filter(is_offloaded)).collect();
        if let [first, second, ..] = offloaded[..] {
            let fault = Diagnostic::error(
                directives[second].name,
                "a choice among several `target` directives needs constant conditions",
            );
            self.diagnostics
                .push(fault.label(directives[first].name, "the other one").help("choose with an `if` statement"));
        }
        let for_device = fixed(&on_device, name).and_then(|variant| match variant.filter(is_offloaded) {
            Some(variant) => {
                Err(Diagnostic::error(directives[variant].name, "a `target` construct cannot be inside device code"))
            }
            None => Ok(variant),
        });
        let for_device =
            for_device.map_err(|fault| self.choices.refused.insert(Node::Stmt(stmt), fault)).unwrap_or(None);
        let settled = offloaded.first().copied().or(for_device);
        if let Some(variant) = settled.filter(|&variant| body.is_some() && is_standalone(&directives[variant])) {
            let title = "this variant stands alone, but another one takes the statement after it";
            self.diagnostics.push(Diagnostic::error(directives[variant].name, title));
        }
        self.directives.push((id, settled));

        let seen_on_host = offloaded.first().copied().or(on_host[0].1);
        let arm = |variant: Option<DirectiveId>| match variant {
            Some(variant) if is_offloaded(&variant) => Arm::Offloaded,
            Some(variant) => Arm::Host(directives[variant].tokens),
            None => Arm::Nothing,
        };
        if program.source.is_in_first_unit(name.start) {
            let chain = on_host.into_iter().map(|(conditions, variant)| (conditions, arm(variant))).collect();
            self.choices.metadirectives.push(Metadirective { stmt, directive: id, body, chain });
        }
        (seen_on_host, settled)
    }
}

/// Puts the variant in the metadirective's place, over the same tokens.
pub(super) fn settle(ast: &mut Ast, meta: DirectiveId, variant: Option<DirectiveId>) {
    let Directive { tokens, name, .. } = ast.directives[meta];
    let nothing = || Directive { tokens, name, kind: DirectiveKind::Nothing, clauses: Vec::new() };
    let chosen = variant.map_or_else(nothing, |variant| {
        let emptied = Directive { tokens: ast.directives[variant].tokens, ..nothing() };
        std::mem::replace(&mut ast.directives[variant], emptied)
    });
    ast.directives[meta] = Directive { tokens, ..chosen };
}

fn offloads(directive: &Directive) -> bool {
    use DirectiveKind::{TargetData, TargetEnterData, TargetExitData, TargetUpdate};
    directive.has(Leaf::Target)
        || matches!(directive.kind, TargetData | TargetEnterData | TargetExitData | TargetUpdate)
}

fn is_standalone(directive: &Directive) -> bool {
    use DirectiveKind::{Barrier, Flush, TargetEnterData, TargetExitData, TargetUpdate};
    matches!(directive.kind, Barrier | Flush(_) | TargetEnterData | TargetExitData | TargetUpdate)
}
