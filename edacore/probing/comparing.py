"""Linkage from comparisons, and iterated local search on it. Only the order of values matters here.

Where a move is no gain at one point and a gain at another, its variable interacts with something between the two.
"""

import os
import numpy as np

from edacore.probing.hunt import Hunt
from edacore.ranking import key
from edacore.search.base import Task
from edacore.search.climbing import Climb, Moves
from edacore.search.walker import Walker
from edacore.search.walking import Walking

MAX_GROUP = 12
STALE = float(
    os.environ.get("ST", 30)
)  # evaluations per move without a gain, after which a large kick is kept whatever it gives
CP = float(os.environ.get("CP", 15))
CK = float(os.environ.get("CK", 3))
CY = float(os.environ.get("CY", 100))


class Contrast(Walker):
    """Tries a move at home and at another point. If it gains only there, finds a least set of differences to blame."""

    def __init__(self, home: np.ndarray, value: np.ndarray, moved: np.ndarray, away: np.ndarray) -> None:
        super().__init__(home, value, len(value))
        self.variable = int((moved != home).argmax())
        self.moved, self.away = moved, away
        self.hunt: Hunt | None = None
        self.group: list[int] = []
        self.trials = np.array([away, self._with_move(away), moved])

    def _with_move(self, row: np.ndarray) -> np.ndarray:
        row = row.copy()
        row[self.variable] = self.moved[self.variable]
        return row

    def ask(self, count: int) -> np.ndarray:
        return self.trials

    def tell(self, values: np.ndarray) -> None:
        keys = [key(value) for value in values]
        at_home = len(keys) == 3 and keys[2] < self.start
        if min(keys) < key(self.value):
            self.row, self.value = self.trials[keys.index(min(keys))].copy(), values[keys.index(min(keys))].copy()
        gains, self.trials = keys[1] < keys[0] < (np.inf,), self.trials[:0]
        if self.hunt:
            self.hunt.answer(gains)
        elif gains and not at_home:
            self.hunt = Hunt([], np.flatnonzero(self.away != self.anchor), least=1)
        if not (hunt := self.hunt):
            return
        while not hunt.aimed and not hunt.over:
            hunt.aim(np.ones(len(hunt.pool)), 0.5 if hunt.core else 0.0, 1)
        if hunt.over:
            self.group = [self.variable, *hunt.core]
        elif len(hunt.core) < MAX_GROUP:
            between, changed = self.anchor.copy(), hunt.trial()
            between[changed] = self.away[changed]
            self.trials = np.array([between, self._with_move(between)])

    def _vary(self, trials): ...
    def _learn(self, verdict, losses): ...


class Comparing(Walking):
    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__()
        self.task, self.rng, self.moves = task, rng, Moves(task.domain)
        self.graph = np.zeros((0, 0), bool)  # made on first use: it is large, and a search is sent to its actor
        self.edges = 0
        self.pairs: list[tuple[int, int]] = []  # news for the owner to take
        self.home = task.domain.sample(1, rng)[0]
        self.value = np.full(task.no_values().shape[1], np.inf)
        self.losses = np.full(len(self.moves), -np.inf)  # of each move, at or near home
        self.kicks: list[np.ndarray] = []
        self.climbed = False
        self.record = key(self.value)
        self.gained_at = self.record_at = self.contrast_spent = self.contrast_found_at = self.contrasts = 0

    @property
    def dense(self) -> bool:
        n = self.task.domain.n
        return 2 * self.edges > n * min(n / 5, 32)

    @property
    def promise(self) -> float:
        idle = (self.spent - self.record_at) / (CP * len(self.moves))
        return CK / (1 + CK * idle * idle) + 0.15

    def link(self, pairs: np.ndarray) -> list[tuple[int, int]]:
        """Note interactions, and return those that are new."""
        if not len(self.graph):
            self.graph = np.eye(self.task.domain.n, dtype=bool)
        new = pairs[~self.graph[pairs[:, 0], pairs[:, 1]]]
        self.graph[new[:, 0], new[:, 1]] = self.graph[new[:, 1], new[:, 0]] = True
        self.edges += len(new)
        return new.tolist()

    def offer(self, row: np.ndarray, value: np.ndarray) -> None:
        """Move home to a point that beats all that this search has had."""
        if key(value) < self.record:
            self.home, self.value, self.record, self.gained_at = row.copy(), value.copy(), key(value), self.spent

    def _after(self, lane: int, walker: Walker | None) -> Walker:
        if walker is not None:
            self._take(walker)
        count, columns = len(self.moves), len(self.value)
        if not self.climbed or self.value[0] == np.inf:
            known = self.value[0] < np.inf and lane == 0
            start = self.home if known else self.task.domain.sample(1, self.rng)[0]
            return Climb(self.moves, start, self.value if known else None, columns, self.rng.permutation(count))
        self.link(np.zeros((0, 2), np.int64))
        drought = self.contrast_spent - self.contrast_found_at
        share = 0 if self.dense else 0.7 if drought < CY else 0.05 + 0.65 * CY / drought
        if not self.kicks and self.contrast_budget() < share:
            return self._contrast()
        if self.spent - self.gained_at > STALE * count:
            self.gained_at, self.value = self.spent, np.full(columns, np.inf)
            return Climb(
                self.moves,
                self._changed(self.rng.random(len(self.home)) < 0.3),
                None,
                columns,
                self.rng.permutation(count),
            )
        start = self.kicks.pop() if self.kicks else self._kick()
        kicked = start != self.home
        near = np.ones(len(start), bool) if self.dense else self.graph[kicked].any(axis=0)
        queue = self.rng.permutation(np.flatnonzero(near[self.moves.variables]))
        queue = queue[kicked[self.moves.variables[queue]].argsort(kind="stable")]  # undoing the kick comes last
        return Climb(self.moves, start, None, columns, queue, graph=None if self.dense else self.graph)

    def contrast_budget(self) -> float:
        self.rate = getattr(self, "rate", 0.0)
        return self.recent_contrast / max(self.recent_all, 1)

    recent_contrast = recent_all = 0.0

    def tell(self, values: np.ndarray) -> None:
        contrasting = sum(n for w, n in zip(self.walkers, self.asked, strict=False) if isinstance(w, Contrast))
        self.contrast_spent += contrasting
        fade = 1 - len(values) / (len(values) + 200)
        self.recent_contrast = self.recent_contrast * fade + contrasting
        self.recent_all = self.recent_all * fade + len(values)
        super().tell(values)

    def _take(self, walker: Walker) -> None:
        self.climbed = True
        if isinstance(walker, Contrast) and walker.group:
            group = walker.group
            if new := self.link(np.array([(a, b) for k, a in enumerate(group) for b in group[:k]])):
                self.pairs += new
                self.contrast_found_at = self.contrast_spent
                kick = self.home.copy()
                kick[group[1:]], kick[group[0]] = walker.away[group[1:]], walker.moved[group[0]]
                if len(group) > 2 and (kick != self.home).any():
                    self.kicks.append(kick)
        if key(walker.value) <= key(self.value):
            if key(walker.value) < key(self.value):
                self.gained_at = self.spent
            if key(walker.value) < self.record:
                self.record, self.record_at = key(walker.value), self.spent
            self.home, self.value = walker.row, walker.value

    def _changed(self, where: np.ndarray) -> np.ndarray:
        """Home, with other values at random in these places."""
        row, sizes = self.home.copy(), self.task.domain.cardinalities[where]
        row[where] = (row[where] + 1 + (self.rng.random(len(sizes)) * (sizes - 1)).astype(np.int64)) % sizes
        return row

    def _contrast(self) -> Contrast:
        n = len(self.home)
        self.contrasts += 1
        variable = int(self.rng.integers(n))
        where = self.rng.random(n) < self.rng.random()
        where &= ~self.graph[variable]  # with its known neighbours as they are, any reversal is news
        return Contrast(self.home, self.value, self._changed(np.arange(n) == variable), self._changed(where))

    def _kick(self) -> np.ndarray:
        n = len(self.home)
        centre = int(self.rng.integers(n))
        near = np.flatnonzero(self.graph[centre])
        where = np.zeros(n, bool)
        where[centre] = True
        if self.dense or len(near) == 1:
            where[self.rng.integers(n, size=1 + int(self.rng.integers(3)))] = True
        else:
            where[self.rng.permutation(near)[: 1 + int(self.rng.integers(min(len(near), 8)))]] = True
        return self._changed(where)
