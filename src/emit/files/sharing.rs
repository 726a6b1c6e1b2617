//! Functions of a single file that one definition, marked `__host__ __device__`, serves on both sides.

use crate::emit::names::{is_reserved, is_vendor_global};
use crate::emit::writer::{Writer, is_single};
use crate::ir::device::{Device, Function};
use crate::offload::library::{Routine, plain_name, routine};
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::{Edits, TokenRange};
use crate::syntax::ast::Declaration;
use crate::syntax::ast::{ExprKind, Item, StmtKind, Storage};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

/// For each instance, whether the user's definition serves. Its text names its callees, so they must too.
pub fn shared_in_place(device: &Device, writer: &Writer) -> Vec<bool> {
    if !is_single(writer.options) {
        return vec![false; device.functions.len()];
    }
    let mut symbols: IndexSet<SymbolId> = device.functions.iter().map(|each| each.instance.symbol).collect();
    let (mut is_same, mut callees) = (Vec::new(), Vec::new());
    while let Some(&function) = symbols.get_index(is_same.len()) {
        let mut named = Vec::new();
        is_same.push(has_one_text(writer, function, &mut named));
        callees.push(named.into_iter().map(|callee| symbols.insert_full(callee).0).collect());
    }
    let is_same = with_all_callees(is_same, &callees);
    let may_share =
        |each: &Function| each.plain && symbols.get_index_of(&each.instance.symbol).is_some_and(|it| is_same[it]);
    let callees: Vec<_> = device.functions.iter().map(|each| each.body.calls.iter().copied().collect()).collect();
    with_all_callees(device.functions.iter().map(may_share).collect(), &callees)
}

/// Whether something holds for each function and for all that it reaches.
fn with_all_callees(mut holds: Vec<bool>, callees: &[Vec<usize>]) -> Vec<bool> {
    let mut callers = vec![Vec::new(); holds.len()];
    for (caller, callees) in callees.iter().enumerate() {
        callees.iter().for_each(|&callee| callers[callee].push(caller));
    }
    let mut failed: Vec<usize> = (0..holds.len()).filter(|&function| !holds[function]).collect();
    while let Some(callee) = failed.pop() {
        failed.extend(callers[callee].iter().filter(|&&caller| std::mem::take(&mut holds[caller])));
    }
    holds
}

/// Whether the function's own text is the same for the device as for the host. `named` gets the functions that it names.
fn has_one_text(device: &Writer, function: SymbolId, named: &mut Vec<SymbolId>) -> bool {
    let program = device.program;
    let (ast, source, symbol) = (program.ast, program.source, program.symbol(function));
    let Some(definition) = program.definition(function).map(|id| &ast.functions[id]) else { return false };
    let can_be_marked = |&(id, _): &_| {
        let declaration: &Declaration = &ast.declarations[id];
        let is_item =
            id == definition.head || ast.units[0].iter().any(|item| matches!(*item, Item::Declaration(it) if it == id));
        is_item
            && declaration.declarators.len() == 1
            && source.place_of(declaration.tokens.start).file == source.main_files[0]
    };
    let mut declarations =
        symbol.declarators.iter().filter(|(id, _)| source.is_in_first_unit(ast.declarations[*id].tokens.start));
    let mut same = source.is_in_first_unit(definition.tokens.start)
        && !is_vendor_global(&symbol.name)
        && !is_reserved(&symbol.name, device.options.backend)
        && declarations.all(can_be_marked);
    for root in [Node::Declaration(definition.head), Node::Stmt(definition.body)] {
        ast.walk(root, &mut |node| {
            same = same && is_same_on_both_sides(device, node, named);
            same
        });
    }
    same
}

fn is_same_on_both_sides(device: &Writer, node: Node, named: &mut Vec<SymbolId>) -> bool {
    let program = device.program;
    let is_plain = |ty: &Type| !ty.is_variably_modified() && !ty.innermost().is_complex();
    let is_printf = |expr| {
        matches!(*program.kind(expr), ExprKind::Call { callee, .. }
            if program.function(callee).is_some_and(|function| plain_name(program.name(function)).ends_with("printf") && program.definition(function).is_none()))
    };
    match node {
        Node::Directive(_) => false,
        Node::Stmt(stmt) => !matches!(program.ast.stmt(stmt).kind, StmtKind::Opaque),
        Node::Declaration(id) => {
            let declaration = &program.ast.declarations[id];
            let mut types = declaration.declarators.iter().filter_map(|&id| program.model.declared_types.get(id));
            let is_function = types.clone().all(Type::is_function);
            types.all(is_plain)
                && device.attribute_named(declaration.tokens, "cleanup").is_none()
                && (is_function || !matches!(declaration.storage, Some((Storage::Static | Storage::Extern, _))))
        }
        Node::Expr(expr) if matches!(program.kind(expr), ExprKind::Name(_)) => match program.function(expr) {
            Some(callee) if program.definition(callee).is_some() => {
                named.push(callee);
                true
            }
            Some(callee) => {
                use Routine::{AssertFail, Classify, Constant, FirstArgument, Math, Native};
                matches!(
                    routine(program.name(callee)),
                    Some(Math | Classify | Native | FirstArgument | Constant { .. } | AssertFail)
                )
            }
            None => {
                is_plain(program.ty(expr)) && program.variable(expr).is_none_or(|variable| !program.is_static(variable))
            }
        },
        Node::Expr(expr) if is_printf(expr) => device.prints_as_written(expr),
        Node::Expr(expr) => is_plain(program.ty(expr)),
    }
}

pub fn mark(host: &Writer, functions: &[SymbolId], edits: &mut Edits) {
    let program = host.program;
    for &(id, _) in functions.iter().flat_map(|&function| &program.symbol(function).declarators) {
        let declaration = &program.ast.declarations[id];
        let start = declaration.tokens.start;
        match declaration.storage {
            _ if !program.source.is_in_first_unit(start) => {}
            Some((_, storage)) => edits.wrap(TokenRange::single(storage), "", " __host__ __device__"),
            None => edits.wrap(declaration.tokens, "__host__ __device__ ", ""),
        }
    }
}
