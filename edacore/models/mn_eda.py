"""The Markov network estimation-of-distribution algorithm (Santana, 2005)."""

import functools
import itertools
from collections import Counter

import numpy as np

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Structure
from edacore.discrete.neighbourhoods import Gibbs, MaxNeighbours, Sweeps, bounded_graph, heaviest_pairs
from edacore.discrete.scores import Level, chi_square
from edacore.learning import Selection


def learn(selection: Selection, *, level: Level = 0.01, max_neighbours: MaxNeighbours = 6, sweeps: Sweeps = 8) -> Gibbs:
    """An independence graph of bounded degree, the Kikuchi approximation on its cliques, and Gibbs sampling.

    Departures: pairs are tested unconditionally, and chains start at selected rows.
    """
    n, cardinalities = selection.domain.n, selection.domain.cardinalities
    columns = Columns.of(selection.rows, cardinalities)
    pairs = heaviest_pairs(selection.hinted(chi_square(columns, level), 8.0), 1.0, 2 * max_neighbours * n)
    graph = bounded_graph(pairs, cardinalities, max_neighbours)
    neighbours = [[j for j in reversed(row) if j >= 0] for row in graph.tolist()]
    tables = [_conditional(columns, v, neighbours) for v in range(n)]
    return Gibbs(Factorisation.of_tables(cardinalities, Structure.of_tables(graph), tables), selection.rows, sweeps)


def _conditional(columns: Columns, v: int, neighbours: list[list[int]]) -> np.ndarray:
    """The product of the marginals of the regions that hold `v`, each to the power of its counting number."""
    scope = [*neighbours[v], v]
    shape = columns.cardinalities[scope].tolist()
    cells = np.ravel_multi_index(tuple(columns.codes[scope]), shape)
    joint = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    edges = frozenset((a, b) for b, j in enumerate(scope[:-1]) for a in range(b) if scope[a] in neighbours[j])
    table = np.ones(shape)
    for region, power in regions(len(scope) - 1, edges):
        counts = joint.sum(axis=tuple(set(range(len(scope) - 1)) - set(region)), keepdims=True)
        marginal = counts + 1 / counts.size  # one more row, spread evenly, so that no marginal is zero
        for _ in range(abs(power)):
            table = table * marginal if power > 0 else table / marginal
    return table


@functools.lru_cache(4096)
def regions(degree: int, edges: frozenset[tuple[int, int]]) -> list[tuple[tuple[int, ...], int]]:
    """The regions round a variable, as cliques of its neighbours, with their counting numbers.

    Möbius inversion over all cliques leaves just the maximal ones and their intersections.
    """
    cliques: list[tuple[int, ...]] = [()]
    for b in range(degree):
        cliques += [(*clique, b) for clique in cliques if all((a, b) in edges for a in clique)]
    numbers: Counter[tuple[int, ...]] = Counter()
    for clique in cliques:
        for size in range(len(clique) + 1):
            for region in itertools.combinations(clique, size):
                numbers[region] += (-1) ** (len(clique) - size)
    return [(region, number) for region, number in numbers.items() if number]
