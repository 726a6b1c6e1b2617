//! Makes a counted `for` loop of a loop that counts in another way.
//!
//! ```c
//! int j = 0; while (j < n) { ...; j++; }     int j = 0; for (j = 0; j < n; j++) { ... }
//! int k = n; while (k--) *q++ = *p++;        int k = n; for (k = 0; k < n; k++) *q++ = *p++;
//! while (p != end) sum += *p++;              const long long p_count = end - p;
//!                                            for (long long p_at = 0; p_at < p_count; p_at++) sum += *p++;
//! for (size_t j = n; j-- > 0;) ...           for (size_t j_end = n; j_end > 0; j_end--) { const size_t j = j_end - 1; ...
//! ```
//!
//! The next round then gives the pointers subscripts.

use super::steps::{comma_operands, holder, joined, steps_by_one, stores_to};
use super::text::{Names, Replacement, is_addressed, is_primary, may_change, operand, parts, replaced, spelling};
use crate::analysis::jumps;
use crate::analysis::loops::initialization;
use crate::analysis::updates;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::source::{Part, Splice, TokenId, TokenRange};
use crate::syntax::ast::{BinaryOp, Declarator, ExprId, ExprKind, StmtId, StmtKind, UnaryOp};
use crate::syntax::walk::Node;

/// `scope` is the body of the parallel loop around `stmt`. If that is in a block, `earlier` has the items before it.
pub fn as_for(
    program: Program,
    names: &mut Names,
    scope: StmtId,
    stmt: StmtId,
    earlier: Option<&[StmtId]>,
) -> Option<Splice> {
    let (init, condition, step, body) = match program.ast.stmt(stmt).kind {
        StmtKind::While { condition, body } => (None, condition, None, body),
        StmtKind::For { init, condition: Some(condition), step, body } => {
            (Some(init).filter(|&it| !matches!(program.ast.stmt(it).kind, StmtKind::Empty)), condition, step, body)
        }
        _ => return None,
    };
    let (tested, test) = match *program.bare(condition) {
        ExprKind::Binary(op, left, right) => (left, Some((op, right))),
        _ => (condition, None),
    };
    let variable = program.variable(program.stored(program.ast.unparen(tested)).unwrap_or(tested))?;
    let repeated: Vec<Node> =
        [Node::Expr(condition), Node::Stmt(body)].into_iter().chain(step.map(Node::Expr)).collect();
    let stores = stores_to(program, &repeated, variable);
    let (&[advance], own) = (&stores[..], &program.symbol(variable).ty.qualifiers) else { return None };
    let is_exposed =
        program.is_static(variable) || own.volatile || own.atomic || is_addressed(program, Node::Stmt(scope), variable);
    let is_plain = !is_exposed && program.any_expr(Node::Stmt(body), |expr| program.is_in_memory(expr));
    let this =
        Loop { program, scope, stmt, earlier, init, condition, tested, test, step, body, repeated, variable, advance };
    let parts = match () {
        _ if !is_plain => None,
        _ if program.symbol(variable).ty.is_pointer() => this.with_an_index(names),
        _ => this.counting_up().or_else(|| this.counting_down(names)).or_else(|| this.with_a_header()),
    }?;
    let note = format!("the loop over `{}` becomes a counted loop", program.name(variable)).into();
    Some(Splice { tokens: this.tokens(stmt), parts, note })
}

/// Moves in front of its loop what a first part sets beside the counter. If that needs the counter, the counter's start
/// moves too, and the next round takes it back.
pub fn with_one_start(
    program: Program,
    names: &mut Names,
    scope: StmtId,
    stmt: StmtId,
    is_in_block: bool,
) -> Option<Splice> {
    let StmtKind::For { init, condition: Some(condition), step: Some(_), body } = program.ast.stmt(stmt).kind else {
        return None;
    };
    let ExprKind::Binary(_, tested, _) = *program.bare(condition) else { return None };
    let counter = program.variable(tested).filter(|&it| program.symbol(it).ty.is_integer())?;
    // Each variable's part, with the specifiers of a declaration.
    let (specifiers, starts): (_, Vec<(Option<SymbolId>, TokenRange, ExprId)>) = match program.ast.stmt(init).kind {
        StmtKind::Declaration(id) => {
            let start = |(symbol, it): (SymbolId, &Declarator)| {
                Some((Some(symbol), TokenRange::new(it.tokens.start, program.at(it.initializer?).end), it.initializer?))
            };
            (
                parts![program.ast.declarations[id].specifiers, " "],
                program.declared_by(id).map(start).collect::<Option<_>>()?,
            )
        }
        StmtKind::Expr(expr) => {
            let start = |it| match *program.bare(it) {
                ExprKind::Assign(None, target, value) => Some((program.variable(target), program.at(it), value)),
                _ => None,
            };
            (Vec::new(), comma_operands(program, expr).into_iter().map(start).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    let own = starts.iter().position(|it| it.0 == Some(counter)).filter(|_| starts.len() > 1)?;
    let (whole, first) = (program.ast.stmt(stmt).tokens, program.ast.stmt(init).tokens);
    let is_plain = first.ids().all(|token| !program.source[token].is("{"))
        && program.any_expr(Node::Stmt(body), |expr| program.is_in_memory(expr));
    let meets = |&(variable, tokens, _): &(Option<SymbolId>, TokenRange, ExprId)| {
        tokens.ids().any(|token| program.source[token].is(program.name(counter)))
            || variable.is_none_or(|it| starts[own].1.ids().any(|token| program.source[token].is(program.name(it))))
    };
    let stays = starts.iter().all(|it| program.is_pure(it.2))
        && starts.iter().enumerate().all(|(at, it)| at == own || !meets(it));
    let renamed = is_plain.then(|| new_names(program, names, scope, stmt, |it| !stays || it != counter))?;
    let statement = |at: usize| parts![&specifiers, &replaced(program, starts[at].1, &renamed), ";"];
    let before = (0..starts.len()).filter(|&at| !stays || at != own).flat_map(|at| parts![&statement(at), " "]);
    let rest = replaced(program, TokenRange::new(first.end, whole.end), &renamed);
    let header = parts!["for (", &if stays { statement(own) } else { parts![";"] }, " "];
    let all = parts![&before.collect::<Vec<_>>(), &header, &rest];
    let note = format!("the loop over `{}` sets its other variables before it starts", program.name(counter)).into();
    Some(Splice { tokens: whole, parts: if is_in_block { all } else { parts!["{ ", &all, " }"] }, note })
}

/// What a header declares may move to the block around its loop, where its name must be new.
fn new_names(
    program: Program,
    names: &mut Names,
    scope: StmtId,
    stmt: StmtId,
    moves: impl Fn(SymbolId) -> bool,
) -> Vec<Replacement> {
    let (whole, mut renamed) = (program.ast.stmt(stmt).tokens, Vec::new());
    let StmtKind::For { init, .. } = program.ast.stmt(stmt).kind else { return renamed };
    for token in program.ast.stmt(init).tokens.ids() {
        let symbol = program.model.symbol_at.get(&token).filter(|&&it| program.symbol(it).token == token && moves(it));
        let old = &program.source[token].text;
        let mut outside = program.ast.stmt(scope).tokens.ids().filter(|&it| !whole.holds(it));
        if symbol.is_some() && outside.any(|it| program.source[it].is(old)) {
            let (new, uses) =
                (names.take(old, whole), whole.ids().filter(|it| program.model.symbol_at.get(it) == symbol));
            renamed.extend(uses.map(|it| (TokenRange::single(it), parts![new.clone()])));
        }
    }
    renamed
}

/// A loop whose condition tests a variable that one expression of the loop changes.
struct Loop<'a> {
    program: Program<'a>,
    scope: StmtId,
    stmt: StmtId,
    earlier: Option<&'a [StmtId]>,
    init: Option<StmtId>,
    condition: ExprId,
    /// The condition's left operand.
    tested: ExprId,
    /// The condition's operator and its right operand.
    test: Option<(BinaryOp, ExprId)>,
    step: Option<ExprId>,
    body: StmtId,
    /// The condition, the body and the step.
    repeated: Vec<Node>,
    variable: SymbolId,
    advance: ExprId,
}

impl Loop<'_> {
    fn tokens(&self, stmt: StmtId) -> TokenRange {
        self.program.ast.stmt(stmt).tokens
    }

    fn names_the_variable(&self, token: TokenId) -> bool {
        self.program.model.symbol_at.get(&token) == Some(&self.variable)
    }

    fn steps(&self) -> Vec<ExprId> {
        self.step.map_or(Vec::new(), |step| comma_operands(self.program, step))
    }

    /// Whether the code leaves the expression's value as it is.
    fn keep(&self, code: &[Node], expr: ExprId) -> bool {
        let (program, root) = (self.program, Node::Expr(expr));
        let is_own = |it| self.tokens(self.scope).holds(program.symbol(it).token) && !program.is_static(it);
        let is_exposed = |it| program.is_static(it) || is_addressed(program, Node::Stmt(self.scope), it);
        let is_in_memory =
            program.any_expr(root, |it| program.is_in_memory(it) || program.variable(it).is_some_and(is_exposed));
        let interferes = |inner| match program.stored(inner).map(|target| program.variable(target)) {
            Some(Some(it)) => program.mentions(root, it) || is_in_memory && (!is_own(it) || is_exposed(it)),
            Some(None) => is_in_memory,
            None => is_in_memory && matches!(program.kind(inner), ExprKind::Call { .. }),
        };
        program.is_pure(expr)
            && !program.any_expr(root, |it| program.ty(it).qualifiers.atomic)
            && !code.iter().any(|&node| program.any_expr(node, interferes))
    }

    /// The variable's value at the loop, as an expression that gives the same there.
    fn start(&self) -> Option<ExprId> {
        let program = self.program;
        if let Some(init) = self.init {
            return initialization(program, init).filter(|it| it.0 == self.variable).map(|it| it.1);
        }
        let earlier = self.earlier?;
        let declared = program.symbol(self.variable).token;
        let sets_it =
            |&it: &StmtId| self.tokens(it).holds(declared) || may_change(program, Node::Stmt(it), self.variable);
        let at = earlier.iter().rposition(sets_it)?;
        let (start, between) = match program.ast.stmt(earlier[at]).kind {
            StmtKind::Declaration(_) if self.tokens(earlier[at]).holds(declared) => {
                (program.initializer(self.variable)?, &earlier[at..])
            }
            _ => (initialization(program, earlier[at]).filter(|it| it.0 == self.variable)?.1, &earlier[at + 1..]),
        };
        let (own, loop_start) = (program.at(start), self.tokens(self.stmt).start);
        let hides = |token| {
            program.model.symbol_at.get(&token).is_some_and(|&it| program.symbol(it).token == token)
                && own.ids().any(|word| program.source[word].text == program.source[token].text)
        };
        let is_simple =
            |&it: &StmtId| matches!(program.ast.stmt(it).kind, StmtKind::Declaration(_) | StmtKind::Expr(_));
        let is_right = between.iter().all(|it| is_simple(it) && !may_change(program, Node::Stmt(*it), self.variable))
            && self.keep(&between.iter().copied().map(Node::Stmt).collect::<Vec<_>>(), start)
            && !own.ids().any(|token| self.names_the_variable(token) || program.source[token].is("{"))
            && !(own.end..loop_start).any(hides)
            && program.source.means_the_same_at(own, loop_start);
        is_right.then_some(start)
    }

    /// For a loop that has no first part: its start and its step move to the header.
    fn with_a_header(&self) -> Option<Vec<Part>> {
        let (program, advance) = (self.program, self.program.at(self.advance));
        let (op, _) = self.test.filter(|_| self.init.is_none() && program.is_pure(self.condition))?;
        let update = updates::update(program, self.advance).filter(|_| op.is_comparison())?;
        let is_counter = program.symbol(self.variable).ty.is_integer()
            && matches!(update.op, BinaryOp::Add | BinaryOp::Subtract)
            && update.operand.is_none_or(|amount| program.folded(amount).is_some());
        let start = self.start().filter(|_| is_counter)?;
        let (step, moved): (_, Vec<Replacement>) = match self.step {
            Some(step) => (self.steps().contains(&self.advance).then(|| program.at(step))?, Vec::new()),
            None => {
                let last = holder(program, self.body, self.variable, self.advance)
                    .filter(|it| program.statements(self.body).last() == Some(it))?;
                let rest = match program.ast.stmt(last).kind {
                    StmtKind::Expr(whole) if whole == self.advance => (self.tokens(last), Vec::new()),
                    _ if updates::is_postfix(program, self.advance) => (advance, parts![program.name(self.variable)]),
                    _ => return None,
                };
                // In the header, the step must not name what the body declares.
                let is_inner = |&it: &SymbolId| self.tokens(self.body).holds(program.symbol(it).token);
                let mut named = advance.ids().filter_map(|token| program.model.symbol_at.get(&token));
                (!named.any(is_inner)).then_some((advance, vec![rest]))?
            }
        };
        let header = parts![format!("for ({} = ", program.name(self.variable)), program.at(start), "; "];
        let body = replaced(program, self.tokens(self.body), &moved);
        Some(parts![&header, program.at(self.condition), "; ", step, ") ", &body])
    }

    fn falls_in_its_test(&self) -> bool {
        self.program.ast.unparen(self.tested) == self.advance
            && matches!(self.program.kind(self.advance), ExprKind::Unary(UnaryOp::PostDecrement, _))
    }

    fn tests_for_zero(&self) -> bool {
        self.test.is_none_or(|(op, bound)| {
            matches!(op, BinaryOp::Greater | BinaryOp::NotEqual)
                && self.program.folded(bound) == Some(0)
                && self.program.is_signed(self.program.ty(bound))
        })
    }

    /// For `for (size_t j = n; j-- > 0;)`, which is how an unsigned counter goes down to zero.
    fn counting_down(&self, names: &mut Names) -> Option<Vec<Part>> {
        let (program, symbol, init) = (self.program, self.program.symbol(self.variable), self.init?);
        let StmtKind::Declaration(declaration) = program.ast.stmt(init).kind else { return None };
        let specifiers = program.ast.declarations[declaration].specifiers;
        let is_plain = self.falls_in_its_test()
            && self.tests_for_zero()
            && self.step.is_none()
            && (!program.is_signed(&symbol.ty) || matches!(self.test, Some((BinaryOp::Greater, _))))
            && matches!(program.size_of(&symbol.ty), Some(4 | 8))
            && spelling(&symbol.ty).is_some()
            && specifiers.ids().all(|token| !program.source[token].is("__auto_type"));
        let start = self.start().filter(|&start| is_plain && !program.mentions(Node::Expr(start), self.variable))?;
        let end = names.take(&format!("{}_end", symbol.name.trim_end_matches('_')), self.tokens(self.stmt));
        Some(parts![
            "for (",
            specifiers,
            format!(" {end} = "),
            program.at(start),
            format!("; {end} > 0; {end}--) {{ const "),
            specifiers,
            format!(" {} = {end} - 1; ", symbol.name),
            self.tokens(self.body),
            " }"
        ])
    }

    /// For a variable that only counts down to zero while pointers advance.
    fn counting_up(&self) -> Option<Vec<Part>> {
        let (program, symbol) = (self.program, self.program.symbol(self.variable));
        let ends_at_zero = (self.falls_in_its_test() || self.steps().contains(&self.advance)) && self.tests_for_zero();
        let declares = |&it: &StmtId| self.tokens(it).holds(symbol.token);
        let others = self.steps().into_iter().filter(|&it| it != self.advance).flat_map(|it| program.at(it).ids());
        let is_otherwise_unused = self.init.iter().chain(self.earlier.unwrap_or_default()).any(declares)
            && (self.tokens(self.body).start..self.tokens(self.scope).end)
                .chain(others)
                .all(|token| !self.names_the_variable(token));
        let advances_a_pointer = program.any_expr(Node::Stmt(self.stmt), |expr| {
            program.stored(expr).is_some_and(|it| program.variable(it).is_some() && program.ty(it).is_pointer())
        });
        let count = self.start().filter(|&count| {
            ends_at_zero
                && steps_by_one(program, self.advance, BinaryOp::Subtract)
                && is_otherwise_unused
                && advances_a_pointer
                && program.model.integer_of(&symbol.ty).is_some_and(|it| it.size() >= 4)
                && (program.ty(count).unqualified().same(&symbol.ty.unqualified())
                    || program.folded(count).is_some_and(|it| (0..1 << 31).contains(&it)))
                && !program.mentions(Node::Expr(count), self.variable)
                && self.keep(&self.repeated, count)
        })?;
        let name = program.name(self.variable);
        let first = match self.init {
            Some(init) => replaced(program, self.tokens(init), &[(program.at(count), parts!["0"])]),
            None => parts![format!("{name} = 0;")],
        };
        let steps =
            joined(program, parts![format!("{name}++")], self.steps().into_iter().filter(|&it| it != self.advance));
        let header = parts!["for (", &first, format!(" {name} < "), &operand(program, count), "; ", &steps, ") "];
        Some(parts![&header, self.tokens(self.body)])
    }

    /// For a pointer that goes to its bound one element at a time.
    fn with_an_index(&self, names: &mut Names) -> Option<Vec<Part>> {
        let (program, ty) = (self.program, &self.program.symbol(self.variable).ty);
        let (_, bound) = self.test.filter(|(op, _)| matches!(op, BinaryOp::Less | BinaryOp::NotEqual))?;
        let element = ty.pointee()?.unqualified();
        let is_regular = program.is_pure(self.condition)
            && program.ty(bound).decayed().pointee().is_some_and(|it| it.unqualified().same(&element))
            && program.size_of(&element) > Some(0)
            && self.keep(&self.repeated, bound)
            && steps_by_one(program, self.advance, BinaryOp::Add)
            && (self.steps().contains(&self.advance)
                || holder(program, self.body, self.variable, self.advance).is_some())
            // A search may stop long before a bound that lies in no array.
            && jumps::early_exit(program, self.body).is_none();
        is_regular.then_some(())?;
        let (whole, own) = (self.tokens(self.stmt), program.name(self.variable));
        let renamed = new_names(program, names, self.scope, self.stmt, |_| true);
        let text = |tokens| replaced(program, tokens, &renamed);
        let [count, index] =
            ["count", "at"].map(|it| names.take(&format!("{}_{it}", own.trim_end_matches('_')), whole));
        let first = self.init.map_or(Vec::new(), |init| parts![&text(self.tokens(init)), " "]);
        let step = self.step.map_or(Vec::new(), |step| parts![", ", &text(program.at(step))]);
        let all = parts![
            &first,
            format!("const long long {count} = "),
            &if is_primary(program, bound) {
                text(program.at(bound))
            } else {
                parts!["(", &text(program.at(bound)), ")"]
            },
            " - ",
            &text(program.at(self.tested)),
            format!("; for (long long {index} = 0; {index} < {count}; {index}++"),
            &step,
            ") ",
            &text(self.tokens(self.body)),
        ];
        Some(if self.earlier.is_some() { all } else { parts!["{ ", &all, " }"] })
    }
}
