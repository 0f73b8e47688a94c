"""Population sizing, so that no model needs a size from the user; and the catalogue entry of a learner."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from edacore.entry import Entry, discrete_only
from edacore.learning import Learner, checked_options, options_of
from edacore.search.base import Export, Inbox, Search, Task
from edacore.search.claim import Claim
from edacore.search.generational import Generational, Scheme

MAX_BYTES = 2**26  # of the rows of a population that has grown by itself
MAX_SIZE = 2**18
MAX_FIXED_BYTES = 2**30  # of one whose size is given


class Sizing(Search):
    """Restarts a population that has converged, at twice the size unless the user has fixed it."""

    def __init__(self, search: Generational) -> None:
        self.search, self.claim = search, Claim(search.task)

    def ask(self, width: int) -> np.ndarray:
        search = self.search
        if search.converged:
            most = min(MAX_SIZE, 4 * search.task.domain.size, MAX_BYTES // _row_bytes(search.task))
            size = search.scheme.population or max(search.full_size, int(min(2 * search.full_size, most)))
            # Noise stalls a population that is too small to average it out. What it has learnt is still good.
            if search.noisy and size > search.full_size and _varied(search.population.rows):
                search.resize(size)
            else:
                search.restart(size)
        return search.ask(width)

    def tell(self, values: np.ndarray) -> None:
        self.search.tell(values)
        self.claim.spent += len(values)

    def export(self) -> Export:
        export = self.search.export()
        if self.search.task.domain.discrete:
            export.promise = self.claim.promise(export.rows, export.values)
        return export

    def receive(self, inbox: Inbox) -> None:
        self.search.receive(inbox)
        self.claim.hear(inbox)


def _row_bytes(task: Task) -> int:
    return task.domain.n * np.dtype(task.domain.dtype).itemsize


def _varied(rows: np.ndarray) -> bool:
    return 2 * len({row.tobytes() for row in rows}) > len(rows)


def learner_entry(
    name: str, use: str, learner: Learner, refuse: Callable[[Task], str | None] = discrete_only, **defaults: Any
) -> Entry:
    """The entry that runs `learner` in a generational search.

    `defaults` are options of the learner or of `Scheme`; one that is callable is called with the task.
    """
    checked_options(name, {key: value for key, value in defaults.items() if not callable(value)}, Scheme, learner)
    return Entry(name, use, functools.partial(_build, name, learner, defaults), refuse, learner)


def _build(
    name: str, learner: Learner, defaults: dict[str, Any], task: Task, rng: np.random.Generator, /, **options: Any
) -> Search:
    settings = {key: value(task) if callable(value) else value for key, value in defaults.items()}
    settings |= checked_options(name, options, Scheme, learner)
    own = {key: settings.pop(key) for key in options_of(learner) if key in settings}
    scheme = Scheme(**settings)
    size, most = scheme.population or scheme.first_population, MAX_FIXED_BYTES // _row_bytes(task)
    if size * max(scheme.offspring, 1) > most:
        raise ValueError(f"{name} holds at most {most:,} rows of {task.domain.n:,} variables; use a smaller population")
    return Sizing(Generational(task, rng, learner, own, scheme, size))
