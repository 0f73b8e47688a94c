"""CMA-ES with restarts."""

from typing import Annotated, Literal

import numpy as np

from edacore.continuous.strategy import default_population
from edacore.search.base import Export
from edacore.search.reals.cma_run import Run
from edacore.search.reals.keeper import Keeper
from edacore.task import Task

MAX_DOUBLINGS = 9
MAX_ENTRIES = 4_000_000  # in a population that has grown by itself
SMALL_SHARE = 1 / 3  # evaluations of the small runs for each one of the large runs


class Cma(Keeper):
    """BIPOP (Hansen, 2009): runs that double the population alternate with small, narrow ones.

    Departures: the small runs get a quarter of the evaluations, not half; they start at a better migrant if there is
    a new one, and otherwise half of them at the best point; and a run that settles above an earlier one is stopped.
    """

    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        population: Annotated[int | None, 4, 10**6] = None,
        sigma: Annotated[float, 1e-12, 1] = 0.2,
        restarts: Literal["bipop", "ipop"] = "bipop",
        surrogate: bool = True,
    ) -> None:
        super().__init__(task, rng)
        self.population = population or default_population(task.domain.n)
        self.sigma, self.bipop, self.assisted = sigma, restarts == "bipop", bool(surrogate)
        self.doublings = task.rank % 4 if population is None else 0  # so that peers do not repeat each other
        self.run: Run | None = None
        self.small, self.balance, self.runs = False, 0.0, 0
        self.rival = self.visited = self.best.key
        self.evidence: np.ndarray | None = None

    def propose(self, width: int) -> np.ndarray:
        if self.run is None:
            self.run = self._start(width)
        return self.run.ask(width, self.rng)

    def learn(self, values: np.ndarray) -> None:
        run = self.run
        assert run is not None
        if not run.tell(values):
            return
        self.evidence = run.rows[: len(run.strategy.weights)]
        if run.converged((np.inf, np.inf) if self.noisy else self.rival):  # under noise, a record is mostly luck
            self.balance += -run.spent if self.small else SMALL_SHARE * run.spent
            self.doublings += not self.small
            self.run, self.rival = None, self.best.key
            self.runs += 1

    def _start(self, width: int) -> Run:
        n, rng = self.domain.n, self.rng
        growth = min(2.0 ** min(self.doublings, MAX_DOUBLINGS), max(1, MAX_ENTRIES / n / self.population))
        self.small = self.bipop and self.runs > 1 and self.balance > 0 and not self.noisy
        start, sigma = rng.uniform(0.1, 0.9, n) if self.runs else rng.uniform(0.4, 0.6, n), self.sigma
        if self.small:
            growth, sigma = max(1, growth / 2) ** (rng.random() ** 2), sigma * 100 ** -rng.random()
        if (self.small or not self.runs) and self.behind and self.migrant.key < self.visited:
            start, self.visited = self.domain.to_unit(self.migrant.rows[0]), self.migrant.key
        elif self.small and self.leader and rng.random() < 0.5:
            start = self.domain.to_unit(self.leader.rows[0])
        population = max(width, int(self.population * growth))
        # A fit costs as much as sampling dozens of points, so later runs spread it over more evaluations.
        least = max(width, self.spent // (2 * n * n + 50)) if self.assisted and not self.small else population
        return Run(self.task, start, sigma, population, least)

    def shift(self, change: float) -> None:
        """The cost of every point has changed by this much."""
        self.rival = (self.rival[0], self.rival[1] + change)
        self.best.shift(change)
        if self.run:
            self.run.shift(change)

    def export(self) -> Export:
        export = super().export()
        export.evidence, self.evidence = self.evidence, None
        return export
