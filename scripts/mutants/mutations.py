"""The ways to change a statement. A change may alter the result, and need not leave the program valid."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from .statements import Edit, Source, Statement

TYPES = ["int", "long", "unsigned", "short", "float", "double", "unsigned char", "long long", "size_t"]
DECLARES = {*TYPES, "const", "static", "struct", "char", "register", "volatile"}
OPERATORS = [["=", "+=", "-=", "*="], ["+", "-", "*"], ["<", "<=", ">", ">=", "==", "!="], ["&&", "||"], ["++", "--"]]
SUBSCRIPTS = ["({}) + 1", "({}) + 2", "({}) / 2", "({}) ^ 1", "({}) % 5", "({}) & ~3", "(unsigned char)({})", "0"]
CLAUSES = ["num_teams(3)", "thread_limit(32)", "collapse(2)", "schedule(static, 3)", "dist_schedule(static, 5)"]


@dataclass(frozen=True)
class Site:
    """A statement, with what is around it."""

    source: Source
    statement: Statement
    # Outermost first, from the function's body on.
    parents: Sequence[Statement]
    # The first token of the function's parameters.
    parameters: int

    def counter(self, loop: Statement) -> str | None:
        words = self.source.words[loop.first : loop.children[0].first]
        return words[words.index("=") - 1] if "=" in words else None

    def counters(self) -> list[str]:
        return [name for each in self.parents if each.kind == "for" and (name := self.counter(each))]

    def own_tokens(self) -> range:
        """Those that are in no inner statement."""
        whole = self.statement
        return range(whole.first, whole.children[0].first if whole.children else whole.end)

    def names(self, are_arrays: bool) -> list[str]:
        """The arrays that the function has used so far, or its other variables."""
        words, found = self.source.words, range(self.parameters, self.statement.end)
        arrays = {words[at] for at in found if words[at + 1 : at + 2] == ["["] and words[at].isidentifier()}
        scalars = {words[at] for at in found if words[at - 1] in TYPES and words[at].isidentifier()}
        return sorted(arrays if are_arrays else scalars - arrays - DECLARES)

    def condition(self, random: Random) -> str:
        i, j = (random.choice(self.counters() or ["1"]) for _ in range(2))
        array, scalar = (random.choice(self.names(each) or ["1"]) for each in (True, False))
        forms = [f"{i} % 3 != 1", f"{i} % 7 == 3", f"{i} > 2", f"{i} < 20", f"{i} == 17", f"{i} != {j}", f"{i} <= {j}"]
        return random.choice([*forms, f"{array}[{i}] > 3", f"{scalar} > 5", f"{i} < {scalar}", f"{i} + {j} < {scalar}"])

    def is_declaration(self) -> bool:
        return self.source.words[self.statement.first] in DECLARES

    def wrap(self, before: str, behind: str = "") -> list[Edit]:
        source, whole = self.source, self.statement
        if self.is_declaration() or whole.kind == "{":
            return []
        return [source.before(whole.first, f"{{ {before} "), source.behind(whole.end, f" {behind} }}")]

    def following(self) -> Statement | None:
        siblings = self.parents[-1].children if self.parents[-1].kind == "{" else []
        return next((each for each in siblings if each.first >= self.statement.end), None)


def sites(source: Source, parameters: int, parents: Sequence[Statement]) -> Iterator[Site]:
    for child in parents[-1].children:
        yield Site(source, child, parents, parameters)
        yield from sites(source, parameters, [*parents, child])


def header(site: Site, random: Random) -> list[Edit]:
    """Another range, step, direction or type for a loop of the form `for (i = a; i < b; i++)`."""
    source, loop, i = site.source, site.statement, site.counter(site.statement) if site.statement.kind == "for" else ""
    first, end = loop.first + 2, source.after(loop.first + 1) - 1
    parts = re.fullmatch(rf"(.*?){i} = ([^;,]*) ; {i} < ([^;&]*) ; (?:{i} \+\+|\+\+ {i})", source.spell(first, end))
    if not i or not parts:
        return []
    (declared, a, b), outer = parts.groups(), random.choice(site.counters() or ["1"])
    other = random.choice(site.names(False) or ["1"])
    starts = [f"{a} + 1", f"{a} + 3", outer, f"{outer} + 1", f"{outer} % 4", f"({b}) / 2", other]
    starts += [f"{i} + 1"] * (not declared)
    bounds = [f"{b} - 1", f"({b}) / 2", outer, f"{b} - {outer}", f"({b}) % 5", "16", other, f"{b} && {i} < {other}"]
    forms = [
        f"{declared}{i} = {random.choice(starts)}; {i} < {b}; {i}++",
        f"{declared}{i} = {a}; {i} < {random.choice(bounds)}; {i}++",
        f"{declared}{i} = {a}; {i} {random.choice([f'<= {b} - 1', f'!= {b}', f'+ 1 < {b}'])}; {i}++",
        f"{declared}{i} = {a}; {i} < {b}; {i} += {random.choice(['2', '3', f'1 + {outer} % 2'])}",
        f"{declared}{i} = {b} - 1; {i} >= {a}; {i}--",
        f"{random.choice(['long', 'unsigned', 'short', 'size_t'])} {i} = {a}; {i} < {b}; {i}++",
    ]
    return [source.replace(first, end, random.choice(forms))]


def guard(site: Site, random: Random) -> list[Edit]:
    test, copy = site.condition(random), site.source.spell(site.statement.first, site.statement.end)
    forms = [
        (f"if ({test}) {{", "}"),
        (f"if ({test}) {{", f"}} else {copy}"),
        (f"switch ({test}) {{ case 1:", "}"),
        (f"do {{ if ({test}) break;", "} while (0);"),
        (f"if ({test}) goto past_{site.statement.first};", f"past_{site.statement.first}:;"),
    ]
    return site.wrap(*random.choice(forms))


def jump(site: Site, random: Random) -> list[Edit]:
    text = f"if ({site.condition(random)}) {random.choice(['continue', 'break'])};"
    return site.wrap(*random.choice([(text, ""), ("", text)])) if site.counters() else []


def repeat(site: Site, random: Random) -> list[Edit]:
    count = random.choice(["2", "17", *(f"{each} % 3" for each in site.counters())])
    copy = site.source.spell(site.statement.first, site.statement.end)
    return site.wrap(random.choice([f"for (int again = 0; again < {count}; again++)", copy]))


def side_effect(site: Site, random: Random) -> list[Edit]:
    """A further assignment, which may carry a value between iterations or change a counter or a bound."""
    array, other = (random.choice(site.names(True) or ["1"]) for _ in range(2))
    scalar, i = random.choice(site.names(False) or ["1"]), random.choice(site.counters() or ["1"])
    forms = [f"{scalar}++;", f"{scalar} = {i} % 4;", f"{scalar} += {array}[{i}];", f"{array}[{i}] = {scalar};"]
    text = random.choice([*forms, f"{array}[{i}] += {other}[{i}];", f"{array}++;", f"*&{scalar} += 1;"])
    text = random.choice([text, f"if ({site.condition(random)}) {text}"])
    return site.wrap(*random.choice([(text, ""), ("", text)]))


def shadow(site: Site, random: Random) -> list[Edit]:
    name = random.choice(site.names(False) or ["1"])
    value = random.choice(["outer_value", "outer_value / 2", "outer_value + 1"])
    return site.wrap(f"__typeof__({name}) outer_value = {name}, {name} = {value};")


def move(site: Site, random: Random) -> list[Edit]:
    """Removes a simple statement, or takes it past its neighbour, into that neighbour's loop or out of its own."""
    source, own, following = site.source, site.statement, site.following()
    if own.kind != ";":
        return []
    text, targets = source.spell(own.first, own.end), list[list[Edit]]([[]])
    for loop in (each for each in site.parents[-2:] if each.kind == "for"):
        targets.append([source.before(loop.first, f"{{ {text} "), source.behind(loop.end, " }")])
        targets.append([source.before(loop.first, "{ "), source.behind(loop.end, f" {text} }}")])
    if following:
        targets.append([source.behind(following.end, f" {text}")])
    if following and following.kind == "for":
        body = following.children[0]
        targets.append([source.before(body.first, f"{{ {text} "), source.behind(body.end, " }")])
    return [source.replace(own.first, own.end, ";"), *random.choice(targets)]


def interchange(site: Site, _: Random) -> list[Edit]:
    source, inner = site.source, site.statement
    outer = next((each for each in reversed(site.parents[-2:]) if each.kind == "for"), None)
    if inner.kind != "for" or not outer:
        return []
    one, other = ((each.first, source.after(each.first + 1)) for each in (outer, inner))
    return [source.replace(*one, source.spell(*other)), source.replace(*other, source.spell(*one))]


def word(site: Site, random: Random) -> list[Edit]:
    """Another variable, type, operator or number in the place of one."""
    at = random.choice(site.own_tokens())
    old = site.source.words[at]
    kinds = [site.names(True), site.names(False), site.counters(), TYPES, *OPERATORS]
    if old.isdigit():
        kinds = [[old, *(str(max(each, 0)) for each in (0, 1, 2, int(old) - 1, int(old) + 1, int(old) // 2))]]
    others = [each for kind in kinds if old in kind for each in kind if each != old]
    return [site.source.replace(at, at + 1, random.choice(others))] if others else []


def subscript(site: Site, random: Random) -> list[Edit]:
    source, at = site.source, random.choice(site.own_tokens())
    if source.words[at] != "[":
        return []
    end, i = source.after(at) - 1, random.choice(site.counters() or ["1"])
    array = random.choice(site.names(True) or ["1"])
    forms = [*SUBSCRIPTS, "({0}) > 0 ? ({0}) - 1 : 0", i, f"({{}}) + {i}", f"(int){array}[{{}}] & 7"]
    return [source.replace(at + 1, end, random.choice(forms).format(source.spell(at + 1, end)))] if end > at + 1 else []


def value(site: Site, random: Random) -> list[Edit]:
    """Another right side, which may read the left one or skip its loads."""
    source, whole = site.source, site.statement
    operator = next((each for each in OPERATORS[0] if len(source.split(whole.first, whole.end, each)) == 2), None)
    if whole.kind != ";" or not operator:
        return []
    target, (first, end) = source.split(whole.first, whole.end - 1, operator)
    old, left = source.spell(first, end), source.spell(*target)
    other = random.choice([left, *site.names(False)])
    forms = [f"{site.condition(random)} ? ({old}) : {other}", f"({old}) + {other}", f"{other} - ({old})"]
    forms += [f"({old}) > {left} ? ({old}) : {left}", f"({random.choice(TYPES)})({old})", f"({old}) + {other}++"]
    return [source.replace(first, end, random.choice(forms))]


def argument(site: Site, random: Random) -> list[Edit]:
    """A call that passes one argument in the place of another, so that arrays overlap or sizes agree."""
    source, at = site.source, random.choice(site.own_tokens())
    if site.statement.kind != ";" or source.words[at] != "(":
        return []
    replaced, kept = random.choices(source.split(at + 1, source.after(at) - 1, ","), k=2)
    text = source.spell(*kept) + random.choice(["", " + 1", " + 4"])
    return [source.replace(*replaced, text)] if replaced[0] < replaced[1] else []


def directive(site: Site, random: Random) -> list[Edit]:
    """One more clause for the directive in front of a loop, or a directive for a loop that has none."""
    source, loop = site.source, site.statement
    if loop.kind != "for":
        return []
    start, end = source.tokens[loop.first - 1].end(), source.tokens[loop.first].start()
    if found := re.search(r"#pragma omp(\\\n|.)*", source.text[start:end]):
        return [Edit(start + found.end(), start + found.end(), f" {random.choice(CLAUSES)}")]
    return [source.before(loop.first, f'_Pragma("omp {random.choice(["simd", "loop", "parallel for"])}") ')]


# The last four change nothing at most tokens, so they are tried more often.
MUTATIONS: list[Callable[[Site, Random], list[Edit]]] = [
    *[header, header, header, guard, jump, repeat, side_effect, shadow, move, interchange, value, directive],
    *[word] * 5,
    *[subscript] * 10,
    *[argument] * 2,
]
