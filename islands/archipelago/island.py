"""An island at work: a search, its memory, and the loop that pays for what the memory lacks."""

import time
from dataclasses import dataclass

import numpy as np

from edacore.archive import archive_for
from edacore.ranking import key
from edacore.search.base import Export, Inbox, Search
from edacore.task import Task
from islands.archipelago.memory import Memory
from islands.archipelago.messages import Order, Report
from islands.archipelago.migration import Emigration, joined
from islands.evaluation.objective import Fault, Objective, Outcome

FIRST_NOISE_TEST = 24  # evaluations; each later test comes after 16 times as many
MAX_CALL_ENTRIES = 2**20  # variables times rows decoded at once
MAX_FAULTS = 1000  # kept in full, per island
# A search runs up a debt by proposing known points, and pays it off by finding new ones.
MAX_DEBT, DEBT_PER_BATCH, CREDIT_PER_POINT = 4096, 8, 64
MAX_BARREN = 2048  # batches in a row without a new point, most of them random


@dataclass
class Batch:
    """Rows on their way to being evaluated, perhaps over several epochs."""

    purpose: str  # "search", "offer" (the search gets them as migrants) or "retest"
    rows: np.ndarray
    slots: list[int]
    unpaid: np.ndarray


class LiveIsland:
    """Its course depends on its orders and on the values, never on how the work is cut into pieces."""

    def __init__(
        self, index: int, search: Search, task: Task, emigration: Emigration, rng: np.random.Generator, target: float
    ) -> None:
        self.index, self.search, self.task, self.emigration, self.rng = index, search, task, emigration, rng
        self.target = (0.0, target)
        self.memory = Memory(task.no_rows(), task.no_values())
        self.archive = archive_for(task)
        self.batch: Batch | None = None
        self.inbox: Inbox | None = None
        self.starts: np.ndarray | None = None
        self.faults: list[Fault] = []
        self.evaluations = self.goal = self.failed = self.took = self.debt = self.barren = 0
        self.width = 1
        self.retest_at = FIRST_NOISE_TEST
        self.noisy = self.met_target = self.exhausted = False

    def begin(self, order: Order) -> None:
        self.goal, self.width, self.starts = self.evaluations + order.grant, order.width, order.starts
        if order.inbox:
            self.noisy |= order.inbox.noisy
            self.inbox = joined(self.inbox, order.inbox, self.task)
        if order.starts is not None:
            self._open("offer", order.starts)

    def work(self, objective: Objective, limit: int, seconds: float) -> Report:
        """Evaluate until `limit` evaluations stand, or for about `seconds`."""
        deadline = time.monotonic() + seconds
        while len(rows := self.propose(limit)):
            outcome = objective.evaluate(rows, deadline)
            self.absorb(outcome)
            if outcome.interrupted or any(fault.fatal for fault in outcome.faults):
                return self.report(outcome.interrupted)
            if time.monotonic() > deadline:
                break
        return self.report()

    # Values may be infinite or huge, and the user may have told NumPy to raise. Only the objective runs under that.
    @np.errstate(all="ignore")
    def propose(self, limit: int) -> np.ndarray:
        """The next rows to pay for; none when it is done. They stay proposed until they are absorbed."""
        while self.evaluations < limit:
            if self.batch:
                return self.batch.unpaid[: min(limit - self.evaluations, 1 + MAX_CALL_ENTRIES // self.task.domain.n)]
            if self.met_target or self.exhausted:
                break
            self._next_batch()
        return self.task.no_rows()

    @np.errstate(all="ignore")
    def absorb(self, outcome: Outcome) -> None:
        """Take the values of the first rows proposed."""
        batch, values = self.batch, outcome.values
        assert batch
        if batch.purpose == "retest":
            self._judge_noise(values)
        else:
            first = len(self.memory.slots) - len(batch.unpaid)
            self.memory.values[first : first + len(values)] = values
        self.evaluations += len(values)
        if self.archive.add(batch.unpaid[: len(values)], values):
            self.met_target = self.task.n_objectives == 1 and key(self.archive.values[0]) <= self.target
        if outcome.faults:
            room = max(MAX_FAULTS - self.failed, 0)
            self.faults += outcome.faults[:room] + [fault for fault in outcome.faults[room:] if fault.fatal][:1]
            self.failed += len(outcome.faults)
        if len(values) < len(batch.unpaid):
            batch.unpaid = batch.unpaid[len(values) :]
        else:
            self._close(batch, values.copy() if len(values) == len(batch.rows) else None)

    def report(self, interrupted: bool = False) -> Report:
        spent = self.evaluations == self.goal and not interrupted
        faults, self.faults = self.faults, []
        return Report(
            self.index,
            self.evaluations,
            self.archive.rows,
            self.archive.values,
            self.failed,
            faults,
            self.took,
            self.noisy,
            reached=self.met_target and (spent or not self.batch),
            exhausted=self.exhausted,
            interrupted=interrupted,
            export=self._export() if spent else None,
        )

    def _next_batch(self) -> None:
        if self.inbox:
            inbox, self.inbox = self.inbox, None
            inbox.noisy, inbox.replace = self.noisy, self.emigration.exchange.replace
            if len(inbox.rows):
                self.took += self.memory.learn(inbox.rows, inbox.values)
            self.search.receive(inbox)
        if self.evaluations >= self.retest_at and len(self.archive.rows) and not self.noisy:
            self.retest_at = 16 * self.evaluations
            self.batch = Batch("retest", self.archive.rows[:1], [], self.archive.rows[:1])
        elif self.debt > MAX_DEBT:  # the search is going round in circles, so look elsewhere
            self._open("offer", self.task.domain.sample(max(self.width, 64), self.rng))
        else:
            self._open("search", self.search.ask(self.width))

    def _open(self, purpose: str, rows: np.ndarray) -> None:
        if self.noisy:
            self.memory.slots.clear()
        slots, unpaid = self.memory.reserve(rows)
        self.debt = max(self.debt + DEBT_PER_BATCH + len(rows) - CREDIT_PER_POINT * len(unpaid), 0)
        self.debt = min(self.debt, MAX_DEBT + 1)
        self.barren = 0 if len(unpaid) else self.barren + 1
        self.batch = Batch(purpose, rows, slots, unpaid)
        if not len(unpaid):
            self._close(self.batch)

    def _close(self, batch: Batch, values: np.ndarray | None = None) -> None:
        """Without `values`, they are taken from the memory."""
        self.batch = None
        if batch.purpose == "retest":
            return
        if values is None:
            values = self.memory.values.take(batch.slots, axis=0)
        domain = self.task.domain
        # Reals cannot be counted off, but between close bounds there are only a few.
        drained = self.barren > MAX_BARREN and domain.real.any()
        self.exhausted = bool(drained or (len(self.memory.slots) >= domain.size and not self.noisy))
        if batch.purpose == "search":
            self.search.tell(values)
        else:
            self.inbox = joined(self.inbox, Inbox(batch.rows, values), self.task)

    def _judge_noise(self, again: np.ndarray) -> None:
        # A vectorized objective may round differently in another batch, which is not noise.
        if np.isfinite(again).all() and not np.allclose(self.archive.values[:1], again, rtol=1e-12, atol=0):
            self.noisy = True
            self.inbox = joined(self.inbox, Inbox(self.task.no_rows(), self.task.no_values()), self.task)

    @np.errstate(all="ignore")
    def _export(self) -> Export:
        export = self.search.export()
        if self.starts is not None:
            assert self.inbox
            export.rows, export.values = self.inbox.rows, self.inbox.values
            return export
        return self.emigration.choose(export, self.task, self.rng)
