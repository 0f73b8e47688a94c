"""The Bayesian optimisation algorithm (Pelikan, Goldberg and Cantú-Paz, 1999)."""

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Margin
from edacore.discrete.networks import MaxParents, Penalty, greedy_network
from edacore.discrete.scores import k2
from edacore.learning import Selection


def learn(
    selection: Selection, *, max_parents: MaxParents = 6, penalty: Penalty = 0.15, margin: Margin = 0.0
) -> Factorisation:
    """A network grown edge by edge under the K2 metric, whose prior favours the merged linkage.

    Departure: the prior also favours few parameters, as in hBOA. With `penalty=0` it does not.
    """
    columns = Columns.of(selection.rows, selection.domain.cardinalities)
    network = greedy_network(columns, k2(len(selection.rows), penalty), max_parents, selection.linkage)
    return Factorisation.estimate(columns, network).with_margin(margin)
