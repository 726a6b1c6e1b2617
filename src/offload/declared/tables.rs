//! `declare target` variables that start with addresses, such as a table of names or of functions.
//!
//! What such a table points to goes to the device with it. The runtime makes each pointer to data lead to the
//! device's copy. A pointer to a function keeps the host's address, and is called as an `indirect` one.

use super::{Declared, DeclaredVariable, holds_address, is_constant};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::string_elements;
use crate::sema::types::{Integer, Length, Type, TypeKind};
use crate::syntax::ast::{ExprId, ExprKind, Storage, TagKind, UnaryOp};
use crate::syntax::walk::Node;

/// The glue has a line for each pointer in one element of a table.
const MOST_POINTERS: usize = 256;

/// A pointer to data in each element of a table.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub offset: u64,
    /// It may lead to a string literal.
    pub is_text: bool,
}

/// Adds what the declared variables point to, and notes their pointers.
pub(super) fn declare_targets(program: Program, declared: &mut Declared, faults: &mut Vec<Diagnostic>) {
    let mut next = 0;
    while let Some((&table, &DeclaredVariable { link, here })) = declared.variables.get_index(next) {
        next += 1;
        let Some(value) = program.initializer(table).filter(|&value| holds_address(program, value)) else { continue };
        if is_constant(program, table) {
            continue;
        }
        let (symbol, mut pointers) = (program.symbol(table), Vec::new());
        if link || symbol.owner.is_some() || find_pointers(program, symbol.ty.innermost(), 0, &mut pointers).is_none() {
            let title = format!("the addresses that `{}` starts with cannot be given to a device", symbol.name);
            let help = "start it as null, and attach it with a `map` clause";
            faults.push(Diagnostic::error(program.at(value), title).help(help));
            continue;
        }
        let here = here && program.source.is_in_first_unit(program.at(value).start);
        for address in addresses(program, value) {
            faults.extend(declare_target(program, declared, address, here).err());
        }
        declared.tables.extend(here.then_some((table, pointers)));
    }
}

/// The values in an initializer that are stored as pointers, and are not null.
pub fn addresses(program: Program, initializer: ExprId) -> Vec<ExprId> {
    let mut all = Vec::new();
    program.ast.walk(Node::Expr(initializer), &mut |node| {
        let Node::Expr(expr) = node else { return false };
        let is_pointer = program.model.conversions.get(expr).is_some_and(Type::is_pointer)
            && !matches!(program.kind(expr), ExprKind::InitList(_));
        all.extend(Some(expr).filter(|_| is_pointer && !program.model.is_null_pointer(program.ast, expr)));
        !is_pointer
    });
    all
}

/// The variable or function that an address constant leads into.
pub fn pointee(program: Program, address: ExprId) -> Option<SymbolId> {
    match *program.bare(address) {
        ExprKind::Name(_) => program.variable(address).or(program.function(address)),
        ExprKind::Binary(_, left, right) if program.ty(left).is_integer() => pointee(program, right),
        ExprKind::Binary(_, inner, _)
        | ExprKind::Cast(_, inner)
        | ExprKind::Unary(UnaryOp::AddressOf | UnaryOp::Deref, inner)
        | ExprKind::Index { base: inner, .. }
        | ExprKind::Member { base: inner, .. } => pointee(program, inner),
        _ => None,
    }
}

fn declare_target(program: Program, declared: &mut Declared, address: ExprId, here: bool) -> Result<(), Diagnostic> {
    let fault = |title: String, help: &str| Err(Diagnostic::error(program.at(address), title).help(help));
    let Some(target) = pointee(program, address) else {
        return match is_text(program, address) {
            true => Ok(()),
            false => fault(
                "a device has nothing at this address".into(),
                "start the pointer with a variable, a function, or a string of `char` with no `\\0` inside",
            ),
        };
    };
    let (symbol, name) = (program.symbol(target), program.name(target));
    let is_defined = match program.definition(target) {
        Some(function) => program.source.is_in_first_unit(program.ast.functions[function].tokens.start),
        None => {
            !symbol.ty.is_function()
                && symbol.declarators.iter().any(|&(declaration, _)| {
                    let declaration = &program.ast.declarations[declaration];
                    !matches!(declaration.storage, Some((Storage::Extern, _)))
                        && program.source.is_in_first_unit(declaration.tokens.start)
                })
        }
    };
    let known = declared.variables.get(&target);
    if declared.host_only.contains(&target) || known.is_some_and(|known| known.link) {
        return fault(format!("`{name}` is not on the device from the start"), "declare it with `enter`");
    } else if here && !is_defined && known.is_none() && !declared.indirect.contains(&target) {
        let help = "name it in a `declare target` that every file sees, with `indirect` for a function";
        return fault(format!("`{name}` is defined in another file, which may not give it to the device"), help);
    } else if symbol.ty.is_function() {
        declared.indirect.insert(target);
    } else {
        declared.variables.entry(target).or_insert(DeclaredVariable { link: false, here }).here |= here;
    }
    Ok(())
}

/// A string literal that is stored as one, and that its length measures.
fn is_text(program: Program, address: ExprId) -> bool {
    let literal = program.ast.unparen(address);
    matches!(program.kind(literal), ExprKind::String)
        && program.model.conversions.get(address).is_some_and(points_to_text)
        && program.ty(literal).element().and_then(|element| program.size_of(element)) == Some(1)
        && {
            let (_, elements) =
                string_elements(program.at(literal).ids().map(|id| program.source[id].text.as_str()).collect());
            elements.iter().skip_while(|&&element| element != 0).all(|&element| element == 0)
        }
}

fn points_to_text(ty: &Type) -> bool {
    ty.pointee().is_some_and(|pointee| matches!(pointee.kind, TypeKind::Integer(Integer::Char | Integer::CharUnsigned)))
}

/// None if a union holds a pointer, or there are too many.
fn find_pointers(program: Program, ty: &Type, offset: u64, all: &mut Vec<Pointer>) -> Option<()> {
    let before = all.len();
    match &ty.kind {
        TypeKind::Pointer(pointee) if !pointee.is_function() => {
            all.push(Pointer { offset, is_text: points_to_text(ty) })
        }
        TypeKind::Array(element, Length::Fixed(count, _)) => {
            for index in 0..*count {
                find_pointers(program, element, offset + index * program.size_of(element)?, all)?;
                if all.len() == before {
                    break;
                }
            }
        }
        TypeKind::Record(tag) => {
            let tag = &program.model.tags[*tag];
            tag.members
                .iter()
                .try_for_each(|each| find_pointers(program, &each.ty, offset + each.bit_offset / 8, all))?;
            (tag.kind != TagKind::Union || all.len() == before).then_some(())?;
        }
        _ => {}
    }
    (all.len() <= MOST_POINTERS).then_some(())
}
