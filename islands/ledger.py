"""The driver's record of a run: the islands' latest reports, and the history."""

from dataclasses import replace
from typing import Any

import numpy as np

from edacore.archive import archive_for
from edacore.linkage import Linkage, no_pairs
from edacore.ranking import COST, VIOLATION
from edacore.search.base import Task
from edacore.spaces import Space
from islands.island import MAX_FAULTS
from islands.messages import Plan, Report
from islands.objective import Fault
from islands.result import Failure, IslandSummary, Migration, Result

MAX_HISTORY = 2048  # rows; a full history loses every second one


class Ledger:
    def __init__(self, task: Task, models: list[str], sign: float, seed: int) -> None:
        self.task, self.models, self.sign, self.seed = task, models, sign, seed
        self.reports = [Report(island, 0, task.no_rows(), task.no_values()) for island in range(len(models))]
        self.faults: list[list[Fault]] = [[] for _ in models]  # of this epoch, by island
        self.past_faults: list[Fault] = []
        self.archive = archive_for(task)  # of the closed epochs
        self.moves: dict[tuple[int, int], tuple[int, int]] = {}
        self.linkage = Linkage.of(task.domain.n, no_pairs())
        self.history: list[list[Any]] = []
        self.epoch = self.nfev = 0

    def note(self, report: Report) -> None:
        self.nfev += report.evaluations - self.reports[report.island].evaluations
        self.reports[report.island] = report
        self.faults[report.island] += report.faults

    def note_plan(self, plan: Plan) -> None:
        self.linkage = plan.linkage or self.linkage
        for source, target, migrants, improvements in plan.moves:
            before = self.moves.get((source, target), (0, 0))
            self.moves[source, target] = before[0] + migrants, before[1] + improvements

    def close_epoch(self) -> None:
        self.archive, self.past_faults = self._best(), self.all_faults()
        self.faults = [[] for _ in self.models]
        if len(self.history) == MAX_HISTORY:
            self.history = self.history[1::2]
        self.history.append(self._history_row(self.archive.values))
        self.epoch += 1

    @property
    def failed(self) -> int:
        return sum(report.failed for report in self.reports)

    def all_faults(self) -> list[Fault]:
        return [*self.past_faults, *(fault for faults in self.faults for fault in faults)][:MAX_FAULTS]

    def result(self, space: Space, message: str) -> Result:
        """The result so far, the open epoch included."""
        best, faults = self._best(), self.all_faults()
        found = len(best.rows) > 0
        feasible = found and bool(best.values[0, VIOLATION] == 0)
        if found and not feasible:
            message += "; no feasible point was found, so x is the least violating one"
        failed_points = space.points(np.array([fault.row for fault in faults])) if faults else []
        return Result(
            x=space.points(best.rows)[0] if found else None,
            fun=self._figure(best.values) if found else None,
            nfev=self.nfev,
            message=message,
            feasible=feasible,
            seed=self.seed,
            n_failures=self.failed,
            failures=[Failure(x, f.error, f.traceback) for x, f in zip(failed_points, faults, strict=True)],
            history=self._columns(best.values),
            islands=self._summaries(),
            migrations=[Migration(*route, *counts) for route, counts in sorted(self.moves.items())],
            linkage=replace(self.linkage, n=space.n, pairs=space.free[self.linkage.pairs]),
        )

    def _best(self) -> Any:
        best = archive_for(self.task)
        for source in (self.archive, *self.reports):
            best.add(source.rows, source.values)
        return best

    def _figure(self, values: np.ndarray) -> float:
        """An archive as one number in the user's terms."""
        return self.sign * values.item(0, COST) + 0.0 if len(values) else np.nan

    def _history_row(self, best: np.ndarray) -> list[Any]:
        evaluations = [report.evaluations for report in self.reports]
        return [
            self.epoch,
            self.nfev,
            self._figure(best),
            *evaluations,
            *(self._figure(r.values) for r in self.reports),
        ]

    def _columns(self, best: np.ndarray) -> dict[str, list[Any]]:
        rows = self.history
        if not rows or rows[-1][1] < self.nfev:
            rows = [*rows, self._history_row(best)]
        per_island = [f"{name}_{island}" for name in ("evaluations", "best") for island in range(len(self.models))]
        return dict(zip(["epoch", "nfev", "fun", *per_island], map(list, zip(*rows, strict=True)), strict=True))

    def _summaries(self) -> list[IslandSummary]:
        sent = [0] * len(self.models)
        for (source, _), (migrants, _) in self.moves.items():
            sent[source] += migrants
        return [
            IslandSummary(model, r.evaluations, self._figure(r.values) if len(r.rows) else None, sent[r.island], r.took)
            for model, r in zip(self.models, self.reports, strict=True)
        ]
