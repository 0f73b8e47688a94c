"""The variables that users declare, and their checks."""

import copy
import itertools
import math
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from edacore.names import as_float, check_flag, whole_number

MAX_VARIABLES = MAX_OPTIONS = 1_000_000
MAX_INTEGER = 2**51  # codes and their halves stay exact in a float64
MUTABLE = list | dict | set | np.ndarray  # options of which each point gets its own copy


@dataclass(frozen=True)
class Binary:
    """`size` bits."""

    size: int


@dataclass(frozen=True)
class Integer:
    """Whole numbers from `low` to `high`, both included."""

    low: int
    high: int
    _: KW_ONLY
    size: int | None = None


@dataclass(frozen=True)
class Choice:
    """One of `options`, which have no order."""

    options: Sequence[Any]
    _: KW_ONLY
    size: int | None = None


@dataclass(frozen=True)
class Real:
    """Numbers from `low` to `high`, both included; with `log`, searched on a log scale."""

    low: float
    high: float
    _: KW_ONLY
    size: int | None = None
    log: bool = False


Variable = Binary | Integer | Choice | Real


class Block:
    """One declared variable or array of variables, checked."""

    def __init__(self, name: str, variable: Variable, start: int = 0) -> None:
        if not isinstance(variable, Variable):
            raise ValueError(f"{name} must be a Binary, Integer, Choice or Real, not {variable!r}")
        self.name, self.scalar = name, variable.size is None
        self.size = 1 if self.scalar else whole_number(f"the size of {name}", variable.size, most=MAX_VARIABLES)
        self.columns = slice(start, start + self.size)
        self.options: np.ndarray | None = None
        self.offset, self.log, self.mutable, self.ordered = 0, False, False, isinstance(variable, Integer | Real)
        self.low: float = 0
        self.high: float = 1
        if isinstance(variable, Choice):
            self.options = _options(name, variable.options)
            self.high = len(self.options) - 1
            self.mutable = any(isinstance(option, MUTABLE) for option in self.options)
        elif isinstance(variable, Integer | Real):
            self._set_bounds(variable)
        self.cardinality = 0 if isinstance(variable, Real) else int(self.high) + 1

    def _set_bounds(self, variable: Integer | Real) -> None:
        given = variable.low, variable.high
        low, high = map(as_float, given)
        if not (math.isfinite(low) and math.isfinite(high)):
            raise ValueError(f"the bounds of {self.name} must be finite numbers, not {reprlib.repr(given)}")
        if low > high:
            raise ValueError(f"the bounds of {self.name} are reversed: ({variable.low}, {variable.high})")
        if high - low == math.inf:
            raise ValueError(f"the bounds of {self.name} are too far apart for a float: ({low}, {high})")
        if isinstance(variable, Real):
            check_flag(f"log, for {self.name},", variable.log)
            if variable.log and low <= 0:
                raise ValueError(f"{self.name} has log=True, so its bounds must be positive, not ({low:g}, {high:g})")
            # Close bounds can have one logarithm, and between them the two scales agree anyway.
            self.low, self.high, self.log = low, high, bool(variable.log) and not math.isclose(low, high)
        else:
            self.offset, top = (whole_number(f"a bound of {self.name}", b, -MAX_INTEGER, MAX_INTEGER) for b in given)
            self.high = top - self.offset

    def decode(self, entries: np.ndarray) -> np.ndarray:
        if self.cardinality == 0:
            return entries.astype(np.float64)
        codes = entries.astype(np.int64)
        if self.options is not None:
            return _own_copies(self.options[codes]) if self.mutable else self.options[codes]
        return codes + self.offset if self.offset else codes

    def encode(self, value: Any) -> np.ndarray:
        if self.options is not None:
            if not self.scalar and not isinstance(value, Iterable):
                raise ValueError(f"{self.name} needs {self.size} values, not {value!r}")
            entries = np.array([self._code_of(item) for item in ([value] if self.scalar else value)], float)
        else:
            entries = np.atleast_1d(np.asarray(value, float)) - self.offset
        if entries.shape != (self.size,):
            raise ValueError(f"{self.name} needs {self.size} values, not {entries.size}")
        inside = (
            (self.low <= entries) & (entries <= self.high) & ((self.cardinality == 0) | (entries == entries.round()))
        )
        if not inside.all():
            raise ValueError(f"{entries[~inside][0] + self.offset:g} is not a value of {self.name}")
        return entries

    def _code_of(self, item: Any) -> int:
        assert self.options is not None
        equal = [code for code, option in enumerate(self.options) if _same(option, item)]
        if not equal:
            raise ValueError(f"{item!r} is not an option of {self.name}")
        return min(equal, key=lambda code: type(self.options[code]) is not type(item))  # type: ignore[index]


def _same(a: Any, b: Any) -> bool:
    """Equality, also of options that are arrays or hold them."""
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and type(a) is type(b):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(np.array_equal(a, b) if hasattr(a, "__array__") or hasattr(b, "__array__") else a == b)


def _options(name: str, options: Any) -> np.ndarray:
    # A set's order changes from process to process, and the result would change with it.
    if isinstance(options, str | bytes | set | frozenset) or not np.iterable(options):
        raise ValueError(f"the options of {name} must be a list, not {options!r}")
    array = np.fromiter(itertools.islice(options, MAX_OPTIONS + 1), object)
    if len(array) > MAX_OPTIONS:
        raise ValueError(f"{name} has over {MAX_OPTIONS:,} options; for a range of numbers, use Integer")
    if not len(array):
        raise ValueError(f"{name} has no options")
    return array


_own_copies = np.frompyfunc(lambda x: copy.deepcopy(x) if isinstance(x, MUTABLE) else x, 1, 1)
