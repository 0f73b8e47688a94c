"""The Markovian optimisation algorithm (Shakya and Santana, 2008)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Structure
from edacore.discrete.fixed import LN2, ONE, exp2, log_of
from edacore.discrete.neighbourhoods import Gibbs, MaxNeighbours, Sweeps, bounded_graph, heaviest_pairs
from edacore.learning import Selection


@dataclass(frozen=True, eq=False)
class Cooled(Gibbs):
    generation: int


def learn(
    selection: Selection,
    *,
    significance: Annotated[float, 0, 1000] = 1.5,
    max_neighbours: MaxNeighbours = 4,
    cooling: Annotated[float | None, 0, 1000] = None,
    sweeps: Sweeps = 8,
) -> Cooled:
    """Neighbours share more than `significance` times the mean mutual information. No joint distribution is formed.

    A value is drawn in proportion to exp(p / T), where p is its frequency given the neighbours and
    T = 1 / (generation · cooling); without `cooling`, in proportion to p.
    Departures: chains start at selected rows, not random ones, and visit the variables in turn; and cooling stops
    where a converged model still changes every other row, as a frozen one loses good values for ever.
    """
    n, cardinalities = selection.domain.n, selection.domain.cardinalities
    columns = Columns.of(selection.rows, cardinalities)
    information = columns.mutual_information()
    np.fill_diagonal(information, 0)
    mean = (information * ONE).astype(np.int32).sum(dtype=np.int64) / (
        ONE * max(n * (n - 1), 1)
    )  # integers add in any order
    pairs = heaviest_pairs(selection.hinted(information, 1.0), significance * mean, 2 * max_neighbours * n)
    tables = Factorisation.estimate(columns, Structure.of_tables(bounded_graph(pairs, cardinalities, max_neighbours)))
    generation = selection.previous.generation + 1 if selection.previous else 1
    if cooling is not None:
        coldness = min(generation * cooling / LN2, log_of(2 * n * (int(cardinalities.max()) - 1) + 8) / ONE)
        tables = replace(tables, weights=exp2((tables.weights - 1) * coldness))
    return Cooled(tables, selection.rows, sweeps, generation)
