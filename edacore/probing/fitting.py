"""The probe's work on an objective that may be a sparse sum: test that, recover the sum, optimise it, check."""

import numpy as np

from edacore.probing.annealing import anneal
from edacore.probing.optimiser import Optimiser
from edacore.probing.polynomial import Polynomial, Term
from edacore.probing.recovery import Recovery
from edacore.ranking import COST, VIOLATION, key
from edacore.search.base import Task

# In a sparse sum few random triples of changes interact as three. They are drawn in rounds, until one finds none.
TRIPLES, MAX_TRIPLES, DENSE_TRIPLES = 6, 18, 5
MAX_TERMS = 2**18
MAX_TROUBLE = 4
EPSILON = 4 * np.finfo(float).eps
KEEN, IDLE = 40.0, 0.05  # its claims on evaluations
PATIENCE = 400  # evaluations per change, after which its claim has fallen to that of any island
LARGE_TERM = 8
SAMPLE_SWEEPS = 32


class Fitting:
    def __init__(self, task: Task, base: np.ndarray, value: np.ndarray, rng: np.random.Generator) -> None:
        self.task, self.value, self.rng = task, value, rng
        self.polynomial = Polynomial(base, task.domain.cardinalities)
        self.count = len(self.polynomial.variables)
        self.opening: list[Term] = [(change,) for change in range(self.count)]  # then the parts of the triples
        self.opened: list[np.ndarray] = []  # their values
        self.triples: list[Term] = []
        self.penalty = 0.0  # cost per unit of violation
        self.recovery: Recovery | None = None
        self.optimiser: Optimiser | None = None
        self.optima: list[np.ndarray] = []  # of the polynomial, at the head of the pending batch
        self.samples_wanted = 0
        self.best = key(value)
        self.spent = self.optimised_at = self.optimised_terms = 0
        self.hopeless = not np.isfinite(value).all()
        self.was_sweeping = True

    @property
    def promise(self) -> float:
        if self.recovery and self.optimiser and self.recovery.complete and self.optimiser.content:
            return IDLE
        wear = self.spent / PATIENCE
        # A large term is cheap to find alone, but not where its subsets are terms too.
        if self.polynomial.orders[LARGE_TERM:].any():
            wear = self.spent / 50 + self.polynomial.orders[3:].sum() / 2
        wear *= wear / self.count**2
        return KEEN / (1 + KEEN * wear * wear) + 2 * IDLE

    def ask(self, count: int) -> np.ndarray:
        if self.recovery is None:
            points = [np.array(term) for term in self.opening[len(self.opened) :][: max(count, 256)]]
        else:
            self.optima = [self._optimise()] if self._optimisation_due() else []
            for _ in range(self.samples_wanted):
                self.optima.append(self.polynomial.point(anneal(self.polynomial, SAMPLE_SWEEPS, self.rng)))
            self.samples_wanted = 0
            points = self.optima + self.recovery.ask(count)
        return self.polynomial.rows(points)

    def tell(self, values: np.ndarray) -> None:
        self.spent += len(values)
        if self.recovery is None:
            self._open(values)
            return
        costs = self.costs(values[len(self.optima) :])
        for point, value in zip(self.optima, values, strict=False):
            self._check(point, value)
        self.recovery.tell(costs)
        self.hopeless = self.recovery.trouble > MAX_TROUBLE or len(self.polynomial.numbers) > MAX_TERMS

    def costs(self, values: np.ndarray) -> list[float]:
        """What the polynomial models: the cost, with violation weighed in, less the base's."""
        violation, cost = key(self.value)
        return [row[COST] - cost + self.penalty * (row[VIOLATION] - violation) for row in values.tolist()]

    def hear(self, row: np.ndarray, value: np.ndarray) -> None:
        """A migrant that is the best so far is a start for the optimiser, and a free check."""
        if self.optimiser and key(value) < self.best:
            digits = self.polynomial.digits_of(row)
            self.optimiser.offer(digits)
            self._check(self.polynomial.point(digits), value)

    def _check(self, point: np.ndarray, value: np.ndarray) -> None:
        assert self.recovery
        self.best, (cost,) = min(self.best, key(value)), self.costs(value[None])
        if np.isfinite(cost) and not self.recovery.sweeping and self.recovery.wrong(point, cost):
            self.recovery.suspects = [*self.recovery.suspects[-7:], (point, cost)]

    def _optimisation_due(self) -> bool:
        assert self.recovery and self.optimiser
        recovery, since = self.recovery, self.spent - self.optimised_at
        if len(self.polynomial.numbers) > self.optimised_terms:
            just_swept = self.was_sweeping and not recovery.sweeping
            return just_swept or recovery.passes >= 2 or since > max(self.spent / 4, self.count)
        if recovery.passes >= 2 and not self.optimiser.content:
            return True
        return not self.optimiser.exact and since > max(self.spent / 16, self.count)

    def _optimise(self) -> np.ndarray:
        assert self.recovery and self.optimiser
        if len(self.polynomial.numbers) > self.optimised_terms:
            self.optimiser.restart()
        self.optimised_at, self.optimised_terms = self.spent, len(self.polynomial.numbers)
        self.was_sweeping = self.recovery.sweeping
        return self.optimiser.improve(self.recovery.floor + self.recovery.grain * self.count)

    def _open(self, values: np.ndarray) -> None:
        self.opened += list(values)
        self.hopeless = not np.isfinite(values[:, : COST + 1]).all()
        if self.hopeless or len(self.opened) < len(self.opening):
            return
        table = np.array(self.opened)
        steps = np.abs(table[: self.count] - self.value)
        if (violations := steps[steps[:, VIOLATION] > 0, VIOLATION]).size:
            self.penalty = 4 * (steps[:, COST].max() or 1) / violations.min()
        costs = dict(zip(self.opening, self.costs(table), strict=True))
        sizes = sorted(abs(cost) for cost in costs.values() if cost) or [0.0]
        typical = sizes[len(sizes) // 2]
        thirds = [abs(sum((-1) ** len(part) * costs[part] for part in _parts(triple))) for triple in self.triples]
        # What is tiny beside a single change is rounding, such as that of a float32 objective.
        grain = max(EPSILON * (abs(self.value[COST]) + sizes[-1]), 0, *(t for t in thirds if t < 1e-4 * typical))
        interacting = sum(third > 8 * grain for third in thirds)
        if interacting >= DENSE_TRIPLES:
            self.hopeless = True
        elif self.task.domain.n >= 3 and len(thirds) < (MAX_TRIPLES if interacting else TRIPLES):
            self.triples += self._random_triples(steps.any(axis=1))
            self.opening += [part for triple in self.triples[-TRIPLES:] for part in _parts(triple) if len(part) > 1]
        else:
            self._begin_recovery(costs, grain, 1e-9 * typical)

    def _random_triples(self, effective: np.ndarray) -> list[Term]:
        """Of changes that have an effect alone, where there are enough: a curved sum hides behind the others."""
        first, triples = self.polynomial.first, []
        variables = np.unique(self.polynomial.variables[effective])
        if len(variables) < 3:
            variables = np.arange(self.task.domain.n)
        for _ in range(TRIPLES):
            three = np.sort(self.rng.choice(variables, 3, replace=False))
            triples.append(tuple(self.rng.integers(first[three], first[three + 1]).tolist()))
        return triples

    def _begin_recovery(self, costs: dict[Term, float], grain: float, floor: float) -> None:
        self.recovery = Recovery(self.polynomial, grain, floor, (self.task.rank, self.task.peers), self.rng)
        self.optimiser = Optimiser(self.polynomial, self.recovery.hunches.graph, self.rng)
        for change in range(self.count):
            self.recovery.adopt((change,), costs[change,])
        self.recovery.kept.update(costs)
        self.opening, self.opened = [], []


def _parts(triple: Term) -> list[Term]:
    a, b, c = triple
    return [(a,), (b,), (c,), (a, b), (a, c), (b, c), triple]
