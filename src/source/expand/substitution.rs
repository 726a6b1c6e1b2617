//! A macro's body with its arguments put in, and `#` and `##` applied.

use super::{Expander, Item, Lost, Mark, Piece, parenthesized, pieces, set_space};
use crate::source::lexer::{Lexeme, lex};
use crate::source::macros::Replacement;
use crate::source::{TokenKind, would_join};

pub struct Substitution<'a> {
    pub call: usize,
    pub replacement: &'a Replacement,
    pub arguments: Vec<Vec<Item>>,
    pub expanded: Vec<Option<Vec<Item>>>,
    pub system: bool,
}

impl Expander<'_> {
    pub(super) fn substitute(&mut self, of: &mut Substitution, body: &[Lexeme]) -> Result<Vec<Item>, Lost> {
        let mut output: Vec<Item> = Vec::new();
        // Where the left operand of a pending `##` starts in the output.
        let (mut at, mut operand_start, mut pasting) = (0, 0, false);
        while let Some(lexeme) = body.get(at) {
            at += 1;
            if lexeme.text == "##" {
                pasting = true;
                continue;
            }
            let stringified = body.get(at).filter(|_| lexeme.text == "#").and_then(|next| of.parameter(next));
            let quotes_option = lexeme.text == "#" && body.get(at).is_some_and(|next| next.text == "__VA_OPT__");
            let mut items = if quotes_option {
                at += parenthesized(&body[at + 1..]).ok_or(Lost)?.len() + 3;
                let operands = (0..of.arguments.len()).map(|index| of.marked(index, of.argument(index)));
                operands.for_each(|operand| self.freeze_all(&operand, |argument| argument.stringified = true));
                vec![of.string("")]
            } else if let Some(index) = stringified {
                at += 1;
                let operand = of.marked(index, of.argument(index));
                self.freeze_all(&operand, |argument| argument.stringified = true);
                vec![of.string(&self.spell(&operand, false))]
            } else if let Some(index) = of.parameter(lexeme) {
                let after_comma = matches!(output[operand_start..].last(), Some(Item::Piece(left)) if left.text == ",");
                if pasting && after_comma && of.is_variable(index) {
                    // GNU: `, ## __VA_ARGS__` pastes nothing, and drops the comma if the argument is left
                    // out. In ISO modes, `F()` passes an empty one.
                    pasting = false;
                    let is_empty = pieces(&of.argument(index)).next().is_none();
                    let is_gnu = || self.macros.current("__STRICT_ANSI__").is_none();
                    if index >= of.arguments.len() || index == 0 && is_empty && is_gnu() {
                        output.pop();
                    }
                    of.marked(index, of.argument(index))
                } else if pasting || body.get(at).is_some_and(|next| next.text == "##") {
                    let operand = of.marked(index, of.argument(index));
                    self.freeze_all(&operand, |argument| argument.frozen = true);
                    pieces(&operand).cloned().map(Item::Piece).collect()
                } else {
                    let expanded = self.expanded_argument(of, index)?;
                    of.marked(index, expanded)
                }
            } else if lexeme.text == "__VA_OPT__" && of.replacement.variadic {
                let inner = parenthesized(&body[at..]).ok_or(Lost)?;
                at += inner.len() + 2;
                let last = of.replacement.parameters.as_ref().map_or(0, |names| names.len().saturating_sub(1));
                let given = pieces(&self.expanded_argument(of, last)?).next().is_some();
                if given { self.substitute(of, inner)? } else { Vec::new() }
            } else {
                vec![Item::Piece(Piece { system: of.system, ..Piece::new(lexeme, None) })]
            };
            set_space(&mut items, lexeme.space_before);
            if !std::mem::take(&mut pasting) {
                operand_start = output.len();
            } else if let (Some(Item::Piece(left)), Some(Item::Piece(right))) =
                (output[operand_start..].last_mut(), items.first())
            {
                let [joined] = &lex(&format!("{}{}", left.text, right.text))[..] else { return Err(Lost) };
                self.spend(joined.text.len() / 8)?;
                let guessed = left.guessed || right.guessed;
                *left =
                    Piece { space_before: left.space_before, system: of.system, guessed, ..Piece::new(joined, None) };
                items.remove(0);
            }
            self.spend(items.len() + pieces(&items).map(|piece| piece.text.len() / 8).sum::<usize>())?;
            output.extend(items);
        }
        Ok(output)
    }

    fn expanded_argument(&mut self, of: &mut Substitution, index: usize) -> Result<Vec<Item>, Lost> {
        if of.expanded.get(index).is_some_and(Option::is_none) {
            of.expanded[index] = Some(self.expand_all(of.argument(index))?);
        }
        Ok(of.expanded.get(index).cloned().flatten().unwrap_or_default())
    }

    /// The items as text; with `by_name`, the calls among them stand unexpanded.
    pub(super) fn spell(&self, items: &[Item], by_name: bool) -> String {
        let mut text = String::new();
        let mut at = 0;
        while let Some(item) = items.get(at) {
            let (word, space) = match *item {
                Item::Piece(ref piece) => (piece.text.to_string(), piece.space_before),
                Item::Open(mark @ Mark::Call(call)) if by_name => {
                    let space = pieces(&items[at..]).next().is_some_and(|piece| piece.space_before);
                    at += items[at..].iter().position(|item| matches!(item, Item::Close(m) if *m == mark)).unwrap_or(0);
                    (self.calls[call].text(), space)
                }
                _ => (String::new(), false),
            };
            if !text.is_empty() && (space || by_name && would_join(&text, &word)) {
                text.push(' ');
            }
            text.push_str(&word);
            at += 1;
        }
        text
    }
}

impl Substitution<'_> {
    fn parameter(&self, lexeme: &Lexeme) -> Option<usize> {
        self.replacement.parameters.as_ref()?.iter().position(|name| *name == lexeme.text)
    }

    fn is_variable(&self, index: usize) -> bool {
        self.replacement.variadic && self.replacement.parameters.as_ref().is_some_and(|names| index + 1 == names.len())
    }

    fn argument(&self, index: usize) -> Vec<Item> {
        self.arguments.get(index).cloned().unwrap_or_default()
    }

    /// What `#` makes of the text.
    fn string(&self, text: &str) -> Item {
        let literal = format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        Item::Piece(Piece { guessed: true, system: self.system, ..Piece::made(TokenKind::String, literal.into()) })
    }

    fn marked(&self, index: usize, items: Vec<Item>) -> Vec<Item> {
        let mark = Mark::Argument { call: self.call, index };
        [Item::Open(mark)].into_iter().chain(items).chain([Item::Close(mark)]).collect()
    }
}
