//! The order of kernels and device functions, and their places in a single file.

use super::Contents;
use super::imports::{Imports, Paragraph};
use super::macros::{self, Table};
use crate::emit::writer::{Anchor, Entity, Needs, Piece, Writer};
use crate::program::Program;
use crate::source::{Edits, Part, TokenId, TokenRange, TriviaKind};
use crate::syntax::ast::{FunctionId, Item};
use crate::syntax::directive::DirectiveKind;
use std::collections::BTreeMap;

/// Writes each piece above the host function that first needs it. Gives the headers to include.
pub fn among_host_code(device: &Writer, contents: &Contents, edits: &mut Edits) -> Vec<&'static str> {
    let (program, source) = (device.program, device.program.source);
    let mut imports = Imports::new(device);
    let mut texts = BTreeMap::<TokenId, Vec<String>>::new();
    let steps = schedule(program, &contents.pieces, |piece, declares| match declares {
        true => earliest(device, piece, &needs_of_head(device, piece), contents),
        false => earliest(device, piece, &piece.needs, contents),
    });
    for Step { piece, place, declares } in steps {
        let all = texts.entry(place).or_default();
        let of_head = if declares { Some(needs_of_head(device, piece)) } else { None };
        let needs = of_head.as_ref().unwrap_or(&piece.needs);
        let copies = imports.for_text(needs);
        all.extend(copies.iter().map(|copy| macros::bracketed(source, &copy.text, &copy.needs, place)));
        all.push(macros::bracketed(source, &text(piece, declares), needs, place));
    }
    let first = texts.keys().next().copied().unwrap_or_default();
    let is_included = |header: &&str| {
        let mut lines = source.trivia.iter().take_while(|line| line.before <= first);
        lines.any(|line| {
            matches!(line.kind, TriviaKind::Include(_)) && source.text(line.span).contains(&format!("<{header}>"))
        })
    };
    for (place, all) in texts {
        let (text, first) = (all.join("\n\n"), TokenRange::single(place));
        if source.is_amid_call(place) {
            edits.restructure(first, vec![Part::Text(format!("\n{text}\n\n")), first.into()]);
        } else {
            edits.insert_above(place, &text);
        }
    }
    let has_functions = contents.pieces.iter().any(|piece| matches!(piece.place, Anchor::Function { .. }));
    imports.headers.into_iter().filter(|header| has_functions && !is_included(header)).collect()
}

/// The part of a function's needs that its prototype may have.
fn needs_of_head(device: &Writer, piece: &Piece) -> Needs {
    let (program, mut needs) = (device.program, Needs::default());
    let Anchor::Function { original, .. } = piece.place else { return needs };
    let function = &program.ast.functions[original];
    let body = program.ast.stmt(function.body).tokens;
    needs.entities.extend(piece.needs.entities.iter().filter(|&&entity| !body.holds(device.first_token(entity))));
    // A macro survives in a prototype only as the length of an array.
    if piece.needs.spells_lengths {
        needs.macros = piece.needs.macros.clone();
    }
    needs.plain_words = piece.needs.plain_words.clone();
    needs
}

/// The headers and the paragraphs of a kernel file: macros, then types and constants, then code.
pub fn on_their_own(device: &Writer, contents: &Contents) -> (Vec<&'static str>, Vec<String>) {
    let mut imports = Imports::new(device);
    let steps = schedule(device.program, &contents.pieces, |_, _| 0);
    let copies: Vec<Paragraph> = steps.iter().flat_map(|step| imports.for_text(&step.piece.needs)).collect();
    let code = steps.iter().map(|step| (text(step.piece, step.declares), &step.piece.needs));
    let all: Vec<(String, &Needs)> = copies.iter().map(|copy| (copy.text.clone(), &copy.needs)).chain(code).collect();
    let mut table = Table::new(device.program.source);
    let common = table.common(&all.iter().map(|(_, needs)| *needs).collect::<Vec<_>>());
    let paragraphs = all.into_iter().map(|(text, needs)| table.adjust(needs) + &text);
    (imports.headers.into_iter().collect(), [common].into_iter().chain(paragraphs).collect())
}

struct Step<'a> {
    piece: &'a Piece,
    /// The first token of the item that it goes above.
    place: TokenId,
    /// Only its prototype goes here.
    declares: bool,
}

fn text(piece: &Piece, declares: bool) -> String {
    match &piece.place {
        Anchor::Function { prototype, .. } if declares => format!("{};", prototype.trim_end().trim_end_matches(';')),
        _ => piece.text.clone(),
    }
}

/// Callees come before their callers, and have a prototype where they cannot. `earliest` gives the
/// first place for a piece, or with `true` for its prototype.
fn schedule<'a>(
    program: Program<'a>,
    pieces: &'a [Piece],
    earliest: impl Fn(&Piece, bool) -> TokenId,
) -> Vec<Step<'a>> {
    let mut kernels: Vec<(TokenId, usize)> = (pieces.iter().enumerate())
        .filter_map(|(index, piece)| {
            if let Anchor::Before(function) = piece.place { Some((start_of(program, function), index)) } else { None }
        })
        .collect();
    kernels.sort_unstable();
    let callees = |index: usize| {
        let is_called = move |&other: &usize| match pieces[other].place {
            Anchor::Function { original, .. } if other != index => {
                program.function_symbol(original).is_some_and(|symbol| pieces[index].needs.functions.contains(&symbol))
            }
            _ => false,
        };
        (0..pieces.len()).filter(is_called).collect()
    };
    let mut order = Order {
        pieces,
        callees: (0..pieces.len()).map(callees).collect(),
        earliest: pieces.iter().map(|piece| earliest(piece, false)).collect(),
        states: vec![State::Unseen; pieces.len()],
        steps: Vec::new(),
    };
    // A function that only generated text calls is needed by any kernel, for all that is known.
    let first = kernels.first().map_or(0, |&(place, _)| place);
    let is_called = |index: &usize| order.callees.iter().any(|callees| callees.contains(index));
    let functions = (0..pieces.len()).filter(|&index| matches!(pieces[index].place, Anchor::Function { .. }));
    let uncalled: Vec<usize> = functions.clone().filter(|index| !is_called(index)).collect();
    uncalled.into_iter().for_each(|index| order.require(index, first.max(earliest(&pieces[index], true))));
    kernels.into_iter().for_each(|(place, index)| order.write(index, place));
    for index in functions {
        if matches!(order.states[index], State::Unseen) {
            order.require(index, first.max(earliest(&pieces[index], true)));
        }
    }
    order.steps.sort_by_key(|step| step.place);
    order.steps
}

#[derive(Clone, Copy)]
enum State {
    Unseen,
    Open,
    /// From this place on, it can be called.
    Declared(TokenId),
}

struct Order<'a> {
    pieces: &'a [Piece],
    callees: Vec<Vec<usize>>,
    earliest: Vec<TokenId>,
    states: Vec<State>,
    steps: Vec<Step<'a>>,
}

impl Order<'_> {
    /// Makes the function known at a place.
    fn require(&mut self, index: usize, place: TokenId) {
        match self.states[index] {
            State::Declared(since) if since <= place => {}
            State::Unseen if self.earliest[index] <= place => self.write(index, place),
            state => {
                self.steps.push(Step { piece: &self.pieces[index], place, declares: true });
                self.states[index] = State::Declared(place);
                if matches!(state, State::Unseen) {
                    self.write(index, self.earliest[index]);
                }
            }
        }
    }

    fn write(&mut self, index: usize, place: TokenId) {
        if matches!(self.states[index], State::Unseen) {
            self.states[index] = State::Open;
        }
        self.callees[index].clone().into_iter().for_each(|callee| self.require(callee, place));
        self.steps.push(Step { piece: &self.pieces[index], place, declares: false });
        if matches!(self.states[index], State::Open) {
            self.states[index] = State::Declared(place);
        }
    }
}

/// A device function that shares a type or a function with the host may have to wait for it. Above
/// its original, it has all that the original has.
fn earliest(device: &Writer, piece: &Piece, needs: &Needs, contents: &Contents) -> TokenId {
    let program = device.program;
    let Anchor::Function { original, .. } = piece.place else { return 0 };
    let shared =
        needs.entities.iter().filter(|&&entity| !device.is_copied(entity) && device.provider(entity).is_none());
    let called = needs.functions.iter().filter(|symbol| contents.shared_in_place.contains(symbol));
    let declared = called.map(|&symbol| program.ast.declarations[program.symbol(symbol).declarators[0].0].tokens.start);
    let completed = |&entity: &Entity| device.first_token(entity);
    let Some(last) = shared.map(completed).chain(declared).max() else { return 0 };
    let functions =
        program.ast.units[0].iter().filter_map(|item| if let Item::Function(id) = item { Some(*id) } else { None });
    let starts = functions.map(|function| (function, start_of(program, function)));
    let own = starts.filter(|&(_, start)| !program.source[start].in_system_header);
    let mut fitting = own.skip_while(|&(function, start)| start <= last && function != original);
    fitting.next().map_or(0, |(_, start)| start)
}

/// The function's first token, or that of the directives that belong to it.
fn start_of(program: Program, function: FunctionId) -> TokenId {
    let mut start = program.ast.functions[function].tokens.start;
    let belongs = |kind: &DirectiveKind| matches!(kind, DirectiveKind::DeclareSimd | DirectiveKind::DeclareVariant(_));
    while let Some(directive) = program.ast.directives.values().find(|it| it.tokens.end == start && belongs(&it.kind)) {
        start = directive.tokens.start;
    }
    start
}
