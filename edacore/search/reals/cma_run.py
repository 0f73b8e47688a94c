"""One run of CMA-ES on a bounded, mixed domain, from its start until it has converged."""

import math
from statistics import NormalDist

import numpy as np

from edacore import ranking
from edacore.archive import Best
from edacore.continuous import surrogate
from edacore.continuous.strategy import Strategy
from edacore.continuous.surrogate import Surrogate
from edacore.ranking import COST
from edacore.task import Task

EDGE = 0.01  # the share of a range over which the fold bends
WIDEST = 0.3  # deviation, as a share of a range
PENALTY = 40  # populations' worth of ranks, for each unit of mean squared excess
MAX_HISTORY = 4000  # generations
MAX_FULL = 400  # variables with a full covariance matrix


def fold(latent: np.ndarray) -> np.ndarray:
    """Map the real line smoothly onto [0, 1], so that an optimum on a bound looks like any other."""
    if latent.min() >= EDGE and latent.max() <= 1 - EDGE:
        return latent
    length = 1 + 2 * EDGE
    t = latent + (EDGE + length)
    t[(t < 0) | (t >= 2 * length)] %= 2 * length  # a remainder is slow, and few need one
    t = np.abs(t - length)
    return t - EDGE + (np.maximum(2 * EDGE - t, 0) ** 2 - np.maximum(t - 1, 0) ** 2) / (4 * EDGE)


def unfold(unit: np.ndarray) -> np.ndarray:
    """The inverse of `fold` that lies nearest to the unit cube."""
    near = np.maximum(np.minimum(unit, 1 - unit), 0)
    near = np.where(near < EDGE, 2 * np.sqrt(EDGE * near) - EDGE, near)
    return np.where(unit < 0.5, near, 1 - near)


class Run:
    """Integers keep a least deviation, and each choice has its own probabilities, with a least chance of change.

    While a surrogate can be trusted, as few as `least` points of a generation are evaluated.
    """

    def __init__(self, task: Task, start: np.ndarray, sigma: float, population: int, least: int) -> None:
        domain = self.domain = task.domain
        on_scale = domain.ordered | (domain.cardinalities == 2)
        self.scaled = np.flatnonzero(on_scale) if on_scale.any() else np.zeros(1, int)  # an idle stand-in
        counts, n = domain.cardinalities[self.scaled], len(self.scaled)
        self.strategy = Strategy(unfold(start[self.scaled]), sigma, population, full=n <= MAX_FULL)
        self.margin = min(0.1, 0.4 / max(1, int((~domain.real).sum())))  # each one's chance of a change
        self.real = counts == 0
        self.floor = np.where(self.real, 0, 0.5 / np.maximum(counts, 1) / NormalDist().inv_cdf(1 - self.margin / 2))
        self.ceiling = np.maximum(self.floor, max(WIDEST, sigma))
        self.rounded = not self.real.all()
        self.choices = {}
        for column in np.flatnonzero(~on_scale).tolist():
            count, trust = domain.cardinalities[column], max(0, 1 - 5 * sigma)
            self.choices[column] = (1 - trust) / count + trust * (np.arange(count) == int(start[column] * count))
        assisted = least < population and n <= surrogate.MAX_VARIABLES and not self.choices
        self.surrogate = Surrogate(n, task.no_values().shape[1], population) if assisted else None
        self.least = max(least, 1 + population // 10)
        self.quota, self.pause, self.backoff = population, 0, 0  # evaluations a generation; generations unassisted
        self.z, self.rows, self.values = np.zeros((0, n)), task.no_rows(), task.no_values()
        self.points = self.z
        self.best = Best(task)
        self.history: list[tuple[float, float]] = []  # each generation's best
        self.spread = math.inf  # between the last generation's best and its median
        self.spent = 0

    def ask(self, width: int, rng: np.random.Generator) -> np.ndarray:
        if len(self.values) == len(self.rows):
            self._sample(rng)
        known = len(self.values)
        return self.rows[known : known + max(width, self.quota, 2 * known)]

    def tell(self, values: np.ndarray) -> bool:
        """Returns whether a generation has ended."""
        told = slice(len(self.values), len(self.values) + len(values))
        self.spent += len(values)
        self.best.add(self.rows[told], values)
        self.values = np.concatenate([self.values, values])
        ranked = self._assist(self.surrogate, told) if self.surrogate else self.values
        if len(ranked) < len(self.rows):
            return False
        self._update(ranked)
        return True

    def _sample(self, rng: np.random.Generator) -> None:
        strategy, model = self.strategy, self.surrogate
        strategy.scales = np.minimum(np.maximum(strategy.deviations, self.floor), self.ceiling) / strategy.sigma
        z = rng.standard_normal((strategy.population, len(self.scaled)))
        guided = model is not None and model.fitted and not self.pause
        if model and guided and not (self.rounded or self.values.shape[1] > 2):
            self._inject(z, model.optimum())
        unit = self.points = fold(strategy.mean + strategy.steps(z))
        if self.choices:
            unit = np.empty((len(z), self.domain.n))
            unit[:, self.scaled] = self.points
            for column, chances in self.choices.items():
                unit[:, column] = (chances.cumsum().searchsorted(rng.random(len(z))) + 0.5) / len(chances)
        self.z, self.rows, self.values = z, self.domain.from_unit(unit), self.values[:0]
        if model and self.rounded:
            self.points = self.domain.to_unit(self.rows)
        if model and guided:
            order = ranking.order(model.predict(self.points))
            self.z, self.rows, self.points = z[order], self.rows[order], self.points[order]

    def _inject(self, z: np.ndarray, point: np.ndarray | None) -> None:
        """Shorten the step to a length that sampling could have given (Hansen, 2011)."""
        if point is not None and np.isfinite(point).all():
            n = len(point)
            step = self.strategy.whiten(unfold(point) - self.strategy.mean)
            z[0] = step / max(1, math.sqrt(step @ step) / (math.sqrt(n) + 2 * n / (n + 2)))

    def _assist(self, model: Surrogate, told: slice) -> np.ndarray:
        """The generation's values so far, or predictions for all of it once the model can be trusted."""
        model.add(self.points[told], self.values[told])
        if self.pause:
            self.pause -= 1
            return self.values
        strategy, size = self.strategy, len(self.rows)
        trusted = model.fit(fold(strategy.mean.copy()), strategy.inverse_root / strategy.deviations[:, None])
        complete = told.stop == size
        if trusted:
            self.quota, self.backoff = max(self.least, told.stop // 2), 0
            return self.values if complete else model.predict(self.points)
        if complete:  # fitting is the main cost, so do it seldom where it does not help
            self.quota, self.pause, self.backoff = size, self.backoff // 2, min(self.backoff + 1, 16)
        return self.values

    def _update(self, values: np.ndarray) -> None:
        order = ranking.order(values)
        best, median = ranking.key(values[order[0]]), ranking.key(values[order[len(order) // 2]])
        order = self._penalised(order)
        self.strategy.update(self.z[order])
        weights = self.strategy.weights
        for column, chances in self.choices.items():
            chosen = np.bincount(self.rows[order[: len(weights)], column].astype(int), weights, len(chances))
            rate = min(0.3, self.strategy.mass / (10 + len(chances) + 2 * self.domain.n))
            chances = np.maximum(chances + rate * (chosen - chances), self.margin / len(chances))
            self.choices[column] = chances / chances.sum()
        self.spread = distance(best, median)
        self.history.append(best if values is self.values else ranking.key(self.values[ranking.order(self.values)[0]]))
        del self.history[:-MAX_HISTORY]
        self.rows = self.rows[order[: len(self.values)]]

    def _penalised(self, order: np.ndarray) -> np.ndarray:
        """Points lose rank by how far out they were drawn, or a wide run would wander among the mirror images."""
        excess = np.abs(self.strategy.mean + self.strategy.steps(self.z) - 0.5) - (0.5 + EDGE)
        if excess.max() <= 0:
            return order
        penalties = (np.maximum(excess[order], 0) ** 2).mean(axis=1)
        return order[(np.arange(len(order)) + PENALTY * len(order) * penalties).argsort(kind="stable")]

    def shift(self, change: float) -> None:
        """The cost of every point has changed by this much."""
        self.history = [(violation, cost + change) for violation, cost in self.history]
        self.best.shift(change)
        if self.surrogate:
            self.surrogate.values[:, COST] += change

    def converged(self, rival: tuple[float, float]) -> bool:
        """Whether to stop: far sooner if the run is settling at a level above `rival`."""
        strategy, history = self.strategy, self.history
        window = min(10 + 30 * len(self.scaled) // strategy.population, MAX_HISTORY // 4)
        level = history[-1]
        tolerance = 1e-14 * abs(level[0] or level[1]) if level[0] < math.inf else 0
        if rival < self.best.key and rival[0] == level[0]:
            tolerance = max(tolerance, 1e-3 * distance(rival, level))
        if len(history) >= window and distance(min(history[-window:]), max(history[-window:])) <= tolerance:
            return True
        if len(history) >= 5 and max(self.spread, distance(min(history[-5:]), max(history[-5:]))) <= tolerance / 10:
            return True
        patience = 60 + window + len(history) // 10
        if strategy.generation % 10 == 0 and len(history) >= 2 * patience:
            earlier, later = sorted(history[-2 * patience : -patience]), sorted(history[-patience:])
            if later[patience // 2] >= earlier[patience // 2] and later[0] >= earlier[0]:
                return True
        deviations = strategy.deviations
        finest = deviations.max(where=self.real, initial=0) if self.real.any() else 1
        return bool(finest < 1e-15 or strategy.axis_ratio > 3e7 or not 1e-100 < strategy.sigma < 1e100)


def distance(a: tuple[float, float], b: tuple[float, float]) -> float:
    """How far apart two ranking keys are: in violation if that differs, else in cost."""
    return 0.0 if a == b else abs(a[0] - b[0]) or abs(a[1] - b[1])
