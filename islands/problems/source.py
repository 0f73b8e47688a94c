"""The numbers in an instance file, each with its line. All that people and programs vary in such a file ends here."""

import itertools
import re
from pathlib import Path
from typing import NoReturn

import numpy as np

MAX_CHARACTERS = 2**27
MAX_MAGNITUDE = 1e100  # sums stay finite

_COMMENT = re.compile(r'^[ \t\xa0;,"]*+[cC].*|#.*|%.*|//.*', re.MULTILINE)
_SATLIB_END = re.compile(r'^[ \t\xa0;,"]*+%[\s;,"]*+0?[\s;,"]*+\Z', re.MULTILINE)
_HARD = re.compile(r"^[^\S\n]*+[hH](?!\S)", re.MULTILINE)
_HEADER = re.compile(r"^[^\S\n]*+p[^\S\n]++(w?cnf)\b", re.MULTILINE | re.IGNORECASE)
_FIRST_NUMBER = re.compile(r"^[^\S\n]*+[-+.\d]", re.MULTILINE)
_COMMA_IN_NUMBER = re.compile(r'\d[ \t;]++-?\d++,\d|\d,\d++[ \t;]++[-\d]|"-?\d++,[\d,]++"')
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])(?![1-9]\d{0,2},\d{3}(?!\d))(\d++),(?=\d)")  # 1,234 could be either


class Source:
    """`values` holds every number. Row r, a line that has numbers, holds `widths[r]` of them from `starts[r]` on.

    `header` is "cnf" or "wcnf" where the first row was a DIMACS `p` line. The `h` of a hard clause reads as infinity.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        text = _without_punctuation(self._read())
        header = _HEADER.search(text)
        self.header = header[1].lower() if header else None
        text, self.hard_clauses = _HARD.subn("+inf", _HEADER.sub("", text, count=1) if header else text)
        first = _FIRST_NUMBER.search(text)
        title_lines = text.count("\n", 0, first.start()) if first else 0
        self.lines = text.split("\n")
        self.titled = any(line.strip() for line in self.lines[:title_lines])
        self.lines[:title_lines] = [""] * title_lines

        widths = np.fromiter(map(len, map(str.split, self.lines)), np.int64)
        self.line_of_row = np.flatnonzero(widths)
        self.widths = widths[self.line_of_row]
        self.starts = np.cumsum(self.widths) - self.widths
        self.size = int(self.widths.sum())
        if not self.size:
            self.fail_at_line(1, "the file holds no numbers")
        if header and self.line_of_row[0] != text.count("\n", 0, header.start()):
            self.fail_at_line(text.count("\n", 0, header.start()) + 1, "the p line must come first, with its counts")
        self.values = self._parse()

    def _read(self) -> str:
        try:
            # Only comments hold letters, so a wrongly decoded one does no harm.
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(MAX_CHARACTERS + 1)
        except OSError as error:
            raise ValueError(f"cannot read {self.path}: {error.strerror}") from None
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"{self.path} is larger than the limit of {MAX_CHARACTERS >> 20} MiB")
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            self.fail_at_line(line, "this is not UTF-8 text; unpack the file, or save it as UTF-8")
        return text

    def _parse(self) -> np.ndarray:
        words = itertools.chain.from_iterable(map(str.split, self.lines))
        try:
            return np.fromiter(map(float, words), float, self.size)
        except ValueError:
            index = self.size - 1 - sum(1 for _ in words)
            word = self.word(index)
            hint = "; write decimals with a point, and no thousands separator" if "," in word else ""
            self.fail(index, f"{word[:30]!r} is not a number{hint}")

    def row(self, index: int) -> int:
        return int(np.searchsorted(self.starts, index, side="right")) - 1

    def word(self, index: int) -> str:
        """A number as it was typed."""
        row = self.row(index)
        return self.lines[self.line_of_row[row]].split()[index - self.starts[row]]

    def line(self, index: int) -> int:
        """The line of a number. Past the last number, the last line."""
        return int(self.line_of_row[self.row(index)]) + 1

    def fail(self, index: int, message: str) -> NoReturn:
        self.fail_at_line(self.line(index), message)

    def fail_at_line(self, line: int, message: str) -> NoReturn:
        raise ValueError(f"{self.path}, line {line}: {message}") from None

    def require(self, indices: np.ndarray, valid: np.ndarray, rule: str) -> None:
        """Fail at the first of the numbers at `indices` that is not `valid`."""
        if not valid.all():
            index = indices[~valid][0]
            self.fail(index, f"{rule}, not {self.word(index)[:30]}")

    def integers(self, indices: np.ndarray, what: str, least: int, most: int) -> np.ndarray:
        values = self.values[indices]
        valid = (least <= values) & (values <= most) & (values == np.rint(values))
        self.require(indices, valid, f"{what} must be a whole number from {least:,} to {most:,}")
        return values.astype(np.int64)

    def count(self, index: int, what: str, least: int = 0, most: int = MAX_CHARACTERS) -> int:
        if index >= self.size:
            self.fail(index, f"the file ends before the number of {what}")
        return int(self.integers(np.array([index]), f"the number of {what}", least, most)[0])

    def amounts(self, indices: np.ndarray) -> np.ndarray:
        values = self.values[indices]
        self.require(indices, np.abs(values) <= MAX_MAGNITUDE, f"a number must lie within ±{MAX_MAGNITUDE}")
        return values

    def expect(self, rows: slice, width: int, layout: str) -> None:
        """Fail unless each of `rows` holds `width` numbers."""
        if rows.stop > len(self.widths):
            self.fail(self.size, f"the file ends before the line '{layout}'")
        for row in rows.start + np.flatnonzero(self.widths[rows] != width)[:1]:
            found = self.widths[row]
            self.fail(self.starts[row], f"expected '{layout}', but found {found} number{'s' * int(found > 1)}")


def _without_punctuation(text: str) -> str:
    """`text` on the same lines, with no comments, and only white space between numbers."""
    # Ctrl-Z comes from DOS, a late byte-order mark from joined files, and the long minus from documents.
    text = text.replace("\x1a", " ").replace("\ufeff", " ").replace("\u2212", "-")
    text = _COMMENT.sub("", _SATLIB_END.sub("", text))
    if "," in text:
        in_numbers = _COMMA_IN_NUMBER.search(text)
        text = re.sub(r",(?!\d)", " ", _DECIMAL_COMMA.sub(r"\1.", text)) if in_numbers else text.replace(",", " ")
    return text.replace(";", " ").replace('"', " ")
