"""Points for the time when every island is waiting."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from edacore.archive import finest
from edacore.learning import Model, Selection
from edacore.linkage import Linkage
from edacore.models import gaussian
from edacore.pareto.spread import costs_of
from edacore.ranking import COST, VIOLATION
from edacore.search.base import Search
from edacore.search.populations.sizing import Sizing
from edacore.task import Task
from islands.archipelago.memory import keys_of

ELITE, FRONT_ELITE = 32, 128  # best told points that are kept, with one objective and with several
NEIGHBOURS = 8  # on a front, that one model is fitted to
MAX_UNSORTED = 256  # told points
MAX_GAUSSIAN = 200  # variables
STRENGTHS = (0, 0, 0.001, 0.01, 0.1, 0.3, 1)  # of mutation, in the draws after one that gave too few new points


class Surplus:
    """A generational island lends its model. Other searches have none that samples, so the best points stand in."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, self.rng = task, rng
        self.rows, self.values = task.no_rows(), task.no_values()

    def note(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.rows, self.values = np.concatenate([self.rows, rows]), np.concatenate([self.values, values])
        if len(self.rows) > MAX_UNSORTED:
            self._select()

    def draw(
        self, search: Search, linkage: Linkage | None, count: int, wanted: Callable[[bytes], bool]
    ) -> dict[bytes, np.ndarray]:
        """`count` distinct rows that are `wanted`, by key. Fewer, only if the space has no more."""
        found: dict[bytes, np.ndarray] = {}
        for rows in self._candidates(search, linkage, count):
            for key, row in zip(keys_of(rows), rows, strict=True):
                if wanted(key):
                    found[key] = row
                    if len(found) == count:
                        return found
        return found

    def _select(self) -> None:
        kept = finest(self.values, ELITE if self.task.n_objectives == 1 else FRONT_ELITE, self.task)
        kept = kept[self.values[kept, VIOLATION] < np.inf]
        self.rows, self.values = self.rows[kept], self.values[kept]

    def _candidates(self, search: Search, linkage: Linkage | None, count: int) -> Iterator[np.ndarray]:
        domain, model = self.task.domain, search.search.model if isinstance(search, Sizing) else None
        for attempt, strength in enumerate(STRENGTHS):
            rows = self._sample(model, linkage, 2 * count + 2)
            yield self._mutated(rows, strength) if attempt else rows
        if domain.size < np.inf:  # nearly all of it is taken
            listed = itertools.product(*(range(min(size, 2**20)) for size in domain.cardinalities.tolist()))
            while part := list(itertools.islice(listed, 1024)):
                yield np.array(part, domain.dtype)

    def _sample(self, model: Model | None, linkage: Linkage | None, count: int) -> np.ndarray:
        domain = self.task.domain
        if model is None:
            self._select()
            if len(self.rows) < 2:
                return domain.sample(count, self.rng)
            if self.task.n_objectives > 1 or domain.discrete or domain.n > MAX_GAUSSIAN:
                return self._blends(count)
            model = gaussian.learn(Selection(self.rows, self.values[:, COST], domain, self.rng, ELITE, None, linkage))
        return np.ascontiguousarray(np.clip(model.sample(count, self.rng), domain.low, domain.high), domain.dtype)

    def _blends(self, count: int) -> np.ndarray:
        """Each takes some variables of one good point from another; on a front, from a neighbour."""
        rng, domain, size = self.rng, self.task.domain, len(self.rows)
        if self.task.n_objectives == 1:
            first, second = rng.integers(size, size=(3, count)).min(axis=0), rng.integers(size, size=count)
        else:
            places = costs_of(self.values, self.task.n_objectives).argsort(axis=0).argsort(axis=0)
            first = rng.integers(size, size=count)
            nearest = np.abs(places[first, None] - places).sum(axis=2).argsort(axis=1, kind="stable")
            second = nearest[np.arange(count), rng.integers(1, min(NEIGHBOURS, size), size=count)]
        own, other = self.rows[first], self.rows[second]
        if domain.real.any():
            unit = domain.to_unit(own)
            along = domain.from_unit(unit + rng.uniform(-0.5, 1, (count, 1)) * (domain.to_unit(other) - unit))
            return np.where(domain.real, along, np.where(rng.random(own.shape) < 0.5, own, other))
        return np.where(rng.random(own.shape) < 0.5, own, other)

    def _mutated(self, rows: np.ndarray, strength: float) -> np.ndarray:
        """About one variable of each row changes, and the share `strength` of the others."""
        domain, rng = self.task.domain, self.rng
        changed = rng.random(rows.shape) < strength
        changed[np.arange(len(rows)), rng.integers(domain.n, size=len(rows))] = True
        one_code = np.where(domain.real, 0, 1 / domain.cardinalities.clip(1))
        steps = rng.normal(size=rows.shape) * np.maximum(max(strength, 0.01), one_code)
        near = domain.from_unit(domain.to_unit(rows) + steps)
        return np.where(changed, np.where(domain.ordered & (strength < 1), near, domain.sample(len(rows), rng)), rows)
