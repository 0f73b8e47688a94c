"""One descent to a local optimum of the real variables, by sequential quadratic programming."""

import copy

import numpy as np

from edacore.continuous.curvature import Curvature, first_curvature
from edacore.domain import Domain
from edacore.ranking import COST

PRECISION = 1e-15  # of a value, relative to its size
CLEARANCE = 1e-12  # aim this far inside a constraint, as a share of the ranges, since only g <= 0 is feasible
BATCH_ENTRIES = 2**19  # a large stencil is handed out in parts
MAX_TRIALS = 8  # in a line search
LENGTHS = np.array([1, 0.3, 0.1, 2, 0.03])  # of the steps in a wide trial


class Descent:
    """Gradients come from differences, forward until they fail and then central; steps follow Powell's merit (1978).

    It gives up once the gain in sight is below `hope` times what it would need to reach `rival`.
    """

    def __init__(
        self,
        domain: Domain,
        row: np.ndarray,
        value: np.ndarray,
        rival: float = np.inf,
        hope: float = 0.0,
        curvature: Curvature | None = None,
    ) -> None:
        self.domain, self.free = domain, np.flatnonzero(domain.real)
        self.row, self.value = row.copy(), value.copy()
        self.point = domain.to_unit(row)
        self.rival, self.hope = rival, hope
        self.curvature = copy.deepcopy(curvature)
        self.multipliers = self.penalties = np.zeros(len(value) - COST - 1)
        self.slopes = np.zeros((0, 0))  # a row per variable; columns for the cost and each constraint
        self.step = self.direction = self.lengths = self.offsets = np.zeros(0)
        self.rows = np.zeros((0, domain.n))
        self.entries, self.told = (
            np.zeros(0),
            np.zeros((0, len(value))),
        )  # of the stencil: one for each row, and its values
        self.found: tuple[float, np.ndarray, np.ndarray] | None = None  # merit, row and value of the best trial
        self.length = self.slope = self.level = 0.0
        self.iterations = self.trials = self.failures = 0
        self.searching = self.central = False
        self.done = not (len(self.free) and np.isfinite(value).all())

    def ask(self, width: int) -> np.ndarray:
        self.rows = self._line(width) if self.searching else self._stencil(width)
        return self.rows

    def tell(self, values: np.ndarray) -> None:
        if self.searching:
            self._judge(values)
            return
        self.told = np.concatenate([self.told, values])
        if len(self.told) == len(self.entries):
            values, self.told = self.told, self.told[:0]
            self._aim(self._differences(values))

    def _stencil(self, width: int) -> np.ndarray:
        if not len(self.told):
            self._lay_stencil()
        places = np.arange(
            len(self.told), min(len(self.told) + max(width, BATCH_ENTRIES // self.domain.n), len(self.entries))
        )
        rows = self.row[None].repeat(len(places), axis=0)
        rows[np.arange(len(places)), self.free[places % len(self.free)]] = self.entries[places]
        return rows

    def _lay_stencil(self) -> None:
        x, n = self.point[self.free], len(self.free)
        size = np.full(n, 1e-8)
        if self.curvature:  # balance rounding against curvature
            size = 2 * np.sqrt(PRECISION * abs(self.value[COST]) / np.abs(self.curvature.diagonal))
            size = np.minimum(np.maximum(size, 1e-8 if len(self.penalties) else 1e-11), 1e-7)
        if self.central:
            size = 100 * size
        first = np.where(x < 0.5, size, -size)
        offsets = np.array([first, np.where(np.minimum(x, 1 - x) < size, 2 * first, -first)][: 1 + self.central])
        moved = np.tile(self.point, (len(offsets), 1))
        moved[:, self.free] += offsets
        moved = self.domain.from_unit(moved)
        self.offsets = (self.domain.to_unit(moved) - self.point)[:, self.free, None]
        self.entries = moved[:, self.free].ravel()

    def _differences(self, values: np.ndarray) -> np.ndarray:
        quotients = (values - self.value)[:, COST:].reshape(*self.offsets.shape[:2], -1) / self.offsets
        slopes = quotients[0]
        if self.central:
            a, b = self.offsets
            slopes = (b * quotients[0] - a * quotients[1]) / (b - a)
        return np.where(np.isfinite(slopes), slopes, 0)

    def _aim(self, slopes: np.ndarray) -> None:
        gradient, normals, constraints = slopes[:, 0], slopes[:, 1:].T, self.value[COST + 1 :]
        if self.curvature is None:
            self.curvature = first_curvature(gradient, len(constraints))
        elif len(self.step):
            change = (slopes - self.slopes) @ np.concatenate([[1], self.multipliers])  # of the Lagrangian's gradient
            self.curvature.update(self.step, change)
        self.slopes, self.step = slopes, self.step[:0]
        steepness, x = np.abs(normals).sum(axis=1), self.point[self.free]
        limits = np.where(steepness > 0, -constraints - CLEARANCE * steepness, 1)
        try:
            self.direction, self.multipliers = self.curvature.step(gradient, x, normals, limits)
        except np.linalg.LinAlgError:
            self.done = True
            return
        self.penalties = np.maximum(1.5 * self.multipliers, (self.penalties + 1.5 * self.multipliers) / 2)
        self.level = float(self._merit(self.value))
        foreseen = self.value + np.concatenate([[0], self.direction @ slopes])
        self.slope = float(self._merit(foreseen)) - self.level
        self.length, self.trials, self.found = 1.0, 0, None
        self.searching = True
        hopeless = -self.slope < self.hope * (foreseen[COST] - self.rival)
        if hopeless or not (np.isfinite(self.slope) and slopes.any()):
            self.done = True
        elif self.slope > -PRECISION * abs(self.level):
            self._fail()

    def _merit(self, values: np.ndarray) -> np.ndarray:
        merit = values[..., COST]
        if len(self.penalties):
            merit = merit + np.maximum(values[..., COST + 1 :], 0) @ self.penalties
        return np.where(np.isfinite(merit), merit, np.inf)

    def _line(self, width: int) -> np.ndarray:
        self.lengths = self.length * LENGTHS[:width]
        points = self.point[None].repeat(len(self.lengths), axis=0)
        points[:, self.free] += self.lengths[:, None] * self.direction
        return self.domain.from_unit(points)

    def _judge(self, values: np.ndarray) -> None:
        merits = self._merit(values)
        best = merits.argmin()
        length, merit = self.lengths[best], merits[best]
        improved = merit < (self.found[0] if self.found else self.level - PRECISION * abs(self.level))
        if improved:
            self.found = (merit, self.rows[best], values[best].copy())
        self.trials += 1
        bend = merit - self.level - self.slope * length
        ratio = -self.slope * length / (2 * bend) if bend > 0 else np.inf  # to the vertex of a parabola
        if not self.found:
            self._backtrack(length, ratio, merit)
        elif improved and self.trials < MAX_TRIALS and not len(self.penalties) and self._worth_a_trial(ratio):
            self.length = length * min(ratio, 8)
        else:
            _, self.row, self.value = self.found
            point = self.domain.to_unit(self.row)
            self.step, self.point = (point - self.point)[self.free], point
            self.iterations += 1
            self.searching = False
            if self.trials >= 5 and length < 1e-3 and self.iterations > 3:  # the gradient is not to be believed
                self._fail()

    def _worth_a_trial(self, ratio: float) -> bool:
        """Whether the vertex would add enough to the gain, given that a new gradient costs a point per variable."""
        return (1 - 1 / ratio) ** 2 > 0.25 + 1 / len(self.free) ** 2

    def _backtrack(self, length: float, ratio: float, merit: float) -> None:
        self.length = length * min(max(ratio, 0.03), 0.5)
        if merit == np.inf:  # objectives often fail on a bound and nowhere else
            self.length = length * (0.9 if self.trials == 1 else 0.3)
        allowed = MAX_TRIALS if self.iterations else 2 * MAX_TRIALS  # the first step's length is a guess
        if self.trials >= allowed or -self.slope * self.length < PRECISION * abs(self.level):
            self._fail()

    def _fail(self) -> None:
        self.done = self.central
        self.central, self.searching = True, False
