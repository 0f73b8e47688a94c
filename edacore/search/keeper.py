"""What the searches on real variables share: their best row, and the best migrant."""

import dataclasses
from abc import abstractmethod

import numpy as np

from edacore import ranking
from edacore.domain import Domain
from edacore.search.base import Export, Inbox, Search, Task


def restricted(domain: Domain, columns: np.ndarray) -> Domain:
    return Domain(*(getattr(domain, field.name)[columns] for field in dataclasses.fields(Domain)))


class Best:
    """The best row offered so far."""

    def __init__(self, task: Task) -> None:
        self.rows, self.values = task.no_rows(), task.no_values()
        self.key = (np.inf, np.inf)

    def __bool__(self) -> bool:
        return bool(len(self.rows))

    def offer(self, rows: np.ndarray, values: np.ndarray) -> bool:
        """Whether one of the rows took over. A failed point never does."""
        if not len(rows):
            return False
        first = ranking.order(values)[0] if len(rows) > 1 else 0
        key = ranking.key(values[first])
        if key >= self.key:
            return False
        self.rows, self.values, self.key = rows[first : first + 1].copy(), values[first : first + 1].copy(), key
        return True

    def shift(self, change: float) -> None:
        self.values[:, ranking.COST] += change
        self.key = (self.key[0], self.key[1] + change)


class Keeper(Search):
    """Keeps a migrant aside as a place to start from, so that it cannot disturb a search under way."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, self.domain, self.rng = task, task.domain, rng
        self.best, self.migrant = Best(task), Best(task)
        self.rows = task.no_rows()
        self.spent, self.noisy = 0, False
        self.filled = 1.0  # the recent share of `width` that its batches have had

    @abstractmethod
    def propose(self, width: int) -> np.ndarray: ...

    @abstractmethod
    def learn(self, values: np.ndarray) -> None: ...

    def promise(self) -> float:
        return 1.0

    # Values may be infinite or huge. What overflows is caught where it is used, so a warning would only be noise.
    @np.errstate(all="ignore")
    def ask(self, width: int) -> np.ndarray:
        self.rows = self.propose(width)
        self.filled += (min(1, len(self.rows) / width) - self.filled) / 4
        return self.rows

    @np.errstate(all="ignore")
    def tell(self, values: np.ndarray) -> None:
        self.spent += len(values)
        self.best.offer(self.rows, values)
        self.learn(values)

    def export(self) -> Export:
        """Narrow batches would leave workers idle, so they lower its promise."""
        return Export(self.best.rows, self.best.values, promise=self.promise() * self.filled**3)

    def receive(self, inbox: Inbox) -> None:
        self.migrant.offer(inbox.rows, inbox.values)
        self.noisy |= inbox.noisy

    @property
    def behind(self) -> bool:
        """Whether a migrant is better than anything that this search has found."""
        return self.migrant.key < self.best.key

    @property
    def leader(self) -> Best:
        return self.migrant if self.behind else self.best
