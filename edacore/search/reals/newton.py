"""Quasi-Newton descents with restarts, and hops of the discrete variables between them."""

import numpy as np

from edacore import ranking
from edacore.archive import Best
from edacore.continuous.curvature import Curvature
from edacore.ranking import COST
from edacore.search.reals.descent import Descent
from edacore.search.reals.keeper import Keeper
from edacore.task import Task

MAX_HOPS = 64  # variables moved from one point
MAX_OPTIONS = 8
HOP_HOPE, START_HOPE = 0.5, 1e-4  # a hop inherits a curvature, so its forecasts are better
OPENING, LATER = 20.0, 0.25  # its promise


class QuasiNewton(Keeper):
    """Descends on the reals from a random point or a better migrant.

    It then moves one discrete variable at a time and lets the reals follow, so that a move is judged by what the
    reals can make of it.
    """

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.descent: Descent | None = None
        self.home = Best(task)  # the best point since the last start
        self.reached = Best(task)  # by the descent under way
        self.curvature: Curvature | None = None  # at home
        self.hops, self.hop_values = task.no_rows(), task.no_values()  # evaluated, and yet to be descended from
        self.stride = np.zeros(task.domain.n)  # the last hop that paid
        self.surveying = False
        self.starts = 0
        self.visited = self.best.key

    def propose(self, width: int) -> np.ndarray:
        while self.descent is None or self.descent.done:
            self._settle()
            if self.surveying:
                return self._neighbours()
            if len(self.hops):
                rival = self.home.values[0, COST] if self.home.key[0] == 0 else np.inf
                self._begin(Descent(self.domain, self.hops[0], self.hop_values[0], rival, HOP_HOPE, self.curvature))
                self.hops, self.hop_values = self.hops[1:], self.hop_values[1:]
                continue
            self.home, self.curvature = Best(self.task), None
            self.starts += 1
            if not (self.starts % 2 and self.behind and self.migrant.key < self.visited):
                spread = 0.2 if self.starts == 1 else 1.0
                count = max(width, 1 if self.starts == 1 else 10)
                return self.domain.from_unit(0.5 + spread * (self.rng.random((count, self.domain.n)) - 0.5))
            self.visited = self.migrant.key
            self._begin(Descent(self.domain, self.migrant.rows[0], self.migrant.values[0]))
        return self.descent.ask(width)

    def learn(self, values: np.ndarray) -> None:
        if self.descent:
            self.reached.add(self.rows, values)
            self.descent.tell(values)
            self.descent.done |= self.descent.iterations > 100 + 30 * self.domain.n
            return
        order = ranking.order(values)
        if self.surveying:
            self.surveying = False
            self.hops, self.hop_values = self.rows[order], values[order]
        else:
            violation, cost = self.leader.key
            rival = cost if violation == 0 and self.starts > 1 and self.domain.real.all() else np.inf
            self._begin(Descent(self.domain, self.rows[order[0]], values[order[0]], rival, START_HOPE))

    def _begin(self, descent: Descent) -> None:
        self.descent = descent
        self.reached = Best(self.task)
        self.reached.add(descent.row[None], descent.value[None])

    def _settle(self) -> None:
        descent, before, self.descent = self.descent, self.home.rows, None
        if descent and self.home.add(self.reached.rows, self.reached.values):
            self.stride = np.where(self.domain.real, 0, (self.home.rows - before).sum(axis=0) if len(before) else 0)
            self.curvature = descent.curvature
            self.surveying = not self.domain.real.all() and (not len(before) or bool(self.stride.any()))

    def _neighbours(self) -> np.ndarray:
        """Each integer a step up and down, the other options of each choice, and the last hop at twice the length."""
        domain, row = self.domain, self.home.rows[0]
        moves = []
        for column in self.rng.permutation(np.flatnonzero(~domain.real))[:MAX_HOPS]:
            count = domain.cardinalities[column]
            codes = (
                row[column] + np.array([1, -1]) if domain.ordered[column] else self.rng.permutation(count)[:MAX_OPTIONS]
            )
            moves += [(column, code) for code in codes]
        rows = np.tile(row, (len(moves) + 1, 1))
        for moved, (column, code) in zip(rows, moves, strict=False):
            moved[column] = code
        rows[-1] += 2 * self.stride * domain.ordered
        rows = np.unique(np.clip(rows, domain.low, domain.high), axis=0)
        return rows[(rows != row).any(axis=1)]

    def promise(self) -> float:
        """It opens the search, since nothing is quicker where it works, and then keeps a small share."""
        if self.noisy:  # differences would measure nothing else
            return 0.0
        reals = int(np.count_nonzero(self.domain.real))
        opening = 8 * reals**2 + 100
        # CMA-ES moves integers better than hops do, but it is slow along a constraint or from option to option.
        needed = self.task.n_constraints > 0 or not self.domain.ordered.all()
        if self.starts <= 1 and (needed or not self.home):
            share = 1 if self.task.n_constraints else reals / self.domain.n
            return max(OPENING * share**3, needed) if self.spent < opening else 1.0
        return (1.0 if needed else LATER) / (1 + self.spent / (3 * opening))
