"""An island whose evaluations are made by the caller, in any order."""

import sys
from dataclasses import replace

import numpy as np

from edacore.archive import archive_for
from edacore.search.base import Inbox
from islands.archipelago.island import MAX_FAULTS, LiveIsland
from islands.archipelago.memory import keys_of
from islands.archipelago.messages import Report
from islands.archipelago.migration import joined
from islands.evaluation.objective import Fault, Outcome


class Lane:
    """It keeps books of its own, since it also pays for surplus points, and takes known ones for nothing."""

    def __init__(self, island: LiveIsland) -> None:
        self.island = island
        self.keys: list[bytes] = []  # of the rows that the island waits for
        self.rows, self.values = island.task.no_rows(), island.task.no_values()
        self.handed = self.missing = 0  # of those rows
        self.insists = False  # on new values, even of known rows
        self.fullness = 1.0  # of its last batch, against the width that was wanted
        self.grant = self.credit = 0  # of this epoch, and what is left of it
        self.archive = archive_for(island.task)
        self.faults: list[Fault] = []
        self.paid = self.failed = 0
        self.active = False  # in this epoch

    def has_row(self, width: int) -> bool:
        """Whether a row is ready to be handed out, after a step of the island if one is due."""
        if self.handed == len(self.keys) and not self.missing:
            self.settle()
            island = self.island
            island.width = width
            self.rows = island.propose(sys.maxsize)
            self.keys = keys_of(self.rows) if len(self.rows) else []
            self.values, self.missing = np.empty((len(self.keys), self.values.shape[1])), len(self.keys)
            self.insists = island.noisy or bool(island.batch and island.batch.purpose == "retest")
            self.fullness = min(len(self.keys) / width, 1.0)
        return self.handed < len(self.keys)

    def fill(self, at: int, value: np.ndarray) -> None:
        self.values[at] = value
        self.missing -= 1

    def settle(self) -> None:
        """Give the island its values, if they are all there."""
        if self.keys and not self.missing:
            self.island.absorb(Outcome(self.values, []))
            self.keys, self.handed, self.active = [], 0, True

    def pay(self, rows: np.ndarray, values: np.ndarray, faults: list[Fault]) -> None:
        self.archive.add(rows, values)
        self.faults += faults[: max(MAX_FAULTS - self.failed, 0)]
        self.paid, self.failed, self.active = self.paid + len(rows), self.failed + len(faults), True

    def deliver(self, rows: np.ndarray, values: np.ndarray) -> None:
        self.island.inbox = joined(self.island.inbox, Inbox(rows.copy(), values.copy()), self.island.task)

    def report(self, with_export: bool) -> Report:
        island = self.island
        island.goal = island.evaluations if with_export else -1  # an epoch ends wherever each island stands
        faults, self.faults = self.faults, []
        books = {"evaluations": self.paid, "rows": self.archive.rows, "values": self.archive.values}
        return replace(island.report(), failed=self.failed, faults=faults, **books)  # type: ignore[arg-type]
