"""Each variable given its neighbours, under the Kikuchi approximation on the cliques of a graph."""

import numpy as np

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, find_contexts
from edacore.kernels import kernel


def conditionals(columns: Columns, neighbours: np.ndarray) -> Factorisation:
    """The product of the marginals of the regions that hold the variable, each to the power of its counting number."""
    tables = Factorisation.of_ones(columns.cardinalities, neighbours)
    _multiply(columns.codes, columns.cardinalities, neighbours, tables.structure.leaves, tables.starts, tables.weights)
    return tables


@kernel
def counting_numbers(neighbours: np.ndarray, v: int) -> np.ndarray:
    """Of each set of the neighbours of `v`, indexed by a bit for each.

    Möbius inversion over all cliques leaves just the maximal ones and their intersections.
    """
    degree = 0
    for neighbour in neighbours[v]:
        degree += neighbour >= 0
    numbers = np.empty(1 << degree, np.int64)
    numbers[0] = 1
    for place in range(degree):
        linked = 0
        for other in neighbours[neighbours[v, place]]:
            for earlier in range(place):
                linked |= (other == neighbours[v, earlier]) << earlier
        for members in range(1 << place):
            numbers[members | 1 << place] = numbers[members] * (members & ~linked == 0)
    for place in range(degree):
        for members in range(len(numbers)):
            if not members >> place & 1:
                numbers[members] -= numbers[members | 1 << place]
    return numbers


@kernel
def _multiply(
    codes: np.ndarray,
    cardinalities: np.ndarray,
    neighbours: np.ndarray,
    leaves: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
) -> None:
    context = np.empty(codes.shape[1], np.uint16)
    for v in range(len(codes)):
        table, k = weights[starts[v] : starts[v + 1]], cardinalities[v]
        joint, within, marginal = np.zeros(len(table)), np.empty(len(table), np.int64), np.empty(len(table))
        find_contexts(codes, cardinalities, neighbours[v], leaves[v], context)
        for row in range(len(context)):
            joint[context[row] * k + codes[v, row]] += 1
        for region, power in enumerate(counting_numbers(neighbours, v)):
            if power:
                cells = _project(cardinalities, neighbours[v], k, region, within)
                for cell in range(cells):
                    marginal[cell] = 1 / cells  # one more row, spread evenly, so that no marginal is zero
                for cell in range(len(table)):
                    marginal[within[cell]] += joint[cell]
                for _ in range(abs(power)):
                    for cell in range(len(table)):
                        factor = marginal[within[cell]]
                        table[cell] = table[cell] * factor if power > 0 else table[cell] / factor


@kernel
def _project(cardinalities: np.ndarray, neighbours: np.ndarray, k: int, region: int, within: np.ndarray) -> int:
    """Fill in the region's cell for each cell of a variable's table. Returns how many cells the region has."""
    for value in range(k):
        within[value] = value
    filled = cells = k
    for place in range(len(neighbours)):
        if neighbours[place] >= 0:
            size, inside = cardinalities[neighbours[place]], region >> place & 1
            for cell in range(filled, filled * size):
                within[cell] = within[cell - filled] + cells * inside
            filled, cells = filled * size, cells * size if inside else cells
    return cells
