"""Undirected graphs of bounded degree, and Gibbs sampling on them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from edacore.discrete.counts import codes_of, rows_of
from edacore.discrete.factorisation import Factorisation
from edacore.kernels import kernel, stream
from edacore.learning import Model

MaxNeighbours = Annotated[int, 0, 10]
Sweeps = Annotated[int, 1, 100_000]
MAX_TABLE = 2**11  # cells for a variable and its neighbours


def bounded_graph(pairs: np.ndarray, cardinalities: np.ndarray, max_neighbours: int) -> np.ndarray:
    """Take the pairs in turn while both variables have room. Returns each variable's neighbours, padded with -1."""
    neighbours, degrees = np.full((len(cardinalities), max_neighbours), -1), np.zeros(len(cardinalities), np.int64)
    _connect(np.ascontiguousarray(pairs), cardinalities.copy(), cardinalities.copy(), neighbours, degrees)
    return neighbours[:, : degrees.max()].copy()


@kernel
def _connect(
    pairs: np.ndarray, sizes: np.ndarray, cells: np.ndarray, neighbours: np.ndarray, degrees: np.ndarray
) -> None:
    for at in range(len(pairs)):
        i, j = pairs[at, 0], pairs[at, 1]
        room = max(degrees[i], degrees[j]) < neighbours.shape[1]
        for place in range(degrees[i]):
            room &= neighbours[i, place] != j
        if room and max(cells[i] * sizes[j], cells[j] * sizes[i]) <= MAX_TABLE:
            for a, b in ((i, j), (j, i)):
                neighbours[a, degrees[a]] = b
                degrees[a], cells[a] = degrees[a] + 1, cells[a] * sizes[b]


def heaviest_pairs(weights: np.ndarray, least: float, most: int) -> np.ndarray:
    """Up to `most` of the pairs that weigh more than `least` in a symmetric table, heaviest first."""
    places = np.flatnonzero(np.triu(weights > least, 1))
    heavy = weights.take(places)
    if len(heavy) > most > 0:
        kept = heavy >= np.partition(heavy, -most)[-most]
        places, heavy = places[kept], heavy[kept]
    return np.column_stack(np.divmod(places[np.argsort(-heavy, kind="stable")[:most]], len(weights)))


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
