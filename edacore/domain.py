"""What a search knows of the space: a flat row of free variables, without names."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

MAX_CODES = 256  # what one byte holds


@dataclass(frozen=True, eq=False)
class Domain:
    """A row holds a code 0..k-1 for each discrete variable, and the value itself for each real one.

    Rows are C-contiguous: uint8 where the domain is `discrete`, float64 otherwise.
    """

    cardinalities: np.ndarray  # int64; 0 for a real variable
    ordered: np.ndarray  # bool; whether near values are alike: reals and integers, not bits or choices
    low: np.ndarray  # float64 bounds of a row's entries, both included
    high: np.ndarray
    log: np.ndarray  # bool; reals that are searched on a log scale

    @classmethod
    def of_codes(cls, cardinalities: np.ndarray | list[int]) -> "Domain":
        counts = np.array(cardinalities, np.int64)
        no = np.zeros(len(counts), bool)
        return cls(counts, no, np.zeros(len(counts)), counts - 1.0, no)

    @classmethod
    def of_reals(cls, low: np.ndarray | list[float], high: np.ndarray | list[float]) -> "Domain":
        n = len(low)
        return cls(
            np.zeros(n, np.int64), np.ones(n, bool), np.array(low, float), np.array(high, float), np.zeros(n, bool)
        )

    @property
    def n(self) -> int:
        return len(self.cardinalities)

    @cached_property
    def real(self) -> np.ndarray:
        return self.cardinalities == 0

    @cached_property
    def discrete(self) -> bool:
        """No reals, and no variable with more values than a byte holds."""
        return not self.real.any() and int(self.cardinalities.max()) <= MAX_CODES

    @property
    def dtype(self) -> type:
        return np.uint8 if self.discrete else np.float64

    @property
    def row_bytes(self) -> int:
        return self.n * np.dtype(self.dtype).itemsize

    @cached_property
    def size(self) -> float:
        """The number of points; infinite where nobody could count them off."""
        return math.inf if self.real.any() or self.n > 62 else math.prod(self.cardinalities.tolist())

    def restricted(self, columns: np.ndarray) -> "Domain":
        return Domain(*(getattr(self, field.name)[columns] for field in fields(self)))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Uniformly random rows."""
        return self.from_unit(rng.random((count, self.n)))

    def checked(self, sample: np.ndarray, count: int) -> np.ndarray:
        """A user's model may sample anything, and kernels check no bounds. Numbers are brought into the domain."""
        rows = np.asarray(sample)
        if rows.shape != (count, self.n):
            raise ValueError(f"a model was asked for a sample of shape {(count, self.n)}, and gave {rows.shape}")
        if not self.discrete:
            if np.isnan(rows).any():
                raise ValueError("a model's sample must hold numbers, not NaN")
            rows = np.ascontiguousarray(rows.clip(self.low, self.high), np.float64)
            return np.rint(rows, out=rows, where=~self.real)
        whole = rows.dtype.kind in "bu" or (rows.min() >= 0 and (rows % 1 == 0).all())
        if not whole or (rows.max() > self.high.min() and (rows.max(axis=0) > self.high).any()):
            raise ValueError(
                "a model's sample must hold codes: whole numbers from 0 to each variable's cardinality less 1"
            )
        return np.ascontiguousarray(rows, np.uint8)

    def to_unit(self, rows: np.ndarray) -> np.ndarray:
        """Rows in the unit cube, where each code stands at the middle of an equal slice."""
        origin, span = self._frame
        return (self._warp(rows) - origin) / span

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """The nearest valid rows."""
        origin, span = self._frame
        rows = origin + unit * span
        np.exp(rows, out=rows, where=self.log)
        np.rint(rows, out=rows, where=~self.real)
        return (np.minimum(np.maximum(rows, self.low), self.high) + 0.0).astype(self.dtype, order="C")

    def _warp(self, rows: np.ndarray) -> np.ndarray:
        return np.log(rows, out=rows.astype(float), where=self.log, dtype=float)

    @cached_property
    def _frame(self) -> tuple[np.ndarray, np.ndarray]:
        margin = np.where(self.real, 0.0, 0.5)
        origin = self._warp(self.low) - margin
        return origin, self._warp(self.high) + margin - origin
