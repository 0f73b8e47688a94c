"""The probe's work on an objective that may be a sparse sum: test that, recover the sum, optimise it, check."""

import os
import numpy as np

from edacore.probing.optimiser import Optimiser
from edacore.probing.polynomial import Polynomial, Term
from edacore.probing.recovery import Recovery
from edacore.ranking import COST, VIOLATION, key
from edacore.search.base import Task

TRIPLES = 6  # of random changes; in a sparse sum few of them interact as three
MAX_TERMS = 2**18
MAX_TROUBLE = 4
EPSILON = 4 * np.finfo(float).eps
KEEN = float(os.environ.get("FK", 40))
PATIENCE = float(
    os.environ.get("FP", 40)
)  # evaluations per change without a better point, at which the claim has halved


class Fitting:
    def __init__(self, task: Task, base: np.ndarray, value: np.ndarray, rng: np.random.Generator) -> None:
        self.task, self.value, self.rng = task, value, rng
        self.polynomial = Polynomial(base, task.domain.cardinalities)
        self.count = len(self.polynomial.variables)
        self.triples = [self._random_triple() for _ in range(TRIPLES if task.domain.n >= 3 else 0)]
        # The triples come first, so that an objective that is no sum costs few evaluations.
        subsets = [part for triple in self.triples for part in _subsets(triple)]
        self.opening: list[Term] = list(dict.fromkeys([*subsets, *((change,) for change in range(self.count))]))
        self.triples_end = len(set(subsets))
        self.opened: dict[Term, np.ndarray] = {}
        self.penalty = 0.0  # cost per unit of violation
        self.recovery: Recovery | None = None
        self.optimiser: Optimiser | None = None
        self.optimum: np.ndarray | None = None  # at the head of the pending batch
        self.best = key(value)
        self.spent = self.improved_at = self.optimised_at = self.optimised_terms = 0
        self.hopeless = not np.isfinite(value).all()
        self.was_sweeping = True

    @property
    def promise(self) -> float:
        if self.recovery and self.optimiser and self.recovery.complete and self.optimiser.content:
            return 0.05
        idle = (self.spent - self.improved_at) / (PATIENCE * self.count)
        return KEEN / (1 + KEEN * idle * idle * idle * idle) + 0.2

    def ask(self, count: int) -> np.ndarray:
        if self.recovery is None:
            done = len(self.opened)
            stop = self.triples_end if done < self.triples_end else done + max(count, 64)
            points = [np.array(term) for term in self.opening[done:stop]]
        else:
            self.optimum = self._optimise() if self._optimisation_due() else None
            points = [self.optimum] if self.optimum is not None else []
            points += self.recovery.ask(count)
        return np.array([self.polynomial.row(point) for point in points])

    def tell(self, values: np.ndarray) -> None:
        self.spent += len(values)
        if self.recovery is None:
            self._open(values)
            return
        costs = self.costs(values)
        if self.optimum is not None:
            if key(values[0]) < self.best:
                self.best, self.improved_at = key(values[0]), self.spent
            self._suspect(self.optimum, costs.pop(0))
        self.recovery.tell(costs)
        self.hopeless = self.recovery.trouble > MAX_TROUBLE or len(self.polynomial.numbers) > MAX_TERMS

    def costs(self, values: np.ndarray) -> list[float]:
        """What the polynomial models: the cost, with violation weighed in, less the base's."""
        violation, cost = key(self.value)
        return [row[COST] - cost + self.penalty * (row[VIOLATION] - violation) for row in values.tolist()]

    def hear(self, row: np.ndarray, value: np.ndarray) -> None:
        """A migrant: a start for the optimiser, and a free check if it is the best so far."""
        if self.optimiser and key(value) < self.best:
            self.best, digits = key(value), self.polynomial.digits_of(row)
            self.optimiser.offer(digits)
            self._suspect(self.polynomial.point(digits), self.costs(value[None])[0])

    def _suspect(self, point: np.ndarray, cost: float) -> None:
        assert self.recovery
        if np.isfinite(cost) and not self.recovery.sweeping and self.recovery.wrong(point, cost):
            self.recovery.suspects.append((point, cost))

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

    def _random_triple(self) -> Term:
        variables = np.sort(self.rng.choice(self.task.domain.n, 3, replace=False))
        first = self.polynomial.first
        return tuple(self.rng.integers(first[variables], first[variables + 1]).tolist())

    def _open(self, values: np.ndarray) -> None:
        self.opened.update(zip(self.opening[len(self.opened) :], values, strict=False))
        if not np.isfinite(values[:, : COST + 1]).all():
            self.hopeless = True
            return
        if len(self.opened) not in (self.triples_end, len(self.opening)):
            return
        steps = np.abs(np.array(list(self.opened.values())) - self.value)
        if (violations := steps[steps[:, VIOLATION] > 0, VIOLATION]).size:
            self.penalty = 4 * (steps[:, COST].max() or 1) / violations.min()
        costs = dict(zip(self.opened, self.costs(np.array(list(self.opened.values()))), strict=True))
        sizes = sorted(abs(cost) for cost in costs.values() if cost) or [0.0]
        typical, grain = sizes[len(sizes) // 2], EPSILON * (abs(self.value[COST]) + sizes[-1])
        thirds = [abs(sum((-1) ** len(part) * costs[part] for part in _subsets(triple))) for triple in self.triples]
        # What is tiny beside a single change is rounding, such as that of a float32 objective.
        grain = max([grain, *(third for third in thirds if third < 1e-4 * typical)])
        self.hopeless = sum(third > 8 * grain for third in thirds) > TRIPLES / 2
        if len(self.opened) == len(self.opening):
            self.recovery = Recovery(
                self.polynomial, grain, 1e-9 * typical, (self.task.rank, self.task.peers), self.rng
            )
            self.optimiser = Optimiser(self.polynomial, self.recovery.hunches.graph, self.rng)
            for change in range(self.count):
                self.recovery.adopt((change,), costs[change,])
            self.recovery.kept.update(costs)
            self.opened, self.opening = {}, []


def _subsets(triple: Term) -> list[Term]:
    a, b, c = triple
    return [(a,), (b,), (c,), (a, b), (a, c), (b, c), triple]
