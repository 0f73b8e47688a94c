"""`tracer`: finds exact points of the front, and interpolates between them.

As in MOEA/DVA (Ma et al., 2016), it tells the variables that move a point along the front from those that only move
it nearer or farther. It fixes the first kind, polishes the second, and fits the second as a function of the first.
"""

import numpy as np

from edacore.pareto.spread import costs_of
from edacore.ranking import VIOLATION
from edacore.search.fronts.base import FLOOR, Bandit, Spreading
from edacore.search.fronts.polish import Polish
from edacore.task import Task

JOBS = 5
SURVEY, LEAP, STEP, MEMBER, FILL = range(JOBS)
CONFLICTING = 0.1  # the share of the surveys in which a variable must trade one objective for another
MAX_ANCHORS, MAX_VISITED = 300, 1000
NEAREST = (24, 6, 1)  # anchors behind each of the predictions that a job may start from
FILLING = 100  # anchors behind a batch of FILL
SLACK = 0.02  # by which one anchor may dominate another
TOLERANCE = 0.02  # of the first polish; both in units of the front's extent
SETTLING = 10_000  # evaluations that halve the share of the jobs which do not pay


class Tracer(Spreading):
    """Works through one job at a time, giving evaluations to the kinds that have lately paid.

    Polished points are its anchors. LEAP polishes the point that they predict far from any place tried, and STEP
    does so nearby. SURVEY leaps, and first samples the whole range of each variable. MEMBER polishes a point of the
    front, which another island may have found. FILL evaluates many predicted points as they are.
    """

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        n = task.domain.n
        self.conflicts, self.bends, self.surveys = np.zeros(n), np.zeros(n), 0
        self.placing = ~task.domain.ordered  # a variable with no line to search is held as well
        self.anchors, self.anchor_values = np.zeros((0, n)), task.no_values()
        self.visited = np.zeros((0, n))
        self.bandit, self.owed = Bandit(JOBS), np.zeros(JOBS)
        self.job, self.gain, self.began, self.polished = SURVEY, 0.0, 0, 0
        self.unit = np.zeros((0, n))  # the points last asked for
        self.start: np.ndarray | None = None
        self.places = np.zeros((n, 0))  # of a survey
        self.polish: Polish | None = None
        self.weights, self.value = self.extent, task.no_values()

    def promise(self) -> float:
        return 0.0 if self.placing.all() else super().promise() * (1 + 1.5 * float(np.mean(~self.placing)))

    def propose(self, width: int) -> np.ndarray:
        if self.polish:
            self.unit = self.polish.asked
        else:
            self.unit = self._begin(width) if self.start is None else self._survey(self.start)
        return self.domain.from_unit(self.unit)

    def learn(self, values: np.ndarray) -> None:
        gains = self.gains(values)
        self.note(self.rows, values)
        self.gain += gains.sum() if self.job == FILL else gains.max()
        if self.job == FILL:
            self._finish()
        elif self.polish:
            before, costs = self.polish.cost, self._costs(values)
            self.polish.tell(costs)
            if self.polish.cost < before:
                self.value = values[[costs.argmin()]]
        elif self.start is None:
            self.weights = 1 / self.extent
            best = self._costs(values).argmin()
            self.start, self.value = self.unit[best], values[[best]]
            if self.job != SURVEY:
                self._start_polish(self.start, None)
        else:
            self._classify(values)
            self.weights = 1 / self.extent
            self._start_polish(self.start, self._costs(values).reshape(self.places.shape))
        if self.polish and not len(self.polish.asked):
            self._anchor(self.polish.point)
            self._finish()

    def _costs(self, values: np.ndarray) -> np.ndarray:
        """What a polish lessens. Any violation outweighs every cost."""
        costs = costs_of(values, self.task.n_objectives) @ self.weights
        return np.where(values[:, VIOLATION] > 0, 1e150 * (1 + np.minimum(values[:, VIOLATION], 1e50)), costs)

    def _start_polish(self, start: np.ndarray, surveyed: np.ndarray | None) -> None:
        free, domain = np.flatnonzero(~self.placing), self.domain
        if not len(free):
            self._finish()
            return
        steps = np.maximum(0.02, ~domain.real / np.maximum(domain.cardinalities, 4))
        survey = None if surveyed is None else (self.places[free], surveyed[free])
        tolerance = TOLERANCE / (1 + self.polished) ** 0.5
        self.polish = Polish(start, self._costs(self.value)[0], free, steps, tolerance, survey)

    def _survey(self, start: np.ndarray) -> np.ndarray:
        n, rng = self.domain.n, self.rng
        count = int(5 * 5 ** rng.random()) if self.surveys else 8
        self.places = (np.arange(count) + 0.6 * rng.random((n, 1)) + 0.4 * rng.random((n, count))) / count
        unit = np.tile(start, (n, count, 1))
        unit[np.arange(n), :, np.arange(n)] = self.places
        return unit.reshape(-1, n)

    def _classify(self, values: np.ndarray) -> None:
        """A variable places a point if it trades one objective for another.

        Far from the front the distance can hide that trade, but not that the objectives move along a curve. So a
        curve counts too, if most variables move them along a straight line.
        """
        scaled = self.scaled(values).reshape(*self.places.shape, -1)
        lower = (scaled[:, :, None] < scaled[:, None] - 1e-9).any(axis=3)
        spreads = np.linalg.svd(scaled - scaled[:, :1], compute_uv=False)
        self.conflicts += (lower & lower.transpose(0, 2, 1)).any(axis=(1, 2))
        self.bends += spreads[:, 1] > 1e-6 * spreads[:, 0] + 1e-12
        self.surveys += 1
        bent = self.bends > self.surveys / 2
        trading = self.conflicts > CONFLICTING * self.surveys
        self.placing = trading | (bent & (bent.mean() < 0.5)) | ~self.domain.ordered

    def _begin(self, width: int) -> np.ndarray:
        rng, placing = self.rng, self.placing
        unsure = 2**self.surveys < self.spent / self.domain.n / 8 or placing.all() or not len(self.anchors)
        self.job = SURVEY if unsure else int(self.owed.argmax())
        self.gain, self.began = 0.0, self.spent
        if self.job == MEMBER or placing.all() or not len(self.anchors):
            return self._member()
        if self.job == FILL:
            return self._predicted(self._positions(self.bulk(max(width, 64)), rng.random() < 0.5), FILLING)
        if unsure:  # at the edge of the front, where the emptiest places are, a variable can seem to do nothing
            positions = rng.random((2, len(placing)))
        else:
            positions = self._positions(int(rng.integers(4, 32)), self.job != STEP)
        room = _distances(positions[:, placing], self.visited[:, placing]).min(axis=1)
        chosen = positions[[room.argmax()]]
        return np.concatenate([self._predicted(chosen, nearest) for nearest in NEAREST])

    def _member(self) -> np.ndarray:
        rows = self.front.rows
        if not len(rows):
            return self.rng.random((1, self.domain.n))
        return self.domain.to_unit(rows[self.rng.integers(len(rows), size=1)])

    def _positions(self, count: int, far: bool) -> np.ndarray:
        rng, shape = self.rng, (count, self.domain.n)
        if far:
            return np.clip(rng.uniform(-0.05, 1.05, shape), 0, 1)
        centres = self.anchors[rng.integers(len(self.anchors), size=count)]
        return np.clip(centres + 0.15 * 0.1 ** rng.random() * rng.uniform(-1, 1, shape), 0, 1)

    def _predicted(self, positions: np.ndarray, nearest: int) -> np.ndarray:
        """Cubic radial basis functions with a linear trend, through the anchors that are nearest to the first."""
        placing = self.placing
        known, wanted = self.anchors[:, placing], positions[:, placing]
        near = np.argsort(_distances(wanted[:1], known)[0], kind="stable")[:nearest]
        origin = known[near].mean(axis=0)
        known, wanted, targets = known[near] - origin, wanted - origin, self.anchors[near][:, ~placing]

        def basis(points: np.ndarray) -> np.ndarray:
            radii = _distances(points, known)
            return np.column_stack([radii * radii * radii, np.ones(len(points)), points])

        system = np.zeros((sum(known.shape) + 1,) * 2)
        system[: len(known)] = basis(known)
        system[len(known) :, : len(known)] = system[: len(known), len(known) :].T
        system += np.diag(np.r_[np.full(len(known), 1e-7), 0, np.full(known.shape[1], -1e-3)])
        coefficients = np.linalg.solve(system, np.pad(targets, ((0, known.shape[1] + 1), (0, 0))))
        unit = positions.copy()
        unit[:, ~placing] = np.clip(basis(wanted) @ coefficients, 0, 1)
        return unit

    def _anchor(self, point: np.ndarray) -> None:
        self.polished += 1
        self.visited = np.concatenate([self.visited[1 - MAX_VISITED :], point[None]])
        # A point in a poor basin would spoil the interpolation all round it.
        lags = self.scaled(self.anchor_values) - self.scaled(self.value)
        if lags.max(axis=1).min(initial=0) >= -SLACK:
            kept = np.flatnonzero(lags.min(axis=1) <= SLACK)[1 - MAX_ANCHORS :]
            self.anchors = np.concatenate([self.anchors[kept], point[None]])
            self.anchor_values = np.concatenate([self.anchor_values[kept], self.value])

    def _finish(self) -> None:
        mine, cost = np.arange(JOBS) == self.job, self.spent - self.began
        self.bandit.note(mine * self.gain * self.spent, mine * cost)
        self.owed += cost * (self.bandit.shares(FLOOR / (1 + self.spent / SETTLING)) - mine)
        self.polish = self.start = None


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0))
