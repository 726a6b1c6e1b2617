//! `declare variant`, its `begin` and `end` form, and `dispatch`.

use super::context::{Condition, Context};
use super::{Chain, Choices, Chooser, Sides, fixed};
use crate::diagnostic::Diagnostic;
use crate::offload::blas;
use crate::program::Program;
use crate::sema::model::{Model, Symbol, SymbolId, SymbolKind};
use crate::source::Source;
use crate::syntax::ast::{Ast, DeclarationId, Derived, ExprId, ExprKind, FunctionId, Item};
use crate::syntax::directive::{ClauseKind, DirectiveId, DirectiveKind, ListClause, OtherClause, Trait, ValueClause};
use crate::syntax::walk::Node;
use rustc_hash::FxHashMap;

pub(super) struct Variant {
    callee: Callee,
    /// The directives whose selectors must all match.
    selectors: Vec<DirectiveId>,
}

#[derive(Clone, Debug)]
pub struct Callee {
    pub function: SymbolId,
    /// The positions of the arguments that `dispatch` turns into device pointers.
    pub adjusted: Vec<usize>,
}

pub(super) fn collect(
    source: &Source,
    ast: &Ast,
    model: &mut Model,
    host: &Context,
    choices: &mut Choices,
    faults: &mut Vec<Diagnostic>,
) -> FxHashMap<SymbolId, Vec<Variant>> {
    let mut variants: FxHashMap<SymbolId, Vec<Variant>> = FxHashMap::default();
    let (mut open, mut waiting) = (Vec::new(), Vec::new());
    for &item in ast.units.iter().flatten() {
        let (head, tokens, definition) = match item {
            Item::Directive(id) if !source[ast.directives[id].tokens.start].in_system_header => {
                match ast.directives[id].kind {
                    _ if blas::is_variant_for_intel(Program { source, ast, model }, &ast.directives[id]) => continue,
                    DirectiveKind::DeclareVariant(variant) => waiting.push((id, variant)),
                    DirectiveKind::BeginDeclareVariant => open.push(id),
                    DirectiveKind::EndDeclareVariant if open.pop().is_some() => {}
                    _ => continue,
                }
                choices.consumed.push(id);
                continue;
            }
            Item::Declaration(id) => (Some(id), ast.declarations[id].tokens, None),
            Item::Function(id) => (Some(ast.functions[id].head), ast.functions[id].tokens, Some(id)),
            Item::Inert(tokens) | Item::Opaque(tokens) => (None, tokens, None),
            Item::Directive(_) => continue,
        };
        let program = Program { source, ast, model };
        if !host.may_match(program, &traits(program, &open)) && source.is_in_first_unit(tokens.start) {
            choices.elided.push(tokens);
        }
        let base = head.and_then(|head| Some((head, program.declared_by(head).next()?.0)));
        for (id, name) in waiting.drain(..) {
            match (base.filter(|&(_, base)| program.symbol(base).ty.is_function()), program.function(name)) {
                (Some((head, base)), Some(function)) => {
                    let callee = Callee { function, adjusted: adjusted(program, id, head, faults) };
                    variants.entry(base).or_default().push(Variant { callee, selectors: vec![id] });
                }
                (None, _) => faults.push(Diagnostic::error(
                    ast.directives[id].name,
                    "`declare variant` must be followed by a function",
                )),
                (_, None) => faults.push(Diagnostic::error(
                    program.at(name),
                    format!("`{}` is not a declared function", program.spell(name)),
                )),
            }
        }
        if let Some((definition, (_, base))) = definition.zip(base).filter(|_| !open.is_empty()) {
            let function = split_off(ast, model, base, definition);
            choices.renamed.push(function);
            variants
                .entry(base)
                .or_default()
                .push(Variant { callee: Callee { function, adjusted: Vec::new() }, selectors: open.clone() });
        }
    }
    faults.extend(open.iter().map(|&id| {
        Diagnostic::error(ast.directives[id].name, "this `begin declare variant` has no `end declare variant`")
    }));
    variants
}

/// Gives a definition that shares its base function's name a symbol of its own.
fn split_off(ast: &Ast, model: &mut Model, base: SymbolId, definition: FunctionId) -> SymbolId {
    let head = ast.functions[definition].head;
    let declarator = ast.declarations[head].declarators[0];
    model.symbols[base].declarators.retain(|&(_, other)| other != declarator);
    let base = &model.symbols[base];
    let token = ast.declarators[declarator].name.unwrap_or(base.token);
    let mut names = (1..).map(|number| format!("{}_variant_{number}", base.name));
    let name = names.find(|name| model.symbols.values().all(|symbol| symbol.name != name)).unwrap_or_default().into();
    let kind = SymbolKind::Function { definition: Some(definition), implicit: false };
    let symbol = Symbol {
        name,
        kind,
        ty: base.ty.clone(),
        token,
        declarators: vec![(head, declarator)],
        system: false,
        ..*base
    };
    let symbol = model.symbols.alloc(symbol);
    model.symbol_at.insert(token, symbol);
    symbol
}

fn traits<'a>(program: Program<'a>, directives: &[DirectiveId]) -> Vec<&'a Trait> {
    let clauses = directives.iter().flat_map(|&id| program.ast.directives[id].kinds());
    clauses.flat_map(|kind| if let ClauseKind::Match(traits) = kind { &traits[..] } else { &[] }).collect()
}

fn adjusted(program: Program, id: DirectiveId, head: DeclarationId, faults: &mut Vec<Diagnostic>) -> Vec<usize> {
    let parameters = match program.declared_by(head).next().and_then(|(_, declarator)| declarator.derived.first()) {
        Some(Derived::Function { parameters, .. }) => &parameters[..],
        _ => &[],
    };
    let mut positions = Vec::new();
    for clause in &program.ast.directives[id].clauses {
        match clause.kind {
            ClauseKind::Match(_) => {}
            ClauseKind::Other(OtherClause::AdjustArgs, words) if program.source[words.start].is("nothing") => {}
            ClauseKind::Other(OtherClause::AdjustArgs, words) if program.source[words.start].is("need_device_ptr") => {
                let is_listed = |(symbol, _)| words.ids().any(|token| program.source[token].is(program.name(symbol)));
                positions
                    .extend((0..parameters.len()).filter(|&at| program.declared_by(parameters[at]).any(is_listed)));
            }
            _ => faults.push(Diagnostic::error(
                clause.tokens,
                format!("`{}` is not supported", program.source.spell(clause.tokens)),
            )),
        }
    }
    positions
}

impl Chooser<'_> {
    /// Chooses for the expression if it calls a function that has variants.
    pub(super) fn call(&mut self, call: ExprId, dispatch: Option<DirectiveId>, sides: &Sides) {
        let program = self.program;
        let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return };
        let Some((&base, variants)) = program.function(callee).and_then(|base| self.variants.get_key_value(&base))
        else {
            return;
        };
        let plain = Callee { function: base, adjusted: Vec::new() };
        let rank = |context: &Context| {
            let candidates = variants.iter().map(|each| (traits(program, &each.selectors), each.callee.clone()));
            context.rank(program, candidates.collect(), plain.clone())
        };
        let mut chain: Chain<Callee> = Vec::new();
        if let Some(directive) = dispatch.map(|id| &program.ast.directives[id]) {
            chain.extend(
                directive.value(ValueClause::Novariants).map(|off| (vec![Condition::Holds(off)], plain.clone())),
            );
            if let Some(off) = directive.value(ValueClause::Nocontext) {
                chain.extend(
                    rank(&sides.host)
                        .into_iter()
                        .map(|(conditions, callee)| ([vec![Condition::Holds(off)], conditions].concat(), callee)),
                );
            }
            chain.extend(rank(&sides.host.dispatching()));
            let is_device_pointer =
                |argument: &ExprId| directive.list(ListClause::IsDevicePtr).any(|item| program.alike(item, *argument));
            chain
                .iter_mut()
                .for_each(|(_, callee)| callee.adjusted.retain(|&at| !arguments.get(at).is_none_or(is_device_pointer)));
        } else {
            chain = rank(&sides.host);
            chain.iter_mut().for_each(|(_, callee)| callee.adjusted.clear());
            match fixed(&rank(&sides.device), program.at(call)) {
                Ok(chosen) => self.callees.push((program.ast.unparen(callee), chosen.function)),
                Err(fault) => drop(self.choices.refused.insert(Node::Expr(call), fault)),
            }
        }
        self.choices.calls.insert(call, chain);
    }
}
