"""`neighbours`: a local model for each point of a population, shaped by the points beside it on the front."""

import math
from typing import Annotated

import numpy as np

from edacore.kernels import kernel, random_below, random_bits, stream
from edacore.pareto.base import Bandit, Spreading
from edacore.pareto.populations import Decomposition, Dominance, Ranking
from edacore.search.base import Inbox, Task

DIFFERENCE, PARTIAL, MUTATION, CROSSOVER, PAIR, BETWEEN = range(6)
MAX_ENTRIES = 2**22  # of a population that has grown by itself
GROW, FLOOR, SURV = 0.5, 0.3, 0.5


class Neighbours(Spreading):
    def __init__(
        self,
        task: Task,
        rng: np.random.Generator,
        *,
        ranking: Ranking = "dominance",
        population: Annotated[int | None, 4, 2000] = None,
    ) -> None:
        super().__init__(task, rng)
        self.population = Dominance(task) if ranking == "dominance" else Decomposition(task, rng)
        self.fixed_size, self.state = population, stream(rng)
        self.by_gain, self.by_survival = Bandit(6, 0.95, FLOOR), Bandit(6, 0.95, FLOOR)
        self.moves = np.zeros(0, np.int64)

    @property
    def size(self) -> int:
        """Small at first, to converge quickly; larger as the run goes on."""
        grown = GROW * math.sqrt(self.spent) * min(self.task.n_objectives, 4) / 2
        return self.fixed_size or max(int(min(max(grown, 32), 256, MAX_ENTRIES / self.domain.n)), 8)

    def propose(self, width: int) -> np.ndarray:
        domain, pool = self.domain, self.population
        if len(pool.rows) < 4 or not self.spent:
            self.moves = self.moves[:0]
            return domain.sample(max(width, self.size), self.rng)
        shares = SURV * self.by_survival.shares() + (1 - SURV) * self.by_gain.shares()
        count = max(width, self.size // 2, 16)
        self.moves = shares.cumsum()[:-1].searchsorted((np.arange(count) + self.rng.random()) / count)
        rows, values = pool.rows, pool.values
        chosen = _relatives(self.scaled(values), self.moves, self.state)
        between = np.flatnonzero(self.moves == BETWEEN)
        family = rows[chosen]
        if len(self.front.costs) > 2:
            family[between] = self.front.rows[_gaps(self.front.costs, self.extent, len(between), self.state)]
        children = _breed(domain.to_unit(family), self.moves, domain.cardinalities, domain.ordered, self.state)
        # The way through the unit cube rounds, and a variable that stays must stay exactly.
        return np.where(np.isnan(children), family[:, 0], domain.from_unit(np.nan_to_num(children, nan=0.5)))

    def learn(self, values: np.ndarray, gains: np.ndarray) -> None:
        stay = self.population.merge(self.rows, values, self.size, self.low, self.extent)
        if len(self.moves):
            cost = np.bincount(self.moves, minlength=6)
            self.by_gain.note(np.bincount(self.moves, gains, 6) / (gains.sum() or 1), cost)
            self.by_survival.note(np.bincount(self.moves[stay], minlength=6), cost)

    def welcome(self, inbox: Inbox) -> None:
        if len(inbox.rows):
            self.population.merge(inbox.rows, inbox.values, self.size, self.low, self.extent)


@kernel
def _uniform(state: np.ndarray) -> float:
    return (random_bits(state) >> np.uint64(11)) / 2.0**53


@kernel
def _near(scaled: np.ndarray, centre: int, other: int, draws: int, state: np.ndarray) -> int:
    """The nearest to `centre` of some random rows, which is not `other`."""
    best, least = other, np.inf
    for _ in range(draws):
        at, distance = random_below(state, len(scaled)), 0.0
        for j in range(scaled.shape[1]):
            distance += abs(scaled[at, j] - scaled[centre, j])
        if distance < least and at != centre and at != other:
            best, least = at, distance
    return best


@kernel
def _relatives(scaled: np.ndarray, moves: np.ndarray, state: np.ndarray) -> np.ndarray:
    """For each child a parent and two others, from its neighbourhood or now and then from anywhere."""
    chosen = np.empty((len(moves), 3), np.int64)
    for i in range(len(moves)):
        parent = random_below(state, len(scaled))
        draws = 2 if random_below(state, 5) == 0 else 4 + random_below(state, len(scaled) // 4 + 1)
        first = _near(scaled, parent, parent, draws, state)
        chosen[i, 0], chosen[i, 1], chosen[i, 2] = parent, first, _near(scaled, parent, first, draws, state)
    return chosen


@kernel
def _gaps(costs: np.ndarray, extent: np.ndarray, count: int, state: np.ndarray) -> np.ndarray:
    """Points of a front, each with the next one along some objective: the widest of a few such gaps."""
    chosen = np.empty((count, 3), np.int64)
    size, m = costs.shape
    for i in range(count):
        widest = -1.0
        for _ in range(1 + random_below(state, 16 if m == 2 else 3)):
            parent, axis, side = random_below(state, size), random_below(state, m), 2 * random_below(state, 2) - 1
            mate, least = parent, np.inf
            for at in range(max(parent - 1, 0) if m == 2 else 0, min(parent + 2, size) if m == 2 else size):
                if side * (costs[at, axis] - costs[parent, axis]) > 0:
                    distance = 0.0
                    for j in range(m):
                        distance += abs(costs[at, j] - costs[parent, j]) / extent[j]
                    if distance < least:
                        mate, least = at, distance
            if mate == parent:  # the end of the front
                mate, least = parent - 1 if parent else 1, 0.1
            if least > widest:
                chosen[i, 0], chosen[i, 1], chosen[i, 2], widest = parent, mate, mate, least
    return chosen


@kernel
def _mutated(unit: float, cardinality: int, ordered: bool, state: np.ndarray) -> float:
    if not ordered:
        return (unit + (1 + random_below(state, cardinality - 1)) / cardinality) % 1
    if random_below(state, 6) == 0:
        return _uniform(state)
    step = (0.5 + 0.5 * _uniform(state)) / (2 << random_below(state, 7 if random_below(state, 4) else 16))
    step = max(step, 1 / cardinality) if cardinality else step
    return unit + step if random_below(state, 2) else unit - step


@kernel
def _breed(
    family: np.ndarray, moves: np.ndarray, cardinalities: np.ndarray, ordered: np.ndarray, state: np.ndarray
) -> np.ndarray:
    """A child in the unit cube for each parent and its two relatives, with NaN where it keeps the parent's value."""
    n = family.shape[2]
    children = np.empty((len(moves), n))
    for i in range(len(moves)):
        move, x, a, b, child = moves[i], family[i, 0], family[i, 1], family[i, 2], children[i]
        factor, rate, forced = 0.2 + 0.7 * _uniform(state), _uniform(state), random_below(state, n)
        if move == BETWEEN:
            factor = 0.3 + 0.4 * rate if random_below(state, 4) else -2 * rate
        for j in range(n):
            child[j] = x[j]
            if move == MUTATION or move == PAIR:
                continue
            if move == PARTIAL and j != forced and _uniform(state) > 0.5 * rate * rate:
                continue
            if move == CROSSOVER:
                if _uniform(state) < 0.5 * rate + 0.1:
                    child[j] = a[j]
                    if ordered[j] and random_below(state, 2):
                        child[j] += (a[j] - x[j]) * 0.3 * (_uniform(state) - _uniform(state))
            elif ordered[j]:
                child[j] += factor * (a[j] - (x[j] if move == BETWEEN else b[j]))
            elif a[j] != (x[j] if move == BETWEEN else b[j]) and _uniform(state) < abs(factor):
                child[j] = a[j]
        changed = False
        for j in range(n):
            changed |= abs(child[j] - x[j]) * cardinalities[j] > 0.5 if cardinalities[j] else child[j] != x[j]
        if not changed or (move != BETWEEN and random_below(state, 4) == 0):
            child[forced] = _mutated(x[forced], cardinalities[forced], ordered[forced], state)
        if move == PAIR:  # bits and choices trade values, which keeps a count or a load about as it was
            other = random_below(state, n)
            for _ in range(16):
                if not ordered[other] and x[other] == x[forced]:
                    other = random_below(state, n)
            child[other] = _mutated(x[other], cardinalities[other], ordered[other], state)
        for j in range(n):
            if child[j] == x[j]:
                child[j] = np.nan
            elif not 0 <= child[j] <= 1:
                bound = 1.0 if child[j] > 1 else 0.0
                child[j] = bound if random_below(state, 2) else bound + _uniform(state) * (x[j] - bound)
    return children
