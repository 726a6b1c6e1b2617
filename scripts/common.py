"""What the scripts that rewrite C programs share: their tokens, and starting compilers and programs."""

import os
import re
import subprocess
from collections.abc import Sequence

Token = re.Match[str]
Done = subprocess.CompletedProcess[str]

# A comment, a literal, a preprocessor line, a number, a word, an operator, or any other character.
TOKEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*\#(?:\\\n|[^\n])*"""
    r"|\d(?:[eEpP][-+]|[\w.])*|\w+|\+\+|--|->|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S",
    re.S | re.M,
)


def tokens(text: str) -> list[Token]:
    return [each for each in TOKEN.finditer(text) if not each[0].lstrip().startswith(("/*", "//", "#"))]


def start(command: Sequence[str], folder: str, seconds: int = 300, /, **variables: str) -> Done:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="latin-1",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 124, "", f"no end after {seconds} seconds")


def refusal(built: Done) -> str | None:
    """The text of omp2cuda's located error, if that is what stopped a build."""
    found = re.search(r"^error: (.*)\n.*:\d+:\d+$", built.stderr, re.M)
    return found[1] if found and built.returncode == 1 else None
