"""The bivariate marginal distribution algorithm (Pelikan and Mühlenbein, 1999)."""

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Margin
from edacore.discrete.scores import Level, chi_square
from edacore.discrete.trees import spanning_forest
from edacore.learning import Selection


def learn(selection: Selection, *, level: Level = 0.05, margin: Margin = 0.0) -> Factorisation:
    """A forest of the pairs that Pearson's test finds dependent. Merged linkage adds to a pair's statistic."""
    columns = Columns.of(selection.rows, selection.domain.cardinalities)
    dependence = selection.hinted(chi_square(columns, level), 8.0)
    forest = spanning_forest(dependence, root=int(selection.rng.integers(len(dependence))), least=1.0)
    return Factorisation.estimate(columns, forest).with_margin(margin)
