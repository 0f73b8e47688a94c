"""A TOML file as a table, or a message that says how to mend it."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edacore.names import naming
from islands.cli.spelling import spelt
from islands.problems import text

MAX_CHARACTERS = 2**24
MAX_DEPTH = 20
MAX_DIGITS = 300  # a float holds them

# What a line that does not parse may hold, and the cure. The first that matches is given.
HINTS = {
    "^\\s*```": "remove the ``` lines",
    "[\u2018-\u201f\xab\xbb]": 'use straight quotes, "like these"',
    "[\u2013\u2014\u2212]": "use a plain minus sign",
    "[\xa0\u202f]": "replace the no-break space with a plain one",
    r"\\": "write a path with /, or in 'single quotes'",
    r"^\s*(;|//)": "a comment starts with #",
    r"^\s*[\w-]+\s*:": "write key = value",
    r"\b(True|TRUE|False|FALSE)\b": "write true and false in lower case",
    r"=\s*-?\d+[, ']\d|\d,0\d|\d\.\d+\.\d": "write numbers as 100_000 or 1.5",
    r"[=\[,]\s*-?\.\d|\d\.\s*([,\]]|$)": "a decimal point needs a digit on both sides",
    r"[=\[,]\s*(?!true|false|inf|nan)[^\W\d][^=]*$": 'text needs "quotes"',
}


@contextlib.contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """The file's table, with its folder as the working one, and its name before each refusal."""
    content = text.read(path, MAX_CHARACTERS)
    with naming(path):
        table = _parsed(content)
        for key, value in table.items():
            with naming(repr(key).strip("'")):
                _check(value)
        with contextlib.chdir(path.parent):
            yield spelt(table)


def _parsed(content: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content + "\n")
    except RecursionError:
        raise ValueError(f"lists and tables nest more than {MAX_DEPTH} deep") from None
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        lines = content.rstrip().split("\n")
        if not (found := re.match(r"line (\d+)", place)):
            raise ValueError(f"line {len(lines)}: the file ends inside a list, a table or a text") from None
        number = min(int(found[1]), len(lines))
        line = lines[number - 1].strip()[:200]
        hint = next((f"; {cure}" for pattern, cure in HINTS.items() if re.search(pattern, line)), "")
        raise ValueError(f"line {number}: {cause} in {line[:60]!r}{hint}") from None


def _check(value: Any, depth: int = 1) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"lists and tables nest more than {MAX_DEPTH} deep")
    if isinstance(value, str) and "\ufffd" in value:
        raise ValueError(f"{value!r} is not UTF-8 text; save the file as UTF-8")
    if isinstance(value, int) and abs(value) >= 10**MAX_DIGITS:
        raise ValueError(f"a number has more than {MAX_DIGITS} digits")
    for part in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check(part, depth + 1)
