"""A program's arrays, sizes and expressions.

Every value is a small whole number, so each type holds it exactly and no order of sums changes it.
Between statements all stored values are below `SMALL`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from .draw import Draw, branch

SMALL = 100
LONGEST_SIDE = 72


class Kind(Enum):
    POINTER = auto()
    FLAT = auto()
    SQUARE = auto()
    GLOBAL = auto()
    VARIABLE = auto()
    ROWS = auto()
    MEMBER = auto()
    BEHIND = auto()


@dataclass(frozen=True)
class Array:
    """`SIDE * SIDE` elements, however they are declared."""

    name: str
    element: str
    kind: Kind

    @property
    def is_flat(self) -> bool:
        return self.kind in (Kind.POINTER, Kind.FLAT, Kind.MEMBER, Kind.BEHIND)

    @property
    def needs_section(self) -> bool:
        return self.kind in (Kind.POINTER, Kind.ROWS, Kind.MEMBER, Kind.BEHIND)

    @property
    def path(self) -> str:
        return {Kind.MEMBER: f"{self.name}.cells", Kind.BEHIND: f"{self.name}->cells"}.get(self.kind, self.name)

    @property
    def first(self) -> str:
        return self.path if self.is_flat else f"({self.element} *){self.path}"

    @property
    def section(self) -> str:
        return f"{self.path}[0:SIDE * SIDE]" if self.is_flat else f"{self.path}[:SIDE]"

    def at(self, row: str, column: str) -> str:
        return f"{self.path}[{operand(row)} * SIDE + {column}]" if self.is_flat else f"{self.path}[{row}][{column}]"

    def flat(self, index: str) -> str:
        return f"{self.path}[{index}]" if self.is_flat else self.at(f"{index} / SIDE", f"{index} % SIDE")


def operand(text: str) -> str:
    return text if text.isidentifier() or text.isdigit() else f"({text})"


@dataclass(frozen=True)
class Value:
    text: str
    below: int = SMALL

    def within(self, limit: int) -> "Value":
        return self if self.below <= limit else Value(f"(int)({self.text}) % 97")


@dataclass
class Scene:
    """What one part of a program can name."""

    draw: Draw
    prefix: str
    arrays: list[Array]
    # An enclosing `target data` holds every array.
    resident: bool
    # Definitions that go before the program's function.
    definitions: list[str]
    values: list[Value] = field(default_factory=lambda: [Value("scale", 10), Value("offset", 10)])
    # Counters, all below SIDE, and the arrays that nothing writes meanwhile.
    indices: list[str] = field(default_factory=list)
    readable: list[Array] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def fresh(self, base: str) -> str:
        self.names.append(f"{base}{len(self.names)}")
        return self.names[-1]

    def knowing(self, *values: Value, indices: Sequence[str] = ()) -> "Scene":
        return replace(self, values=[*values, *self.values], indices=[*indices, *self.indices])

    def size(self) -> str:
        return self.draw.pick(["n", "m", "p", "SIDE"])

    @branch
    def index(self) -> str:
        if not self.indices:
            return self.draw.pick(["0", "SIDE - 1"])
        one, other = self.draw.pick(self.indices), self.draw.pick(self.indices)
        return self.draw.pick([one, one, one, f"SIDE - 1 - {one}", f"({one} + {other} + 1) % SIDE", f"{one} / 2"])

    def leaf(self) -> Value:
        choice = self.draw.below(6)
        if choice < 2 and self.readable:
            return Value(self.draw.pick(self.readable).at(self.index(), self.index()))
        if choice == 2 and self.indices:
            return Value(self.draw.pick(self.indices), LONGEST_SIDE)
        if choice == 3:
            return Value(self.draw.pick(["1", "2u", "3.0f", "5.0", "7L", "sizeof(short)", "'\\n'"]), 11)
        return self.draw.pick(self.values)

    @branch
    def expression(self, depth: int = 2) -> Value:
        choice = self.draw.below(12) if depth else 0
        if choice < 3:
            return self.leaf()
        a, b = self.expression(depth - 1).within(2000), self.expression(depth - 1).within(2000)
        most = max(a.below, b.below)
        if choice == 3:
            return Value(f"({self.condition()} ? {a.text} : {b.text})", most)
        if choice == 4:
            return Value(f"{self.function()}({a.text}, {b.text})")
        if choice == 5:
            forms = ["LARGER({}, {})", "fmax({}, {})", "fminf({}, {})", "abs((int)({}) - (int)({}))"]
            return Value(self.draw.pick(forms).format(a.text, b.text), most)
        if choice == 6:
            return Value(f"((int)({a.text}) {self.draw.pick('&|^')} (int)({b.text}) >> 1)", 2 * most)
        if choice < 9:
            return Value(f"({a.text}) * ({b.text})", a.below * b.below)
        return Value(f"({a.text} + {b.text})", a.below + b.below)

    def small(self, depth: int = 2) -> str:
        return self.expression(depth).within(SMALL).text

    @branch
    def condition(self) -> str:
        return f"(int)({self.leaf().text}) % {self.draw.between(2, 4)} {self.draw.pick(['==', '!=', '>'])} 0"

    def function(self) -> str:
        """Defines a device function of two numbers."""
        inner = replace(self, values=[Value("x", 2000), Value("y", 2000)], indices=[], readable=[])
        body = f"return {inner.small(1)};"
        name = self.fresh(f"{self.prefix}_f")
        if self.draw.one_in(3):
            body = f"while (x > 40) x = (int)x / 3;\n{body}"
        kind = self.draw.pick(["int", "double", "long"])
        text = f"static {kind} {name}({kind} x, {kind} y) {{\n{body}\n}}"
        is_declared = self.draw.one_in(2)
        self.definitions.append(
            f"#pragma omp declare target\n{text}\n#pragma omp end declare target" if is_declared else text
        )
        return name
