"""`probe` on real and mixed variables: find the blocks, then search each one alone."""

import dataclasses

import numpy as np

from edacore.archive import Best
from edacore.ranking import COST
from edacore.search.base import Export
from edacore.search.reals.cma import Cma
from edacore.search.reals.grouping import Grouping
from edacore.search.reals.keeper import Keeper
from edacore.search.reals.lines import MAX_ROUNDS, Lines
from edacore.task import Task

MAX_LINES = 128  # variables searched in one batch
TOP, STRONG, WEAK, FLOOR = 40.0, 4.0, 0.4, 0.03  # its promise
LARGE_BLOCK = 128  # variables
OPENING_SWEEPS = 12
PATIENCE = 12  # rounds of lines without a gain


class Part:
    """Variables that are searched together while the others stay put: a block by CMA-ES, or single ones by lines."""

    def __init__(self, task: Task, columns: np.ndarray, rng: np.random.Generator, block: bool) -> None:
        self.columns = columns
        self.domain = task.domain.restricted(columns)
        self.cma = Cma(dataclasses.replace(task, domain=self.domain, rank=0), rng) if block else None
        self.left_at: float | None = None  # the cost when it was last visited


class Separating(Keeper):
    """Cooperative coevolution on the blocks that `Grouping` finds.

    Where all the variables interact it still searches along each, since interactions may be weak or monotone.
    """

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self.grouping = Grouping(task.domain, rng)
        self.separable = self.decisive = False
        self.parts: list[Part] = []
        self.turn, self.allowance = -1, 0
        self.lines: Lines | None = None
        self.context = Best(task)  # gives the variables outside the part their values
        self.before = self.context.key  # when the sweep over the parts began
        self.claim, self.patience, self.sweeps = TOP, PATIENCE, 0

    def propose(self, width: int) -> np.ndarray:
        if not self.grouping.done:
            return self.grouping.ask()
        if not self.context and not self.context.add(self.leader.rows, self.leader.values):
            return self.domain.sample(max(width, 4), self.rng)
        if not self.parts:
            self._divide()
        if self.allowance <= 0 and (self.lines is None or self.lines.done):
            self._visit_next()
        part = self.parts[self.turn]
        entries = self.lines.ask(width, self.rng) if self.lines else part.cma.ask(width)  # type: ignore[union-attr]
        rows = self.context.rows.repeat(len(entries), axis=0)
        rows[:, part.columns] = entries
        return rows

    def learn(self, values: np.ndarray) -> None:
        if not self.grouping.done:
            self.grouping.tell(values)
        elif self.parts:
            part = self.parts[self.turn]
            self.context.add(self.rows, values)
            if self.lines:
                self.lines.tell(values)
            elif part.cma:
                part.cma.tell(values)
                part.left_at = self.context.key[1]
                self.allowance -= len(values)

    def _divide(self) -> None:
        blocks = [np.sort(block) for block in self.grouping.blocks]
        self.separable = self.grouping.additive or self.domain.n == 1
        blocks = [block for block in blocks if len(block) > 1 and self.separable]
        singles = np.setdiff1d(np.arange(self.domain.n), np.concatenate([[], *blocks]))
        self.parts = [
            Part(self.task, singles[i : i + MAX_LINES], self.rng, False) for i in range(0, len(singles), MAX_LINES)
        ]
        self.parts += [Part(self.task, block, self.rng, True) for block in blocks]
        # A constraint ties its variables together even where it is a sum. A large block leaves little to gain, and
        # one with bits or choices is not what CMA-ES does best.
        suited = all(len(block) <= 0.75 * self.domain.n and self.domain.ordered[block].all() for block in blocks)
        self.decisive = self.separable and suited and not self.task.n_constraints
        self.claim = TOP if self.decisive else WEAK

    def _visit_next(self) -> None:
        self.turn = (self.turn + 1) % len(self.parts)
        if self.turn == 0:
            self._begin_sweep()
        part, value = self.parts[self.turn], self.context.values[0]
        self.lines = None
        if part.cma is None:
            self.lines = Lines(
                part.domain, self.context.rows[0, part.columns].astype(part.domain.dtype), value, self.patience
            )
            return
        self.allowance = 20 * min(part.domain.n, 50)
        if part.left_at is not None:
            part.cma.shift(value[COST] - part.left_at)

    def _begin_sweep(self) -> None:
        violation, cost = self.context.key
        gained = (violation, cost + 1e-10 * abs(cost)) < self.before
        self.sweeps += 1
        if self.sweeps > 1:
            blocks = self.decisive and self.parts[-1].cma is not None
            early = self.sweeps <= OPENING_SWEEPS  # a block needs some sweeps to catch up with other searches
            self.claim *= 2 if gained and (not self.behind or (blocks and early)) else 0.25
            most = (TOP if early else STRONG) if self.decisive else WEAK
            self.claim = max(min(self.claim, most), STRONG / 2 if blocks else FLOOR)
            self.patience = PATIENCE if gained else min(2 * self.patience, MAX_ROUNDS)
        if not gained or not self.separable:
            self.context.add(self.migrant.rows, self.migrant.values)
        self.before = self.context.key

    def promise(self) -> float:
        # Grouping costs the most where it finds one large block, and so gains nothing.
        sprawling = not self.grouping.done and len(self.grouping.blocks[-1]) > LARGE_BLOCK
        return 0.0 if self.noisy else WEAK if sprawling else self.claim

    def export(self) -> Export:
        export = super().export()
        export.pairs, self.grouping.pairs = np.array(self.grouping.pairs, np.int64).reshape(-1, 2), []
        return export
