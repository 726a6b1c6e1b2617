//! Pairs each bracket with its partner, and each directive's start with its end.

use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId, TokenKind, TokenRange};
use rustc_hash::FxHashMap;

const MAX_NESTING: usize = 1000;

pub struct Brackets {
    /// For an opening token, its closing one; for any other, the token itself.
    partners: Vec<TokenId>,
    /// By their first token, the directives whose own brackets do not pair up.
    pub unbalanced: FxHashMap<TokenId, Diagnostic>,
}

impl Brackets {
    pub fn pair(source: &Source) -> Result<Self, Diagnostic> {
        let mut brackets = Self { partners: (0..source.tokens.len()).collect(), unbalanced: FxHashMap::default() };
        for &unit in &source.units {
            brackets.pair_within(source, unit, 0)?;
        }
        Ok(brackets)
    }

    pub fn closing(&self, open: TokenId) -> TokenId {
        self.partners[open]
    }

    /// The token after this one, or after all that it encloses.
    pub fn after(&self, token: TokenId) -> TokenId {
        self.partners[token] + 1
    }

    pub fn inside(&self, open: TokenId) -> TokenRange {
        TokenRange::new(open + 1, self.partners[open])
    }

    fn pair_within(&mut self, source: &Source, range: TokenRange, nesting: usize) -> Result<(), Diagnostic> {
        let error = |at, title| Diagnostic::error(TokenRange::single(at), title);
        let mut open: Vec<TokenId> = Vec::new();
        let mut at = range.start;
        while at < range.end {
            let token = &source[at];
            match (token.kind, token.text.as_str()) {
                (TokenKind::DirectiveStart, _) => {
                    let end = (at + 1..range.end).find(|&id| is_directive_edge(source, id));
                    let end = end.filter(|&id| source[id].kind == TokenKind::DirectiveEnd);
                    let end = end.ok_or_else(|| error(at, "this directive holds another directive".into()))?;
                    self.partners[at] = end;
                    if let Err(fault) = self.pair_within(source, TokenRange::new(at + 1, end), nesting + open.len()) {
                        self.unbalanced.insert(at, fault);
                    }
                    at = end;
                }
                (TokenKind::Punctuator, "(" | "[" | "{") => {
                    if nesting + open.len() >= MAX_NESTING {
                        return Err(error(at, format!("brackets are nested more than {MAX_NESTING} deep")));
                    }
                    open.push(at);
                }
                (TokenKind::Punctuator, found @ (")" | "]" | "}")) => {
                    let opener = open.pop().ok_or_else(|| error(at, format!("this `{found}` closes nothing")))?;
                    let wanted = closer(&source[opener].text);
                    if wanted != found {
                        return Err(error(at, format!("expected `{wanted}` before this `{found}`"))
                            .label(TokenRange::single(opener), "opened here"));
                    }
                    self.partners[opener] = at;
                }
                _ => {}
            }
            at += 1;
        }
        open.pop().map_or(Ok(()), |at| Err(error(at, format!("this `{}` is never closed", source[at].text))))
    }
}

fn is_directive_edge(source: &Source, token: TokenId) -> bool {
    matches!(source[token].kind, TokenKind::DirectiveStart | TokenKind::DirectiveEnd)
}

fn closer(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}
