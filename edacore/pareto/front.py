"""A bounded archive of non-dominated points."""

import numpy as np

from edacore.kernels import kernel
from edacore.pareto.spread import costs_of, cover
from edacore.ranking import VIOLATION
from edacore.search.base import Task

MAX_POINTS, MIN_POINTS = 1000, 64
MAX_BYTES = 2**24  # of the rows


class Front:
    """The feasible points that no other here dominates, by rising first cost; till then, the least violating point.

    When it overflows it is thinned, and from then on refuses a point that adds less than what was thinned out, unless
    that point dominates a member or sets a record. Its contents follow from the sequence of rows, however that is cut
    into calls of `add`, and its arrays are replaced, never written into.
    """

    def __init__(self, task: Task, capacity: int = MAX_POINTS) -> None:
        self.rows, self.values = task.no_rows(), task.no_values()
        self.costs = np.zeros((0, task.n_objectives))  # of the feasible rows
        self.capacity = min(capacity, max(MAX_BYTES // (task.domain.n * self.rows.itemsize), MIN_POINTS))
        self.grain = np.zeros(task.n_objectives)

    def add(self, rows: np.ndarray, values: np.ndarray) -> int:
        """Keep what is not dominated. Returns how many rows entered."""
        if np.count_nonzero(values[:, VIOLATION]):
            feasible = values[:, VIOLATION] == 0
            if not feasible.any():
                return self._keep_least_violating(rows, values)
            rows, values = rows[feasible], values[feasible]
        entered = 0
        while len(rows):
            size, grain = len(self.costs), self.grain.copy()
            costs = np.concatenate([self.costs, costs_of(values, len(grain))])
            members = np.arange(len(costs))
            left, seen, count = _admit(costs, members, size, grain, self.capacity)
            if count:
                members = members[:left]
                if left > self.capacity:
                    kept, grain = cover(costs[members], self.capacity * 3 // 4)
                    members = members[np.sort(kept)]
                self.rows = np.concatenate([self.rows[:size], rows[:seen]]).take(members, axis=0)
                self.values = np.concatenate([self.values[:size], values[:seen]]).take(members, axis=0)
                self.costs, self.grain = costs.take(members, axis=0), grain
            rows, values, entered = rows[seen:], values[seen:], entered + count
        return entered

    def _keep_least_violating(self, rows: np.ndarray, values: np.ndarray) -> int:
        least = values[:, VIOLATION].argmin()
        if values[least, VIOLATION] >= self.values[:1, VIOLATION].min(initial=np.inf):
            return 0
        self.rows, self.values = rows[[least]], values[[least]]
        return 1


@kernel
def _admit(costs: np.ndarray, members: np.ndarray, size: int, grain: np.ndarray, capacity: int) -> tuple[int, int, int]:
    """Offer the rows after the first `size` until one overflows. Returns the size, the rows seen and those entered."""
    m, first, entered = costs.shape[1], size, 0
    for new in range(first, len(costs)):
        place, top = 0, size
        while place < top:
            middle = (place + top) // 2
            if costs[members[middle], 0] <= costs[new, 0] + grain[0]:
                place = middle + 1
            else:
                top = middle
        dominated = crowded = False
        for at in range(place - 1, -1, -1):
            covers = nearly = True
            for j in range(m):
                covers &= costs[members[at], j] <= costs[new, j]
                nearly &= costs[members[at], j] <= costs[new, j] + grain[j]
            dominated, crowded = covers, crowded | nearly
            if covers or (m == 2 and not nearly):  # on two objectives, the earlier members are higher still
                break
        if dominated:
            continue
        while place and costs[members[place - 1], 0] >= costs[new, 0]:
            place -= 1
        left = place
        for at in range(place, size):
            beaten = True
            for j in range(1, m):
                beaten &= costs[new, j] <= costs[members[at], j]
            members[left] = members[at]
            left += not beaten
        if crowded and left == size:
            record = False
            for j in range(m):
                at = size - 1
                while at >= 0 and costs[new, j] < costs[members[at if j else size - 1 - at], j]:
                    at -= 1
                record |= at < 0
            if not record:
                continue
        for at in range(left, place, -1):
            members[at] = members[at - 1]
        members[place], size, entered = new, left + 1, entered + 1
        if size > capacity:
            return size, new + 1 - first, entered
        if size < capacity // 2:
            for j in range(m):
                grain[j] = 0.0
    return size, len(costs) - first, entered
