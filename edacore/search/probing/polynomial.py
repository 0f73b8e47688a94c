"""A sparse polynomial of the cost around a base point.

A *change* gives one variable a value other than the base's. A point is a set of changes, and a *term* adds its
coefficient to every point that includes all of its changes.
"""

import numpy as np

from edacore.kernels import kernel

MAX_ORDER = 16
Term = tuple[int, ...]  # sorted changes


class Polynomial:
    def __init__(self, base: np.ndarray, cardinalities: np.ndarray) -> None:
        self.base, self.cardinalities = base.copy(), cardinalities
        self.first = np.r_[0, np.cumsum(cardinalities - 1)]  # each variable's first change
        self.variables = np.repeat(np.arange(len(base)), cardinalities - 1)  # by change
        self.digits = np.arange(self.first[-1]) - self.first[self.variables] + 1  # steps up from the base's value
        self.codes = ((base[self.variables] + self.digits) % cardinalities[self.variables]).astype(np.uint8)
        self.numbers: dict[Term, int] = {}
        self.orders = np.zeros(MAX_ORDER + 1, np.int64)  # how many terms have each
        self.changes = np.full((0, MAX_ORDER + 1), -1, np.int32)  # by term, ended by -1
        self.coefficients, self.observed = np.zeros(0), np.zeros(0)
        self.heads, self.links = np.full(self.first[-1], -1), np.zeros(0, np.int64)  # terms, listed by first change
        self.marks = np.zeros(self.first[-1], bool)
        self.including: list[list[Term]] = [[] for _ in self.variables]  # by change, of order three or more

    def rows(self, points: list[np.ndarray]) -> np.ndarray:
        rows = self.base[None].repeat(len(points), axis=0)
        for at, point in enumerate(points):
            _apply(rows, at, point, self.variables, self.codes)
        return rows

    def digits_of(self, row: np.ndarray) -> np.ndarray:
        return (row.astype(np.int64) - self.base) % self.cardinalities

    def point(self, digits: np.ndarray) -> np.ndarray:
        return (self.first[:-1] + digits - 1)[digits > 0]

    def predict(self, point: np.ndarray) -> tuple[float, int]:
        """The cost less the base's, and how many terms went into it."""
        return _predict(point, self.marks, self.heads, self.links, self.changes, self.coefficients)

    def add(self, term: Term, cost: float, tolerance: float) -> None:
        """Make the polynomial exact at `term`'s own point, and keep it so at the points of larger terms."""
        if term not in self.numbers:
            self._append(term)
        self.observed[self.numbers[term]] = cost
        members = set(term)
        fewest = min((self.including[change] for change in term), key=len)
        larger = [other for other in fewest if len(other) > len(term) and members.issubset(other)]
        for each in [term, *sorted(larger, key=len)]:
            number = self.numbers[each]
            self.coefficients[number] = 0
            coefficient = self.observed[number] - self.predict(np.array(each))[0]
            self.coefficients[number] = coefficient if abs(coefficient) > tolerance else 0

    def terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The changes and coefficients of the terms that are not zero."""
        live = np.flatnonzero(self.coefficients)
        return self.changes[live], self.coefficients[live]

    def _append(self, term: Term) -> None:
        number = self.numbers[term] = len(self.numbers)
        if number == len(self.links):
            more = (0, number + 64)
            self.changes = np.pad(self.changes, (more, (0, 0)), constant_values=-1)
            self.coefficients, self.observed = np.pad(self.coefficients, more), np.pad(self.observed, more)
            self.links = np.pad(self.links, more)
        self.changes[number, : len(term)] = term
        self.orders[len(term)] += 1
        self.links[number], self.heads[term[0]] = self.heads[term[0]], number
        for change in term if len(term) > 2 else ():
            self.including[change].append(term)


@kernel
def _apply(rows: np.ndarray, at: int, point: np.ndarray, variables: np.ndarray, codes: np.ndarray) -> None:
    for change in point:
        rows[at, variables[change]] = codes[change]


@kernel
def _predict(
    point: np.ndarray,
    marks: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    changes: np.ndarray,
    coefficients: np.ndarray,
) -> tuple[float, int]:
    total, count = 0.0, 0
    for change in point:
        marks[change] = True
    for change in point:
        term = heads[change]
        while term >= 0:
            k = 1
            while changes[term, k] >= 0 and marks[changes[term, k]]:
                k += 1
            if changes[term, k] < 0:
                total += coefficients[term]
                count += 1
            term = links[term]
    for change in point:
        marks[change] = False
    return total, count
