//! The parts that clauses are made of: words, lists and C expressions.

use super::{Parsed, fault};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId, TokenKind, TokenRange};
use crate::syntax::ast::{DeclarationId, ExprId};
use crate::syntax::lower::Lowering;
use crate::syntax::too_deep;
use crate::syntax::tree::{Failure, Node};

/// A word, and the parentheses after it if there are any: a clause or a modifier.
#[derive(Clone, Copy)]
pub struct Phrase<'t> {
    pub tokens: TokenRange,
    pub word: TokenId,
    pub parentheses: Option<Node<'t>>,
    /// A modifier in the parentheses that has been read already.
    pub passed_over: Option<TokenRange>,
}

impl<'t> Phrase<'t> {
    pub fn of_clause(node: Node<'t>) -> Self {
        Self {
            tokens: node.tokens(),
            word: node.token(),
            parentheses: node.child_of_kind("parentheses"),
            passed_over: None,
        }
    }
}

/// The text between two separators. A missing one has no node, and stands at the second.
#[derive(Clone, Copy)]
pub struct Argument<'t> {
    pub tokens: TokenRange,
    pub node: Option<Node<'t>>,
}

/// Arguments parted by commas; never empty.
pub type List<'t> = Vec<Argument<'t>>;

impl<'t> Argument<'t> {
    pub fn place(self) -> TokenRange {
        TokenRange { end: self.tokens.end.max(self.tokens.start + 1), ..self.tokens }
    }

    /// The argument as a run of phrases, such as `always close mapper(id)`.
    pub fn phrases(self) -> Option<Vec<Phrase<'t>>> {
        let mut phrases = Vec::new();
        let mut parts = self.node?.parts().peekable();
        while let Some(word) = parts.next() {
            if word.kind() != "word" {
                return None;
            }
            let parentheses = parts.next_if(|next| next.kind() == "parentheses");
            let end = parentheses.unwrap_or(word).tokens().end;
            phrases.push(Phrase {
                tokens: TokenRange::new(word.token(), end),
                word: word.token(),
                parentheses,
                passed_over: None,
            });
        }
        Some(phrases)
    }

    pub fn phrase(self) -> Option<Phrase<'t>> {
        self.phrases().filter(|phrases| phrases.len() == 1).map(|phrases| phrases[0])
    }
}

/// The lists inside a pair of brackets, which colons part; never empty.
pub fn lists(brackets: Node) -> Vec<List> {
    let (mut lists, mut list, mut pending) = (Vec::new(), Vec::new(), None);
    for child in brackets.children().skip(1) {
        if child.kind() == "argument" {
            pending = Some(Argument { tokens: child.tokens(), node: Some(child) });
            continue;
        }
        list.push(
            pending.take().unwrap_or(Argument { tokens: TokenRange::new(child.token(), child.token()), node: None }),
        );
        if child.kind() != "," {
            lists.push(std::mem::take(&mut list));
        }
    }
    lists
}

pub fn unknown_word(source: &Source, token: TokenId, what: &str, known: &[&str]) -> Diagnostic {
    let word = source[token].text.as_str();
    if is_unsupported(word) {
        return unsupported(TokenRange::single(token), &format!("`{word}` in this place"));
    }
    let error = Diagnostic::error(TokenRange::single(token), format!("unknown {what} `{word}`"));
    let lower_case = word.to_ascii_lowercase();
    let distances = known.iter().map(|known| (strsim::osa_distance(&lower_case, known), known));
    match distances.min().filter(|&(distance, _)| distance <= word.len().div_ceil(3).min(3)) {
        Some((_, closest)) => error.help(format!("did you mean `{closest}`?")),
        None if known.len() <= 12 => error.help(format!("the choices are `{}`", known.join("`, `"))),
        None => error,
    }
}

impl<'s> Lowering<'s> {
    pub(super) fn word(&self, phrase: Phrase) -> &'s str {
        &self.source[phrase.word].text
    }

    pub(super) fn no_argument(&self, phrase: Phrase) -> Parsed<()> {
        phrase
            .parentheses
            .map_or(Ok(()), |found| fault(found.tokens(), format!("`{}` takes no argument", self.word(phrase))))
    }

    /// The lists in a phrase's parentheses, of which there may be `most`.
    pub(super) fn lists_of<'t>(&self, phrase: Phrase<'t>, most: usize) -> Parsed<Vec<List<'t>>> {
        let Some(parentheses) = phrase.parentheses else {
            return fault(phrase.tokens, format!("expected `(` after `{}`", self.word(phrase)));
        };
        let is_left = |tokens: TokenRange| phrase.passed_over.is_none_or(|read| !read.holds(tokens.start));
        let mut all = lists(parentheses);
        all[0].retain(|argument| is_left(argument.tokens));
        all.retain(|list| !list.is_empty());
        match parentheses.children().filter(|child| child.kind() == ":" && is_left(child.tokens())).nth(most - 1) {
            Some(colon) => fault(colon.tokens(), format!("unexpected `:` in `{}`", self.word(phrase))),
            None => Ok(all),
        }
    }

    /// `(modifiers: list)` or `(list)`.
    pub(super) fn modified_list<'t>(&self, phrase: Phrase<'t>) -> Parsed<(List<'t>, List<'t>)> {
        let mut lists = self.lists_of(phrase, 2)?;
        let list = lists.pop().unwrap_or_default();
        Ok((lists.pop().unwrap_or_default(), list))
    }

    /// `(list: modifiers)` or `(list)`.
    pub(super) fn list_then_modifiers<'t>(&self, phrase: Phrase<'t>) -> Parsed<(List<'t>, List<'t>)> {
        let mut lists = self.lists_of(phrase, 2)?.into_iter();
        Ok((lists.next().unwrap_or_default(), lists.next().unwrap_or_default()))
    }

    pub(super) fn arguments<'t>(&self, phrase: Phrase<'t>) -> Parsed<List<'t>> {
        Ok(self.lists_of(phrase, 1)?.swap_remove(0))
    }

    pub(super) fn only<'t>(&self, list: &[Argument<'t>]) -> Parsed<Argument<'t>> {
        match list.get(1) {
            Some(extra) => {
                fault(TokenRange::single(extra.tokens.start - 1), "unexpected `,`: one argument is expected here")
            }
            None => Ok(list[0]),
        }
    }

    pub(super) fn sole_argument<'t>(&self, phrase: Phrase<'t>) -> Parsed<Argument<'t>> {
        self.only(&self.arguments(phrase)?)
    }

    pub(super) fn sole_expression(&mut self, phrase: Phrase) -> Parsed<ExprId> {
        self.value(self.sole_argument(phrase)?)
    }

    pub(super) fn optional_argument(&mut self, phrase: Phrase) -> Parsed<Option<ExprId>> {
        phrase.parentheses.map(|_| self.sole_expression(phrase)).transpose()
    }

    pub(super) fn plain_list(&mut self, phrase: Phrase) -> Parsed<Vec<ExprId>> {
        self.values(&self.arguments(phrase)?)
    }

    pub(super) fn values(&mut self, list: &[Argument]) -> Parsed<Vec<ExprId>> {
        list.iter().map(|&argument| self.value(argument)).collect()
    }

    pub(super) fn value(&mut self, argument: Argument) -> Parsed<ExprId> {
        self.c_expression(argument.tokens)
    }

    pub(super) fn c_expression(&mut self, tokens: TokenRange) -> Parsed<ExprId> {
        self.parse_expression(tokens).map_err(|failure| self.not_c(failure, tokens, "an expression"))
    }

    pub(super) fn c_type(&mut self, tokens: TokenRange) -> Parsed<DeclarationId> {
        self.parse_parameter(tokens).map_err(|failure| self.not_c(failure, tokens, "a type"))
    }

    fn not_c(&self, failure: Failure, tokens: TokenRange, expected: &str) -> Box<Diagnostic> {
        Box::new(match failure {
            Failure::TooDeep(at) => too_deep(at),
            Failure::Syntax(_) if tokens.is_empty() => {
                Diagnostic::error(TokenRange::single(tokens.start), format!("expected {expected} here"))
            }
            Failure::Syntax(_) => {
                Diagnostic::error(tokens, format!("`{}` is not {expected}", self.source.spell(tokens)))
            }
        })
    }

    pub(super) fn identifier(&self, argument: Argument) -> Parsed<TokenId> {
        let token = argument.tokens.start;
        if argument.tokens.ids().len() == 1 && self.source[token].kind == TokenKind::Word {
            Ok(token)
        } else {
            fault(argument.place(), "expected one word here")
        }
    }

    /// Looks a word up; `what` names its role, for the error.
    pub(super) fn look_up<T: Copy>(&self, token: TokenId, what: &str, table: &[(&str, T)]) -> Parsed<T> {
        table.iter().find(|(word, _)| self.source[token].is(word)).map(|&(_, meaning)| meaning).ok_or_else(|| {
            let known: Vec<&str> = table.iter().map(|&(word, _)| word).collect();
            Box::new(unknown_word(self.source, token, what, &known))
        })
    }

    pub(super) fn keyword<T: Copy>(&self, argument: Argument, what: &str, table: &[(&str, T)]) -> Parsed<T> {
        self.look_up(self.identifier(argument)?, what, table)
    }

    pub(super) fn one_of(&self, token: TokenId, what: &str, known: &[&'static str]) -> Parsed<&'static str> {
        let found = known.iter().copied().find(|word| self.source[token].is(word));
        found.ok_or_else(|| Box::new(unknown_word(self.source, token, what, known)))
    }

    /// The modifiers in a list, each with its word. Commas between them are optional.
    pub(super) fn modifiers<'t>(
        &self,
        list: &[Argument<'t>],
        what: &str,
        known: &[&'static str],
    ) -> Parsed<Vec<(&'static str, Phrase<'t>)>> {
        let mut modifiers = Vec::new();
        for argument in list {
            let Some(phrases) = argument.phrases() else {
                return fault(argument.place(), format!("expected a {what} here"));
            };
            for phrase in phrases {
                modifiers.push((self.one_of(phrase.word, what, known)?, phrase));
            }
        }
        Ok(modifiers)
    }

    /// Modifiers that are bare words.
    pub(super) fn plain_modifiers(
        &self,
        list: &[Argument],
        what: &str,
        known: &[&'static str],
    ) -> Parsed<Vec<&'static str>> {
        self.modifiers(list, what, known)?
            .into_iter()
            .map(|(word, phrase)| self.no_argument(phrase).map(|()| word))
            .collect()
    }
}

/// The directives, clauses and modifiers of OpenMP 6.0 that are not supported.
const UNSUPPORTED: &str = "fuse split stripe task_iteration workdistribute declare_induction induction apply counts \
    looprange threadset transparent memscope init_complete combiner collector inductor device_safesync \
    no_openmp_constructs ref_ptr ref_ptee ref_ptr_ptee automap self original";

pub fn among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

pub fn unsupported(at: TokenRange, what: &str) -> Diagnostic {
    Diagnostic::error(at, format!("{what} comes from OpenMP 6.0, and is not supported"))
}

pub fn is_unsupported(word: &str) -> bool {
    among(UNSUPPORTED, word)
}
