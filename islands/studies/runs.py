"""One run of a study, made in this process, and what is kept of it."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from islands.api import optimise
from islands.errors import ObjectiveError
from islands.evaluation.objective import PLAIN_NUMBERS, Objective
from islands.settings import Settings
from islands.storage.plain import plain
from islands.version import fingerprint

STEPS_PER_DOUBLING = 32  # of a trace


@dataclass(frozen=True)
class Run:
    arm: str
    problem: str
    seed: int
    nfev: int
    hit: int | None  # the number of the first evaluation that met the target
    fun: Any  # the best value; with several objectives, the front as a list of lists
    feasible: bool
    x: Any = field(default=None, repr=False)  # with one objective
    trace: list[list[Any]] = field(default_factory=list, repr=False)  # [evaluations, best feasible value so far]
    code: str = field(default="", repr=False, compare=False)  # the version that made it


@dataclass(frozen=True)
class Errand:
    """A run that is still to be made."""

    arm: str
    problem: str
    seed: int
    settings: dict[str, Any]

    def __str__(self) -> str:
        return f"arm {self.arm!r} on {self.problem} with seed {self.seed}"


def perform(errand: Errand, objective: Objective) -> Run | ObjectiveError:
    """The error is returned, so that it can cross from a worker."""
    settings = Settings.of(errand.settings | {"seed": errand.seed, "backend": "inline", "progress": False})
    watch, single = Watch(objective.function, objective.sign, settings), settings.n_objectives == 1
    try:
        result = optimise(watch.call if single else watch.function, objective.space, settings, objective.sign)
    except ObjectiveError as error:
        error.args = (f"{errand}: {error}",)
        return error
    fun, x = (result.fun, plain(result.x)) if single else (result.fun.tolist(), None)
    place = errand.arm, errand.problem, errand.seed
    return Run(*place, result.nfev, watch.hit, fun, result.feasible, x, watch.trace, fingerprint())


class Watch:
    """Notes the number of each call that improves on the best. A run's own history moves only by whole epochs."""

    def __init__(self, function: Callable[[Any], Any], sign: float, settings: Settings) -> None:
        self.function, self.sign = function, int(sign)  # so that no integer is too large to compare
        self.vectorized, self.constrained = settings.vectorized, settings.n_constraints > 0
        self.target = -math.inf if settings.target is None else sign * settings.target
        self.calls, self.best = 0, math.inf
        self.hit: int | None = None
        self.trace: list[list[Any]] = []

    def call(self, points: Any) -> Any:
        count = len(next(iter(points.values())) if isinstance(points, dict) else points) if self.vectorized else 1
        self.calls += count
        result = self.function(points)
        if (type(result) in PLAIN_NUMBERS or type(result) is int) and not self.sign * result < self.best:
            return result
        with contextlib.suppress(
            TypeError, ValueError, OverflowError
        ):  # the run itself says what is wrong with such a result
            self._read(result, count)
        return result

    def _read(self, result: Any, count: int) -> None:
        values, constraints = result if self.constrained else (result, None)
        costs = self.sign * np.asarray(values, float).reshape(count)
        better = costs < self.best
        if not np.count_nonzero(better):
            return
        if self.constrained:
            better &= (np.asarray(constraints, float).reshape(count, -1) <= 0).all(axis=1)
        for at, cost in zip(np.flatnonzero(better).tolist(), costs[better].tolist(), strict=True):
            if cost < self.best:
                self._note(self.calls - count + at + 1, cost)

    def _note(self, number: int, cost: float) -> None:
        if self.trace and _step(last := self.trace[-1][0]) == _step(number) and last != self.hit:
            self.trace.pop()
        self.trace.append([number, self.sign * cost + 0.0])
        self.best = cost
        if self.hit is None and cost <= self.target:
            self.hit = number


def _step(number: int) -> int:
    return math.floor(STEPS_PER_DOUBLING * math.log2(number))
