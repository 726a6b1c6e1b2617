//! C's own atomic operations: accesses to `_Atomic` objects, and the builtins of gcc and clang.

use super::calls::called;
use super::library::{Routine, atomic_family};
use crate::diagnostic::Diagnostic;
use crate::program::Program;
use crate::sema::types::{Integer, Type};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};

pub struct Operation {
    pub object: Operand,
    pub action: Action,
    /// It orders other accesses too.
    pub is_ordered: bool,
    /// A pointer to where the result goes.
    pub into: Option<ExprId>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Itself(ExprId),
    /// What the expression points to.
    Behind(ExprId),
    Number(i128),
}

#[derive(Clone, Copy)]
pub enum Action {
    Load,
    /// It gives the old value.
    Fetch(Operator, Operand),
    /// It gives the new value.
    Update(Operator, Operand),
    /// A pointer to the expected value, and the desired one.
    CompareExchange(ExprId, Operand),
    /// The expected value and the desired one. It gives the old value.
    Swap(ExprId, ExprId),
    /// As `Swap`, but it tells whether it stored.
    TrySwap(ExprId, ExprId),
    /// Of the object's first byte, which `Clear` resets.
    TestAndSet,
    Clear,
    /// These two have no object.
    Fence,
    IsLockFree(ExprId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Replace,
    Sum,
    Difference,
    Product,
    BitAnd,
    BitOr,
    BitXor,
    Nand,
}

/// The value of `memory_order_relaxed`.
const RELAXED: i128 = 0;

/// Whether threads may work together through the objects that this one node names.
pub fn synchronizes(program: Program, expr: ExprId) -> bool {
    program.ty(expr).qualifiers.atomic || called(program, expr) == Some(Routine::Atomic)
}

/// The atomic operation that this one node is, if it is one.
pub fn operation(program: Program, expr: ExprId) -> Option<Result<Operation, Diagnostic>> {
    let found = match *program.kind(expr) {
        ExprKind::Call { callee, ref arguments } if called(program, expr) == Some(Routine::Atomic) => {
            builtin(program, program.name(program.function(callee)?), arguments)
        }
        _ => access(program, expr)?,
    };
    let fault = || {
        let help = "loop on a compare-and-exchange of an integer, a real or a pointer, or use `#pragma omp critical`";
        Diagnostic::error(program.at(expr), "a device does not have this atomic operation").help(help)
    };
    Some(found.filter(|operation| operation.fits(program)).ok_or_else(fault))
}

/// The inner None is for an operator that is not served.
fn access(program: Program, expr: ExprId) -> Option<Option<Operation>> {
    let object = program.stored(expr).unwrap_or(expr);
    let is_named = object != expr || !matches!(program.kind(expr), ExprKind::Paren(_) | ExprKind::Generic { .. });
    (is_named && program.ty(object).qualifiers.atomic && program.model.is_lvalue(program.ast, object)).then_some(())?;
    let one = Operand::Number(1);
    let action = match *program.kind(expr) {
        ExprKind::Assign(op, _, value) => Operator::of(op).map(|op| Action::Update(op, Operand::Itself(value))),
        ExprKind::Unary(UnaryOp::PreIncrement, _) => Some(Action::Update(Operator::Sum, one)),
        ExprKind::Unary(UnaryOp::PreDecrement, _) => Some(Action::Update(Operator::Difference, one)),
        ExprKind::Unary(UnaryOp::PostIncrement, _) => Some(Action::Fetch(Operator::Sum, one)),
        ExprKind::Unary(UnaryOp::PostDecrement, _) => Some(Action::Fetch(Operator::Difference, one)),
        _ => Some(Action::Load),
    };
    Some(action.map(|action| Operation { object: Operand::Itself(object), action, is_ordered: true, into: None }))
}

fn builtin(program: Program, full_name: &str, arguments: &[ExprId]) -> Option<Operation> {
    use Operand::{Behind, Itself};
    use Operator::Replace;
    let (prefix, name) = atomic_family(full_name)?;
    // gcc's forms with no `_n` take their values through pointers.
    let (name, by_value) = name.strip_suffix("_n").map_or((name, prefix != "__atomic_"), |name| (name, true));
    let value = |expr| if by_value { Itself(expr) } else { Behind(expr) };
    let mut into = None;
    let (action, rest) = match (name, arguments) {
        ("thread_fence" | "signal_fence" | "synchronize", rest) => (Action::Fence, rest),
        ("is_lock_free" | "always_lock_free", [size, ..]) => (Action::IsLockFree(*size), &[][..]),
        ("load", [_, result, rest @ ..]) if !by_value => {
            into = Some(*result);
            (Action::Load, rest)
        }
        ("exchange", [_, new, result, rest @ ..]) if !by_value => {
            into = Some(*result);
            (Action::Fetch(Replace, Behind(*new)), rest)
        }
        ("load", [_, rest @ ..]) => (Action::Load, rest),
        ("store" | "init", [_, new, rest @ ..]) => (Action::Update(Replace, value(*new)), rest),
        ("exchange" | "lock_test_and_set" | "swap", [_, new, rest @ ..]) => {
            (Action::Fetch(Replace, Itself(*new)), rest)
        }
        ("lock_release", [_, rest @ ..]) => (Action::Update(Replace, Operand::Number(0)), rest),
        ("compare_exchange" | "compare_exchange_strong" | "compare_exchange_weak", [_, expected, new, rest @ ..]) => {
            (Action::CompareExchange(*expected, value(*new)), rest)
        }
        ("val_compare_and_swap", [_, old, new, rest @ ..]) => (Action::Swap(*old, *new), rest),
        ("bool_compare_and_swap", [_, old, new, rest @ ..]) => (Action::TrySwap(*old, *new), rest),
        ("test_and_set", [_, rest @ ..]) => (Action::TestAndSet, rest),
        ("clear", [_, rest @ ..]) => (Action::Clear, rest),
        (_, [_, operand, rest @ ..]) => (arithmetic(name, Itself(*operand))?, rest),
        _ => return None,
    };
    // The rest are memory orders and hints, which are not evaluated.
    rest.iter().all(|&each| program.is_pure(each)).then_some(())?;
    let is_relaxed = prefix != "__sync_" && rest.iter().all(|&order| program.folded(order) == Some(RELAXED));
    let object = match action {
        Action::Fence | Action::IsLockFree(_) => Operand::Number(0),
        _ => Behind(arguments[0]),
    };
    Some(Operation { object, action, is_ordered: !is_relaxed, into })
}

/// `fetch_add` and `fetch_and_add`, or `add_fetch` and `add_and_fetch`.
fn arithmetic(name: &str, operand: Operand) -> Option<Action> {
    let words: Vec<&str> = name.split('_').collect();
    let (word, gives_old) = match words[..] {
        ["fetch", word] | ["fetch", "and", word] => (word, true),
        [word, "fetch"] | [word, "and", "fetch"] => (word, false),
        _ => return None,
    };
    let op = match word {
        "add" => Operator::Sum,
        "sub" => Operator::Difference,
        "and" => Operator::BitAnd,
        "or" => Operator::BitOr,
        "xor" => Operator::BitXor,
        "nand" => Operator::Nand,
        _ => return None,
    };
    Some(if gives_old { Action::Fetch(op, operand) } else { Action::Update(op, operand) })
}

impl Operator {
    fn of(assignment: Option<BinaryOp>) -> Option<Self> {
        Some(match assignment {
            None => Self::Replace,
            Some(BinaryOp::Add) => Self::Sum,
            Some(BinaryOp::Subtract) => Self::Difference,
            Some(BinaryOp::Multiply) => Self::Product,
            Some(BinaryOp::BitAnd) => Self::BitAnd,
            Some(BinaryOp::BitOr) => Self::BitOr,
            Some(BinaryOp::BitXor) => Self::BitXor,
            Some(_) => return None,
        })
    }
}

impl Operation {
    /// The type of its object.
    pub fn ty(&self, program: Program) -> Type {
        match self.object {
            Operand::Itself(object) => program.ty(object).unqualified(),
            Operand::Behind(pointer) => {
                program.ty(pointer).decayed().pointee().map_or_else(Type::unknown, Type::unqualified)
            }
            Operand::Number(_) => Type::void(),
        }
    }

    /// Whether a device has it. An operand is converted to the object's type first, which must not change the result.
    fn fits(&self, program: Program) -> bool {
        let ty = self.ty(program);
        let is_word = ty.is_scalar() && !ty.is_complex() && program.size_of(&ty).is_some_and(|size| size <= 8);
        match self.action {
            Action::Fence | Action::TestAndSet | Action::Clear => true,
            Action::IsLockFree(size) => program.folded(size).is_some(),
            Action::Fetch(op, operand) | Action::Update(op, operand) if op != Operator::Replace => {
                let given = if let Operand::Itself(value) = operand { program.ty(value).clone() } else { Type::int() };
                let wraps =
                    program.model.integer_of(&ty).is_some_and(|integer| integer != Integer::Bool) && given.is_integer();
                is_word && (wraps || ty.is_float() && program.model.common_type(&ty, &given).same(&ty))
            }
            _ => is_word,
        }
    }
}
