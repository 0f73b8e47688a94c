"""The variables that users declare, and the translation between their points and a search's rows."""

import copy
import itertools
import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from edacore.domain import Domain
from edacore.names import as_float, check_flag, whole_number

MAX_VARIABLES = MAX_OPTIONS = 1_000_000
MAX_INTEGER = 2**51  # codes and their halves stay exact in a float64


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
        self.offset, self.log, self.ordered = 0, False, isinstance(variable, Integer | Real)
        self.low: float = 0
        self.high: float = 1
        if isinstance(variable, Choice):
            self.options = _options(name, variable.options)
            self.high = len(self.options) - 1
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
            return _own_copies(self.options[codes])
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


_own_copies = np.frompyfunc(lambda x: copy.deepcopy(x) if isinstance(x, list | dict | set | np.ndarray) else x, 1, 1)


class Space:
    """A declared space. Fixed variables appear in points, and are left out of the rows and the `domain`."""

    def __init__(self, declared: Any) -> None:
        self.named = isinstance(declared, Mapping)
        self.blocks: list[Block] = []
        self.n = 0
        for name, variable in _variables(declared):
            self.blocks.append(Block(name, variable, self.n))
            self.n = whole_number("the number of variables", self.blocks[-1].columns.stop, most=MAX_VARIABLES)
        if not self.blocks:
            raise ValueError("the space is empty: it needs at least one variable")
        self.keys = list(declared) if self.named else []

        def column(attribute: str, dtype: type) -> np.ndarray:
            per_block: np.ndarray = np.array([getattr(block, attribute) for block in self.blocks], dtype)
            return np.repeat(per_block, [block.size for block in self.blocks])

        self.fixed = column("low", float)
        self.free = np.flatnonzero(self.fixed < column("high", float))
        kinds = {"cardinality": np.int64, "ordered": bool, "low": float, "high": float, "log": bool}
        self.domain = Domain(*(column(attribute, dtype)[self.free] for attribute, dtype in kinds.items()))
        if not len(self.free):  # a search needs a variable: give it a bit that changes nothing
            self.domain = Domain.of_codes([2])

    @property
    def labels(self) -> list[str]:
        """A name for each variable, fixed ones included."""
        if not self.named:
            return [f"x[{index}]" for index in range(self.n)]
        blocks = zip(self.keys, self.blocks, strict=True)
        return [str(key) if block.scalar else f"{key}[{i}]" for key, block in blocks for i in range(block.size)]

    def batch(self, rows: np.ndarray) -> Any:
        """Fresh points for a vectorized objective: one array, or a dict of arrays, with a row per point."""
        if len(self.free) < self.n:
            free, rows = rows, np.tile(self.fixed, (len(rows), 1))
            rows[:, self.free] = free[:, : len(self.free)]
        if self.named:
            parts = (b.decode(rows[:, b.columns.start] if b.scalar else rows[:, b.columns]) for b in self.blocks)
            return dict(zip(self.keys, parts, strict=True))
        first = self.blocks[0]  # the blocks of SciPy-style bounds all decode alike
        return first.decode(rows[:, 0] if first.scalar and first.options is not None else rows)

    def points(self, rows: np.ndarray) -> Sequence[Any]:
        """A fresh point for each row."""
        batch = self.batch(rows)
        if not self.named:
            return batch
        columns = [part.tolist() if part.ndim == 1 else part for part in batch.values()]
        return [dict(zip(self.keys, point, strict=True)) for point in zip(*columns, strict=True)]

    def row(self, point: Any) -> np.ndarray:
        """The row of one point. Raises ValueError if the point is outside the space."""
        if self.named:
            if not isinstance(point, Mapping) or set(point) != set(self.keys):
                raise ValueError(f"a point must be a dict with the keys {self.keys}, not {point!r}")
            parts = [point[key] for key in self.keys]
        elif len(self.blocks) == 1:
            parts = [point]
        elif np.shape(point) == (self.n,):
            parts = list(point)
        else:
            raise ValueError(f"a point needs {self.n} values, not {np.size(point)}")
        entries = np.concatenate([block.encode(part) for block, part in zip(self.blocks, parts, strict=True)])
        return (entries[self.free] if len(self.free) else np.zeros(1)).astype(self.domain.dtype)


def _variables(declared: Any) -> list[tuple[str, Any]]:
    if isinstance(declared, Mapping):
        return [(repr(key), variable) for key, variable in declared.items()]
    if isinstance(declared, Variable):
        return [("x", declared)]
    if hasattr(declared, "lb") and hasattr(declared, "ub"):  # scipy.optimize.Bounds
        declared = np.column_stack(np.broadcast_arrays(declared.lb, declared.ub))
    try:
        return [(f"x[{index}]", Real(low, high)) for index, (low, high) in enumerate(declared)]
    except (TypeError, ValueError):
        kinds = "a Binary, Integer, Choice or Real, a dict of them, or a list of (low, high) pairs"
        raise ValueError(f"a space is {kinds}, not {reprlib.repr(declared)}") from None
