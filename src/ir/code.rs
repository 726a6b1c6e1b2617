//! Device code: the user's own statements and expressions with changes, and what lowering adds.

use crate::offload::c_atomics;
use crate::offload::construct::Operator;
use crate::program::Program;
use crate::sema::model::SymbolId;
use crate::sema::types::{Integer, Length, Type};
use crate::source::TokenId;
use crate::syntax::ast::Qualifiers;
use crate::syntax::ast::{BinaryOp, ExprId, UnaryOp};
use crate::syntax::walk::Node;
use la_arena::Idx;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::rc::Rc;

pub type VariableId = Idx<Variable>;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    /// An array's lengths in terms of named constants, if it is to be declared so.
    pub lengths: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// The user's name, which hides the user's variable.
    User(SymbolId),
    /// A new name, made of the user's and a suffix.
    After(SymbolId, &'static str),
    /// A new name, made of a struct's and that of the member at this token.
    Member(SymbolId, TokenId),
    Own(&'static str),
}

impl Name {
    /// What the variable is called, unless that clashes.
    pub fn base(self, program: Program) -> String {
        match self {
            Self::User(symbol) | Self::After(symbol, "") => program.name(symbol).into(),
            Self::After(symbol, suffix) => format!("{}_{suffix}", program.name(symbol).trim_end_matches('_')),
            Self::Member(symbol, member) => format!(
                "{}_{}",
                program.name(symbol).trim_end_matches('_'),
                program.source[member].text.trim_start_matches('_')
            ),
            Self::Own(name) => name.into(),
        }
    }
}

/// A statement or an expression of the user's.
#[derive(Clone, Debug)]
pub struct Fragment {
    pub root: Node,
    pub changes: FxHashMap<Node, Change>,
    /// The object itself is meant, without the conversion that the user's code makes of its value.
    pub is_place: bool,
}

#[derive(Clone, Debug)]
pub enum Change {
    Value(Value),
    Steps(Vec<Step>),
    /// For `s.member`, where `s` is now behind this pointer.
    Arrow(Value),
    /// For a call: the instance to call, and its `width`. The arguments stay.
    Call(InstanceId, Option<Value>),
}

#[derive(Clone, Debug)]
pub enum Step {
    Source(Rc<Fragment>),
    /// As `Source`, for a declaration.
    Declaration(Rc<Fragment>),
    /// The comments and empty lines before this token.
    Gap(TokenId),
    Block(Vec<Step>),
    Declare(VariableId, Option<Value>),
    /// A variable that a team's threads share.
    Share(VariableId),
    /// From here on, the variable holds this length of a variable-length array.
    Bound(ExprId, VariableId),
    Do(Value),
    If(Value, Vec<Step>),
    IfElse(Value, Vec<Step>, Vec<Step>),
    /// Steps for the team's first thread alone.
    Lead(Vec<Step>),
    For {
        variable: VariableId,
        start: Value,
        condition: Value,
        next: Option<Value>,
        body: Vec<Step>,
    },
    DoWhile(Vec<Step>, Value),
    /// Steps with a name and parameters, which the device compiler copies to each place that runs them.
    Closure(VariableId, Vec<VariableId>, Vec<Step>),
    Return(Value),
    /// Ends the thread's part in a kernel.
    Leave,
    Barrier,
    /// The device compiler is to unroll the loop that follows.
    Unroll,
    /// It is to, so many iterations at a time.
    UnrollBy(i128),
    /// It is not to.
    KeepRolled,
}

#[derive(Clone, Debug)]
pub enum Value {
    Source(Rc<Fragment>),
    Variable(VariableId),
    /// A variable of the user's, where its own declaration is in sight.
    Symbol(SymbolId),
    /// The kernel file's copy of a constant.
    Constant(SymbolId),
    /// A `long long` that the host's glue has declared.
    Glue(SmolStr),
    Function(InstanceId),
    Int(i128),
    Infinity,
    NotANumber,
    /// As an initializer: all members are zero.
    Zeros,
    Builtin(Builtin),
    Unary(UnaryOp, Box<Value>),
    Binary(BinaryOp, Box<Value>, Box<Value>),
    Assign(Option<BinaryOp>, Box<Value>, Box<Value>),
    Choice(Box<[Value; 3]>),
    Index(Box<Value>, Box<Value>),
    Member(Box<Value>, SmolStr),
    Cast(Type, Box<Value>),
    /// A function of two variables, which evaluates this and returns the first.
    Combiner([VariableId; 2], Box<Value>),
    /// Of a type with no variable length.
    SizeOf(Type),
    Length(Length),
    Call(Helper, Vec<Value>),
    /// A call of a device function, with its `width` if it has one.
    Invoke(InstanceId, Vec<Value>),
}

/// The grid's own are `long long`; the others are unsigned and 32 bits wide. Only `Along` and `ThreadInGrid` have a
/// meaning in a grid of several dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Thread,
    Threads,
    Team,
    Teams,
    GridThread,
    GridThreads,
    /// A number that no other thread of the launch has.
    ThreadInGrid,
    /// In dimension 0, 1 or 2.
    Along(u8, Coordinate),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinate {
    Thread,
    BlockSize,
    Block,
    GridSize,
}

/// What each back end's part of the runtime does for kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    AtomicLoad,
    AtomicStore,
    /// `(address, operand)`, giving the old value.
    AtomicUpdate(Operator),
    AtomicSubtract,
    /// `(address, &expected, desired)`
    CompareExchange,
    Ordered(Ordered),
    Fence,
    /// `(target, value)`: all the team's threads, into the first one's target.
    ReduceTeam(Operator),
    /// `(target, value, partials)`: the first thread of each team.
    ReduceTeams(Operator),
    /// `(target, value, partials)`: all threads of all teams.
    ReduceGrid(Operator),
    /// `(target, value, combiner)`: as `ReduceTeam`, for a declared reduction.
    ReduceTeamBy,
    /// `(partials, items...)`: as `ReduceGrid` and `ReduceTeams`, for several items at once.
    ReduceAll,
    ReduceLeaders,
    /// `(target, value)` and `(target, value, combiner)`: such an item.
    Into(Operator),
    IntoDeclared,
    /// `(state)`: the number of the next tile of a scan.
    TakeTile,
    /// `(target, values, state, tile, tiles)`: turns the values into running totals.
    Scan {
        operator: Operator,
        is_inclusive: bool,
    },
    /// `(target, values, lanes)`: the same for a team of a few lanes, whose values go round the lanes turn by turn.
    ScanLanes {
        operator: Operator,
        is_inclusive: bool,
    },
    /// `(target, value, lanes)`: a team of a few lanes, into each one's target.
    ReduceLanes(Operator),
    /// `(target, value, place, own_place, lanes)`: as `ReduceLanes`, with the least place that has the result.
    ReducePlaces(Operator),
    /// As `ReduceLanes`, passing over NaN as `fmin` and `fmax` do.
    ReduceNumbers(Operator),
    /// `(target, values, lanes)`: the first of each lane's values in the order of the lanes, then the second, and so on.
    FoldInOrder(Operator),
    /// `(target, values, lanes, count)`: as that, for the first so many values, with each as the left operand.
    FoldReversed(Operator),
    /// `(count, most)`: how many blocks share each of so many iterations. With more than `most`, that is one.
    PartsOf,
    /// `(terms, parts)`: how many terms each of those blocks takes.
    PartLength,
    /// `(arrivals, partials, parts, items...)`: folds the values of those blocks, and tells the thread that has the result.
    JoinParts,
    /// Such items, which are to `ReduceLanes`, `ReducePlaces` and `ReduceNumbers` what `Into` is to `ReduceGrid`.
    IntoObject(Operator),
    IntoExtremum(Operator),
    IntoNumber(Operator),
    /// `(closure, arguments...)`
    Run,
    /// `(count)`, as an `unsigned`.
    AtLeastZero,
    /// `(number)`: the same `int`, which the device compiler cannot tell.
    Afresh,
    /// `(array, first, address)`: fills 16 bytes of an array from an aligned address.
    LoadRun,
    /// `(length, addresses...)`: whether a run of so many elements may start at each.
    AreAligned,
    /// `(array, address)` and `(address, array)`, where it may. With a third argument, anywhere: it says how many are left.
    LoadWide,
    StoreWide,
    /// `(to, from)`: copies this range of a struct's bytes, in as few accesses as the address allows.
    LoadMembers([u16; 2]),
    StoreMembers([u16; 2]),
    /// `(shared, address, count)` and `(address, shared, count)`: the block copies so many structs. With a fourth
    /// argument, rows of that length.
    LoadRecords,
    StoreRecords,
    /// `(&seen, shared, count)`: each thread notes what it has loaded of such records.
    NoteRecords,
    /// `(address, shared, count, &seen)`: as `StoreRecords`, for what differs from that.
    StoreChangedRecords,
    /// `(address, address)`: the bytes from one element to the other.
    Between,
    /// `(bytes, others...)`: whether the first such interval overlaps none of the others.
    AreApart,
    /// `(address, first, count)`: which of a row's elements has the address, or `count` if none does.
    PlaceInRow,
    /// `(lanes)`: a barrier for such a team.
    MeetLanes,
    /// A barrier that tells whether any thread's argument is true.
    TeamAny,
    /// A barrier that gives the first thread's argument, as a `long long`.
    Broadcast,
    /// `(active, condition)`: a barrier that gives idle threads the first thread's condition.
    Follow,
    TryLock,
    Unlock,
    /// Tries to take one of the user's locks.
    TestLock {
        nests: bool,
    },
    AnyLane,
    /// `(bytes)`, for this variable.
    Allocate(SymbolId),
    Free,
    /// Frees a variable's memory when the enclosing block is left, by whatever way.
    FreeAtEnd,
    /// One of OpenMP's lock, timing or allocation routines.
    Routine(SymbolId),
    Cluster(super::code::Cluster),
    /// On the host, `(count, count)`: their product, or 0 if either is not positive.
    Times,
    /// On the host, `(pointer)`: whether it leads to mapped data, which the host can then read too.
    IsMapped,
    /// On the host, `(array)`: how many elements each of its rows has.
    RowLength,
    /// On the host, with the size of an element and CBLAS's arguments.
    Gemm,
}

/// An atomic operation with a fence before it and one after it. The first argument is the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordered {
    Load,
    /// `(address, operand)`, giving the old value.
    Fetch(c_atomics::Operator),
    /// `(address, operand)`, giving the new value.
    Update(c_atomics::Operator),
    /// `(address, &expected, desired)`, which stores into `expected` only if it fails.
    CompareExchange,
    /// `(address, expected, desired)`, giving the old value.
    Swap,
    /// `(address, expected, desired)`, giving whether it stored.
    TrySwap,
}

/// The type in which iterations are counted.
pub fn count_type() -> Type {
    Type::integer(Integer::LongLong)
}

pub fn constant(ty: &Type) -> Type {
    ty.qualified(Qualifiers { constant: true, ..Default::default() })
}

impl Value {
    /// An expression as the user wrote it.
    pub fn unchanged(expr: ExprId) -> Self {
        Self::Source(Rc::new(Fragment { root: Node::Expr(expr), changes: FxHashMap::default(), is_place: false }))
    }

    pub fn is(&self, number: i128) -> bool {
        matches!(self, Self::Int(value) if *value == number)
    }

    pub fn binary(self, op: BinaryOp, right: Self) -> Self {
        Self::Binary(op, Box::new(self), Box::new(right))
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        Self::Unary(op, Box::new(self))
    }

    pub fn less(self, right: Self) -> Self {
        self.binary(BinaryOp::Less, right)
    }

    pub fn equals(self, right: Self) -> Self {
        self.binary(BinaryOp::Equal, right)
    }

    pub fn and(self, right: Self) -> Self {
        self.binary(BinaryOp::And, right)
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        Self::Choice(Box::new([self, then, otherwise]))
    }

    /// The lesser of two values, each of which may be evaluated twice.
    pub fn least(self, other: Self) -> Self {
        self.clone().less(other.clone()).choose(self, other)
    }

    /// The value, or `least` if that is greater. The value may be evaluated twice.
    pub fn at_least(self, least: i128) -> Self {
        self.clone().binary(BinaryOp::Greater, Self::Int(least)).choose(self, Self::Int(least))
    }

    pub fn cast(self, ty: &Type) -> Self {
        Self::Cast(ty.clone(), Box::new(self))
    }

    /// As a `long long`, unless it is a plain number.
    pub fn wide(self) -> Self {
        if matches!(self, Self::Int(_)) || self.is_wide() { self } else { self.cast(&count_type()) }
    }

    /// Whether its form shows it to be a `long long`.
    fn is_wide(&self) -> bool {
        use BinaryOp::{Add, Divide, Multiply, Subtract};
        match self {
            Self::Builtin(Builtin::GridThread | Builtin::GridThreads | Builtin::ThreadInGrid)
            | Self::Call(Helper::Times, _) => true,
            Self::Cast(ty, _) => ty.same(&count_type()),
            Self::Binary(Add | Subtract | Multiply | Divide, left, right) => {
                left.is_wide() && (matches!(**right, Self::Int(0..0x7fff_ffff)) || right.is_wide())
            }
            _ => false,
        }
    }

    pub fn at(self, index: Self) -> Self {
        Self::Index(Box::new(self), Box::new(index))
    }

    pub fn deref(self) -> Self {
        self.unary(UnaryOp::Deref)
    }

    pub fn address(self) -> Self {
        match self {
            Self::Unary(UnaryOp::Deref, pointer) => *pointer,
            _ => self.unary(UnaryOp::AddressOf),
        }
    }

    pub fn set(self, value: Self) -> Step {
        Step::Do(Self::Assign(None, Box::new(self), Box::new(value)))
    }

    pub fn update(self, op: BinaryOp, value: Self) -> Self {
        match op {
            BinaryOp::Add if value.is(1) => self.unary(UnaryOp::PostIncrement),
            _ => Self::Assign(Some(op), Box::new(self), Box::new(value)),
        }
    }

    /// Division of a count that rounds up.
    pub fn divided_up(self, divisor: Self) -> Self {
        match divisor {
            Self::Int(number) => (self + Self::Int(number - 1)) / divisor,
            _ => (self + divisor.clone() - Self::Int(1)) / divisor,
        }
    }
}

impl From<VariableId> for Value {
    fn from(variable: VariableId) -> Self {
        Self::Variable(variable)
    }
}

impl From<Builtin> for Value {
    fn from(builtin: Builtin) -> Self {
        Self::Builtin(builtin)
    }
}

impl Helper {
    pub fn of<const N: usize>(self, arguments: [Value; N]) -> Value {
        Value::Call(self, arguments.into())
    }
}

/// Arithmetic on counts, which leaves out what changes nothing.
macro_rules! arithmetic {
    ($name:ident, $method:ident, $op:ident, $fold:ident, |$left:ident, $right:ident| { $($test:expr => $result:expr),* }) => {
        impl std::ops::$name for Value {
            type Output = Self;

            fn $method(self, $right: Self) -> Self {
                let $left = self;
                if let (Self::Int(a), Self::Int(b)) = (&$left, &$right)
                    && let Some(folded) = a.$fold(*b)
                {
                    return Self::Int(folded);
                }
                $(if $test { return $result; })*
                $left.binary(BinaryOp::$op, $right)
            }
        }
    };
}

arithmetic!(Add, add, Add, checked_add, |left, right| { right.is(0) => left, left.is(0) => right });
arithmetic!(Sub, sub, Subtract, checked_sub, |left, right| { right.is(0) => left });
arithmetic!(Mul, mul, Multiply, checked_mul, |left, right| { right.is(1) || left.is(0) => left, left.is(1) => right });
arithmetic!(Div, div, Divide, checked_div, |left, right| { right.is(1) => left });
arithmetic!(Rem, rem, Remainder, checked_rem, |left, right| { left.is(0) || right.is(1) => Value::Int(0) });

/// A position in [`Device::functions`].
pub type InstanceId = usize;

/// What the Spark runtime does for kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cluster {
    /// `(work, arguments...)`: runs this one of the device's loops.
    Spread(usize),
    /// `(count)`, giving work.
    Iterations,
    /// `(work, bytes)`
    Reducing,
    /// `(work, condition)`
    SplitIf,
    /// `(address, bytes)`
    KeepPartial,
    TakePartial,
    PartialCount,
    /// `(span)`: declares the variable to be that span of integers.
    NameSpan(VariableId),
    Anywhere,
    /// `(span, span)`, giving the least span that holds both.
    Between,
    /// `(span)`, giving what it is after a conversion.
    Convert(Integer),
    /// `(array, subscripts, element bytes)`, and for a write the bytes of each store.
    Reads,
    Writes,
    /// As those two, with a first subscript and an end for the span.
    ReadsPart,
    WritesPart,
    TouchEverything,
}

impl Cluster {
    pub fn of<const N: usize>(self, arguments: [Value; N]) -> Value {
        Helper::Cluster(self).of(arguments)
    }
}
