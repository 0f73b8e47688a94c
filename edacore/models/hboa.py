"""The hierarchical Bayesian optimisation algorithm (Pelikan and Goldberg, 2001)."""

from typing import Annotated

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Margin
from edacore.discrete.networks import Penalty, greedy_trees
from edacore.discrete.scores import k2
from edacore.learning import Selection


def learn(
    selection: Selection, *, max_splits: Annotated[int, 0, 500] = 64, penalty: Penalty = 0.5, margin: Margin = 0.0
) -> Factorisation:
    """A decision tree for each variable, under the Bayesian-Dirichlet metric with a penalty for each leaf.

    Its search adds the other half of the algorithm, restricted tournament replacement.
    """
    columns = Columns.of(selection.rows, selection.domain.cardinalities)
    trees = greedy_trees(columns, k2(len(selection.rows), penalty), max_splits, selection.linkage)
    return Factorisation.estimate(columns, trees).with_margin(margin)
