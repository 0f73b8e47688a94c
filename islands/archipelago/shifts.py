"""A stretch of one island's work. How an epoch is cut into shifts changes nothing but its speed."""

import time
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from islands.archipelago.island import LiveIsland
from islands.archipelago.messages import Order, Report
from islands.evaluation.objective import Outcome
from islands.evaluation.receipts import Receipt

LONGEST_SHIFT = 0.25  # seconds; no more of a worker's time than this, and one call, is ever unaccounted for


class Evaluator(Protocol):
    def evaluate(self, rows: np.ndarray, deadline: float) -> Outcome: ...


@dataclass
class Shift:
    island: int
    order: Order | None  # with the first shift of an epoch
    limit: int  # the island's count of evaluations at which to stop
    paid: list[Receipt]  # which it takes first


@dataclass
class Done:
    report: Report
    wanted: np.ndarray | None = None  # the rows that it waits for, if it had no evaluator
    receipts: list[Receipt] = field(default_factory=list)


def run(shift: Shift, island: LiveIsland, evaluator: Evaluator | None = None, seconds: float = 0) -> Done:
    """Take what is paid for, and then evaluate for about `seconds`, or say what is wanted."""
    if shift.order:
        island.begin(shift.order)
    limit = shift.limit
    for receipt in sorted(shift.paid, key=lambda receipt: receipt.first):
        while receipt.first <= island.evaluations < receipt.end and len(rows := island.propose(limit)):
            outcome = receipt.outcome(island.evaluations, rows)
            if not len(outcome.values):
                break
            island.absorb(outcome)
    if evaluator is None:
        wanted = island.propose(limit)
        return Done(island.report(), wanted)
    limit = min([limit, *(receipt.first for receipt in shift.paid if receipt.first > island.evaluations)])
    return Done(island.work(evaluator, limit, seconds))  # type: ignore[arg-type]


class Till:
    """An evaluator that writes one receipt for all that an island buys in a shift."""

    def __init__(self, island: LiveIsland, evaluator: Evaluator) -> None:
        self.island, self.evaluator = island, evaluator
        self.rows: list[np.ndarray] = []
        self.outcomes: list[Outcome] = []
        self.seconds = 0.0

    def evaluate(self, rows: np.ndarray, deadline: float) -> Outcome:
        began = time.monotonic()
        outcome = self.evaluator.evaluate(rows, deadline)
        self.seconds += time.monotonic() - began
        self.rows.append(rows[: len(outcome.values)].copy())  # a search may use its array again
        self.outcomes.append(outcome)
        return outcome

    def receipts(self, with_rows: bool) -> list[Receipt]:
        if not self.rows:
            return []
        rows, values = np.concatenate(self.rows), np.concatenate([outcome.values for outcome in self.outcomes])
        whole = Outcome(values, [fault for outcome in self.outcomes for fault in outcome.faults])
        receipt = Receipt.of(self.island.index, self.island.evaluations - len(rows), rows, whole)
        receipt.rows = rows if with_rows else None
        return [receipt]
