"""The univariate marginal distribution algorithm (Mühlenbein and Paaß, 1996)."""

from edacore.discrete.factorisation import Factorisation, Margin, value_counts
from edacore.learning import Selection


def learn(selection: Selection, *, margin: Margin = 0.0) -> Factorisation:
    """Each variable takes its values as often as the selected rows do."""
    rows, cardinalities = selection.rows, selection.domain.cardinalities
    return Factorisation.independent(cardinalities, value_counts(rows, cardinalities) / len(rows)).with_margin(margin)
