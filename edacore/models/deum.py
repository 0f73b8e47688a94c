"""Distribution estimation using Markov random fields (Shakya, McCall and Brown, 2004; Shakya and McCall, 2007)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from edacore.discrete.factorisation import Factorisation, Structure
from edacore.discrete.neighbourhoods import Gibbs, MaxNeighbours, Sweeps
from edacore.discrete.regression import Field, fit_field
from edacore.learning import Selection

HOT = 0.5  # 1/T of the first sweep, for energies scaled to a typical local difference of 1


@dataclass(frozen=True, eq=False)
class Annealed(Gibbs):
    """Its `conditionals` hold energies, above the least of their context, in place of weights."""

    coldness: float

    def at(self, sweep: int) -> Factorisation:
        beta = self.coldness * (min(HOT, self.coldness) / self.coldness) ** (1 - (sweep + 1) / self.sweeps)
        return replace(self.conditionals, weights=np.exp(-beta * self.conditionals.weights))


def learn(
    selection: Selection,
    *,
    max_neighbours: MaxNeighbours = 8,
    coldness: Annotated[float, 0.001, 1000] = 8.0,
    sweeps: Sweeps = 30,
) -> Annealed:
    """Fit an energy to the costs by least squares, and anneal down to 1/T = `coldness`. Without neighbours, univariate.

    Departures: the energy is fitted to the cost, which may have any sign, not to minus the logarithm of a fitness;
    and the interactions, which the papers are given, are chosen from the residuals and the merged linkage.
    """
    costs, cardinalities = selection.known_costs("deum"), selection.domain.cardinalities
    if not np.isfinite(costs).all() or (costs[1:] < costs[:-1]).any():  # failures and constraints: only ranks are left
        costs = np.r_[0.0, (costs[1:] != costs[:-1]).cumsum()]
    field = fit_field(selection.rows, costs, cardinalities, max_neighbours, selection.linkage)
    tables = [_energies(field, v, cardinalities) for v in range(selection.domain.n)]
    typical = np.mean([table.mean(where=np.isfinite(table)) for table in tables]) * 2 or 1.0
    tables = [table / typical for table in tables]
    energies = Factorisation.of_tables(cardinalities, Structure.of_tables(field.neighbours), tables)
    return Annealed(energies, selection.rows, sweeps, coldness)


def _energies(field: Field, v: int, cardinalities: np.ndarray) -> np.ndarray:
    table = field.single[v][None]
    for j in field.neighbours[v].tolist():
        if j >= 0:
            table = (field.couplings[j, v][:, None] + table).reshape(-1, cardinalities[v])
    return table - table.min(axis=1, keepdims=True)
