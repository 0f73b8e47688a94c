"""Undirected graphs of bounded degree, and Gibbs sampling on them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from edacore.discrete.counts import codes_of, rows_of
from edacore.discrete.factorisation import Factorisation
from edacore.kernels import stream
from edacore.learning import Model

MaxNeighbours = Annotated[int, 0, 10]
Sweeps = Annotated[int, 1, 100_000]
MAX_TABLE = 2**11  # cells for a variable and its neighbours


def bounded_graph(pairs: np.ndarray, cardinalities: np.ndarray, max_neighbours: int) -> np.ndarray:
    """Take the pairs in turn while both variables have room. Returns each variable's neighbours, padded with -1."""
    sizes, cells = cardinalities.tolist(), cardinalities.tolist()
    neighbours: list[list[int]] = [[] for _ in sizes]
    for i, j in pairs.tolist():
        room = len(neighbours[i]) < max_neighbours and len(neighbours[j]) < max_neighbours
        if room and j not in neighbours[i] and max(cells[i] * sizes[j], cells[j] * sizes[i]) <= MAX_TABLE:
            for a, b in ((i, j), (j, i)):
                neighbours[a].append(b)
                cells[a] *= sizes[b]
    width = max(map(len, neighbours))
    return np.array([row + [-1] * (width - len(row)) for row in neighbours], np.int64)


def heaviest_pairs(weights: np.ndarray, least: float, most: int) -> np.ndarray:
    """Up to `most` of the pairs that weigh more than `least` in a symmetric table, heaviest first."""
    above = np.triu(weights > least, 1)
    heavy = weights[above]
    if len(heavy) > most > 0:
        above &= weights >= np.partition(heavy, -most)[-most]
    return np.argwhere(above)[np.argsort(-weights[above], kind="stable")[:most]]


@dataclass(frozen=True, eq=False)
class Gibbs(Model):
    """Each sample is the end of its own chain, which starts at one of `rows`."""

    conditionals: Factorisation  # of each variable, given its neighbours
    rows: np.ndarray
    sweeps: int

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        codes = codes_of(self.rows[rng.integers(len(self.rows), size=count)])
        state = stream(rng)
        for sweep in range(self.sweeps):
            self.at(sweep).sweep(codes, state)
        return rows_of(codes)

    def at(self, sweep: int) -> Factorisation:
        return self.conditionals

    def linkage(self) -> np.ndarray:
        return self.conditionals.linkage()
