//! Finds the device constructs in host code. All other directives stay the host compiler's.

use super::construct::Kind;
use super::host_side::HostAction;
use super::maps::{self, Dimension, Storage};
use super::{Analyzer, Data, Region, blas, choice, clauses, jumps, uses};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::source::{TokenKind, TokenRange};
use crate::syntax::ast::{ExprId, FunctionId, StmtId, StmtKind};
use crate::syntax::directive::{
    ClauseKind, DirectiveId, DirectiveKind, Flag, Leaf, ListClause, ReductionKind, ValueClause,
};
use crate::syntax::walk::Node;

impl Analyzer<'_> {
    pub(super) fn host_node(&mut self, node: Node, function: FunctionId) {
        let program = self.program;
        let directive = match node {
            Node::Stmt(stmt) => match program.ast.stmt(stmt).kind {
                StmtKind::Directive { directive, body } => Some((stmt, directive, body)),
                StmtKind::Opaque => return self.opaque(program.ast.stmt(stmt).tokens),
                _ => None,
            },
            Node::Directive(_) => return,
            _ => None,
        };
        for &alternative in directive.and_then(|(stmt, ..)| self.choices.alternatives.get(&stmt)).into_iter().flatten()
        {
            self.host_node(Node::Stmt(alternative), function);
        }
        if let Some((stmt, id, Some(_))) = directive
            && program.ast.directives[id].has(Leaf::Target)
        {
            return self.region(stmt, function);
        }
        let outer = self.privatized.len();
        self.privatized.extend(directive.iter().flat_map(|&(_, id, _)| program.ast.directives[id].copied(program)));
        program.ast.children(node).into_iter().for_each(|child| self.host_node(child, function));
        self.privatized.truncate(outer);
        let Some((stmt, id, body)) = directive else { return };
        let directive = &program.ast.directives[id];
        match directive.kind {
            DirectiveKind::TargetData
            | DirectiveKind::TargetEnterData
            | DirectiveKind::TargetExitData
            | DirectiveKind::TargetUpdate => {
                clauses::check(program, id, &mut self.diagnostics);
                self.diagnostics.extend(body.iter().flat_map(|&body| jumps::check(program, body, false, directive)));
                let mut data = self.data_of(stmt, function, vec![id]);
                if !directive
                    .kinds()
                    .any(|kind| matches!(kind, ClauseKind::Map(_) | ClauseKind::Motion(_) | ClauseKind::List(..)))
                {
                    let title = format!("`{}` names no data", program.source.spell(directive.name));
                    self.diagnostics.push(Diagnostic::error(directive.name, title));
                }
                if !matches!(directive.kind, DirectiveKind::TargetUpdate) {
                    maps::group_members(program, &mut data.maps);
                }
                self.apply_mappers(&mut data);
                self.data.push(data);
            }
            DirectiveKind::TargetVariantDispatch => body.into_iter().for_each(|body| self.blas_dispatch(id, body)),
            DirectiveKind::Interop | DirectiveKind::Dispatch => {
                clauses::check(program, id, &mut self.diagnostics);
                self.host_actions.push(HostAction::of(stmt, directive, body));
            }
            _ => {
                self.declarative(id);
                self.respell_for_host(id, body, function);
            }
        }
    }

    /// A directive that is no device construct.
    pub(super) fn declarative(&mut self, id: DirectiveId) {
        let program = self.program;
        let directive = &program.ast.directives[id];
        if program.source[directive.tokens.start].in_system_header {
            return;
        }
        let name = program.source.spell(directive.name);
        let fault = match &directive.kind {
            DirectiveKind::DeclareTarget | DirectiveKind::BeginDeclareTarget | DirectiveKind::EndDeclareTarget => {
                return self.consumed.push(id);
            }
            DirectiveKind::Requires | DirectiveKind::Assumes => return self.consumed.push(id),
            DirectiveKind::Allocate(_) if is_predefined(program, directive.value(ValueClause::Allocator)) => {
                return self.consumed.push(id);
            }
            _ if blas::is_variant_for_intel(program, directive) => return self.consumed.push(id),
            DirectiveKind::DeclareMapper { .. } | DirectiveKind::Groupprivate(_) => {
                clauses::check(program, id, &mut self.diagnostics);
                return self.consumed.push(id);
            }
            _ if self.choices.consumed.contains(&id) => return self.consumed.push(id),
            DirectiveKind::Invalid(fault) => (**fault).clone(),
            DirectiveKind::TargetData
            | DirectiveKind::TargetEnterData
            | DirectiveKind::TargetExitData
            | DirectiveKind::TargetUpdate => {
                Diagnostic::error(directive.name, format!("`{name}` must be inside a function"))
            }
            _ if directive.has(Leaf::Target) || matches!(directive.kind, DirectiveKind::TargetVariantDispatch) => {
                Diagnostic::error(directive.name, format!("`{name}` needs a statement in a function"))
            }
            DirectiveKind::BeginMetadirective | DirectiveKind::EndMetadirective => choice::unpaired(directive),
            DirectiveKind::Metadirective
            | DirectiveKind::DeclareVariant(_)
            | DirectiveKind::BeginDeclareVariant
            | DirectiveKind::Dispatch
            | DirectiveKind::Interop => Diagnostic::error(directive.name, format!("`{name}` is not supported here")),
            _ => return,
        };
        self.diagnostics.push(fault);
    }

    /// Text that did not parse passes through, unless it hides a device construct.
    pub(super) fn opaque(&mut self, tokens: TokenRange) {
        let source = self.program.source;
        let opens = |&token: &usize| {
            source[token].kind == TokenKind::DirectiveStart && source[token + 1].text.starts_with("target")
        };
        if let Some(token) = tokens.ids().find(opens) {
            let fault = Diagnostic::error(
                TokenRange::single(tokens.start),
                "this code does not parse as C, and it holds a `target` directive",
            );
            self.diagnostics.push(fault.label(TokenRange::single(token + 1), "the directive"));
        }
    }

    fn region(&mut self, stmt: StmtId, function: FunctionId) {
        let program = self.program;
        let (mut directives, mut next) = (Vec::<DirectiveId>::new(), stmt);
        self.stacked.clear();
        while let StmtKind::Directive { directive, body: Some(body) } = program.ast.stmt(next).kind
            && program.ast.directives[directive].has(Leaf::Target)
            && (directives.is_empty() || !program.ast.directives[directive].is_reverse_offload())
            && directives.iter().all(|&outer| program.ast.directives[outer].leaves() == [Leaf::Target])
        {
            directives.push(directive);
            self.stacked.push(next);
            next = program.sole(body);
        }
        if program.source[program.ast.stmt(stmt).tokens.start].in_system_header {
            let fault = Diagnostic::error(program.ast.stmt(stmt).tokens, "a system header holds a `target` region");
            return self.diagnostics.push(fault.help("name its folder with `-I`, not `-isystem`"));
        }
        let data = self.data_of(stmt, function, directives);
        self.counters = uses::mere_counters(program, stmt);
        self.counters.retain(|&counter| {
            data.maps.iter().all(|map| map.root != counter || map.map_type == map.map_type.without_from())
        });
        self.device_node(Node::Stmt(stmt), &mut Vec::new());

        let (mut spine, mut body) = (Vec::<super::Construct>::new(), stmt);
        while let Some(combined) = self.constructs.get(&program.sole(body))
            && let Some(inner) = combined.body
            && !spine.last().is_some_and(|last| matches!(last.kind, Kind::Loop(_)))
            && combined.constructs.iter().all(|each| {
                matches!(each.kind, Kind::Target | Kind::Teams { .. } | Kind::Parallel { .. } | Kind::Loop(_))
            })
        {
            spine.extend(combined.constructs.iter().cloned());
            body = inner;
        }
        if let Some(construct) = spine.last_mut() {
            construct.nowait = true;
        }
        let thread_limit =
            data.directives.iter().find_map(|&id| program.ast.directives[id].value(ValueClause::ThreadLimit));
        let mut region = Region { data, spine, body, thread_limit, captures: Vec::new(), fused: Vec::new() };
        self.check_teams(&region);
        self.capture(&mut region);
        self.apply_mappers(&mut region.data);
        self.reverse(&region);
        self.regions.push(region);
    }

    /// The size of the league is fixed at the launch, so nothing may stand beside `teams`.
    fn check_teams(&mut self, region: &Region) {
        let program = self.program;
        program.ast.walk(Node::Stmt(region.body), &mut |node| {
            if let Node::Directive(id) = node
                && program.ast.directives[id].leaves().first() == Some(&Leaf::Teams)
                && !region.spine.is_empty()
            {
                let fault = Diagnostic::error(
                    program.ast.directives[id].name,
                    "`teams` must be the only statement of its `target` construct",
                );
                self.diagnostics.push(fault.help("move the other code inside `teams`, or before `target`"));
            }
            true
        });
    }

    fn data_of(&mut self, stmt: StmtId, function: FunctionId, directives: Vec<DirectiveId>) -> Data {
        let program = self.program;
        let mut data = Data {
            stmt,
            function,
            directives: directives.clone(),
            device: None,
            condition: None,
            maps: Vec::new(),
            repeated: Vec::new(),
            nowait: false,
            dependences: Vec::new(),
            follows_all: false,
            device_uses: Vec::new(),
        };
        for directive in directives.iter().map(|&id| &program.ast.directives[id]) {
            self.explicit_maps(directive, &mut data);
            data.condition = data.condition.or(directive.condition(program, "target"));
            // `target data` runs at once, and so do the maps around it.
            let may_defer = directive.flag(Flag::Nowait) || directive.value(ValueClause::Nowait).is_some();
            data.nowait |= may_defer && !matches!(directive.kind, DirectiveKind::TargetData);
            for clause in &directive.clauses {
                match &clause.kind {
                    ClauseKind::Device { ancestor: true, .. } => {
                        self.diagnostics.push(super::reverse::misplaced(clause.tokens))
                    }
                    ClauseKind::Device { number, .. } => data.device = Some(*number),
                    ClauseKind::Depend { items, .. }
                        if items.iter().any(|&item| program.spell(item) == "omp_all_memory") =>
                    {
                        data.follows_all = true
                    }
                    ClauseKind::Depend { .. } => data.dependences.push(clause.tokens),
                    // The maps must see the task's own copy, so they cannot be evaluated ahead.
                    ClauseKind::Reduction { kind: ReductionKind::InReduction, .. } => {
                        data.dependences.push(clause.tokens);
                        data.nowait = false;
                    }
                    ClauseKind::List(which @ (ListClause::UseDevicePtr | ListClause::UseDeviceAddr), items) => {
                        for &item in items {
                            let name = maps::trace(program, item).map_or(item, |(name, _)| name);
                            let Some(variable) =
                                crate::offload::maps::listed_variable(program, name, &mut self.diagnostics)
                            else {
                                continue;
                            };
                            let ty = &program.symbol(variable).ty;
                            let by_value = ty.is_pointer() && (*which == ListClause::UseDevicePtr || name != item);
                            data.device_uses.push((variable, !by_value));
                        }
                    }
                    _ => {}
                }
            }
        }
        data.nowait &= !data.follows_all;
        for map in &data.maps {
            if let Storage::Section { dimensions, .. } = &map.storage
                && dimensions.iter().any(|each| matches!(each, Dimension::Range { stride: Some(stride), .. } if program.model.constant(*stride) != Some(1)))
                && !matches!(program.ast.directives[directives[0]].kind, DirectiveKind::TargetUpdate)
            {
                self.diagnostics.push(Diagnostic::error(map.at, "only `target update` takes a section with a stride"));
            }
        }
        data
    }

    /// A device can call through a pointer only if device code made that pointer.
    pub(super) fn check_indirect_calls(&mut self) {
        for (at, caller) in
            std::mem::take(&mut self.indirect_calls).into_iter().filter(|_| !self.takes_function_addresses)
        {
            let fault =
                Diagnostic::error(at, "this pointer to a function comes from the host, so the device cannot call it");
            self.diagnostics.push(self.graph.with_chain(
                self.program,
                fault.help("choose among the functions in device code, or declare them `indirect`"),
                caller,
            ));
        }
    }
}

/// Any memory will do for a variable of such an allocator.
fn is_predefined(program: Program, allocator: Option<ExprId>) -> bool {
    allocator.is_none_or(|allocator| program.variable(allocator).is_none())
}
