"""Finds the blocks of variables over which the objective and the constraints are sums."""

import numpy as np

from edacore.domain import Domain
from edacore.ranking import COST

MAX_SPLITS = 64  # in one batch
CHECKS = 3


class Grouping:
    """Differential grouping (Omidvar et al., 2014) by bisection.

    Move the ungrouped variables one after another from a base point to a second point. The effect of moving a
    further variable changes along that way only where one that interacts with it moves, and bisection finds where.
    """

    def __init__(self, domain: Domain, rng: np.random.Generator) -> None:
        unit = rng.uniform(0.3, 0.7, domain.n)
        self.base = domain.from_unit(unit)
        other = domain.from_unit(unit + rng.uniform(0.1, 0.3, domain.n) * rng.choice([-1, 1], domain.n))
        self.other = np.where(other == self.base, np.where(other > domain.low, other - 1, other + 1), other)
        self.other = np.clip(self.other, domain.low, domain.high).astype(domain.dtype)
        self.tolerance = 1e-15 * (4 + np.sqrt(domain.n))
        self.rest = np.arange(domain.n)  # not yet in a block
        self.blocks: list[list[int]] = []
        self.untested: list[int] = []  # in the last block
        self.pairs: list[tuple[int, int]] = []  # shown to interact; they connect each block
        self.variable = 0
        self.effects: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by the number moved: values without and with it
        self.spans: list[tuple[int, int]] = []  # over which the effect changes
        self.cuts: list[int] = []
        self.joined: list[int] = []
        self.checks = domain.sample(2 * CHECKS, rng).reshape(CHECKS, 2, -1)
        self.sides = rng.random((CHECKS, domain.n)) < 0.5  # by block
        self.additive = self.done = False
        self._next_variable()

    def ask(self) -> np.ndarray:
        if not len(self.rest):
            return self._crossed()
        moved = np.zeros((len(self.cuts), len(self.base)), bool)
        moved[:, self.rest] = np.arange(len(self.rest)) < np.array(self.cuts)[:, None]
        rows = np.where(moved, self.other, self.base).repeat(2, axis=0)
        rows[1::2, self.variable] = self.other[self.variable]
        return rows

    def tell(self, values: np.ndarray) -> None:
        if not len(self.rest):
            self.additive = all(map(self._adds_up, values[:, COST:].reshape(CHECKS, 4, -1)))
            self.done = True
            return
        self.effects.update(zip(self.cuts, values[:, COST:].reshape(len(self.cuts), 2, -1).copy(), strict=True))
        if self.spans:
            split, self.spans = self.spans[:MAX_SPLITS], self.spans[MAX_SPLITS:]
            halves = [half for (a, b), cut in zip(split, self.cuts, strict=True) for half in ((a, cut), (cut, b))]
        else:
            halves = [(0, len(self.rest))]
        for a, b in halves:
            self._compare(a, b)
        self.cuts = [(a + b) // 2 for a, b in self.spans[:MAX_SPLITS]]
        if not self.cuts:
            found = self.rest[self.joined].tolist()
            self.rest = np.delete(self.rest, self.joined)
            self.blocks[-1] += found
            self.untested += found
            self._next_variable()

    def _crossed(self) -> np.ndarray:
        """Random points that swap whole blocks: an interaction may show only far from the base, as in a maximum."""
        owners = np.zeros(len(self.base), int)
        owners[np.concatenate(self.blocks)] = np.repeat(np.arange(len(self.blocks)), list(map(len, self.blocks)))
        crosses = zip(self.checks, self.sides[:, owners], strict=True)
        return np.concatenate([[a, np.where(side, a, b), np.where(side, b, a), b] for (a, b), side in crosses])

    def _adds_up(self, corners: np.ndarray) -> bool:
        """Whether the values before, after one move, after the other and after both are those of a sum."""
        bound = self.tolerance * np.abs(corners).max(axis=0)
        return bool(np.isfinite(bound).all() and (np.abs([1, -1, -1, 1] @ corners) <= bound).all())

    def _compare(self, a: int, b: int) -> None:
        corners = np.concatenate([self.effects[a], self.effects[b]])
        if self._adds_up(corners):
            return
        if b - a > 1:
            self.spans.append((a, b))
            return
        self.joined.append(a)
        if np.isfinite(corners).all():  # a failure shows nothing, but may hide an interaction
            self.pairs.append((self.variable, int(self.rest[a])))

    def _next_variable(self) -> None:
        if not self.untested and len(self.rest):
            self.untested, self.rest = [int(self.rest[0])], self.rest[1:]
            self.blocks.append(self.untested.copy())
        self.done = not len(self.rest) and len(self.blocks) == 1
        if len(self.rest):
            self.variable, self.cuts = self.untested.pop(), [0, len(self.rest)]
            self.effects, self.joined = {}, []
