//! Steps as statements, at the left margin, with the user's comments between them.

use super::layout::{directive_text, indented, line_comment};
use super::printer::Printer;
use super::writer::Language;
use crate::ir::code::{Builtin, Fragment, Step, Value};
use crate::source::{Edits, TokenId, TriviaKind};
use crate::syntax::ast::{StmtId, StmtKind};
use crate::syntax::directive::DirectiveKind;
use crate::syntax::walk::Node;

impl Printer<'_> {
    pub fn steps(&mut self, steps: &[Step]) -> String {
        let mut lines: Vec<String> = Vec::new();
        for step in steps {
            match step {
                Step::Gap(token) => self.gap(*token, &mut lines),
                Step::Bound(length, variable) => self.writer.set_bound(*length, self.name(*variable).into()),
                // The kernel has declared it at its top.
                Step::Share(_) if self.writer.language == Language::OpenCl => {}
                _ => lines.push(self.step(step)),
            }
        }
        lines.join("\n").trim_matches('\n').into()
    }

    /// A kernel's or a function's block.
    pub fn body(&mut self, steps: &[Step]) -> String {
        let inner = self.steps(steps);
        let literals: String = self.literals.drain(..).map(|literal| literal + "\n").collect();
        self.braced(&(literals + &inner))
    }

    /// The steps in braces.
    pub fn block(&mut self, steps: &[Step]) -> String {
        let inner = self.nested(|this| this.steps(steps));
        self.braced(&inner)
    }

    fn braced(&self, inner: &str) -> String {
        if inner.is_empty() { "{}".into() } else { format!("{{\n{}\n}}", indented(inner, self.writer.indent())) }
    }

    fn step(&mut self, step: &Step) -> String {
        if let Some(text) = self.opencl_grid_loop(step) {
            return text;
        }
        match step {
            Step::Source(fragment) | Step::Declaration(fragment) => self.statement(fragment),
            Step::Block(inner) => self.block(inner),
            Step::Declare(variable, None) => self.declare(*variable) + ";",
            Step::Declare(variable, Some(value)) => format!("{} = {};", self.declare(*variable), self.argument(value)),
            Step::Share(variable) => {
                // Compilers join loads from an array only if they know that it is aligned.
                let ty = &self.common.device.variables[*variable].ty;
                let is_table = ty.is_array() && self.program.model.layout(ty).is_some_and(|it| it.align < 16);
                let aligned = if is_table { self.common.dialect.aligned } else { "" };
                format!("{} {aligned}{};", self.common.dialect.shared, self.declare(*variable))
            }
            Step::Do(value) => self.value(value).text + ";",
            Step::If(condition, inner) => self.conditional(condition, inner),
            Step::IfElse(condition, then, otherwise) => {
                let [then, otherwise] =
                    [then, otherwise].map(|arm| if let [Step::Block(inner)] = &arm[..] { inner } else { arm });
                let (condition, then) = (self.value(condition).text, self.block(then));
                let otherwise = if let [chain @ Step::IfElse(..)] = &otherwise[..] {
                    self.step(chain)
                } else {
                    self.block(otherwise)
                };
                format!("if ({condition}) {then} else {otherwise}")
            }
            Step::Lead(inner) => self.conditional(&Value::from(Builtin::Thread).equals(Value::Int(0)), inner),
            Step::For { variable, start, condition, next, body } => self.nested(|this| {
                let start = this.argument(start);
                let (declaration, condition) = (this.declare(*variable), this.value(condition).text);
                let next = next.as_ref().map(|next| format!(" {}", this.value(next).text)).unwrap_or_default();
                let breaks = declaration.len() + start.len() + condition.len() + next.len() > 84;
                let space = if breaks { "\n    " } else { "" };
                format!("for ({declaration} = {start}; {condition};{space}{next}) {}", this.block(body))
            }),
            Step::DoWhile(inner, condition) => {
                format!("do {} while ({});", self.block(inner), self.value(condition).text)
            }
            Step::Closure(name, parameters, body) => {
                self.declare(*name);
                self.nested(|this| {
                    let parameters = parameters.iter().map(|&it| this.declare(it)).collect::<Vec<_>>().join(", ");
                    let body = this.block(body);
                    format!("const auto {} = [&]({parameters}) O2C_AT_EACH_CALL {body};", this.name(*name))
                })
            }
            Step::Return(value) => format!("return {};", self.value(value).text),
            Step::Barrier => self.common.dialect.barrier.into(),
            Step::Unroll => "#pragma unroll".into(),
            Step::UnrollBy(count) => format!("#pragma unroll {count}"),
            Step::KeepRolled => "#pragma unroll 1".into(),
            Step::Leave => "return;".into(),
            Step::Gap(_) | Step::Bound(..) => String::new(),
        }
    }

    fn conditional(&mut self, condition: &Value, steps: &[Step]) -> String {
        let head = format!("if ({})", self.value(condition).text);
        if let [Step::Block(inner)] = steps {
            return format!("{head} {}", self.block(inner));
        }
        let inner = self.nested(|this| this.steps(steps));
        let is_short = self.is_simple(steps) && !inner.contains('\n') && head.len() + inner.len() < 80;
        format!("{head} {}", if is_short { inner } else { self.braced(&inner) })
    }

    /// One statement, which no `else` could bind to.
    fn is_simple(&self, steps: &[Step]) -> bool {
        let mut real = steps.iter().filter(|step| !matches!(step, Step::Gap(_)));
        match (real.next(), real.next()) {
            (Some(Step::Source(fragment)), None) => {
                matches!(fragment.root, Node::Stmt(stmt) if matches!(self.program.ast.stmt(stmt).kind, StmtKind::Expr(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Return(_)))
            }
            (Some(step), None) => matches!(step, Step::Do(_) | Step::Barrier | Step::Return(_) | Step::Leave),
            _ => false,
        }
    }

    pub fn statement(&mut self, fragment: &Fragment) -> String {
        let tokens = self.program.ast.tokens(fragment.root);
        self.note_literals(fragment.root);
        let edits = self.edits(fragment);
        self.commented.insert(tokens.end);
        self.writer.lines(tokens, &edits)
    }

    /// Puts steps in the place of one of the user's statements.
    pub fn replace(&mut self, stmt: StmtId, steps: &[Step], parent: Option<Node>, edits: &mut Edits) {
        let program = self.program;
        let tokens = program.ast.stmt(stmt).tokens;
        let around =
            parent.and_then(
                |parent| if let Node::Stmt(parent) = parent { Some(&program.ast.stmt(parent).kind) } else { None },
            );
        let stands_alone =
            matches!(around, Some(StmtKind::Block(_))) || matches!(steps, [Step::Block(_)]) || self.is_simple(steps);
        if matches!(around, Some(StmtKind::For { init, .. }) if *init == stmt) {
            return edits.restructure(tokens, vec![";".into()]);
        } else if steps.is_empty() && stands_alone {
            return edits.restructure(tokens, Vec::new());
        }
        let mut lines: Vec<String> = self.directive_comment(tokens.start).into_iter().collect();
        lines.push(self.nested(|this| this.steps(steps)));
        self.trailing_comment(tokens.end, &mut lines);
        let text = lines.join("\n");
        edits.replace_statement(tokens, if stands_alone { text } else { self.braced(text.trim_end()) });
    }

    fn gap(&mut self, token: TokenId, lines: &mut Vec<String>) {
        let source = self.program.source;
        self.trailing_comment(token, lines);
        for trivia in source.trivia_before(token) {
            let text = source.trivia_text(trivia);
            if !matches!(trivia.kind, TriviaKind::Blank | TriviaKind::Unroll) {
                continue;
            }
            let comments = text.trim();
            let before = &text[..text.len() - text.trim_start().len()];
            if before.matches('\n').count() > 1 && lines.last().is_some_and(|last| !last.is_empty()) {
                lines.push(String::new());
            }
            if !comments.is_empty() && comments != "\\" {
                let margin = format!("\n{}", before.rsplit('\n').next().unwrap_or_default());
                lines.push(comments.replace(&margin, "\n"));
            }
        }
        lines.extend(self.directive_comment(token));
    }

    fn trailing_comment(&mut self, token: TokenId, lines: &mut Vec<String>) {
        let source = self.program.source;
        let Some(comment) = source.trivia_before(token).first().filter(|first| first.kind == TriviaKind::Trailing)
        else {
            return;
        };
        let text = source.text(comment.span);
        let ends_statement = source[token - 1].is(";") || source[token - 1].is("}");
        match lines.last_mut() {
            _ if !self.commented.insert(token) => {}
            Some(last) if ends_statement && !last.is_empty() => last.push_str(text.trim_end()),
            _ => lines.push(text.trim().into()),
        }
    }

    /// The directive that starts at the token, unless the code that stands for it says as much.
    fn directive_comment(&self, token: TokenId) -> Option<String> {
        let id = *self.common.directives.get(&token)?;
        let is_plain = matches!(
            self.program.ast.directives[id].kind,
            DirectiveKind::Atomic | DirectiveKind::Barrier | DirectiveKind::Flush(_)
        );
        (!is_plain).then(|| line_comment(&directive_text(self.common.host, id)))
    }
}
