"""Costly evaluations, which the driver hands to workers one small chunk at a time."""

import collections
import functools
import math
import time
from dataclasses import dataclass

import numpy as np

from islands.archipelago.shifts import LONGEST_SHIFT
from islands.driving.driver import Driver
from islands.evaluation.command import Command
from islands.evaluation.objective import Objective, Outcome, timed_out
from islands.evaluation.receipts import Receipt
from islands.runtimes.workers import Call, Loss, Worker, Workers

COSTLY = 0.02  # seconds of one evaluation, beside which a trip through the driver is small
CRASHES, LOSSES = 3, 10  # of a point's process, or of that or its node, before the point counts as failed
COMMAND_GRACE = 5.0  # seconds: a command keeps its own timeout, which spares the worker
SLOWEST_WARM_UP = 5.0  # seconds


class Cost:
    """Seconds per evaluation, lately."""

    def __init__(self) -> None:
        self.seconds = self.count = 0.0
        self.warm: set[Worker] = set()

    def note(self, worker: Worker, seconds: float, count: int) -> None:
        """A worker's first call may import or compile, and is left out."""
        if worker in self.warm or seconds > SLOWEST_WARM_UP:
            self.seconds, self.count = 0.8 * self.seconds + seconds, 0.8 * self.count + count
        else:
            self.warm = {other for other in self.warm if not other.lost} | {worker}

    @property
    def each(self) -> float | None:
        return max(self.seconds / self.count, 1e-9) if self.count else None


@dataclass
class Chunk:
    island: int
    first: int
    rows: np.ndarray
    crashes: int = 0
    losses: int = 0

    def part(self, start: int, end: int | None = None) -> "Chunk":
        return Chunk(self.island, self.first + start, self.rows[start:end], self.crashes, self.losses)


class FanOut:
    def __init__(self, driver: Driver, objective: Objective, workers: Workers) -> None:
        self.driver, self.objective, self.workers = driver, objective, workers
        self.queues: dict[int, collections.deque[Chunk]] = {}  # by island; none is empty
        self.flying: collections.Counter[int] = collections.Counter()
        self.sizes: dict[int, int] = {}  # of each island's present batch
        self.cost = Cost()
        self.timeout = driver.settings.timeout

    def occupies(self, island: int) -> bool:
        return island in self.queues or self.flying[island] > 0

    def demand(self) -> int:
        """How many workers the rows at hand could keep busy."""
        chunks = (chunk for queue in self.queues.values() for chunk in queue)
        return self.flying.total() + sum(1 if self.objective.vectorized else len(chunk.rows) for chunk in chunks)

    def want(self, island: int, first: int, rows: np.ndarray) -> None:
        """Queue those of an island's next rows that nobody has paid for."""
        unpaid, loose = np.ones(len(rows) + 2, bool), self.driver.course.loose[island]
        unpaid[[0, -1]], self.sizes[island] = False, len(rows)
        for receipt in [receipt for receipt in loose if receipt.first < first + len(rows)]:
            start, end = max(receipt.first - first, 0), min(receipt.end - first, len(rows))
            if len(receipt.outcome(first + start, rows[start:]).values) == end - start:
                unpaid[1 + start : 1 + end] = False
            else:  # of another course than the island has taken
                loose[:] = [other for other in loose if other is not receipt]
        for start, end in np.flatnonzero(np.diff(unpaid)).reshape(-1, 2).tolist():
            self.queues.setdefault(island, collections.deque()).append(Chunk(island, first + start, rows[start:end]))

    def dispatch(self, idle: list[Worker], slots: int) -> None:
        """The island with the most batches left goes first: the others fill in while it waits for a straggler."""
        for worker in idle:
            if not self.queues or self.workers.evaluating >= slots:
                return
            island = max(self.queues, key=lambda island: self.driver.course.remaining(island) / self.sizes[island])
            queue = self.queues[island]
            chunk = queue.popleft()
            size = self._size(chunk, slots)
            if size < len(chunk.rows):
                queue.appendleft(chunk.part(size))
            if not queue:
                del self.queues[island]
            self._send(worker, chunk.part(0, size))

    def _size(self, chunk: Chunk, slots: int) -> int:
        if self.objective.vectorized:  # another shape might round otherwise
            return len(chunk.rows)
        if self.timeout or chunk.losses or self.cost.each is None:  # so that the point at fault is known
            return 1
        return max(min(int(COSTLY / self.cost.each), math.ceil(len(chunk.rows) / slots)), 1)

    def _send(self, worker: Worker, chunk: Chunk) -> None:
        self.flying[chunk.island] += 1
        answered, failed = functools.partial(self._answered, worker, chunk), functools.partial(self._failed, chunk)
        call = Call([worker], answered, failed, len(chunk.rows) if self.objective.vectorized else 1)
        if self.timeout:
            grace = COMMAND_GRACE if isinstance(self.objective.function, Command) else 0
            call.deadline = time.monotonic() + self.timeout * len(chunk.rows) + grace
        self.workers.call(call, "evaluate", chunk.rows, LONGEST_SHIFT)

    def _answered(self, worker: Worker, chunk: Chunk, answer: tuple[Outcome, float]) -> None:
        outcome, seconds = answer
        self.flying[chunk.island] -= 1
        self.cost.note(worker, seconds, len(outcome.values))
        self.driver.interrupts.heard |= outcome.interrupted
        if len(outcome.values) < len(chunk.rows):
            self._retry(chunk.part(len(outcome.values)))
        if len(outcome.values):
            self._pay(chunk, outcome)

    def _failed(self, chunk: Chunk, loss: Loss) -> None:
        self.flying[chunk.island] -= 1
        if loss.cause == "timeout":
            assert self.timeout
            return self._pay(chunk, self.objective.failure(chunk.rows, timed_out(self.timeout * len(chunk.rows))))
        chunk.losses += loss.calls > 0
        if loss.calls and (len(chunk.rows) == 1 or self.objective.vectorized):
            chunk.crashes += loss.cause == "crash"
            if chunk.crashes >= CRASHES or chunk.losses >= LOSSES:
                error = f"the objective killed its process: the worker died in each of {chunk.losses} tries"
                return self._pay(chunk, self.objective.failure(chunk.rows, error, loss.details))
        self.driver.course.repeated += loss.calls
        return self._retry(chunk)

    def _retry(self, chunk: Chunk) -> None:
        self.queues.setdefault(chunk.island, collections.deque()).appendleft(chunk)

    def _pay(self, chunk: Chunk, outcome: Outcome) -> None:
        self.driver.pay(Receipt.of(chunk.island, chunk.first, chunk.rows, outcome))
