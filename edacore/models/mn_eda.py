"""The Markov network estimation-of-distribution algorithm (Santana, 2005)."""

from edacore.discrete.counts import Columns
from edacore.discrete.kikuchi import conditionals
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
    return Gibbs(conditionals(columns, bounded_graph(pairs, cardinalities, max_neighbours)), selection.rows, sweeps)
