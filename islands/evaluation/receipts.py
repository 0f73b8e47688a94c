"""Evaluations that have been paid for, by island and number.

An island's course follows from its orders and its values, so receipts bring an old copy of it up to date without a
call of the objective. They serve a lost actor, a resumed run, and values that arrive out of order.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from edacore.ranking import VIOLATION
from islands.evaluation.objective import Fault, Outcome


def digests_of(rows: np.ndarray) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, np.ascontiguousarray(rows)), np.uint32, len(rows))


@dataclass
class Receipt:
    """Consecutive evaluations of one island."""

    island: int
    first: int  # the number of the first, counting the island's evaluations from 0
    digests: np.ndarray  # of the rows: a replay that strays, as on another processor, must not take these values
    values: np.ndarray
    errors: dict[int, tuple[str, str, bool]]  # by number: what a `Fault` holds beside its row
    rows: np.ndarray | None

    @classmethod
    def of(cls, island: int, first: int, rows: np.ndarray, outcome: Outcome) -> "Receipt":
        rows = rows[: len(outcome.values)]
        failed = first + np.flatnonzero(outcome.values[:, VIOLATION] == np.inf)
        errors = {n: (f.error, f.traceback, f.fatal) for n, f in zip(failed.tolist(), outcome.faults, strict=True)}
        return cls(island, first, digests_of(rows), outcome.values, errors, rows)

    @property
    def end(self) -> int:
        return self.first + len(self.values)

    def outcome(self, first: int, rows: np.ndarray) -> Outcome:
        """Of `rows`, whose numbers start at `first`, as many as it vouches for."""
        rows, at = rows[: self.end - first], first - self.first
        same = digests_of(rows) == self.digests[at : at + len(rows)]
        count = len(rows) if same.all() else int(same.argmin())
        values = self.values[at : at + count].copy()
        failed = np.flatnonzero(values[:, VIOLATION] == np.inf).tolist()
        return Outcome(values, [Fault(rows[place].copy(), *self.errors[first + place]) for place in failed])

    def before_fatal(self) -> "Receipt":
        """Without the evaluation that ended the run, which a resumed run should try again."""
        end = min((number for number, (_, _, fatal) in self.errors.items() if fatal), default=self.end)
        kept = slice(end - self.first)
        errors = {number: error for number, error in self.errors.items() if number < end}
        rows = None if self.rows is None else self.rows[kept]
        return replace(self, digests=self.digests[kept], values=self.values[kept], errors=errors, rows=rows)
