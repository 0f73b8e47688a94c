"""What runs inside an actor: the objective, some islands, or the coordinator."""

import math
import mmap
import os
import pickle
import time
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np
import ray

from islands.island import LiveIsland
from islands.messages import Plan, Report
from islands.objective import Objective, Outcome
from islands.receipts import Receipt
from islands.runtimes import shifts
from islands.runtimes.inline import one_blas_thread
from islands.runtimes.shifts import Done, Shift

CALL_SECONDS = 0.0005  # about what it costs to hand rows to another actor and get their values back


@dataclass
class Arrival:
    """An island or the coordinator, as a snapshot and all that has happened to it since."""

    snapshot: bytes
    log: list[Any]
    report: Report | None = None  # an island's latest


@dataclass
class Worked:
    done: Done
    seconds: float  # in all
    calls: int = 0  # batches handed to the objective
    rows: int = 0
    paying: float = 0  # seconds in the objective, over all workers


class HelperLost(Exception):
    pass


class Resident:
    def __init__(self, parcel: bytes, tally: tuple[str, int], node: str | None) -> None:
        objective = pickle.loads(parcel).open(ray.get_runtime_context().get_temp_dir())
        path, place = tally
        self.tallied = os.path.exists(path)
        if self.tallied:
            with open(path, "r+b") as file:
                objective = replace(objective, tally=memoryview(mmap.mmap(file.fileno(), 0)).cast("q")[place:])
        self.objective: Objective = replace(objective, node=node)
        self.islands: dict[int, LiveIsland] = {}
        one_blas_thread()

    def answer(self, method: str, message: bytes, helpers: list[Any]) -> bytes | None:
        """Messages are pickles of our own making, since Ray would hand arrays over read-only."""
        self.helpers = helpers
        try:
            return cloudpickle.dumps(getattr(self, method)(*pickle.loads(message)))
        except HelperLost:
            return None

    def evaluate(self, rows: np.ndarray, seconds: float) -> tuple[Outcome, float]:
        began = time.monotonic()
        return self.objective.evaluate(rows, began + seconds), time.monotonic() - began

    def apply(self, function: Any, *arguments: Any) -> Any:
        """For a study, whose actors make whole runs."""
        return function(self.objective, *arguments)

    def step(self, arrivals: dict[int, Arrival], todo: list[Shift]) -> list[Worked]:
        """Have islands take their receipts and say what they want next."""
        self._admit(arrivals)
        worked = []
        for shift in todo:
            began = time.monotonic()
            worked.append(Worked(shifts.run(shift, self.islands[shift.island]), time.monotonic() - began))
        return worked

    def work(
        self, arrivals: dict[int, Arrival], todo: list[Shift], seconds: float, cost: float, with_rows: bool
    ) -> list[Worked]:
        """Have islands call the objective here, one after another, for about `seconds` in all."""
        self._admit(arrivals)
        deadline, worked = time.monotonic() + seconds, []
        for shift in todo:
            island, began = self.islands[shift.island], time.monotonic()
            crew = Crew(island, self.objective, self.helpers, cost)
            till = shifts.Till(island, crew if self.helpers else self.objective)
            done = shifts.run(shift, island, till, deadline - began)
            done.receipts = till.receipts(with_rows) + crew.receipts
            rows, paying = sum(map(len, till.rows)), crew.seconds or till.seconds
            worked.append(Worked(done, time.monotonic() - began, len(till.rows), rows, paying))
            if time.monotonic() > deadline or done.report.interrupted or any(f.fatal for f in done.report.faults):
                break
        return worked

    def snapshots(self, arrivals: dict[int, Arrival], islands: list[int]) -> list[bytes]:
        self._admit(arrivals)
        self.islands = {number: self.islands[number] for number in islands}
        return [cloudpickle.dumps(island) for island in self.islands.values()]

    def merge(self, arrival: Arrival | None, reports: bytes) -> Plan:
        self._seat(arrival)
        return self.coordinator.merge(pickle.loads(reports))

    def snapshot(self, arrival: Arrival | None) -> bytes:
        self._seat(arrival)
        return cloudpickle.dumps(self.coordinator)

    def _seat(self, arrival: Arrival | None) -> None:
        if arrival:
            self.coordinator = pickle.loads(arrival.snapshot)
            for reports in arrival.log:
                self.coordinator.merge(pickle.loads(reports))

    def _admit(self, arrivals: dict[int, Arrival]) -> None:
        for number, arrival in arrivals.items():
            island = self.islands[number] = pickle.loads(arrival.snapshot)
            for shift in arrival.log:
                shifts.run(shift, island)
                if island.evaluations < shift.limit:  # this processor rounds otherwise: keep the books, at least
                    assert arrival.report
                    island.evaluations, island.failed = shift.limit, arrival.report.failed
                    island.archive.add(arrival.report.rows, arrival.report.values)


class Crew:
    """An evaluator that shares each batch with idle actors, directly, which saves the trips through the driver."""

    def __init__(self, island: LiveIsland, objective: Objective, helpers: list[Any], cost: float) -> None:
        self.island, self.objective, self.helpers, self.cost = island, objective, helpers, cost
        self.receipts: list[Receipt] = []  # of parts that lie beyond one that broke off
        self.seconds = 0.0

    def evaluate(self, rows: np.ndarray, deadline: float) -> Outcome:
        own, *theirs = self._parts(rows)
        seconds = (
            shifts.LONGEST_SHIFT
        )  # so a part breaks off only past the deadline or at a fatal fault: the shift ends
        calls = zip(self.helpers, theirs, strict=False)
        answers = [helper.answer.remote("evaluate", pickle.dumps((part, seconds)), []) for helper, part in calls]
        began = time.monotonic()
        whole = self.objective.evaluate(own, began + seconds)
        self.seconds += time.monotonic() - began
        try:
            replies = ray.get(answers) if answers else []
        except ray.exceptions.RayError:
            raise HelperLost from None
        at = len(own)
        for part, (outcome, spent) in zip(theirs, map(pickle.loads, replies), strict=True):
            self.seconds += spent
            if len(whole.values) == at:
                whole.values, whole.faults = (
                    np.concatenate([whole.values, outcome.values]),
                    whole.faults + outcome.faults,
                )
            else:
                self.receipts.append(Receipt.of(self.island.index, self.island.evaluations + at, part, outcome))
            whole.interrupted |= outcome.interrupted
            at += len(part)
        return whole

    def _parts(self, rows: np.ndarray) -> list[np.ndarray]:
        """The first is the island's own, and larger by what a call costs."""
        lead = CALL_SECONDS / self.cost  # in rows
        rows = rows[: (1 + len(self.helpers)) * math.ceil(shifts.LONGEST_SHIFT / 2 / self.cost)]
        count = min(len(self.helpers), int(len(rows) / max(lead, 1)) - 1, int(math.sqrt(4 * len(rows) / lead)))
        if count < 1:
            return [rows]
        own = min(max(round((len(rows) + count * lead) / (count + 1)), 1), len(rows) - count)
        return [rows[:own], *np.array_split(rows[own:], count)]
