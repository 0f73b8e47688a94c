"""The learning factorised distribution algorithm (Mühlenbein and Mahnig, 1999)."""

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Margin
from edacore.discrete.networks import MaxParents, Penalty, greedy_network
from edacore.discrete.scores import bic
from edacore.learning import Selection


def learn(
    selection: Selection, *, max_parents: MaxParents = 8, penalty: Penalty = 0.25, margin: Margin = 0.0
) -> Factorisation:
    """A network grown edge by edge under BIC, with `penalty` in place of its weight of one half."""
    columns = Columns.of(selection.rows, selection.domain.cardinalities)
    network = greedy_network(columns, bic(len(selection.rows), penalty), max_parents, selection.linkage)
    return Factorisation.estimate(columns, network).with_margin(margin)
