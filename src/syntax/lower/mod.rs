//! Parses each file-scope item and turns its tree into AST nodes.

mod declaration;
mod expression;
mod statement;

use super::ast::{Ast, DeclarationId, ExprId, Item, Operand};
use super::brackets::Brackets;
use super::directive::{DirectiveId, DirectiveKind};
use super::keyword::{QUALIFIER, STORAGE};
use super::shadow::{CONSTRUCT, Goal, Mark, NAME, OPAQUE_EXPRESSION, OPAQUE_STATEMENT, Shadow};
use super::skim::{Outline, Sketch};
use super::tree::{self, Failure, Parser, Tree};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, TokenId, TokenKind, TokenRange};
use rustc_hash::FxHashMap;

pub struct Lowering<'s> {
    pub source: &'s Source,
    pub ast: Ast,
    pub brackets: Brackets,
    pub openmp: Parser,
    /// Array sections and shapes are expressions only there.
    pub in_directive: bool,
    c: Parser,
    marks: Vec<Mark<'s>>,
    /// By first token, the directives that no node holds yet.
    unattached: FxHashMap<TokenId, DirectiveId>,
    diagnostics: Vec<Diagnostic>,
}

impl<'s> Lowering<'s> {
    pub fn run(source: &'s Source, outline: Outline<'s>) -> (Ast, Vec<Diagnostic>) {
        let Outline { brackets, marks, units, attributes, assertions, directives } = outline;
        let mut lowering = Self {
            source,
            ast: Ast { attributes, ..Ast::default() },
            brackets,
            openmp: Parser::new(&tree::OPENMP),
            in_directive: false,
            c: Parser::new(&tree::GNU_C),
            marks,
            unattached: FxHashMap::default(),
            diagnostics: Vec::new(),
        };
        lowering.directives(directives);
        lowering.alignments();
        lowering.report_attribute_directives();
        for (key, condition) in assertions {
            if let Ok(condition) = lowering.parse_expression(condition) {
                lowering.ast.assertions.insert(key, condition);
            }
        }
        for sketches in units {
            let items = sketches.into_iter().map(|sketch| lowering.item(sketch)).collect();
            lowering.ast.units.push(items);
        }
        lowering.diagnostics.sort_by_key(|diagnostic| diagnostic.labels[0].0);
        (lowering.ast, lowering.diagnostics)
    }

    /// Directives come first, because the C grammar has to know which take a statement.
    fn directives(&mut self, directives: Vec<TokenRange>) {
        self.in_directive = true;
        for tokens in directives {
            let id = self.directive(tokens);
            // The statements of a `section` are gathered from its block.
            if self.ast.takes_statement(id) && !self.is_section(id) {
                self.marks[tokens.start].word = CONSTRUCT;
            }
            self.unattached.insert(tokens.start, id);
        }
        self.in_directive = false;
    }

    fn is_section(&self, id: DirectiveId) -> bool {
        matches!(self.ast.directives[id].kind, DirectiveKind::Section)
    }

    fn alignments(&mut self) {
        for index in 0..self.ast.attributes.len() {
            let Some(operand) = self.ast.attributes[index].aligned.filter(|tokens| !tokens.is_empty()) else {
                continue;
            };
            let value = self.parse_expression(operand).map(Operand::Expr);
            self.ast.attributes[index].alignment =
                value.or_else(|_| self.parse_parameter(operand).map(Operand::Type)).ok();
        }
    }

    /// A compiler that does not know `[[omp::directive(target)]]` would run the region on the host.
    fn report_attribute_directives(&mut self) {
        for tokens in self.ast.attributes.iter().map(|attribute| attribute.tokens) {
            let has = |word: &str| tokens.ids().any(|token| self.source[token].is(word));
            if has("[") && has("omp") && has("target") {
                let error = Diagnostic::error(tokens, "directives written as attributes are not supported");
                self.diagnostics.push(error.help("write it as `#pragma omp`"));
            }
        }
    }

    fn item(&mut self, sketch: Sketch) -> Item {
        match sketch {
            Sketch::Inert(tokens) => Item::Inert(tokens),
            Sketch::Directive(tokens) => {
                let Some(id) = self.unattached.remove(&tokens.start) else { return Item::Opaque(tokens) };
                if self.ast.takes_statement(id) {
                    self.directive_fault(id, "can only be used inside a function");
                }
                Item::Directive(id)
            }
            Sketch::Code { tokens, pieces } => {
                let parsed = match self.parse(tokens, Goal::Item) {
                    Err(Failure::Syntax(_)) => self.parse_around_faults(tokens, &pieces),
                    parsed => parsed,
                };
                match parsed {
                    Ok(tree) => return self.external_declaration(tree.root().part(0)),
                    Err(Failure::Syntax(at)) => self.report_lost_directives(tokens, TokenRange::single(at)),
                    Err(Failure::TooDeep(at)) => self.diagnostics.push(super::too_deep(at)),
                }
                Item::Opaque(tokens)
            }
        }
    }

    /// Tries each piece alone and leaves those that fail opaque. A piece stays collapsed while the
    /// ones around it are tried, so each token is parsed once.
    fn parse_around_faults(&mut self, tokens: TokenRange, pieces: &[(TokenRange, Goal)]) -> Result<Tree, Failure> {
        let mut sound = Vec::new();
        for &(piece, goal) in pieces {
            if !matches!(self.parse(piece, goal), Err(Failure::Syntax(_))) {
                sound.push((piece.start, self.marks[piece.start]));
            }
            let word = if goal == Goal::Expression { OPAQUE_EXPRESSION } else { OPAQUE_STATEMENT };
            self.marks[piece.start] = Mark { word, end: piece.end };
        }
        for (start, mark) in sound.into_iter().rev() {
            self.marks[start] = mark;
        }
        self.parse(tokens, Goal::Item)
    }

    /// Host directives pass through with the opaque code around them, but a device directive that is
    /// not seen would silently run on the host.
    fn report_lost_directives(&mut self, code: TokenRange, fault: TokenRange) {
        let source = self.source;
        for start in code.ids().filter(|&token| source[token].kind == TokenKind::DirectiveStart) {
            let tokens = TokenRange::new(start, self.brackets.after(start));
            let directive = self.unattached.remove(&start).map(|id| &self.ast.directives[id]);
            if let Some(DirectiveKind::Invalid(why)) = directive.map(|directive| &directive.kind) {
                self.diagnostics.push((**why).clone());
            } else if tokens.ids().any(|token| source[token].text.split('_').next() == Some("target")) {
                let (place, cause) = match self.unknown_type_near(code, fault.start) {
                    Some(name) => (name, "this is not a known type; include the header that declares it"),
                    None => (fault.start, "a syntax error, or an extension such as a nested function"),
                };
                self.diagnostics.push(
                    Diagnostic::error(tokens, "this directive is inside code that cannot be translated")
                        .label(TokenRange::single(place), cause),
                );
            }
        }
    }

    /// A plain name that stands where the type of a function or a parameter would, just before the fault or at it.
    fn unknown_type_near(&self, code: TokenRange, fault: TokenId) -> Option<TokenId> {
        let word = |token: TokenId| if code.holds(token) { self.marks[token].word } else { "" };
        (fault.saturating_sub(2).max(code.start)..=fault).find(|&token| {
            let before = token.checked_sub(1).map_or("", word);
            let after = (token + 1..).map(word).find(|next| !matches!(*next, "*" | QUALIFIER));
            word(token) == NAME && after == Some(NAME) && matches!(before, "" | "(" | "," | QUALIFIER | STORAGE)
        })
    }

    fn directive_fault(&mut self, id: DirectiveId, fault: &str) {
        let name = self.ast.directives[id].name;
        self.diagnostics.push(Diagnostic::error(name, format!("`{}` {fault}", self.source.spell(name))));
    }

    fn parse(&mut self, tokens: TokenRange, goal: Goal) -> Result<Tree, Failure> {
        self.c.parse(Shadow::of_c(&self.marks, tokens, goal))
    }

    pub fn parse_expression(&mut self, tokens: TokenRange) -> Result<ExprId, Failure> {
        let tree = self.parse(tokens, Goal::Expression)?;
        Ok(self.expression(tree.root().part(0)))
    }

    pub fn parse_parameter(&mut self, tokens: TokenRange) -> Result<DeclarationId, Failure> {
        let tree = self.parse(tokens, Goal::Parameter)?;
        Ok(self.parameter_declaration(tree.root().part(0)))
    }

    fn text(&self, token: TokenId) -> &'s str {
        &self.source[token].text
    }
}
