#!/usr/bin/env python3
"""Fails if the modules of a Rust source folder import each other in a cycle.

Each folder is checked apart: its files and subfolders must form no cycle, where a subfolder stands for all that is in
it. A parent and its children may import each other. A name that a parent only re-exports counts for its real module.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Name = tuple[str, ...]

NOT_CODE = re.compile(r'//[^\n]*|r#"(?s:.*?)"#|\'"\'|"(?:\\.|[^"\\])*"|#\[cfg\(test\)\]\s*mod \w+ \{(?s:.*)', re.DOTALL)
USE = re.compile(r"\buse\s+([^;]+);")
PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")


def flattened(tree: str) -> list[str]:
    """The paths of a `use` tree: `a::{b, c}` gives `a::b` and `a::c`."""

    def spread(group: re.Match[str]) -> str:
        return ",".join(group[1] + item.strip() for item in group[2].split(",") if item.strip())

    while "{" in tree:
        tree = INNERMOST_GROUP.sub(spread, tree)
    return [path.split(" as ")[0].strip().removesuffix("::self") for path in tree.split(",")]


class Crate:
    """The modules under a folder, and the names that each one mentions."""

    def __init__(self, root: Path) -> None:
        self.mentions: dict[Name, list[Name]] = {}
        for file in sorted(root.rglob("*.rs")):
            module = tuple(part for part in file.relative_to(root).with_suffix("").parts if part not in {"mod", "lib"})
            code = NOT_CODE.sub("", file.read_text(encoding="utf-8"))
            paths = [path for tree in USE.findall(code) for path in flattened(tree)] + PATH.findall(USE.sub("", code))
            self.mentions[module] = [absolute(module, path) for path in paths]

    def home(self, name: Name) -> Name:
        """The module that defines the name."""
        module = next(name[:length] for length in range(len(name), -1, -1) if name[:length] in self.mentions)
        item = name[len(module) :][:1]
        imported = [other for other in self.mentions[module] if other[-1:] == item and other != module + item]
        return self.home(imported[0]) if imported else module

    def cycles(self) -> Iterator[str]:
        """Describes cycles until each is broken, with an import for each of their links."""
        imports: dict[Name, dict[Name, str]] = defaultdict(dict)
        for module, names in self.mentions.items():
            for name in names:
                home = self.home(name)
                depth = next((i + 1 for i, (a, b) in enumerate(zip(module, home, strict=False)) if a != b), 0)
                if depth:
                    imports[module[:depth]].setdefault(home[:depth], f"{'::'.join(module)} uses {'::'.join(name)}")
        while True:
            try:
                TopologicalSorter(imports).prepare()
            except CycleError as error:
                cycle = error.args[1][::-1]
                yield "\n  ".join(imports[user][used] for user, used in zip(cycle, cycle[1:], strict=False))
                del imports[cycle[0]][cycle[1]]
            else:
                return


def absolute(module: Name, path: str) -> Name:
    """A path that a module writes, from the crate's root. Another crate's path lands in the module itself."""
    for part in path.split("::"):
        module = () if part == "crate" else module[:-1] if part == "super" else (*module, part)
    return module


if __name__ == "__main__":
    found = [f"import cycle:\n  {cycle}" for cycle in Crate(Path(sys.argv[1])).cycles()]
    sys.exit("\n".join(found) or None)
