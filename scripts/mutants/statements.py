"""Finds the statements of a C file from its tokens alone, well enough to change them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from common import tokens

CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass
class Statement:
    # A keyword, `{`, or `;` for an expression or a declaration.
    kind: str
    # Indices of tokens. A macro in front of a statement, such as one for a directive, is not part of it.
    first: int
    end: int
    children: list["Statement"] = field(default_factory=list)


@dataclass(frozen=True)
class Edit:
    """Replaces the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Source:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, tokens(text)
        self.words = [each[0] for each in self.tokens]

    def functions(self) -> Iterator[tuple[int, Statement]]:
        """For each function that can be read, the first token of its parameters and its body."""
        at = opening = 0
        while at < len(self.words):
            if self.words[at] == "{" and self.words[at - 1] == ")":
                with suppress(IndexError):
                    yield opening, self.statement(at)
            opening, at = at, self.after(at)

    def after(self, at: int) -> int:
        """The token after this one, or after the bracket that closes it."""
        closer, at = CLOSERS.get(self.words[at]), at + 1
        while closer and at < len(self.words) and self.words[at] != closer:
            at = self.after(at)
        return at + bool(closer)

    def split(self, first: int, end: int, separator: str) -> list[tuple[int, int]]:
        """The stretches between the separators that are in no bracket."""
        parts, at = [], first
        while at < end:
            if self.words[at] == separator:
                parts.append((first, at))
                first = at + 1
            at = self.after(at)
        return [*parts, (first, end)]

    def statement(self, first: int) -> Statement:
        word, at = self.words[first], first + 1
        if word == "{":
            children = []
            while self.words[at] != "}":
                children.append(self.statement(at))
                at = children[-1].end
            return Statement(word, first, at + 1, children)
        if word in ("for", "while", "switch", "if"):
            children = [self.statement(self.after(at))]
            if word == "if" and self.words[children[0].end] == "else":
                children.append(self.statement(children[0].end + 1))
            return Statement(word, first, children[-1].end, children)
        if word == "do":
            body = self.statement(at)
            return Statement(word, first, self.after(body.end + 1) + 1, [body])
        at = first
        while self.words[at] != ";":
            at = self.after(at)
            if self.words[at] in ("for", "while", "switch", "if", "do") or self.opens_block(at):
                return self.statement(at)
        return Statement(";", first, at + 1)

    def opens_block(self, at: int) -> bool:
        return self.words[at] == "{" and self.words[at - 1] != "=" and ";" in self.words[at : self.after(at)]

    def spell(self, first: int, end: int) -> str:
        """On one line, without comments or directives."""
        return " ".join(self.words[first:end])

    def line(self, at: int) -> int:
        return self.text.count("\n", 0, self.tokens[at].start()) + 1

    def replace(self, first: int, end: int, text: str) -> Edit:
        """Later lines keep their numbers."""
        start, stop = self.tokens[first].start(), self.tokens[end - 1].end()
        return Edit(start, stop, text + "\n" * self.text.count("\n", start, stop))

    def before(self, at: int, text: str) -> Edit:
        return Edit(self.tokens[at].start(), self.tokens[at].start(), text)

    def behind(self, end: int, text: str) -> Edit:
        return Edit(self.tokens[end - 1].end(), self.tokens[end - 1].end(), text)

    def edited(self, edits: list[Edit]) -> str:
        """An edit that starts inside an earlier one is left out."""
        pieces, at = [], 0
        for edit in sorted(edits, key=lambda each: (each.start, each.end)):
            if edit.start >= at:
                pieces += [self.text[at : edit.start], edit.text]
                at = edit.end
        return "".join([*pieces, self.text[at:]])
