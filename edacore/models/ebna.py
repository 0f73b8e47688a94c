"""The estimation of Bayesian networks algorithm (Etxeberria and Larrañaga, 1999)."""

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation
from edacore.discrete.networks import MaxParents, Penalty, greedy_network
from edacore.discrete.scores import bic
from edacore.learning import Selection


def learn(selection: Selection, *, max_parents: MaxParents = 10, prior: Penalty = 1.0) -> Factorisation:
    """Add, remove and reverse edges of the last network under BIC, and estimate with `prior` added to each count."""
    columns = Columns.of(selection.rows, selection.domain.cardinalities)
    last = selection.previous and selection.previous.structure
    network = greedy_network(columns, bic(len(selection.rows)), max_parents, selection.linkage, revise=True, start=last)
    return Factorisation.estimate(columns, network, prior)
