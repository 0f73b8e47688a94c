"""A global search along every variable at once, through one point."""

import numpy as np

from edacore.domain import Domain
from edacore.ranking import COST, VIOLATION

MAX_ROUNDS = 400
MAX_MISFITS = 3  # combinations in a row that are worse than their best part
LOPSIDED = 3  # the ratio of the two sides of a bracket


class Lines:
    """Each round tries one new value of each variable alone, and then the best values together.

    New values follow Brent-STEP (Baudis and Posik, 2015): the vertex of a parabola where one promises a gain, else
    a point in the interval where the least curvature would give one. It departs in splitting near the middle at
    random, and in splitting lopsided brackets.
    """

    def __init__(self, domain: Domain, row: np.ndarray, value: np.ndarray, patience: int) -> None:
        self.domain, self.row, self.patience = domain, row.copy(), patience
        self.column = VIOLATION if value[VIOLATION] > 0 else COST
        self.level = value[self.column]
        self.places = domain.to_unit(row)[:, None]  # a sorted row for each variable
        self.heights = np.zeros((domain.n, 1))
        self.choice, self.lowest = row.copy(), np.zeros(domain.n)  # each variable's best value, and its height
        self.entries, self.moved = row.copy(), np.zeros(0, int)
        self.gap = 1.5 / np.where(domain.real, 1e14, domain.cardinalities)  # a narrower interval holds nothing new
        self.rounds = self.idle = self.misfits = 0
        self.combining = self.closing = self.done = False

    def ask(self, width: int, rng: np.random.Generator) -> np.ndarray:
        """The combination that the last round left, if any, comes last."""
        if self.closing:
            return self._partial_combinations()
        places = self._next_places(rng) if self.rounds >= 2 else np.full(self.domain.n, float(self.rounds))
        self.entries = self.domain.from_unit(places)
        self.moved = np.flatnonzero(self.entries != self.row)
        self.combining |= not len(self.moved)
        rows = self.row[None].repeat(len(self.moved) + self.combining, axis=0)
        rows[np.arange(len(self.moved)), self.moved] = self.entries[self.moved]
        if self.combining:
            rows[-1] = self.choice
        return rows

    def tell(self, values: np.ndarray) -> None:
        if self.closing:
            self.done = True
            return
        count = len(self.moved)
        measured = values[:, self.column] - self.level
        if self.column == COST:
            measured[values[:, VIOLATION] > 0] = np.inf
        heights = np.zeros(self.domain.n)
        heights[self.moved] = measured[:count]
        if self.combining:  # it is useless where the variables interact strongly
            self.misfits = self.misfits + 1 if measured[-1] > self.lowest.min() else 0
        lower = heights < self.lowest
        notable = (heights < self.lowest - 1e-13 * (abs(self.level) - self.lowest)).any()
        self.choice[lower], self.lowest[lower] = self.entries[lower], heights[lower]
        self.combining = bool(lower.any())

        places = np.column_stack([self.places, self.domain.to_unit(self.entries)])
        order = np.arange(self.domain.n)[:, None], places.argsort(axis=1, kind="stable")
        self.places, self.heights = places[order], np.column_stack([self.heights, heights])[order]
        self.rounds += 1
        self.idle = 0 if notable else self.idle + 1
        exhausted = self.rounds > 2 and not count
        if exhausted or self.misfits > MAX_MISFITS or self.idle > self.patience or self.rounds >= MAX_ROUNDS:
            self.closing = self.misfits > 0 and int(np.count_nonzero(self.lowest)) > 2
            self.done = not self.closing

    def _partial_combinations(self) -> np.ndarray:
        """The best two changes together, the best three, and so on."""
        ranks = self.lowest.argsort(kind="stable").argsort()
        counts = np.unique(np.geomspace(2, np.count_nonzero(self.lowest), 6).round())
        return np.where(ranks < counts[:, None], self.choice, self.row)

    def _next_places(self, rng: np.random.Generator) -> np.ndarray:
        x, each = self.places, np.arange(self.domain.n)
        y = self.heights - self.lowest[:, None]
        finite = y < np.inf
        top = np.where(finite, y, 0).max(axis=1, keepdims=True) + 1e-300
        y = np.where(finite, y / top, 2)
        widths = x[:, 1:] - x[:, :-1]
        roots = np.sqrt(y + y.mean(axis=1, keepdims=True) * 10 ** rng.uniform(-6, -1) + 1e-30)
        ease = np.where(widths > self.gap[:, None], widths / (roots[:, 1:] + roots[:, :-1]), 0)
        easiest = ease.argmax(axis=1)
        margin = self.gap / 1.5
        inside = np.maximum(widths[each, easiest] - 2 * margin, 0) * rng.uniform(0.4, 0.6)
        places = np.where(ease[each, easiest] > 0, x[each, easiest] + margin + inside, self.domain.to_unit(self.row))
        if self.rounds % 3 == 2:
            return places
        slopes = (y[:, 1:] - y[:, :-1]) / widths
        left, right = slopes[:, :-1], slopes[:, 1:]
        bend = (right - left) / (widths[:, :-1] + widths[:, 1:])
        shift = -(left + bend * widths[:, :-1]) / (2 * bend)  # from the middle point to the vertex
        usable = (left < 0) & (right > 0) & (np.abs(shift) > self.gap[:, None] / 3) & self.domain.ordered[:, None]
        depth = np.where(usable & np.isfinite(bend), y[:, 1:-1] - bend * shift * shift, 0)
        deepest = depth.argmin(axis=1)
        promising = depth[each, deepest] * top[:, 0] < -1e-14 * (abs(self.level) - self.lowest)
        shift, behind, ahead = shift[each, deepest], widths[each, deepest], widths[each, deepest + 1]
        if self.rounds % 3:  # parabolas alone can creep up from one side, and leave the other unexplored
            split = np.sign(ahead - behind) * np.sqrt(ahead * behind)
            shift = np.where(np.maximum(ahead / behind, behind / ahead) > LOPSIDED, split, shift)
        return np.where(promising, x[each, deepest + 1] + shift, places)
