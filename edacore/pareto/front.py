"""A bounded archive of non-dominated points."""

import numpy as np

from edacore.kernels import kernel
from edacore.pareto.spread import costs_of, cover
from edacore.ranking import COST, VIOLATION
from edacore.task import Task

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
            known = np.concatenate([self.values[:size], values])
            costs = known[:, COST : COST + len(grain)].copy()  # not `costs_of`, to which all huge costs are equal
            members = np.arange(len(costs))
            left, seen, count = _admit(costs, members, size, grain, self.capacity)
            if count:
                members = members[:left]
                if left > self.capacity:
                    kept, grain = cover(costs_of(known[members], len(grain)), self.capacity * 3 // 4)
                    members = members[np.sort(kept)]
                self.rows = np.concatenate([self.rows[:size], rows[:seen]]).take(members, axis=0)
                self.values = known.take(members, axis=0)
                self.costs, self.grain = costs_of(self.values, len(grain)), grain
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
    """Offer the rows after the first `size` until one overflows. Returns the size, the rows seen and those entered.

    The first rows of `costs` and `members` are kept as the front. On two objectives its second costs fall as the
    first rise, so a scan can stop at the first member that misses.
    """
    m, first, entered = costs.shape[1], size, 0
    new, loose = np.empty(m), np.empty(m)
    for offered in range(first, len(costs)):
        for j in range(m):
            new[j], loose[j] = costs[offered, j], costs[offered, j] + grain[j]
        place, top = 0, size
        while place < top:
            middle = (place + top) // 2
            place, top = (middle + 1, top) if costs[middle, 0] <= loose[0] else (place, middle)
        dominated = crowded = False
        for at in range(place - 1, -1, -1):
            if (costs[at, 1] <= loose[1]) & (costs[at, m - 1] <= loose[m - 1]):
                dominated = crowded = True
                for j in range(m):
                    dominated &= costs[at, j] <= new[j]
                    crowded &= costs[at, j] <= loose[j]
                if crowded:  # a row that another dominates beats no member and sets no record, so that will show below
                    break
            elif m == 2:
                break
        if dominated:
            continue
        while place and costs[place - 1, 0] >= new[0]:
            place -= 1
        beaten = 0
        for at in range(place, size):
            if (costs[at, 1] >= new[1]) & (costs[at, m - 1] >= new[m - 1]):
                worse = True
                for j in range(2, m - 1):
                    worse &= costs[at, j] >= new[j]
                if worse:
                    members[at], beaten = -1, beaten + 1
            elif m == 2:
                break
        if crowded and not beaten and not _sets_record(costs[:size], new):
            continue
        _insert(costs, members, size, place, beaten, offered)
        size, entered = size + 1 - beaten, entered + 1
        if size > capacity:
            return size, offered + 1 - first, entered
        if size < capacity // 2:
            for j in range(m):
                grain[j] = 0.0
    return size, len(costs) - first, entered


@kernel
def _sets_record(front: np.ndarray, new: np.ndarray) -> bool:
    for j in range(1, len(new)):
        at = len(front) - 1
        while at >= 0 and new[j] < front[at, j]:
            at -= 1
        if at < 0:
            return True
    return new[0] < front[0, 0]


@kernel
def _insert(costs: np.ndarray, members: np.ndarray, size: int, place: int, beaten: int, offered: int) -> None:
    """Put a row at `place`. The members behind it move up as far as the first beaten one, and the rest close ranks."""
    m, flat = costs.shape[1], costs.reshape(-1)
    new, hole = costs[offered].copy(), place if beaten else size
    while hole < size and members[hole] >= 0:
        hole += 1
    for at in range(hole, place, -1):
        members[at] = members[at - 1]
    for at in range(hole * m - 1, place * m - 1, -1):
        flat[at + m] = flat[at]
    members[place] = offered
    for j in range(m):
        costs[place, j] = new[j]
    for at in range(hole + 1, size if beaten > 1 else 0):
        if members[at] >= 0:
            hole += 1
            members[hole] = members[at]
            for j in range(m):
                costs[hole, j] = costs[at, j]
