//! Inlines functions whose loops go through arrays, so that the passes see those loops. In a nest of loops it also
//! inlines accessors, which are single statements that load or store elements.
//!
//! ```c
//! y[i] = dot(m, a + i * m, x);          const float *row = a + i * m;
//!                                       float sum = 0;
//!                                       for (int k = 0; k < m; k++) sum += row[k] * x[k];
//!                                       y[i] = sum;
//! ```

use super::text::{Names, Replacement, is_primary, may_change, operand, parts, replaced, spelling};
use super::{Site, has_odd_statements};
use crate::analysis::loops::{canonical, initialization};
use crate::offload::calls::only_computes;
use crate::offload::declared::is_constant;
use crate::optimize::{constant_count, listed};
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::{Note, Part, Splice, TokenRange};
use crate::syntax::ast::directive::Leaf;
use crate::syntax::ast::{BinaryOp, Derived, ExprId, ExprKind, FunctionId, StmtId, StmtKind, TypeSpecifier};
use crate::syntax::walk::Node;

/// In tokens. A larger function reads better as a call.
const LARGEST_CALLEE: usize = 600;
const MOST_CALLS: usize = 8;
/// No pass gains from a shorter loop.
const LEAST_LOOP: i128 = 16;

/// Inlines the calls that a statement is sure to make, if nothing else in it has effects.
pub fn calls(site: Site, names: &mut Names, stmt: StmtId, is_in_block: bool) -> Option<Splice> {
    let (program, tokens) = (site.program, site.program.ast.stmt(stmt).tokens);
    let (whole, value) = evaluated_first(program, stmt)?;
    let (mut found, mut others, mut is_plain) = (Vec::new(), Vec::new(), true);
    program.ast.walk(Node::Expr(whole), &mut |node| {
        let Node::Expr(expr) = node else { return false };
        match *program.kind(expr) {
            ExprKind::Call { callee, .. } => match Callee::of(site, stmt, expr) {
                Some(callee) => found.push(callee),
                None if program.function(callee).is_some_and(|it| only_computes(program, it)) => {}
                None => others.push(program.at(expr)),
            },
            ExprKind::Conditional { .. }
            | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
            | ExprKind::Comma(..)
            | ExprKind::Generic { .. }
            | ExprKind::SizeOf(_)
            | ExprKind::AlignOf(_) => is_plain &= program.is_pure(expr),
            _ => is_plain &= expr == whole || program.stored(expr).is_none(),
        }
        true
    });
    // A declaration's own name is in sight in its initializer, but not before the statement.
    let names_its_own = |expr| program.variable(expr).is_some_and(|it| tokens.holds(program.symbol(it).token));
    let is_first = |callee: &Callee| {
        (!callee.has_effects || callee.call == program.ast.unparen(value))
            && others.iter().all(|other| other.contains(program.at(callee.call)))
    };
    let is_valid = is_plain && found.iter().all(is_first) && !program.any_expr(Node::Expr(whole), names_its_own);
    found.first().filter(|_| is_valid && found.len() <= MOST_CALLS)?;
    let (mut own_names, mut code, mut results) = (names.clone(), Vec::new(), Vec::new());
    for callee in &found {
        results.push((program.at(callee.call), callee.expand(site, &mut own_names, &mut code)?));
    }
    let needs_braces = !is_in_block && !code.is_empty();
    match program.ast.stmt(stmt).kind {
        StmtKind::Expr(_) if found[0].call == program.ast.unparen(whole) => found[0].result.is_none().then_some(())?,
        _ if found.iter().any(|callee| callee.result.is_none()) => return None,
        _ => code.extend(replaced(program, tokens, &results)),
    }
    *names = own_names;
    let called: indexmap::IndexSet<&str> = found.iter().map(|it| program.name(it.symbol)).collect();
    let note = Note {
        is_final: false,
        text: format!("the code of {} stands in the loop", listed(&called)),
        inlined: called.into_iter().map(Into::into).collect(),
    };
    Some(Splice { tokens, parts: if needs_braces { parts!["{ ", &code, " }"] } else { code }, note })
}

/// The expression with which a statement starts, and the part of it that gives its value.
fn evaluated_first(program: Program, stmt: StmtId) -> Option<(ExprId, ExprId)> {
    match program.ast.stmt(stmt).kind {
        StmtKind::Expr(expr) => match *program.kind(expr) {
            ExprKind::Assign(_, _, value) => Some((expr, value)),
            _ => Some((expr, expr)),
        },
        StmtKind::Declaration(declaration) => {
            let (symbol, first) = program.declared_by(declaration).next()?;
            first.initializer.filter(|_| program.symbol(symbol).ty.is_arithmetic()).map(|value| (value, value))
        }
        _ => program.condition(stmt).map(|condition| (condition, condition)),
    }
}

/// A call that can be inlined.
struct Callee<'a> {
    program: Program<'a>,
    call: ExprId,
    arguments: &'a [ExprId],
    symbol: SymbolId,
    function: FunctionId,
    /// Its statements, less the `return` at their end, and the value of that.
    statements: Vec<StmtId>,
    result: Option<ExprId>,
    /// It may do more than compute its result.
    has_effects: bool,
}

impl<'a> Callee<'a> {
    fn of(site: Site<'a, '_>, stmt: StmtId, call: ExprId) -> Option<Self> {
        let Site { analysis, program, .. } = site;
        let ExprKind::Call { callee, ref arguments } = *program.kind(call) else { return None };
        let symbol = program.function(callee).filter(|_| !analysis.choices.calls.contains_key(&call))?;
        let function = program.definition(symbol).filter(|&it| {
            is_worth_it(program, it, 1) || is_accessor(program, it) && site.loops_around(Node::Stmt(stmt)) > 1
        })?;
        let (definition, at) = (&program.ast.functions[function], program.at(call).start);
        let StmtKind::Block(items) = &program.ast.stmt(definition.body).kind else { return None };
        let (result, statements) = match program.ast.stmt(*items.last()?).kind {
            StmtKind::Return(value) => (value, &items[..items.len() - 1]),
            _ => (None, &items[..]),
        };
        let is_own = |target| program.variable(target).is_some_and(|it| program.symbol(it).owner == Some(function));
        let has_effects = program.any_expr(Node::Stmt(definition.body), |expr| match *program.kind(expr) {
            ExprKind::Call { callee, .. } => !program.function(callee).is_some_and(|it| only_computes(program, it)),
            _ => program.stored(expr).is_some_and(|target| !is_own(target)),
        });
        let this =
            Self { program, call, arguments, symbol, function, statements: statements.to_vec(), result, has_effects };
        let is_valid = definition.tokens.end < at
            && program.source.unit_of(definition.tokens.start) == program.source.unit_of(at)
            && program.parameters(function).count() == arguments.len()
            && arguments.iter().all(|&argument| program.is_pure(argument))
            && result.is_none() == program.ty(call).is_void()
            && (result.is_some() || !statements.is_empty())
            && program.source.means_the_same_at(definition.tokens, at)
            && this.is_plain()
            && this.names_mean_the_same_at(site);
        is_valid.then_some(this)
    }

    /// Whether its statements mean the same in another function.
    fn is_plain(&self) -> bool {
        let (program, definition) = (self.program, &self.program.ast.functions[self.function]);
        let is_odd_word = |token| {
            let word = program.source[token].text.trim_matches('_');
            matches!(word, "func" | "FUNCTION" | "PRETTY_FUNCTION" | "noinline" | "weak" | "typeof" | "Generic" | "...")
                || word.ends_with("alloca")
        };
        let is_odd = |node| match node {
            Node::Stmt(stmt) => matches!(program.ast.stmt(stmt).kind, StmtKind::Return(_)),
            Node::Directive(id) => program.ast.directives[id].leaves() != [Leaf::Simd],
            Node::Declaration(id) => {
                program.ast.declarations[id].specifiers.ids().any(|token| program.source[token].is("{"))
                    || program.declared_by(id).any(|(symbol, _)| {
                        !program.is_variable(symbol)
                            || program.is_static(symbol)
                            || program.symbol(symbol).ty.is_variably_modified()
                    })
            }
            // In a region, a global would be mapped or copied.
            Node::Expr(expr) => {
                program.variable(expr).is_some_and(|it| program.is_static(it) && !is_constant(program, it))
            }
        };
        let mut found = false;
        for root in self.statements.iter().copied().map(Node::Stmt).chain(self.result.map(Node::Expr)) {
            program.ast.walk(root, &mut |node| {
                found |= is_odd(node);
                !found
            });
        }
        !found
            && definition.old_style.is_empty()
            && !has_odd_statements(program, definition.body)
            && !definition.tokens.ids().any(is_odd_word)
    }

    /// Whether the caller declares none of the names that the callee takes from the file's scope.
    fn names_mean_the_same_at(&self, site: Site) -> bool {
        let (program, caller) = (self.program, site.region.data.function);
        program.ast.functions[self.function].tokens.ids().all(|token| match program.model.symbol_at.get(&token) {
            Some(&symbol) => {
                program.symbol(symbol).owner.is_some() || !site.index().has_local(caller, program.name(symbol))
            }
            None if matches!(program.source[token].text.as_str(), "struct" | "union" | "enum") => {
                program.model.tags.values().all(|tag| tag.owner != Some(caller))
            }
            None => true,
        })
    }

    /// Adds the callee's statements to `code`, and returns what stands for the call's value.
    fn expand(&self, site: Site, names: &mut Names, code: &mut Vec<Part>) -> Option<Vec<Part>> {
        let (program, definition) = (self.program, &self.program.ast.functions[self.function]);
        let named = || definition.tokens.ids().filter_map(|token| Some((token, *program.model.symbol_at.get(&token)?)));
        let (own, outer): (Vec<_>, Vec<_>) = named().partition(|&(_, it)| program.symbol(it).owner.is_some());
        outer.iter().for_each(|&(_, it)| names.reserve(program.name(it)));
        let mut meanings = indexmap::IndexMap::new();
        for (parameter, &argument) in program.parameters(self.function).zip(self.arguments) {
            let meaning = match self.in_place(site, parameter, argument) {
                Some(value) => Some(value),
                None => {
                    let name = names.take(program.name(parameter), definition.tokens);
                    code.extend(parts![&self.declared(parameter)?, name.as_str(), " = ", program.at(argument), "; "]);
                    (name != program.name(parameter)).then(|| parts![name])
                }
            };
            meanings.insert(parameter, meaning);
        }
        // Namesakes in different blocks stay namesakes.
        let mut renamed = indexmap::IndexMap::new();
        for &(_, local) in &own {
            meanings.entry(local).or_insert_with(|| {
                let wish = program.name(local);
                let name = renamed.entry(wish).or_insert_with(|| names.take(wish, definition.tokens));
                (name != wish).then(|| parts![name.as_str()])
            });
        }
        let replacements: Vec<Replacement> =
            own.iter().filter_map(|(token, it)| Some((TokenRange::single(*token), meanings[it].clone()?))).collect();
        let ends = self.statements.first().zip(self.statements.last());
        if let Some((&first, &last)) = ends {
            let all = TokenRange::new(program.ast.stmt(first).tokens.start, program.ast.stmt(last).tokens.end);
            code.extend(parts![&replaced(program, all, &replacements), " "]);
        }
        let Some(result) = self.result else { return Some(Vec::new()) };
        let (value, ty) = (replaced(program, program.at(result), &replacements), program.ty(self.call));
        let is_local =
            |it| program.symbol(it).owner.is_some() && program.parameters(self.function).all(|own| own != it);
        if program.variable(result).is_some_and(is_local) && program.ty(result).unqualified().same(ty) {
            return Some(value);
        }
        if self.statements.is_empty() && !self.has_effects && program.ty(result).unqualified().same(ty) {
            return Some(if is_primary(program, result) { value } else { parts!["(", &value, ")"] });
        }
        let name = names.take(&format!("{}_result", program.name(self.symbol).trim_matches('_')), definition.tokens);
        let head = format!("const {} {name} = ", spelling(ty)?);
        code.extend(if matches!(program.kind(result), ExprKind::Comma(..)) {
            parts![head, "(", &value, "); "]
        } else {
            parts![head, &value, "; "]
        });
        Some(parts![name])
    }

    /// The argument, if it can stand wherever the parameter does. The host may then know the bounds of the loops.
    fn in_place(&self, site: Site, parameter: SymbolId, argument: ExprId) -> Option<Vec<Part>> {
        let (program, (wanted, given)) =
            (self.program, (&self.program.symbol(parameter).ty, self.program.ty(argument)));
        let body = Node::Stmt(program.ast.functions[self.function].body);
        // In `k[a]`, a cast would bind less tightly than the name did.
        let comes_first = |expr| matches!(*program.kind(expr), ExprKind::Index { base, .. } if wanted.is_integer() && program.variable(base) == Some(parameter));
        let mut needs_a_name = program.any_expr(body, comes_first);
        program.ast.walk(body, &mut |node| {
            let is_special = match node {
                Node::Expr(expr) => matches!(program.kind(expr), ExprKind::SizeOf(_) | ExprKind::AlignOf(_)),
                _ => matches!(node, Node::Directive(_)),
            };
            needs_a_name |= is_special && program.mentions(node, parameter);
            true
        });
        let may_be_written = |expr| match program.variable(expr) {
            Some(_) if program.ty(expr).is_array() => false,
            Some(it) if program.is_static(it) => !is_constant(program, it),
            Some(variable) => site.index().is_addressed(variable),
            None => {
                matches!(program.kind(expr), ExprKind::Index { .. } | ExprKind::Member { .. })
                    || program.dereferences(expr)
            }
        };
        let is_steady = !self.has_effects || !program.any_expr(Node::Expr(argument), may_be_written);
        (is_steady && !needs_a_name && !may_change(program, body, parameter) && !wanted.qualifiers.volatile)
            .then_some(())?;
        let is_simple = matches!(program.bare(argument), ExprKind::Name(_) | ExprKind::Number(_));
        let is_same = given.unqualified().same(&wanted.unqualified());
        let have_one_pointee = || {
            let decayed = given.decayed();
            let keeps = |(own, theirs): (&Type, &Type)| {
                own.unqualified().same(&theirs.unqualified())
                    && own.is_const() <= theirs.is_const()
                    && !theirs.qualifiers.volatile
            };
            decayed.pointee().zip(wanted.pointee()).is_some_and(keeps) && !wanted.is_variably_modified()
        };
        match () {
            _ if wanted.is_integer()
                && is_same
                && !program.model.bit_widths.contains_idx(program.ast.unparen(argument)) =>
            {
                Some(operand(program, argument))
            }
            _ if wanted.is_integer() && given.is_integer() => {
                let &(declaration, _) = program.symbol(parameter).declarators.first()?;
                let name = match program.ast.declarations[declaration].base {
                    TypeSpecifier::Typedef(name) => parts![TokenRange::single(name)],
                    _ => parts![spelling(wanted)?],
                };
                Some(parts!["(", &name, ")", &operand(program, argument)])
            }
            _ => (is_simple && (is_same && wanted.is_arithmetic() || have_one_pointee()))
                .then(|| operand(program, argument)),
        }
    }

    /// What comes before the name in a declaration of the parameter as a local variable, with no `restrict`.
    fn declared(&self, parameter: SymbolId) -> Option<Vec<Part>> {
        let (program, symbol) = (self.program, self.program.symbol(parameter));
        let &(declaration, declarator) = symbol.declarators.first()?;
        let specifiers = program.ast.declarations[declaration].specifiers;
        let is_fixed = !symbol.ty.is_variably_modified() && !symbol.ty.qualifiers.volatile;
        match program.ast.declarators[declarator].derived[..] {
            [] if is_fixed && !symbol.ty.is_pointer() => Some(parts![specifiers, " "]),
            [Derived::Pointer { .. }] if is_fixed => Some(parts![specifiers, " *"]),
            [Derived::Array { length, .. }] if is_fixed && length.is_none_or(|it| program.is_pure(it)) => {
                Some(parts![specifiers, " *"])
            }
            _ => None,
        }
    }
}

fn is_accessor(program: Program, function: FunctionId) -> bool {
    let definition = &program.ast.functions[function];
    let [only] = program.statements(definition.body)[..] else { return false };
    let has_subscript = program.any_expr(
        Node::Stmt(only),
        |it| matches!(*program.kind(it), ExprKind::Index { index, .. } if program.folded(index).is_none()),
    );
    matches!(program.ast.stmt(only).kind, StmtKind::Expr(_) | StmtKind::Return(_))
        && has_subscript
        && definition.tokens.ids().len() <= LARGEST_CALLEE
}

/// Whether the function has a long loop over what a parameter points to, or within `depth` calls one that has.
fn is_worth_it(program: Program, function: FunctionId, depth: usize) -> bool {
    let definition = &program.ast.functions[function];
    if definition.tokens.ids().len() > LARGEST_CALLEE || program.source[definition.tokens.start].in_system_header {
        return false;
    }
    let pointers: Vec<_> = program.parameters(function).filter(|&it| program.symbol(it).ty.is_pointer()).collect();
    let is_long = |stmt| {
        canonical(program, stmt).ok().and_then(|it| constant_count(program, &it)).is_none_or(|it| it >= LEAST_LOOP)
    };
    let is_counted = |stmt| {
        let StmtKind::For { init, .. } = program.ast.stmt(stmt).kind else { return false };
        initialization(program, init).is_some_and(|(counter, _)| program.symbol(counter).ty.is_integer())
    };
    let mut found = false;
    program.ast.walk(Node::Stmt(definition.body), &mut |node| {
        found |= match node {
            Node::Stmt(stmt) => is_counted(stmt) && is_long(stmt),
            Node::Expr(expr) => {
                let callee = program.function(expr).and_then(|it| program.definition(it));
                depth > 0 && callee.is_some_and(|callee| is_worth_it(program, callee, depth - 1))
            }
            _ => false,
        };
        !found
    });
    found && !pointers.is_empty()
}
