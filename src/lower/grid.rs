//! Lowers a grid's tree, by the mapping that the optimizer has chosen.

use super::axes::Axis;
use super::bindings::{Binding, Home};
use super::lowering::Lowering;
use crate::analysis::loops::canonical;
use crate::ir::build::converted;
use crate::ir::code::{Change, Fragment, Name, Step, Value, constant};
use crate::ir::iterations::Iterations;
use crate::ir::{self, Grid, Guard, Mapping, Node, Preload};
use crate::offload::construct::{Construct, Loop};
use crate::offload::uses::Uses;
use crate::sema::model::SymbolId;
use crate::sema::types::Type;
use crate::source::{TokenId, TokenRange, TriviaKind};
use crate::syntax::ast::UnaryOp;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk;
use rustc_hash::FxHashMap;
use std::rc::Rc;

impl Lowering<'_, '_> {
    /// None for a loop that runs as its directives say. No mapping has `lastprivate`.
    pub fn grid_loop(&mut self, construct: &Construct, shared: &Loop) -> Option<Vec<Step>> {
        let grid = self.grid.take().filter(|grid| {
            grid.is_rewritten
                || !grid.bundles.is_empty()
                || !grid.bins.is_empty()
                || !grid.preloads.is_empty()
                || !matches!(grid.mapping, Mapping::Flat)
        })?;
        let mut inside = self.uses_inside(&[], Some(shared.body));
        // An inner directive's copies have become the grid's.
        for private in construct.privates.iter().filter(|private| private.reduction.is_none() && !private.first) {
            if self.program.mentions(walk::Node::Stmt(shared.body), private.symbol) {
                inside.entry(private.symbol).or_default();
            }
        }
        let mut counters: Vec<SymbolId> = shared.nest.iter().map(|each| each.counter).collect();
        counters.extend(grid.aliases.iter().map(|&(alias, _)| alias));
        self.env.axis_counters.clone_from(&counters);
        counters.extend(self.replaced_counters(&grid));
        self.env.aliases.clone_from(&grid.aliases);
        // The outermost bounds name the originals of any copies.
        let mut heading = Vec::new();
        let mut conditions = FxHashMap::default();
        for Preload { load: (base, places), loops } in &grid.preloads {
            let name = match *self.program.kind(places[0]) {
                ExprKind::Member { name, .. } => Name::Member(*base, name),
                _ => Name::After(*base, "value"),
            };
            let mut value = self.place(places[0]);
            if !loops.is_empty() {
                let all_run =
                    conditions.entry(loops.iter().map(|each| each.stmt).collect::<Vec<_>>()).or_insert_with(|| {
                        let counts = loops
                            .iter()
                            .map(|each| Iterations::of(self.program, each, &mut |expr, _| self.value(expr)).count());
                        let tests =
                            counts.map(|count| count.binary(BinaryOp::Greater, Value::Int(0))).reduce(Value::and);
                        self.keep(Name::Own("is_reached"), &Type::int(), tests.unwrap_or(Value::Int(1)), &mut heading)
                    });
                value = all_run.clone().choose(value, converted(Value::Int(0), self.program.ty(places[0])));
            }
            let value = self.keep(name, self.program.ty(places[0]), value, &mut heading);
            self.env.evaluated.extend(places.iter().map(|&place| (place, value.clone())));
        }
        let outer = self.alone(|this| this.outer_axis(shared, &grid.mapping, &inside, &mut heading));
        let copies = self.open_copies(construct, &inside, &counters, false);
        let in_spine = std::mem::take(&mut self.in_spine);
        for (axes, stmts) in &grid.peeled {
            heading.push(Step::Block(self.alone(|this| this.peeled_loop(shared, &grid.mapping, axes, stmts, &inside))));
        }
        let work =
            self.with_bins(&grid.bins, |this| this.alone(|this| this.mapped_loop(shared, &grid, outer, &inside)));
        self.in_spine = in_spine;
        Some(self.close_copies(copies, [heading, work].concat()))
    }

    fn mapped_loop(&mut self, shared: &Loop, grid: &Grid, outer: Option<Axis>, inside: &Uses) -> Vec<Step> {
        match (&grid.mapping, outer) {
            (Mapping::Tiles(tiling), _) => self.tiled_loop(shared, tiling),
            (Mapping::Transposed(transposition), _) => self.transposed_loop(shared, grid, transposition),
            (Mapping::Windows(windows), _) => self.loop_with_windows(shared, grid, windows),
            (Mapping::Columns(columns), _) => self.loops_over_columns(shared, grid, columns, inside),
            (Mapping::Totals(totals), _) => self.loops_with_totals(shared, grid, totals, inside),
            (Mapping::Scan(scan), Some(axis)) => self.scanning_loop(&axis, scan),
            (Mapping::Records(records), _) => self.loop_over_records(shared, grid, records, inside),
            (Mapping::Runs(runs), Some(axis)) => self.loop_in_runs(shared, grid, &axis, runs),
            (Mapping::Batched(batching), Some(axis)) => self.batched_loop(shared, &axis, batching),
            (&Mapping::Lanes(lanes), Some(axis)) => self.loop_of_lanes(shared, grid, &axis, lanes),
            (Mapping::Split, Some(axis)) => self.split_loop(&axis, &grid.body),
            (Mapping::Strided, Some(axis)) => self.strided_loops(shared, grid, axis, inside),
            (_, Some(axis)) => self.flat_loop(shared, grid, &axis),
            (_, None) => self.one_iteration(shared, grid, inside),
        }
    }

    /// The counters of the inner loops that lowering writes anew, where no other code names them.
    fn replaced_counters(&self, grid: &Grid) -> Vec<SymbolId> {
        let (mut counters, mut kept, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
        let is_tiled = matches!(grid.mapping, Mapping::Tiles(_));
        if let Mapping::Tiles(tiling) = &grid.mapping {
            counters.extend(tiling.inner_loops().map(|each| each.counter));
        }
        for node in if is_tiled { grid.body.iter().collect() } else { ir::descendants(&grid.body) } {
            match node {
                Node::Loop(_) if is_tiled => {}
                Node::Lanes(inner) => rewritten.push((&inner.shared.nest[..], inner.shared.body)),
                Node::Carried(inner) => rewritten.push((std::slice::from_ref(&inner.header), inner.header.body)),
                Node::Loop(inner) if inner.is_rewritten => {
                    kept.extend(
                        self.program
                            .ast
                            .children(walk::Node::Stmt(inner.header.stmt))
                            .split_last()
                            .into_iter()
                            .flat_map(|it| it.1),
                    );
                }
                Node::Branch(stmt, _) => kept.extend(self.program.condition(*stmt).map(walk::Node::Expr)),
                _ => kept.extend(node.stmt().map(walk::Node::Stmt)),
            }
        }
        counters.extend(rewritten.iter().flat_map(|&(nest, _)| nest).map(|each| each.counter));
        counters.retain(|&counter| {
            let others = rewritten.iter().filter(|(nest, _)| nest.iter().all(|each| each.counter != counter));
            let mut code = kept.iter().copied().chain(others.map(|&(_, body)| walk::Node::Stmt(body)));
            code.all(|node| !self.program.mentions(node, counter))
        });
        counters
    }

    /// One iteration of the axes, with the comments between their loops.
    pub fn grid_body(&mut self, shared: &Loop, grid: &Grid) -> Vec<Step> {
        let is_outer = |stmt| !self.program.ast.stmt(shared.body).tokens.contains(self.program.ast.stmt(stmt).tokens);
        let mut headers: Vec<StmtId> =
            shared.nest.iter().map(|each| each.stmt).filter(|&stmt| is_outer(stmt)).collect();
        headers.sort_by_key(|&stmt| self.program.ast.stmt(stmt).tokens.start);
        let comments = headers.iter().skip(1).filter_map(|&stmt| self.comments(stmt)).collect();
        let (mut elements, mut declarations) = (Vec::new(), Vec::new());
        for (array, places) in &grid.contracted {
            let own = self.variable(Name::After(*array, "own"), self.program.ty(places[0]));
            declarations.push(Step::Declare(own, Some(Value::Zeros)));
            elements.extend(places.iter().map(|&place| (place, Value::from(own))));
        }
        let body = self.with_bundles(&grid.bundles, |this| match grid.is_rewritten {
            true => this.replacing(elements, |this| this.scoped_nodes(&grid.body)),
            false => this.contents(shared.body),
        });
        [comments, declarations, body].concat()
    }

    /// In braces, if they declare a name that a parameter or a copy has.
    pub fn scoped_nodes(&mut self, nodes: &[Node]) -> Vec<Step> {
        let needs_braces = self.redeclares(&nodes.iter().filter_map(Node::stmt).collect::<Vec<_>>());
        let steps = self.nodes(nodes);
        if needs_braces { vec![Step::Block(steps)] } else { steps }
    }

    fn nodes(&mut self, nodes: &[Node]) -> Vec<Step> {
        let bindings = self.env.bindings.len();
        let steps = nodes.iter().flat_map(|node| self.node(node)).collect();
        self.env.bindings.truncate(bindings);
        steps
    }

    pub fn node(&mut self, node: &Node) -> Vec<Step> {
        match node {
            &Node::Statement(stmt) => self.item(stmt),
            &Node::Comments(token) => self.comments_before(token).into_iter().collect(),
            Node::Block(inner) => vec![Step::Block(self.nodes(inner))],
            Node::Loop(inner) if inner.is_rewritten => {
                vec![self.gap(inner.whole), self.rewritten_loop(inner)]
            }
            Node::Branch(stmt, branches) => {
                let parts = self.program.branches(*stmt).into_iter().zip(branches.iter().map(Node::children));
                vec![self.gap(*stmt), self.rewritten(*stmt, parts)]
            }
            Node::Within(inner) => self.comments(inner.whole).into_iter().chain(self.bounded_body(inner)).collect(),
            Node::Loop(inner) => self.item(inner.whole),
            Node::Carried(inner) => self.carried_loop(inner),
            Node::Lanes(_) | Node::FirstLane(_) | Node::MeetLanes => self.lane_node(node),
        }
    }

    /// `if (j >= start && condition) body`
    fn bounded_body(&mut self, inner: &ir::Loop) -> Option<Step> {
        let (program, header) = (self.program, &inner.header);
        let StmtKind::For { condition: Some(condition), .. } = program.ast.stmt(header.stmt).kind else { return None };
        let ExprKind::Binary(_, left, right) = *program.bare(condition) else { return None };
        let counter = if program.variable(left) == Some(header.counter) { left } else { right };
        let has_started = self.value(counter).binary(BinaryOp::GreaterEqual, self.value(header.start));
        Some(Step::If(has_started.binary(BinaryOp::And, self.value(condition)), self.nodes(&inner.body)))
    }

    /// The user's loop, with the body and the range that the tree gives it.
    fn rewritten_loop(&mut self, inner: &ir::Loop) -> Step {
        let (header, mut ends) = (&inner.header, Vec::new());
        let Ok(written) = canonical(self.program, header.stmt) else { unreachable!("the tree's loops are canonical") };
        for (old, new) in written.expressions().zip(header.expressions()).filter(|(old, new)| old != new) {
            ends.push((old, self.value(new)));
        }
        self.replacing(ends, |this| this.rewritten(header.stmt, [(written.body, &inner.body[..])]))
    }

    /// The user's loop or `if` around new bodies.
    fn rewritten<'n>(&mut self, stmt: StmtId, bodies: impl IntoIterator<Item = (StmtId, &'n [Node])>) -> Step {
        let (root, mut changes) = (walk::Node::Stmt(stmt), FxHashMap::default());
        let bodies: FxHashMap<_, _> = bodies.into_iter().map(|(old, new)| (walk::Node::Stmt(old), new)).collect();
        for child in self.program.ast.children(root) {
            match bodies.get(&child) {
                Some(new) => {
                    let steps = self.nodes(new);
                    let steps = if self.hides_counter(stmt, new) { vec![Step::Block(steps)] } else { steps };
                    changes.insert(child, Change::Steps(vec![Step::Block(steps)]));
                }
                None => self.visit(child, &mut changes),
            }
        }
        Step::Source(Rc::new(Fragment { root, changes, is_place: false }))
    }

    /// Whether the body declares the name of the loop's counter, which C++ allows only in further braces.
    fn hides_counter(&self, stmt: StmtId, body: &[Node]) -> bool {
        let program = self.program;
        let declared = body.iter().filter_map(|node| match program.ast.stmt(node.stmt()?).kind {
            StmtKind::Declaration(declaration) => Some(program.declared_by(declaration)),
            _ => None,
        });
        let mut names = declared.flatten().map(|(symbol, _)| program.name(symbol));
        canonical(program, stmt).is_ok_and(|each| names.any(|name| name == program.name(each.counter)))
    }

    pub fn holds(&mut self, (condition, truth): Guard) -> Value {
        if truth { self.value(condition) } else { self.value(condition).unary(UnaryOp::Not) }
    }

    /// None if there are no guards.
    pub fn all_hold(&mut self, guards: &[Guard]) -> Option<Value> {
        guards.iter().map(|&guard| self.holds(guard)).reduce(Value::and)
    }

    /// The comments before a statement that does not come next in the code. An `unroll` pragma must not stay.
    pub fn comments(&self, stmt: StmtId) -> Option<Step> {
        self.comments_before(self.program.ast.stmt(stmt).tokens.start)
    }

    fn comments_before(&self, token: TokenId) -> Option<Step> {
        let mut trivia = self.program.source.trivia_before(token).iter();
        trivia.all(|each| each.kind != TriviaKind::Unroll).then_some(Step::Gap(token))
    }

    /// Lowers code in which these expressions have been evaluated ahead.
    pub fn replacing<T>(&mut self, values: Vec<(ExprId, Value)>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (gone, outer) = (Vec::from_iter(values.iter().map(|it| it.0)), self.env.evaluated.clone());
        self.env.evaluated.extend(values);
        let result = self.dropping(&gone, lower);
        self.env.evaluated = outer;
        result
    }

    /// Lowers code without the variables that only these expressions need.
    pub fn dropping<T>(&mut self, exprs: &[ExprId], lower: impl FnOnce(&mut Self) -> T) -> T {
        let mut gone: Vec<TokenRange> = exprs.iter().map(|&it| self.program.at(it)).collect();
        let (outer, mut declarations) = (self.env.dropped.len(), Vec::new());
        if let Some(region) = self.region.filter(|_| !gone.is_empty()) {
            self.program.ast.walk(walk::Node::Stmt(region.body), &mut |node| {
                let walk::Node::Stmt(stmt) = node else { return false };
                let StmtKind::Block(items) = &self.program.ast.stmt(stmt).kind else { return true };
                declarations.extend(items.iter().map(|&item| (item, self.program.ast.stmt(stmt).tokens)));
                true
            });
        }
        declarations.sort_by_key(|&(stmt, _)| std::cmp::Reverse(self.program.ast.stmt(stmt).tokens.start));
        for (stmt, scope) in declarations {
            for (symbol, tokens) in self.plain_declarators(stmt).into_iter().rev() {
                if self.is_needed_only_in(symbol, TokenRange::new(tokens.end, scope.end), &gone) {
                    gone.push(tokens);
                    self.env.dropped.push(symbol);
                }
            }
        }
        let result = lower(self);
        self.env.dropped.truncate(outer);
        result
    }

    /// The variables that a statement declares, each with its tokens, if it declares nothing but scalars.
    fn plain_declarators(&self, stmt: StmtId) -> Vec<(SymbolId, TokenRange)> {
        let (program, own) = (self.program, self.program.ast.stmt(stmt));
        let StmtKind::Declaration(declaration) = own.kind else { return Vec::new() };
        let is_plain = |it| program.is_variable(it) && !program.is_static(it) && program.symbol(it).ty.is_scalar();
        let all = program.declared_by(declaration).map(|(symbol, declarator)| {
            let end = declarator.initializer.map_or(declarator.tokens.end, |value| program.at(value).end);
            is_plain(symbol).then_some((symbol, TokenRange::new(declarator.tokens.start, end)))
        });
        let defines_type = own.tokens.ids().any(|token| program.source[token].is("{"));
        all.collect::<Option<_>>().filter(|_| !defines_type).unwrap_or_default()
    }

    /// Whether the variable's initializer has no effects, and no code in its scope but that in `ranges` names it.
    fn is_needed_only_in(&self, symbol: SymbolId, scope: TokenRange, ranges: &[TokenRange]) -> bool {
        let program = self.program;
        let uses = || scope.ids().filter(|token| program.model.symbol_at.get(token) == Some(&symbol));
        program.initializer(symbol).is_some_and(|value| program.is_pure(value))
            && uses().next().is_some()
            && uses().all(|token| ranges.iter().any(|range| range.holds(token)))
    }

    /// Lowers expressions with these values in the place of the counters.
    pub fn substituting<T>(&mut self, counters: Vec<(SymbolId, Value)>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.env.bindings.len();
        self.env
            .bindings
            .extend(counters.into_iter().map(|(counter, value)| (counter, Binding::object(value, Home::Thread))));
        let result = lower(self);
        self.env.bindings.truncate(outer);
        result
    }

    /// Lowers code in which counters have these values, and `definitions` those of their initializers.
    /// It declares the ones that the code uses.
    pub fn with_values(
        &mut self,
        counters: Vec<(SymbolId, Value)>,
        definitions: &[SymbolId],
        lower: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        self.with_adjusted(counters, definitions, &[], lower)
    }

    /// As `with_values`, with statements that follow the declarations of some definitions.
    pub fn with_adjusted(
        &mut self,
        counters: Vec<(SymbolId, Value)>,
        definitions: &[SymbolId],
        adjustments: &[(SymbolId, StmtId)],
        lower: impl FnOnce(&mut Self) -> Vec<Step>,
    ) -> Vec<Step> {
        let (program, outer) = (self.program, self.env.bindings.len());
        let own: Vec<SymbolId> = counters.iter().map(|it| it.0).collect();
        self.env.forget_definitions(&own);
        self.env.iterations.push((own, definitions.to_vec()));
        let counters = counters.into_iter().map(|(symbol, value)| (symbol, Some(value)));
        let mut all = Vec::new();
        let aliases = self.env.aliases.clone();
        for (symbol, value) in counters.chain(definitions.iter().map(|&symbol| (symbol, None))) {
            let ty = program.symbol(symbol).ty.unqualified();
            let escapes = self.region.is_some_and(|region| {
                let takes = |expr| matches!(*program.kind(expr), ExprKind::Unary(UnaryOp::AddressOf, of) if program.variable(of) == Some(symbol));
                program.any_expr(walk::Node::Stmt(region.body), takes)
            });
            let changes = escapes || adjustments.iter().any(|it| it.0 == symbol);
            let variable = self.variable(self.name_of_moved(symbol), &if changes { ty.clone() } else { constant(&ty) });
            self.env.bindings.push((symbol, Binding::object(variable, Home::Thread)));
            let first = all.len();
            all.push((symbol, variable, value));
            for &(alias, _) in aliases.iter().filter(|&&(_, counter)| counter == symbol) {
                let namesake =
                    all[first..].iter().find(|(other, ..)| program.name(*other) == program.name(alias)).map(|it| it.1);
                let own = namesake.unwrap_or_else(|| self.variable(Name::User(alias), &constant(&ty)));
                self.env.bindings.push((alias, Binding::object(own, Home::Thread)));
                all.extend(namesake.is_none().then_some((alias, own, Some(variable.into()))));
            }
        }
        let mut steps = lower(self);
        self.env.iterations.pop();
        for (symbol, variable, value) in all.into_iter().rev() {
            if self.env.used.contains(&variable) {
                self.env.used.extend(if let Some(Value::Variable(counter)) = value { Some(counter) } else { None });
                let value = value.or_else(|| Some(self.value(program.initializer(symbol)?)));
                let later = adjustments.iter().filter(|it| it.0 == symbol).flat_map(|it| self.statement(it.1));
                steps.splice(..0, [Step::Declare(variable, value)].into_iter().chain(later));
            }
        }
        self.env.bindings.truncate(outer);
        steps
    }
}
