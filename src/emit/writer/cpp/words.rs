//! Single words: the user's names that have to give way, and the keywords that C++ spells otherwise.

use crate::emit::writer::{Language, Writer};
use crate::source::{Edits, TokenId, TokenKind, TokenRange, string_literal};
use crate::syntax::keyword::is_specifier;
use crate::syntax::walk::Node;

impl Writer<'_> {
    /// Mends the words of a node that belong to none of its children.
    pub fn fix_words(&self, node: Node, edits: &mut Edits) {
        self.respell(self.own_tokens(node), edits);
    }

    /// As `fix_words`, for only those that the user gave to a system header's macro.
    pub(super) fn fix_words_in_arguments(&self, node: Node, edits: &mut Edits) {
        self.respell(self.own_tokens(node).filter(|&token| !self.program.source[token].spelt_by_system), edits);
    }

    pub fn fix_words_in(&self, range: TokenRange, edits: &mut Edits) {
        self.respell(range.ids(), edits);
    }

    fn own_tokens(&self, node: Node) -> impl Iterator<Item = TokenId> {
        let (ast, mut ranges) = (self.program.ast, Vec::new());
        let TokenRange { start: mut from, end } = ast.tokens(node);
        for child in ast.children(node).into_iter().map(|child| ast.tokens(child)).filter(|child| !child.is_empty()) {
            ranges.push(from..child.start);
            from = from.max(child.end);
        }
        ranges.push(from..end);
        // A directive's own words are OpenMP's.
        ranges.into_iter().filter(move |_| !matches!(node, Node::Directive(_))).flatten()
    }

    fn respell(&self, tokens: impl Iterator<Item = TokenId>, edits: &mut Edits) {
        for token in tokens.filter(|&token| self.program.source[token].kind == TokenKind::Word) {
            match self.spelling(token) {
                Some(word) if word.is_empty() => edits.delete(TokenRange::single(token)),
                Some(word) => edits.replace(TokenRange::single(token), word),
                None => {}
            }
        }
    }

    /// None if the token can stay.
    fn spelling(&self, token: TokenId) -> Option<String> {
        let (program, word) = (self.program, self.text_of(token));
        let by_system = program.source[token].spelt_by_system && !program.source[token].in_system_header;
        let changed = |name: String| (name != word).then_some(name);
        // The host's functions keep theirs, but a single file has one copy of its types for both sides.
        if self.unrestricted.is_some_and(|keywords| keywords.contains(&token))
            && (self.on_device() || self.facts().function_at(token).is_none())
        {
            return Some(String::new());
        }
        if let Some(&symbol) = program.model.symbol_at.get(&token) {
            let is_gone =
                self.on_device() && !program.is_variable(symbol) && program.symbol(symbol).ty.is_variably_modified();
            return if is_gone { None } else { changed(self.name(symbol)) };
        }
        if self.facts().tag_at.contains_key(&token) {
            return None;
        }
        if let Some(&tag) = self.facts().tag_named_at.get(&token) {
            return changed(self.tag_name(tag));
        }
        if let Some(own) = (self.language == Language::OpenCl).then(|| self.opencl_word(token)).flatten() {
            return Some(own);
        }
        Some(match word {
            // `stdbool.h` and its like define these macros for C alone; C++ has them as keywords.
            "_Bool" if by_system => return None,
            "_Static_assert" | "_Alignof" | "_Thread_local" if by_system && !self.on_device() => return None,
            "_Bool" => "bool".into(),
            // Each access is an atomic operation of its own. C++ takes no second `volatile`.
            "_Atomic" if self.on_device() => {
                let is_part = |&other: &TokenId| is_specifier(self.text_of(other));
                let mut others = (0..token).rev().take_while(is_part).chain((token + 1..).take_while(is_part));
                let qualifier = (!others.any(|other| self.text_of(other).contains("volatile"))).then_some("volatile");
                let specifier = (self.text_of(token + 1) == "(").then_some("__typeof__");
                qualifier.into_iter().chain(specifier).collect::<Vec<_>>().join(" ")
            }
            "_Static_assert" if self.language == Language::Cpp => "static_assert".into(),
            "_Alignof" => "__alignof__".into(),
            "_Thread_local" => "__thread".into(),
            "_Noreturn" => "__attribute__((__noreturn__))".into(),
            "_Complex" if by_system => "_Complex".into(),
            "restrict" => "__restrict__".into(),
            "typeof" => "__typeof__".into(),
            "__auto_type" => "auto".into(),
            "register" | "auto" => String::new(),
            "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" if !by_system => return self.function_name(token),
            "asm" | "bool" | "true" | "false" | "nullptr" | "alignas" | "alignof" | "static_assert"
            | "thread_local" | "constexpr" => return None,
            "char" | "short" | "int" | "long" | "float" | "double" => return None,
            _ if program.source[token].spelt_by_system => return None,
            _ => return changed(self.member_name(word)),
        })
    }

    /// A member or a label as it is spelt on this side.
    pub fn member_name(&self, word: &str) -> String {
        let clashes = self.language == Language::Cpp && self.facts().clashing_members.contains(word);
        if clashes { self.names.renamed(word) } else { self.word(word) }
    }

    /// What `__func__` becomes where the function around it has another name.
    fn function_name(&self, token: TokenId) -> Option<String> {
        let symbol = self.program.function_symbol(self.facts().function_at(token)?)?;
        let name = self.program.name(symbol);
        let differs = self.on_device() || self.text_of(token) == "__PRETTY_FUNCTION__" || self.name(symbol) != name;
        differs.then(|| string_literal(name))
    }
}
