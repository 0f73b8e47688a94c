"""The kinds of objective on bits, which built-in problems and instance files share."""

from typing import Any

import numpy as np

from edacore.kernels import kernel
from islands.problems.problem import Vectorized

INDEX = np.uint32  # Numba spends no time on negative indices when they are unsigned


def _without_decimals(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """`weights` times the power of ten that makes them whole, and that power, so that 0.1 + 0.2 comes to 0.3."""
    total = np.abs(weights).sum()
    for scale in (10.0**digits for digits in range(16) if total * 10.0**digits < 2**53):
        whole = np.rint(weights * scale)
        if np.array_equal(whole / scale, weights):
            return whole, scale
    return np.array(weights, float, order="C"), 1.0


class Tables(Vectorized):
    """The sum over terms t of `tables[t, x[variables[t]] @ strides]`."""

    def __init__(self, n: int, variables: np.ndarray, strides: np.ndarray, tables: np.ndarray) -> None:
        self.n, self.variables, self.strides = n, np.array(variables, INDEX, order="C"), strides.astype(INDEX)
        self.tables = np.array(tables, float, order="C")

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty(len(rows))
        _sum_tables(rows, self.variables, self.strides, self.tables, values)
        return values


@kernel
def _sum_tables(
    rows: np.ndarray, variables: np.ndarray, strides: np.ndarray, tables: np.ndarray, values: np.ndarray
) -> None:
    for row in range(len(rows)):
        total = 0.0
        for term in range(len(variables)):
            entry = 0
            for k in range(len(strides)):
                entry += strides[k] * (rows[row, variables[term, k]] & 1)
            total += tables[term, entry]
        values[row] = total


class Pairs(Vectorized):
    """The sum over pairs p of `weights[p] * table[2 * x[i] + x[j]]`, where (i, j) is `pairs[p]`."""

    CUT = (0, 1, 1, 0)
    PRODUCT = (0, 0, 0, 1)
    ENERGY = (-1, 1, 1, -1)

    def __init__(self, n: int, pairs: np.ndarray, weights: np.ndarray, table: tuple[int, ...]) -> None:
        self.n, self.pairs, self.table = n, np.array(pairs, INDEX, order="C"), np.array(table, float)
        self.weights, self.scale = _without_decimals(weights)

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty(len(rows))
        _sum_pairs(rows, self.pairs, self.weights, self.table, self.scale, values)
        return values


@kernel
def _sum_pairs(
    rows: np.ndarray, pairs: np.ndarray, weights: np.ndarray, table: np.ndarray, scale: float, values: np.ndarray
) -> None:
    for row in range(len(rows)):
        total = 0.0
        for p in range(len(weights)):
            total += weights[p] * table[(2 * rows[row, pairs[p, 0]] + rows[row, pairs[p, 1]]) & 3]
        values[row] = total / scale


class Clauses(Vectorized):
    """The weight of the unsatisfied clauses. Those of infinite weight are hard: their count is one constraint."""

    def __init__(self, n: int, literals: np.ndarray, lengths: np.ndarray, weights: np.ndarray) -> None:
        self.n, self.hard = n, np.isinf(weights)
        self.constrained = bool(self.hard.any())
        self.codes = (2 * (np.abs(literals) - 1) + (literals < 0)).astype(INDEX)
        self.starts = np.append(0, np.cumsum(lengths)).astype(INDEX)
        self.weights, self.scale = _without_decimals(np.where(self.hard, 0, weights))

    def evaluate(self, rows: np.ndarray) -> Any:
        values, violated = np.empty(len(rows)), np.empty((len(rows), 1))
        _sum_clauses(rows, self.codes, self.starts, self.weights, self.hard, self.scale, values, violated)
        return (values, violated) if self.constrained else values


@kernel
def _sum_clauses(
    rows: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    hard: np.ndarray,
    scale: float,
    values: np.ndarray,
    violated: np.ndarray,
) -> None:
    for row in range(len(rows)):
        total, count = 0.0, 0
        for clause in range(len(weights)):
            satisfied = 0
            for k in range(starts[clause], starts[clause + 1]):  # leaving early would cost a mispredicted branch
                satisfied |= rows[row, np.uint32(codes[k] >> 1)] ^ codes[k]
            total += weights[clause] * (~satisfied & 1)
            count += hard[clause] & ~satisfied
        values[row], violated[row, 0] = total / scale, count


class Hierarchy(Vectorized):
    """A tree with the bits as leaves. A node whose children are all 0 or all 1 stands for that bit, any other for none.

    A node at `level` whose children all stand for bits, u of them ones, adds `tables[level, u]` to `base`.
    """

    def __init__(self, n: int, tables: np.ndarray, base: float = 0.0) -> None:
        self.n, self.tables, self.base = n, tables, base

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        values = np.empty(len(rows))
        _sum_hierarchy(rows, self.tables, self.base, np.empty(self.n, np.int64), values)
        return values


@kernel
def _sum_hierarchy(rows: np.ndarray, tables: np.ndarray, base: float, nodes: np.ndarray, values: np.ndarray) -> None:
    arity = tables.shape[1] - 1
    for row in range(len(rows)):
        total, width = base, len(nodes)
        for k in range(width):
            nodes[k] = rows[row, k] & 1
        for level in range(len(tables)):
            width //= arity
            for node in range(width):
                ones = 0
                for k in range(arity):
                    ones += nodes[node * arity + k]
                if ones >= 0:
                    total += tables[level, ones]
                nodes[node] = 0 if ones == 0 else 1 if ones == arity else -arity  # makes the parent's sum negative
        values[row] = total


class Knapsack(Vectorized):
    """The profit, and by how much each capacity is exceeded."""

    dtype = np.float64

    def __init__(self, profits: np.ndarray, weights: np.ndarray, capacities: np.ndarray) -> None:
        self.n = len(profits)
        table, self.scale = _without_decimals(np.column_stack([np.vstack([profits, weights]), [0, *capacities]]))
        self.amounts, self.limits = table[:, :-1].copy(), table[:, -1].copy()

    def evaluate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Unlike a matrix product, vecdot adds in the same order whatever the number of rows.
        sums = (np.vecdot(rows[:, None], self.amounts) - self.limits) / self.scale
        return sums[:, 0], sums[:, 1:]
