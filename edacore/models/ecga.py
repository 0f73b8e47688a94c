"""The extended compact genetic algorithm (Harik, 1999)."""

from edacore.discrete.counts import Columns
from edacore.discrete.factorisation import Factorisation, Margin
from edacore.discrete.groups import first_groups, merged_groups
from edacore.discrete.scores import mdl
from edacore.learning import Selection


def learn(selection: Selection, *, margin: Margin = 0.0) -> Factorisation:
    """A marginal product model, joined greedily while its description shortens.

    Merged linkage gives the first groups. N in the score is the size of the population: where truncation has kept
    an eighth, each row counts eight times, much as a winner does under the paper's tournaments of 16.
    """
    rows, cardinalities = selection.rows, selection.domain.cardinalities
    columns = Columns.of(rows, cardinalities)
    groups = first_groups(cardinalities, selection.linkage, max_cells=max(selection.population, 64))
    score = mdl(len(rows), max(selection.population, len(rows)))
    return Factorisation.estimate(columns, merged_groups(columns, score, groups)).with_margin(margin)
