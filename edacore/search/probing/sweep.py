"""The sweep: one change against all earlier ones, in groups that seldom hold more than one term."""

import copy
import math

import numpy as np

from edacore.search.probing.hunches import Hunches
from edacore.search.probing.polynomial import Polynomial

GROUP_MASS = 0.5  # terms expected in a group. Two in one group may cancel, and then cost much more to find.


class Sweep:
    def __init__(self, anchor: int, polynomial: Polynomial, hunches: Hunches) -> None:
        self.anchor, self.hunches, self.variables = anchor, hunches, polynomial.variables
        self.binary = len(polynomial.variables) == len(polynomial.base)
        self.untested = np.ones(polynomial.first[polynomial.variables[anchor]], bool)
        self.look_around()

    def look_around(self) -> None:
        """Work out how each earlier change stands to the anchor; again whenever that has a new term."""
        variables = self.variables
        self.standing = self.hunches.standing(variables.item(self.anchor))[variables[: len(self.untested)]]

    def odds(self, changes: np.ndarray) -> np.ndarray:
        return self.hunches.pair_odds[self.standing[changes]]

    def next_group(self, swept: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """The anchor, then the likeliest of its untested partners; None when there are none left."""
        # The terms among swept changes are known, so a wrong group of those points at the anchor.
        group = (self.untested & swept[: len(self.untested)]).nonzero()[0]
        if not (clean := len(group) > 0) and not len(group := self.untested.nonzero()[0]):
            return None
        if not self.binary:  # a point has one change of a variable at most
            group = group[np.diff(self.variables[group], prepend=-1) > 0]
        if not clean:  # in one order, lanes would all hunt the same term among the companions
            group = rng.permutation(group)
        odds = self.odds(group)
        likeliest = (-odds).argsort(kind="stable")
        mass = np.add.accumulate(odds[likeliest])
        count = len(group) if mass[-1] < 1.5 * GROUP_MASS else max(int(mass.searchsorted(GROUP_MASS)), 1)
        if not clean:  # the companions should seldom have a term among themselves
            count = min(count, 1 + int(math.sqrt(GROUP_MASS * len(mass) / mass[-1])))
        point = np.empty(1 + count, np.int64)
        point[0], point[1:] = self.anchor, group[likeliest[:count]]
        return point

    def split(self, busy: np.ndarray) -> "Sweep | None":
        """Hand half of the untested changes, other than the busy ones, to another lane."""
        free = self.untested.copy()
        free[busy[busy < len(free)]] = False
        given = free.nonzero()[0]
        if len(given) < max(len(busy) - 1, 1):
            return None
        other = copy.copy(self)
        other.untested = np.zeros_like(free)
        other.untested[given[len(given) // 2 :]] = True
        self.untested &= ~other.untested
        return other

    def clear(self, changes: np.ndarray, partner: int | None = None) -> None:
        """These changes are settled; the partner, if any, has a term with the anchor."""
        self.untested[changes] = False
        self.hunches.note_pairs(self.standing[changes], None if partner is None else self.standing[partner])
