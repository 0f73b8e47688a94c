"""The compact genetic algorithm (Harik, Lobo and Goldberg, 1998)."""

import numpy as np

from edacore.discrete.factorisation import Factorisation, Margin, value_counts
from edacore.learning import Selection


def learn(selection: Selection, *, margin: Margin = 0.0) -> Factorisation:
    """Pair the rows at random. Each tournament moves the vector 1/N towards its winner, where its rows differ.

    Departure: the tournaments of one batch are drawn from the same vector. In a search they are N/16, or one.
    """
    selection.known_costs("cga")
    rows, cardinalities = selection.rows, selection.domain.cardinalities
    first, second = selection.rng.permutation(len(rows))[: len(rows) // 2 * 2].reshape(2, -1)
    winners, losers = (rows.take(pick(first, second), axis=0) for pick in (np.minimum, np.maximum))  # best come first
    steps = value_counts(winners, cardinalities) - value_counts(losers, cardinalities)
    last = selection.previous or Factorisation.uniform(cardinalities)
    vector = np.maximum(last.weights + steps / selection.population, 0)
    vector /= np.add.reduceat(vector, last.starts[:-1]).repeat(cardinalities)
    return Factorisation.independent(cardinalities, vector).with_margin(margin)
