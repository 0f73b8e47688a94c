"""Mutual-information-maximising input clustering (De Bonet, Isbell and Viola, 1996)."""

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Margin
from edacore.discrete.trees import greedy_chain
from edacore.learning import Selection


def learn(selection: Selection, *, margin: Margin = 0.0) -> Factorisation:
    """A chain, grown greedily by conditional entropy. Merged linkage adds to a pair's mutual information."""
    columns = Columns.of(selection.rows, selection.domain.cardinalities)
    information = selection.hinted(columns.mutual_information(), 1.0)
    return Factorisation.estimate(columns, greedy_chain(information)).with_margin(margin)
