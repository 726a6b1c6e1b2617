//! Macro definitions, and which one a name has at each place.

use super::lexer::{Lexeme, lex, unescaped};
use super::{Span, TokenId, TokenKind};
use la_arena::{Arena, Idx};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::cell::OnceCell;

pub type MacroId = Idx<Macro>;

#[derive(Debug)]
pub struct Macro {
    pub name: SmolStr,
    /// What follows `#define`, as the preprocessor prints it.
    pub text: Box<str>,
    pub origin: MacroOrigin,
    parsed: OnceCell<Replacement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MacroOrigin {
    /// The compiler or a system header.
    System,
    CommandLine,
    /// With the whole directive, if its line was found.
    User(Option<Span>),
}

#[derive(Debug)]
pub struct Replacement {
    /// None for an object-like macro.
    pub parameters: Option<Vec<SmolStr>>,
    /// The last parameter takes all remaining arguments.
    pub variadic: bool,
    pub body: Vec<Lexeme>,
}

impl Macro {
    pub fn is_function_like(&self) -> bool {
        self.after_name().starts_with('(')
    }

    fn after_name(&self) -> &str {
        split_name(&self.text).1
    }

    /// Parsed at first use: most of the system's macros are never called.
    pub fn replacement(&self) -> &Replacement {
        self.parsed.get_or_init(|| {
            let rest = self.after_name();
            let Some((list, body)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) else {
                return Replacement { parameters: None, variadic: false, body: lex(rest) };
            };
            let name = |word: &str| {
                if word == "..." { "__VA_ARGS__".into() } else { identifier(word.trim_end_matches('.').trim_ascii()) }
            };
            let parameters = list.split(',').map(str::trim_ascii).filter(|word| !word.is_empty()).map(name).collect();
            Replacement { parameters: Some(parameters), variadic: list.ends_with("..."), body: lex(body) }
        })
    }
}

fn split_name(definition: &str) -> (&str, &str) {
    definition.split_at(definition.bytes().position(|byte| byte == b'(' || byte == b' ').unwrap_or(definition.len()))
}

fn identifier(spelt: &str) -> SmolStr {
    if spelt.contains('\\') { unescaped(TokenKind::Word, spelt) } else { spelt.into() }
}

#[derive(Debug, Default)]
pub struct Macros {
    pub definitions: Arena<Macro>,
    /// Each name's meaning from each token on.
    history: FxHashMap<SmolStr, Vec<(TokenId, Option<MacroId>)>>,
    pushed: FxHashMap<SmolStr, Vec<Option<MacroId>>>,
}

impl Macros {
    pub fn current(&self, name: &str) -> Option<MacroId> {
        self.history.get(name)?.last()?.1
    }

    /// The definition in force at a token.
    pub fn at(&self, name: &str, token: TokenId) -> Option<MacroId> {
        let history = self.history.get(name)?;
        history[..history.partition_point(|&(from, _)| from <= token)].last()?.1
    }

    pub fn is_ever_defined(&self, name: &str) -> bool {
        self.history.contains_key(name)
    }

    /// Whether the user defines a macro of this name somewhere, and the system nowhere.
    pub fn is_only_the_users(&self, name: &str) -> bool {
        let is_users =
            |&(_, id): &(_, Option<MacroId>)| id.is_none_or(|id| self.definitions[id].origin != MacroOrigin::System);
        self.history.get(name).is_some_and(|history| history.iter().all(is_users))
    }

    pub(super) fn define(&mut self, text: &str, origin: MacroOrigin, from: TokenId) -> MacroId {
        let name = identifier(split_name(text).0);
        let text = text.trim_ascii_end().into();
        let id = self.definitions.alloc(Macro { name: name.clone(), text, origin, parsed: OnceCell::new() });
        self.history.entry(name).or_default().push((from, Some(id)));
        id
    }

    pub(super) fn set(&mut self, name: &str, definition: Option<MacroId>, from: TokenId) {
        if let Some(history) = self.history.get_mut(&identifier(name)) {
            history.push((from, definition));
        }
    }

    /// Acts on `push_macro("name")` and `pop_macro("name")`, given the words after `#pragma`.
    pub(super) fn pragma(&mut self, words: &[Lexeme], from: TokenId) {
        let [action, _, name, ..] = words else { return };
        let name = name.text.trim_matches('"');
        if action.text == "push_macro" {
            let current = self.current(name);
            self.pushed.entry(name.into()).or_default().push(current);
        } else if action.text == "pop_macro"
            && let Some(definition) = self.pushed.get_mut(name).and_then(Vec::pop)
        {
            self.set(name, definition, from);
        }
    }

    pub(super) fn move_tokens(&mut self, moved: impl Fn(TokenId) -> TokenId) {
        self.history.values_mut().flatten().for_each(|(from, _)| *from = moved(*from));
    }

    /// A new unit starts with no macros.
    pub(super) fn clear(&mut self, from: TokenId) {
        self.history.values_mut().for_each(|history| history.push((from, None)));
    }
}
