"""Population-based incremental learning (Baluja, 1994; Baluja and Caruana, 1995)."""

import math
from typing import Annotated

from edacore.discrete.factorisation import Factorisation, Margin, value_counts
from edacore.learning import Selection


def learn(selection: Selection, *, rate: Annotated[float, 0, 1] = 0.1, margin: Margin = 0.0) -> Factorisation:
    """Move the last probability vector towards the selected rows, by `rate` for each.

    Departures: the steps are taken together, towards the rows' mean, and a margin stands in for mutating the vector.
    """
    rows, cardinalities = selection.rows, selection.domain.cardinalities
    vector = (selection.previous or Factorisation.uniform(cardinalities)).weights
    kept = math.prod([1 - rate] * len(rows))
    vector = kept * vector + (1 - kept) / len(rows) * value_counts(rows, cardinalities)
    return Factorisation.independent(cardinalities, vector).with_margin(margin)
