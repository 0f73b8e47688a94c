"""One solution that is improved by trials, several at a time.

With one trial a batch this is the usual sequential method. With more, the trials that succeed are laid over one
another, and the next batch is built on that overlay while its own value is being found.
"""

from abc import ABC, abstractmethod

import numpy as np

from edacore.kernels import kernel
from edacore.ranking import key

STAYED, MOVED, OVERLAID, MISLED = range(4)


class Walker(ABC):
    takes_ties = False

    def __init__(self, row: np.ndarray, value: np.ndarray | None, columns: int) -> None:
        self.row = row.copy()
        self.value = np.full(columns, np.inf) if value is None else value.copy()
        self.start = key(self.value)
        self.anchor = row.copy()  # the trials are changes to this
        self.unvalued = value is None  # the anchor is evaluated at the head of the next batch
        self.trials = row[None]
        self.misled = False  # in the last batch

    @property
    def improved(self) -> bool:
        return key(self.value) < self.start

    def ask(self, count: int) -> np.ndarray:
        """Up to `count` rows; none when the walk is over."""
        head = int(self.unvalued)
        trials = np.empty((count, len(self.row)), np.uint8)
        trials[:] = self.anchor
        self.trials = trials[: head + self._vary(trials[head:])]
        return self.trials

    def tell(self, values: np.ndarray) -> None:
        losses = np.empty(len(values) - self.unvalued)
        verdict = _settle(
            self.row, self.value, self.anchor, self.unvalued, self.trials, values, self.takes_ties, losses
        )
        self.unvalued = verdict == OVERLAID
        self.misled = verdict == MISLED
        self._learn(verdict, losses)

    @abstractmethod
    def _vary(self, trials: np.ndarray) -> int:
        """Change the first of these copies of the anchor into trials, and return how many."""

    @abstractmethod
    def _learn(self, verdict: int, losses: np.ndarray) -> None:
        """`losses` says how much worse than the anchor each trial was."""


@kernel
def _loss(value: np.ndarray, reference: np.ndarray) -> float:
    column = 0 if value[0] != reference[0] else 1
    if value[column] == reference[column]:
        return 0.0
    return (value[column] - reference[column]) * (1e100 if column == 0 else 1.0)


@kernel
def _settle(
    row: np.ndarray,
    value: np.ndarray,
    anchor: np.ndarray,
    unvalued: bool,
    trials: np.ndarray,
    values: np.ndarray,
    ties: bool,
    losses: np.ndarray,
) -> int:
    head = 1 if unvalued else 0
    misled = unvalued and _loss(values[0], value) > 0
    successes, best = 0, -1
    for t in range(len(trials)):
        if t >= head:
            losses[t - head] = _loss(values[t], values[0] if unvalued else value)
            successes += losses[t - head] < 0 or (ties and losses[t - head] == 0)
        against = _loss(values[t], value if best < 0 else values[best])
        if against < 0 or (against == 0 and (ties or t < head)):
            best = t
    overlay = successes > 1 and not misled
    for i in range(len(row)):
        if best >= 0:
            row[i] = trials[best, i]
        if not overlay or row[i] != anchor[i]:
            anchor[i] = row[i]
        else:
            for t in range(head, len(trials)):
                if trials[t, i] != row[i] and (losses[t - head] < 0 or (ties and losses[t - head] == 0)):
                    anchor[i] = trials[t, i]
    for column in range(len(value) if best >= 0 else 0):
        value[column] = values[best, column]
    return MISLED if misled else OVERLAID if overlay else MOVED if successes else STAYED
