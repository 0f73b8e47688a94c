"""The extended compact genetic algorithm (Harik, 1999)."""

from edacore.counts import Columns
from edacore.factorisation import Factorisation, Margin
from edacore.learning import Selection
from edacore.scores import mdl
from edacore.structures.groups import first_groups, merged_groups


def learn(selection: Selection, *, margin: Margin = 0.0) -> Factorisation:
    """A marginal product model, joined greedily while its description shortens. Merged linkage gives the first groups."""
    rows, cardinalities = selection.rows, selection.domain.cardinalities
    columns = Columns.of(rows, cardinalities)
    groups = first_groups(cardinalities, selection.linkage, max_cells=max(selection.population, 64))
    return Factorisation.estimate(columns, merged_groups(columns, mdl(len(rows)), groups)).with_margin(margin)
