"""The driver's record of a run: the islands' latest reports, and the history."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from edacore.archive import Archive, archive_for
from edacore.linkage import Linkage, no_pairs
from edacore.pareto.spread import costs_of
from edacore.pareto.volume import Volumes, hypervolume
from edacore.ranking import COST, VIOLATION
from edacore.spaces import Space
from edacore.task import Task
from islands.archipelago.island import MAX_FAULTS
from islands.archipelago.memory import keys_of
from islands.archipelago.messages import Plan, Report
from islands.evaluation.objective import Fault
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
        self.volumes = Volumes()  # one for each row of the history, with several objectives
        self.epoch = self.nfev = 0

    @property
    def several(self) -> bool:
        return self.task.n_objectives > 1

    def note(self, report: Report) -> None:
        self.nfev += report.evaluations - self.reports[report.island].evaluations
        self.reports[report.island] = report
        self.faults[report.island] += report.faults

    def note_plan(self, plan: Plan) -> None:
        self.linkage = plan.linkage or self.linkage
        for source, target, migrants, improvements in plan.moves:
            before = self.moves.get((source, target), (0, 0))
            self.moves[source, target] = before[0] + migrants, before[1] + improvements

    @np.errstate(all="ignore")
    def close_epoch(self) -> None:
        self.archive, self.past_faults = self._best(), self.all_faults()
        self.faults = [[] for _ in self.models]
        if len(self.history) == MAX_HISTORY:
            self.history, self.volumes = self.history[1::2], self.volumes.halved()
        self.history, self.volumes = self._extended(self.archive.values)
        self.epoch += 1

    @property
    def failed(self) -> int:
        return sum(report.failed for report in self.reports)

    def all_faults(self) -> list[Fault]:
        return [*self.past_faults, *(fault for faults in self.faults for fault in faults)][:MAX_FAULTS]

    @np.errstate(all="ignore")
    def result(self, space: Space, message: str) -> Result:
        """The result so far, the open epoch included."""
        best, faults = self._best(), self.all_faults()
        found = len(best.rows) > 0
        feasible = found and bool(best.values[0, VIOLATION] == 0)
        if found and not feasible:
            message += "; no feasible point was found, so x is the least violating one"
        failed_points = space.points(np.array([fault.row for fault in faults])) if faults else []
        current = self.history and self.history[-1][1] >= self.nfev
        history, volumes = (self.history, self.volumes) if current else self._extended(best.values)
        x, fun = self._answer(space, best) if found else (None, None)
        return Result(
            x=x,
            fun=fun,
            nfev=self.nfev,
            message=message,
            feasible=feasible,
            seed=self.seed,
            n_failures=self.failed,
            failures=[Failure(x, f.error, f.traceback) for x, f in zip(failed_points, faults, strict=True)],
            history=self._columns(history, volumes),
            islands=self._summaries(volumes.reference),
            migrations=[Migration(*route, *counts) for route, counts in sorted(self.moves.items())],
            linkage=replace(self.linkage, n=space.n, pairs=space.free[self.linkage.pairs]),
            reference=None if volumes.reference is None else self.sign * volumes.reference,
            space=space,
        )

    def _best(self) -> Archive:
        best = copy.copy(self.archive)
        for report in self.reports:
            best.add(report.rows, report.values)
        return best

    def _answer(self, space: Space, best: Archive) -> tuple[Any, Any]:
        if not self.several:
            return space.points(best.rows)[0], self._figure(best.values)
        return space.points(best.rows), self.sign * best.values[:, COST : COST + self.task.n_objectives] + 0.0

    def _feasible_costs(self, values: np.ndarray) -> np.ndarray:
        return costs_of(values[values[:, VIOLATION] == 0], self.task.n_objectives)

    def _figure(self, values: np.ndarray, reference: np.ndarray | None = None) -> float:
        """An archive as one number in the user's terms."""
        if self.several:
            return 0.0 if reference is None else hypervolume(self._feasible_costs(values), reference)
        return self.sign * values.item(0, COST) + 0.0 if len(values) else np.nan

    def _extended(self, best: np.ndarray) -> tuple[list[list[Any]], Volumes]:
        """The history with a row for now."""
        evaluations, volumes = [report.evaluations for report in self.reports], self.volumes
        if self.several:
            front, volumes = set(keys_of(best)), volumes.after(self._feasible_costs(best))
            figures: list[float] = [len(best), *(len(front.intersection(keys_of(r.values))) for r in self.reports)]
        else:
            figures = [self._figure(best), *(self._figure(report.values) for report in self.reports)]
        return [*self.history, [self.epoch, self.nfev, figures[0], *evaluations, *figures[1:]]], volumes

    def _columns(self, history: list[list[Any]], volumes: Volumes) -> dict[str, list[Any]]:
        whole, part = ("points", "points") if self.several else ("fun", "best")
        per_island = [f"{name}_{island}" for name in ("evaluations", part) for island in range(len(self.models))]
        columns = dict(zip(["epoch", "nfev", whole, *per_island], map(list, zip(*history, strict=True)), strict=True))
        return columns | {name: list(volumes.figures) for name in ("fun", "hypervolume") if self.several}

    def _summaries(self, reference: np.ndarray | None) -> list[IslandSummary]:
        sent = [0] * len(self.models)
        for (source, _), (migrants, _) in self.moves.items():
            sent[source] += migrants
        bests = [self._figure(r.values, reference) if len(r.rows) else None for r in self.reports]
        return [
            IslandSummary(model, r.evaluations, best, sent[r.island], r.took)
            for model, r, best in zip(self.models, self.reports, bests, strict=True)
        ]
