"""Merging linkage: islands pool their evidence, not their conclusions, and the pool is scored once for all."""

import numpy as np

from edacore.continuous.correlation import correlated, standardised
from edacore.discrete.counts import mutual_information
from edacore.domain import Domain
from edacore.kernels import kernel
from edacore.linkage import Linkage, no_pairs

POOL_ROWS = 1024
FRESH_ROWS = 32  # per island and epoch, so that a large population at one stage cannot flood the pool
NEIGHBOURS = 12  # statistical edges kept per variable
MAX_POOLED_VARIABLES = 10_000
MAX_POOLED_REALS = 2_000


class Pool:
    def __init__(self, domain: Domain, known: Linkage | None) -> None:
        self.domain = domain
        self.certain = known or Linkage.of(domain.n, no_pairs())
        self.statistical = Linkage.of(domain.n, no_pairs())
        self.rows: np.ndarray = np.zeros((0, domain.n), domain.dtype)
        self.shown: list[np.ndarray] = []
        self.fresh = 0
        self.scored_at = 0

    def add(self, evidence: list[np.ndarray], pairs: list[np.ndarray]) -> None:
        self.shown += [shown for shown in pairs if len(shown)]
        if self.domain.n <= (MAX_POOLED_VARIABLES if self.domain.discrete else MAX_POOLED_REALS):
            fresh = [rows[:FRESH_ROWS] for rows in evidence]
            if not self.domain.discrete:
                fresh = [standardised(self.domain.to_unit(rows)) for rows in fresh if len(rows) > 2]
            self.fresh += sum(map(len, fresh))
            self.rows = np.concatenate([self.rows, *fresh])[-POOL_ROWS:]

    def merged(self, evaluations: int) -> Linkage | None:
        """The merged linkage, or None if it is as it was."""
        # Scoring costs n squared, so it waits until there is news and the evaluations have outweighed that.
        due = self.fresh * 16 > len(self.rows) >= 4 and (evaluations - self.scored_at) * 2000 >= self.domain.n**2
        if not due and not self.shown:
            return None
        if self.shown:
            self.certain |= Linkage.of(self.domain.n, np.concatenate(self.shown))
            self.shown = []
        if due:
            self.fresh, self.scored_at = 0, evaluations
            if self.domain.discrete:
                self.statistical = strongest_pairs(self.rows, self.domain.cardinalities)
            else:
                self.statistical = correlated(self.rows)
        return self.certain | self.statistical


def dependence(rows: np.ndarray, cardinalities: np.ndarray) -> np.ndarray:
    """Mutual information over joint entropy for each pair: 0 if independent, 1 if either fixes the other."""
    table = mutual_information(rows, cardinalities)
    _normalise(table)
    return table


def strongest_pairs(rows: np.ndarray, cardinalities: np.ndarray) -> Linkage:
    n = len(cardinalities)
    table = dependence(rows, cardinalities)
    partners = np.zeros((n, NEIGHBOURS), np.int64)
    weights = np.zeros((n, NEIGHBOURS))
    _largest(table, partners, weights)
    pairs = np.column_stack([np.repeat(np.arange(n), NEIGHBOURS), partners.ravel()])
    found = weights.ravel() > 0
    return Linkage.of(n, pairs[found], np.minimum(weights.ravel()[found], 0.99))


@kernel
def _normalise(table: np.ndarray) -> None:
    n = len(table)
    entropy = np.empty(n, np.float32)
    for i in range(n):
        entropy[i] = table[i, i]
    for i in range(n):
        for j in range(n):
            table[i, j] /= max(entropy[i] + entropy[j] - table[i, j], np.float32(1e-6))
        table[i, i] = 0


@kernel
def _largest(table: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
    """Each row's largest entries. NumPy's partition breaks ties differently on different processors."""
    for i in range(len(table)):
        for j in range(len(table)):
            at = weights.shape[1] - 1
            if table[i, j] > weights[i, at]:
                while at > 0 and table[i, j] > weights[i, at - 1]:
                    weights[i, at], columns[i, at] = weights[i, at - 1], columns[i, at - 1]
                    at -= 1
                weights[i, at], columns[i, at] = table[i, j], j
