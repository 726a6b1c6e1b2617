//! Finds the quotients and remainders that a loop's body takes of its counter.

use super::products::{Product, Reader};
use crate::analysis::updates;
use crate::normalize::text::{is_addressed, may_change};
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{BinaryOp, DeclarationId, ExprId, ExprKind, StmtId, StmtKind};
use crate::syntax::walk::Node;
use indexmap::IndexMap;

/// `counter % high / low`, where `low` divides `high` and that divides the loop's bound.
#[derive(Clone)]
pub struct Digits {
    pub low: Product,
    pub high: Product,
}

/// A variable of the body that holds digits.
pub struct Holder {
    pub declaration: DeclarationId,
    /// Its last value.
    pub digits: Digits,
    /// It changes, as in `rest /= width`, so its uses get its values and it goes.
    pub is_scratch: bool,
}

pub struct Found<'a, 's> {
    pub reader: Reader<'a, 's>,
    pub total: Product,
    pub holders: IndexMap<SymbolId, Holder>,
    /// The largest expressions that compute digits.
    pub uses: Vec<(ExprId, Digits)>,
    /// The statements that change scratch variables.
    pub updates: Vec<StmtId>,
    /// Each conversion of digits to a type of 32 bits that is not the counter's.
    pub narrowed: Vec<(Digits, Integer)>,
}

impl<'a, 's> Found<'a, 's> {
    /// `total` is the loop's bound. None if a variable that holds digits may get another value.
    pub fn in_loop(reader: Reader<'a, 's>, total: Product) -> Option<Self> {
        let (program, each) = (reader.site.program, reader.each);
        let (holders, uses, updates, narrowed) = Default::default();
        let mut found = Self { reader, total, holders, uses, updates, narrowed };
        for stmt in program.statements(each.body) {
            match program.ast.stmt(stmt).kind {
                StmtKind::Declaration(declaration) => found.declaration(declaration)?,
                StmtKind::Expr(expr) if found.update(expr).is_some() => found.updates.push(stmt),
                _ => found.scan(Node::Stmt(stmt))?,
            }
        }
        Some(found)
    }

    fn declaration(&mut self, declaration: DeclarationId) -> Option<()> {
        let (program, body) = (self.reader.site.program, Node::Stmt(self.reader.each.body));
        for (symbol, declarator) in program.declared_by(declaration) {
            let ty = &program.symbol(symbol).ty;
            let suits = !is_addressed(program, body, symbol) && !ty.qualifiers.volatile && !ty.qualifiers.atomic;
            let digits = declarator.initializer.filter(|_| suits).and_then(|value| self.digits(value));
            let is_scratch = may_change(program, body, symbol);
            match digits.and_then(|it| self.converted(it, program.model.integer_of(ty)?)) {
                Some(digits) if !is_scratch || self.is_only_divided(symbol) => {
                    self.uses.extend(declarator.initializer.map(|value| (value, digits.clone())));
                    self.holders.insert(symbol, Holder { declaration, digits, is_scratch });
                }
                _ => declarator.initializer.into_iter().try_for_each(|value| self.scan(Node::Expr(value)))?,
            }
        }
        Some(())
    }

    /// Whether the variable changes only in statements of the body itself, which divide it or take from it.
    fn is_only_divided(&self, variable: SymbolId) -> bool {
        let (program, body) = (self.reader.site.program, self.reader.each.body);
        let divides = |expr| {
            let is_statement =
                |&stmt: &StmtId| matches!(program.ast.stmt(stmt).kind, StmtKind::Expr(own) if own == expr);
            program.statements(body).iter().any(is_statement)
                && updates::update(program, expr).is_some_and(|it| {
                    it.operand.is_some() && matches!(it.op, BinaryOp::Divide | BinaryOp::Remainder | BinaryOp::Subtract)
                })
        };
        let stores_it = |expr| program.stored(expr).and_then(|it| program.variable(it)) == Some(variable);
        !program.any_expr(Node::Stmt(body), |expr| stores_it(expr) && !divides(expr))
    }

    fn update(&mut self, expr: ExprId) -> Option<()> {
        let program = self.reader.site.program;
        let update = updates::update(program, expr)?;
        let variable = program.variable(update.target).filter(|it| self.holders.contains_key(it))?;
        self.holders[&variable].digits = self.operation(update.op, update.target, update.operand?)?;
        Some(())
    }

    /// Notes the uses in the code. None if it changes a variable that holds digits.
    fn scan(&mut self, root: Node) -> Option<()> {
        let (program, mut is_changed) = (self.reader.site.program, false);
        program.ast.walk(root, &mut |node| {
            let Node::Expr(expr) = node else { return true };
            let target = program.stored(expr).and_then(|it| program.variable(it));
            is_changed |= target.is_some_and(|it| self.holders.contains_key(&it));
            let stays = program.variable(expr).is_some_and(|it| self.holders.get(&it).is_none_or(|it| !it.is_scratch));
            let digits = self.digits(expr).filter(|_| !stays);
            let goes_on = digits.is_none();
            self.uses.extend(digits.map(|digits| (expr, digits)));
            goes_on
        });
        (!is_changed).then_some(())
    }

    fn digits(&mut self, expr: ExprId) -> Option<Digits> {
        let program = self.reader.site.program;
        match (program.variable(expr), program.bare(expr)) {
            (Some(variable), _) if variable == self.reader.each.counter => {
                Some(Digits { low: Product::ONE, high: self.total.clone() })
            }
            (Some(variable), _) => Some(self.holders.get(&variable)?.digits.clone()),
            (_, &ExprKind::Binary(op, left, right)) => self.operation(op, left, right),
            (_, &ExprKind::Cast(_, inner)) if program.variable(inner).is_none() => {
                let digits = self.digits(inner)?;
                self.converted(digits, program.model.integer_of(program.ty(expr))?)
            }
            _ => None,
        }
    }

    fn operation(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<Digits> {
        use BinaryOp::{BitAnd, Divide, Remainder, ShiftRight, Subtract};
        matches!(op, Divide | Remainder | Subtract | ShiftRight | BitAnd).then_some(())?;
        let (program, Digits { low, high }) = (self.reader.site.program, self.digits(left)?);
        if op == Subtract {
            // `t - row * width`
            let ExprKind::Binary(BinaryOp::Multiply, a, b) = *program.bare(right) else { return None };
            let (upper, width) = self.digits(a).map(|it| (it, b)).or_else(|| Some((self.digits(b)?, a)))?;
            let cut = low.times(&self.reader.product(width)?)?;
            let is_rest = upper.high.equals(program, &high) && upper.low.equals(program, &cut);
            return (is_rest && !cut.equals(program, &low)).then_some(Digits { low, high: cut });
        }
        // Shifts and masks round down, which is the same only for digits that are never negative.
        let bits = program
            .folded(right)
            .filter(|&it| it > 0 && low.signs(program).is_empty() && program.ty(right).same(&Type::int()));
        let width = match op {
            ShiftRight => Product { number: 1 << bits.filter(|&it| it < 31)?, values: Vec::new() },
            BitAnd => Product { number: bits.filter(|mask| mask & (mask + 1) == 0)? + 1, values: Vec::new() },
            _ => self.reader.product(right).filter(|it| !it.is_one())?,
        };
        let cut = low.times(&width)?;
        let rest = high.over(program, &cut)?;
        match op {
            Divide | ShiftRight => (!rest.is_one()).then_some(Digits { low: cut, high }),
            _ => Some(Digits { low, high: cut }),
        }
    }

    fn converted(&mut self, digits: Digits, ty: Integer) -> Option<Digits> {
        self.reader.accepts(ty).then_some(())?;
        self.narrowed.extend((ty.size() == 4 && ty != self.reader.counter).then(|| (digits.clone(), ty)));
        Some(digits)
    }
}
