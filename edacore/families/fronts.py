"""Models for several objectives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from edacore.entry import Entry
from edacore.learning import checked_options
from edacore.pareto.neighbours import Neighbours
from edacore.pareto.scalarised import Scalarised, single
from edacore.search.base import Search, Task


def _several(task: Task) -> str | None:
    return None if task.n_objectives > 1 else "it serves several objectives"


def _own(
    name: str, use: str, search: Callable[..., Search], refuse: Callable[[Task], str | None], **fixed: Any
) -> Entry:
    def build(task: Task, rng: np.random.Generator, **options: Any) -> Search:
        return search(task, rng, **fixed | checked_options(name, options, search))

    return Entry(name, use, build, refuse)


ENTRIES = [
    _own("dominance", "Fronts of any shape, on any space", Neighbours, _several),
    _own(
        "decomposition", "Fronts whose parts are unequally hard to reach", Neighbours, _several, ranking="decomposition"
    ),
]


def lifted(entry: Entry) -> Entry:
    """A model for one objective as a model for several."""

    def build(task: Task, rng: np.random.Generator, **options: Any) -> Search:
        return Scalarised(task, rng, entry.build, options)

    return Entry(entry.name, entry.use, build, lambda task: entry.refuse(single(task)), entry.learner)


def ensemble(task: Task) -> list[str]:
    return ["dominance", "decomposition"]
