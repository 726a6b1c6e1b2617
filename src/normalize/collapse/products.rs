//! The bound of a loop that was collapsed by hand, and the divisors of its counter, as products of fixed values.

use crate::analysis::loops::CanonicalLoop;
use crate::normalize::Site;
use crate::normalize::text::may_change;
use crate::offload::Passing;
use crate::offload::declared::is_constant;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::Integer;
use crate::syntax::ast::directive::{ClauseKind, Sharing};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::walk::Node;
use indexmap::IndexSet;

/// Variables are expanded through so many initializers.
const DEEPEST: usize = 8;

#[derive(Clone)]
pub struct Product {
    /// It is positive.
    pub number: i128,
    /// The other factors, none of which is a product.
    pub values: Vec<ExprId>,
}

impl Product {
    pub const ONE: Self = Self { number: 1, values: Vec::new() };

    pub fn times(&self, other: &Self) -> Option<Self> {
        Some(Self {
            number: self.number.checked_mul(other.number)?,
            values: [&self.values[..], &other.values].concat(),
        })
    }

    /// None unless the other's factors are among its own.
    pub fn over(&self, program: Program, other: &Self) -> Option<Self> {
        let mut values = self.values.clone();
        for &factor in &other.values {
            values.remove(values.iter().position(|&own| program.alike(own, factor))?);
        }
        (self.number % other.number == 0).then_some(Self { number: self.number / other.number, values })
    }

    pub fn is_one(&self) -> bool {
        self.number == 1 && self.values.is_empty()
    }

    pub fn equals(&self, program: Program, other: &Self) -> bool {
        self.over(program, other).is_some_and(|rest| rest.is_one())
    }

    /// The factors that decide its sign: a square has none.
    pub fn signs(&self, program: Program) -> Vec<ExprId> {
        let mut odd: Vec<ExprId> = Vec::new();
        for &value in &self.values {
            match odd.iter().position(|&known| program.alike(known, value)) {
                Some(at) => drop(odd.remove(at)),
                None => odd.push(value),
            }
        }
        odd
    }
}

/// Reads products, and remembers how the program spells them.
pub struct Reader<'a, 's> {
    pub site: Site<'a, 's>,
    pub each: &'a CanonicalLoop,
    /// The type of its counter.
    pub counter: Integer,
    /// The factors that may stand in a loop's header, with their values.
    pub spellings: Vec<(ExprId, Product)>,
    /// The variables from outside the loop whose initializers were read in their place.
    pub expanded: IndexSet<SymbolId>,
    /// Values may differ from the counter in sign, and products may wrap round. The digits are then right only if no
    /// factor is negative, and each product in `stored` fits its type.
    pub is_mixed: bool,
    pub stored: Vec<(Product, Integer)>,
}

impl<'a, 's> Reader<'a, 's> {
    pub fn new(site: Site<'a, 's>, each: &'a CanonicalLoop, is_mixed: bool) -> Option<Self> {
        let counter = site.program.model.integer_of(&site.program.symbol(each.counter).ty)?;
        let (spellings, expanded, stored) = Default::default();
        let reader = Self { site, each, counter, spellings, expanded, is_mixed, stored };
        reader.accepts(counter).then_some(reader)
    }

    /// Whether digits and products may be computed in this type.
    pub fn accepts(&self, ty: Integer) -> bool {
        if self.is_mixed {
            matches!(ty.size(), 4 | 8)
        } else {
            ty.is_exact() && ty.is_signed() == self.counter.is_signed()
        }
    }

    /// None unless the expression has one value in the whole region.
    pub fn product(&mut self, expr: ExprId) -> Option<Product> {
        self.product_within(expr, DEEPEST)
    }

    fn product_within(&mut self, expr: ExprId, depth: usize) -> Option<Product> {
        let Site { program, region, .. } = self.site;
        let (own, counter) = (program.model.integer_of(program.ty(expr)).filter(|it| it.size() <= 8)?, self.counter);
        let constant = program.folded(expr);
        // An unsigned constant makes a division unsigned too.
        let changes_sign = own.is_signed() != counter.is_signed() && (constant.is_none() || counter.is_signed());
        (self.is_mixed || !changes_sign && own.size() <= counter.size()).then_some(())?;
        let is_inner = |symbol: SymbolId| region.tokens(program).holds(program.symbol(symbol).token);
        let mut named = program.at(expr).ids().filter_map(|token| program.model.symbol_at.get(&token));
        let is_outer = !named.any(|&it| is_inner(it));
        let product = match (constant, program.bare(expr)) {
            (Some(number), _) => (number > 0).then_some(Product { number, values: Vec::new() })?,
            (_, &ExprKind::Binary(BinaryOp::Multiply, left, right)) if self.accepts(own) => {
                let product = self.product_within(left, depth)?.times(&self.product_within(right, depth)?)?;
                self.stored.extend((!own.is_exact()).then(|| (product.clone(), own)));
                product
            }
            (_, &ExprKind::Cast(_, inner)) if own.size() == 8 || self.is_mixed && own == Integer::Unsigned => {
                self.converted(inner, own, depth)?
            }
            _ => match self.initializer(expr, is_outer).filter(|_| depth > 0) {
                Some(value) => self.converted(value, own, depth - 1)?,
                None => {
                    // The loop's bound has each factor, and so has loaded it.
                    let is_steady = self.site.is_invariant_if_loaded(expr, region.data.stmt);
                    (is_outer && is_steady).then(|| Product { number: 1, values: vec![expr] })?
                }
            },
        };
        self.spellings.extend(is_outer.then(|| (expr, product.clone())));
        Some(product)
    }

    fn converted(&mut self, expr: ExprId, to: Integer, depth: usize) -> Option<Product> {
        let (program, product) = (self.site.program, self.product_within(expr, depth)?);
        let from = program.model.integer_of(program.ty(expr))?;
        self.stored.extend((from.greatest() > to.greatest()).then(|| (product.clone(), to)));
        Some(product)
    }

    /// For a variable that holds a product.
    fn initializer(&mut self, expr: ExprId, is_outer: bool) -> Option<ExprId> {
        let (site, program) = (self.site, self.site.program);
        let variable = program.variable(expr).filter(|&it| !program.is_static(it))?;
        let value = program.initializer(variable)?;
        let is_kept = program.size_of(program.ty(expr)) >= program.size_of(program.ty(value));
        if !is_outer {
            return (is_kept && !may_change(program, Node::Stmt(self.each.body), variable)).then_some(value);
        }
        let is_product = matches!(program.bare(value), ExprKind::Binary(BinaryOp::Multiply, ..));
        (is_kept && is_product && is_still(site, variable, value)).then_some(())?;
        self.expanded.insert(variable);
        Some(value)
    }
}

/// Whether the variable's initializer would give its value in the region too.
fn is_still(site: Site, total: SymbolId, initializer: ExprId) -> bool {
    let (Site { program, region, whole, .. }, index, tokens) = (site, site.index(), site.program.at(initializer));
    // Such a clause decides what the region gets of a variable that it did not name.
    let mut clauses = whole.spine.iter().flat_map(|it| program.ast.directives[it.directive].kinds());
    let has_default = clauses.any(|it| match it {
        ClauseKind::Default(sharing) => *sharing != Sharing::Shared,
        _ => matches!(it, ClauseKind::Defaultmap { .. }),
    });
    let (start, privates) = (region.tokens(program).start, whole.spine.iter().flat_map(|it| &it.privates));
    let keeps_its_value = |symbol| {
        index.is_visible(symbol, start)
            && (!program.is_static(symbol) || is_constant(program, symbol))
            && !index.is_addressed(symbol)
            && index.definitions(symbol).iter().all(|it| program.at(it.expr()).end <= tokens.end)
            && whole.passing(symbol).is_none_or(|passing| passing == Passing::Value)
            && privates.clone().all(|private| private.symbol != symbol || private.first)
    };
    tokens.ids().filter_map(|token| program.model.symbol_at.get(&token)).chain([&total]).all(|&it| keeps_its_value(it))
        && !has_default
        && !program.any_expr(Node::Expr(initializer), |it| program.is_in_memory(it))
        && !index.has_labels(region.data.function)
        && program.source.means_the_same_at(tokens, start)
}
