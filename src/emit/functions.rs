//! The device's functions: the user's own where both sides can share them, and otherwise copies.

use super::layout::list;
use super::printer::{Common, Printer};
use super::writer::{Anchor, Piece, Writer, is_single};
use crate::ir::build::without_restrict;
use crate::ir::code::{InstanceId, Step};
use crate::ir::device::{Device, Function};
use crate::source::TokenRange;
use crate::target::opencl::inference::Site;
use askama::Template;
use rustc_hash::FxHashSet;

#[derive(Template)]
#[template(path = "function.txt")]
struct FunctionText<'a> {
    comments: &'a str,
    signature: &'a str,
    space: char,
    body: String,
}

/// In a file of its own, the first copy of a function keeps the user's name.
pub fn names(device: &Device, writer: &Writer, shared: &[bool]) -> Vec<String> {
    let program = writer.program;
    let mut named = FxHashSet::default();
    let name = |(function, &is_shared): (&Function, &bool)| {
        let symbol = function.instance.symbol;
        let declarations = &program.symbol(symbol).declarators;
        let is_known_here = declarations.iter().any(|&(declaration, _)| {
            program.source.is_in_first_unit(program.ast.declarations[declaration].tokens.start)
        });
        let keeps_name = is_shared
            || !is_single(writer.options) && is_known_here && !program.symbol(symbol).system && named.insert(symbol);
        if keeps_name {
            writer.name(symbol)
        } else {
            writer.names.global(&format!("{}_device", program.name(symbol).trim_matches('_')))
        }
    };
    device.functions.iter().zip(shared).map(name).collect()
}

pub fn function<'a>(common: Common<'a>, writer: &'a Writer<'a>, id: InstanceId) -> Option<Piece> {
    definition(common, writer, id, &common.functions[id], common.dialect.function, |_, _| Vec::new())
}

/// `last` gives the parameters that follow all others, for the function with these tokens.
pub fn definition<'a>(
    common: Common<'a>,
    writer: &'a Writer<'a>,
    id: InstanceId,
    name: &str,
    qualifiers: &str,
    last: impl FnOnce(&mut Printer, TokenRange) -> Vec<String>,
) -> Option<Piece> {
    let (program, function) = (writer.program, &common.device.functions[id]);
    let original = program.definition(function.instance.symbol)?;
    let tokens = program.ast.functions[original].tokens;
    let mut printer = Printer::new(common, writer, writer.names.scope(&[tokens]));
    printer.implicits = Some(&function.body.implicits);
    let own = |parameter| {
        let ty = &program.symbol(parameter).ty;
        let ty = if function.drops_restrict { &without_restrict(ty) } else { ty };
        writer.declare_at(Site::Symbol(parameter), ty, &writer.name(parameter))
    };
    let mut parameters: Vec<String> = program.parameters(original).map(own).collect();
    parameters
        .extend(function.width.iter().chain(function.body.implicits.values()).map(|&added| printer.declare(added)));
    parameters.extend(last(&mut printer, tokens));

    // The parameters may stand in the middle of the return type.
    let returns = &program.symbol(function.instance.symbol).ty.signature()?.returns;
    let signature = match returns.pointee() {
        Some(pointee) if pointee.is_array() || pointee.is_function() => {
            format!(
                "{qualifiers}{}",
                writer.declare_at(Site::Result, returns, &format!("{name}({})", parameters.join(", ")))
            )
        }
        _ => list(&format!("{qualifiers}{}(", writer.declare_at(Site::Result, returns, name)), &parameters, ")", 0),
    };
    let comments = program.source.comments_above(tokens.start);
    let body = match &function.body.steps[..] {
        [Step::Block(inner)] => printer.body(inner),
        steps => printer.steps(steps),
    };
    let space = if body.starts_with('#') { '\n' } else { ' ' };
    let text = FunctionText { comments, signature: &signature, space, body }.to_string();
    Some(writer.piece(text, Anchor::Function { original, prototype: signature + ";" }))
}
