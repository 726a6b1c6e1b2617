//! `metadirective`.

use super::{Chain, Chooser, Condition, Sides, fixed};
use crate::diagnostic::Diagnostic;
use crate::offload::loops;
use crate::source::TokenRange;
use crate::syntax::ast::{Ast, Stmt, StmtId, StmtKind};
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
    /// A further device construct, which is the variant with this directive.
    Alternative(DirectiveId),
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
        let beside = body.filter(|_| on_host.len() > 1).zip(offloaded.last());
        self.diagnostics
            .extend(beside.and_then(|(body, &variant)| self.obstacle(body, &directives[variant], offloaded.len())));
        let passed_over =
            on_host.iter().filter_map(|(_, variant)| *variant).find(|&it| loops::reorders(&directives[it]));
        if let Some(variant) = passed_over.filter(|_| !sides.in_region) {
            let title = "as a variant, this transformation of OpenMP 6.0 is supported only inside a region";
            self.diagnostics.push(Diagnostic::error(directives[variant].name, title));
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
        let mut in_tree = offloaded.iter().copied().chain(settled);
        if let Some(variant) = in_tree.find(|&variant| body.is_some() && is_standalone(&directives[variant])) {
            let title = "this variant stands alone, but another one takes the statement after it";
            self.diagnostics.push(Diagnostic::error(directives[variant].name, title));
        }
        self.directives.push((id, settled));

        let seen_on_host = offloaded.first().copied().or(on_host[0].1);
        let arm = |variant: Option<DirectiveId>| match variant {
            Some(variant) if offloaded.first() == Some(&variant) => Arm::Offloaded,
            Some(variant) if is_offloaded(&variant) => Arm::Alternative(variant),
            Some(variant) => Arm::Host(directives[variant].tokens),
            None => Arm::Nothing,
        };
        if program.source.is_in_first_unit(name.start) {
            let chain = on_host.into_iter().map(|(conditions, variant)| (conditions, arm(variant))).collect();
            self.choices.metadirectives.push(Metadirective { stmt, directive: id, body, chain });
        }
        (seen_on_host, settled)
    }

    /// The statement is analyzed once, however many arms hold it. So nothing in it may depend on the arm.
    fn obstacle(&self, body: StmtId, variant: &Directive, offloaded: usize) -> Option<Diagnostic> {
        let (program, mut found) = (self.program, None);
        program.ast.walk(Node::Stmt(body), &mut |node| {
            let depends = match node {
                Node::Directive(id) => {
                    let inner = &program.ast.directives[id];
                    let sees_context = inner.has(Leaf::Loop) || matches!(inner.kind, DirectiveKind::Metadirective);
                    offloads(inner) && !variant.has(Leaf::Target) || sees_context && offloaded > 1
                }
                Node::Expr(expr) => {
                    offloaded > 1 && program.function(expr).is_some_and(|it| self.variants.contains_key(&it))
                }
                _ => false,
            };
            found = found.or(depends.then(|| program.ast.tokens(node)));
            found.is_none()
        });
        let fault = Diagnostic::error(variant.name, "a choice of this variant at run time needs a plainer statement");
        Some(fault.label(found?, "what this means depends on the variant").help("choose with an `if` statement"))
    }
}

/// For a `begin metadirective` or an `end metadirective` that the parser could not pair.
pub fn unpaired(directive: &Directive) -> Diagnostic {
    Diagnostic::error(
        directive.name,
        "`begin metadirective` and `end metadirective` must stand around one statement of a block",
    )
    .help("put braces around several statements")
}

/// Makes a statement of each further device construct among a metadirective's arms.
pub(super) fn alternatives(ast: &mut Ast, meta: &Metadirective) -> Vec<StmtId> {
    let variants =
        meta.chain.iter().filter_map(|(_, arm)| if let Arm::Alternative(id) = arm { Some(*id) } else { None });
    let statement = |directive: DirectiveId| {
        ast.directives[directive].tokens = ast.directives[meta.directive].tokens;
        ast.stmts.alloc(Stmt {
            tokens: ast.stmts[meta.stmt].tokens,
            kind: StmtKind::Directive { directive, body: meta.body },
        })
    };
    variants.map(statement).collect()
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
