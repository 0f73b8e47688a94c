"""Distribution estimation using Markov random fields (Shakya, McCall and Brown, 2004; Shakya and McCall, 2007)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from edacore.discrete.factorisation import Factorisation
from edacore.discrete.neighbourhoods import Gibbs, MaxNeighbours, Sweeps
from edacore.discrete.regression import Field, fit_field
from edacore.kernels import kernel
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
    energies = Factorisation.of_ones(cardinalities, field.neighbours)
    _tabulate(field, cardinalities, energies.starts, energies.weights)
    finite, firsts = np.isfinite(energies.weights), energies.starts[:-1]
    means = np.add.reduceat(np.where(finite, energies.weights, 0), firsts) / np.add.reduceat(finite, firsts, dtype=int)
    sweeps = sweeps if field.neighbours.size else 1  # independent variables forget all but the last
    return Annealed(
        replace(energies, weights=energies.weights / (2 * means.mean() or 1.0)), selection.rows, sweeps, coldness
    )


@kernel
def _tabulate(field: Field, cardinalities: np.ndarray, starts: np.ndarray, energies: np.ndarray) -> None:
    """The energy of each value of each variable given its neighbours, above the least; infinite for an unseen value."""
    variables, values, means, singles, terms, couplings, neighbours, unseen = field
    for a in range(len(variables)):
        v = variables[a]
        for cell in range(starts[v] + values[a], starts[v + 1], cardinalities[v]):
            energies[cell] += singles[a]
    for side in range(2 * len(terms)):
        a, b = terms[side // 2, side % 2], terms[side // 2, 1 - side % 2]
        v, other = variables[a], variables[b]
        stride, place = cardinalities[v], 0
        while neighbours[v, place] != other:
            stride, place = stride * cardinalities[neighbours[v, place]], place + 1
        for cell in range(values[a], starts[v + 1] - starts[v], cardinalities[v]):
            theirs = cell // stride % cardinalities[other] == values[b]
            energies[starts[v] + cell] += couplings[side // 2] * (theirs - means[b])
    first_value = 0
    for v in range(len(cardinalities)):
        k = cardinalities[v]
        for context in range(starts[v], starts[v + 1], k):
            least = np.inf
            for value in range(k):
                if unseen[first_value + value]:
                    energies[context + value] = np.inf
                least = min(least, energies[context + value])
            for value in range(k):
                energies[context + value] -= least
        first_value += k
