"""Discrete searches that improve one solution at a time, and the default ensemble for discrete spaces."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from edacore.entry import Entry, discrete_only
from edacore.learning import checked_options
from edacore.models import tree_mixing
from edacore.models.linkage_tree import LinkageTree
from edacore.models.probe import Probe
from edacore.search.base import Search, Task
from edacore.search.climbing import FEW_VALUES


def _without_options(name: str, kind: Callable[[Task, np.random.Generator], Search]) -> Callable[..., Search]:
    return functools.partial(_build, name, kind)  # a search for fronts keeps it, and a closure cannot be saved


def _build(name: str, kind: Callable[..., Search], task: Task, rng: np.random.Generator, /, **options: Any) -> Search:
    checked_options(name, options)
    return kind(task, rng)


ENTRIES = [
    Entry(
        "linkage-tree",
        "structure of any kind, learnt from comparisons alone",
        _without_options("linkage-tree", LinkageTree),
        discrete_only,
        tree_mixing.learn,
    ),
    Entry(
        "probe", "sums of small terms, and costs that rank like one", _without_options("probe", Probe), discrete_only
    ),
]


def ensemble(task: Task) -> list[str]:
    """The probe for sums, the pyramid for other structure, and a population for noise and ruggedness."""
    if discrete_only(task):
        return ["umda", "pbil"]
    # Long ranges of integers behave like reals: their valleys run between the axes.
    ranges = np.count_nonzero(task.domain.ordered & (task.domain.cardinalities > FEW_VALUES))
    return ["probe", "linkage-tree", "umda"] + (["cma"] if 2 * ranges >= task.domain.n else [])
