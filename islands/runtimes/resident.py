"""What runs inside a worker's actor: the objective, and perhaps some islands."""

import mmap
import os
import pickle
import time
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np
import ray

from edacore.threads import one_blas_thread
from islands.archipelago import shifts
from islands.archipelago.island import LiveIsland
from islands.archipelago.messages import Report
from islands.archipelago.shifts import Done, Shift
from islands.evaluation.objective import Objective, Outcome
from islands.runtimes.crew import Crew, HelperLost, serve
from islands.runtimes.watched import WatchedCrew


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
    hung: tuple[int, ...] = ()  # helpers whose call has overrun


class Answering:
    tallied = False

    def answer(self, method: str, message: bytes, helpers: list[Any]) -> bytes | None:
        """Messages are pickles of our own making, since Ray would hand arrays over read-only."""
        self.helpers = helpers
        try:
            with one_blas_thread():
                return cloudpickle.dumps(getattr(self, method)(*pickle.loads(message)))
        except HelperLost:
            return None


class Resident(Answering):
    def __init__(self, parcel: bytes, tally: tuple[str, int], node: str | None) -> None:
        objective = pickle.loads(parcel).open(ray.get_runtime_context().get_temp_dir())
        path, place = tally
        self.tallied = os.access(path, os.W_OK)
        if self.tallied:
            with open(path, "r+b") as file:
                objective = replace(objective, tally=memoryview(mmap.mmap(file.fileno(), 0)).cast("q")[place:])
        self.objective: Objective = replace(objective, node=node)
        self.islands: dict[int, LiveIsland] = {}

    def evaluate(self, rows: np.ndarray, seconds: float) -> tuple[Outcome, float]:
        return self.objective.timed(rows, seconds)

    def serve(self, address: str, number: int) -> None:
        serve(address, number, self.objective)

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
        self,
        arrivals: dict[int, Arrival],
        todo: list[Shift],
        seconds: float,
        cost: float,
        with_rows: bool,
        timeout: float | None,
    ) -> list[Worked]:
        """Have islands call the objective here, one after another, for about `seconds` in all."""
        self._admit(arrivals)
        deadline, worked = time.monotonic() + seconds, []
        common = self.objective, self.helpers, cost
        with WatchedCrew(*common, timeout) if timeout else Crew(*common) as crew:
            for shift in todo:
                island, began = self.islands[shift.island], time.monotonic()
                crew.island, crew.receipts, crew.extra_seconds = island, [], 0
                till = shifts.Till(island, crew if self.helpers else self.objective)
                done = shifts.run(shift, island, till, deadline - began)
                done.receipts = till.receipts(with_rows) + crew.receipts
                rows, paying = sum(map(len, till.rows)), till.seconds + crew.extra_seconds
                worked.append(Worked(done, time.monotonic() - began, len(till.rows), rows, paying, tuple(crew.hung)))
                if time.monotonic() > deadline or done.report.interrupted or any(f.fatal for f in done.report.faults):
                    break
        return worked

    def snapshots(self, arrivals: dict[int, Arrival], islands: list[int]) -> list[bytes]:
        self._admit(arrivals)
        self.islands = {number: self.islands[number] for number in islands}
        return [cloudpickle.dumps(island) for island in self.islands.values()]

    def _admit(self, arrivals: dict[int, Arrival]) -> None:
        for number, arrival in arrivals.items():
            island = self.islands[number] = pickle.loads(arrival.snapshot)
            for shift in arrival.log:
                shifts.run(shift, island)
                if island.evaluations < shift.limit:  # this processor rounds otherwise: keep the books, at least
                    assert arrival.report
                    island.evaluations, island.failed = shift.limit, arrival.report.failed
                    island.archive.add(arrival.report.rows, arrival.report.values)
