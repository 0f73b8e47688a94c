"""Linkage from comparisons: where a move gains at one point and not at another, something between them matters."""

import numpy as np

from edacore.ranking import key
from edacore.search.probing.hunt import Hunt

MAX_GROUP = 12


class Contrast:
    """Tries a move at home and away. If it gains only away, hunts a least set of differences that makes it gain.

    It takes a walker's place, and like one it ends with the best `row` and `value` that it saw.
    """

    caution, misled = 1, False

    def __init__(self, home: np.ndarray, value: np.ndarray, moved: np.ndarray, away: np.ndarray) -> None:
        self.home, self.moved, self.away = home, moved, away
        self.row, self.value, self.start = home, value, key(value)
        self.variable = int((moved != home).argmax())
        self.hunt: Hunt | None = None
        self.group: list[int] = []  # the move's variable and those that it depends on
        self.trials = np.vstack([self._pair(np.flatnonzero(away != home)), moved])

    def ask(self, count: int) -> np.ndarray:
        return self.trials

    def tell(self, values: np.ndarray) -> None:
        keys = [key(value) for value in values]
        if min(keys) < key(self.value):
            best = keys.index(min(keys))
            self.row, self.value = self.trials[best].copy(), values[best].copy()
        gains, self.trials = keys[1] < keys[0] < (np.inf,), self.trials[:0]
        if self.hunt:
            self.hunt.answer(gains)
        elif gains and not keys[2] < self.start:
            self.hunt = Hunt([], np.flatnonzero(self.away != self.home), least=1)
        if not (hunt := self.hunt):
            return
        while hunt.needs_aim:
            hunt.aim(np.ones(len(hunt.pool)), 0.5 if hunt.core else 0.0, 1)
        if hunt.over:
            self.group = [self.variable, *hunt.core]
        elif len(hunt.core) < MAX_GROUP:
            self.trials = self._pair(hunt.trial())

    def pairs(self) -> np.ndarray:
        """The interactions that it has shown."""
        return np.array([(self.variable, other) for other in self.group[1:]], np.int64).reshape(-1, 2)

    def gaining_row(self) -> np.ndarray:
        """Home, with the group as it was where the move gained."""
        return self._pair(np.array(self.group[1:]))[1]

    def _pair(self, changed: np.ndarray) -> np.ndarray:
        """A point between home and away, without and with the move."""
        pair = np.array([self.home, self.moved])
        pair[:, changed] = self.away[changed]
        return pair
