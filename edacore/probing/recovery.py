"""Recovering the terms of a sparse polynomial: draw a point, and where the polynomial is wrong, hunt the term.

Points come from four sources. The *sweep* takes each change in turn against the earlier ones, in groups that hold
a term about half the time. *Guesses* are the faces of new terms and the cliques that they complete. *Random* points
grow as the polynomial gets them right. *Suspects* are handed in: optima of the polynomial, and migrants.
"""

import heapq
import os
from dataclasses import dataclass

import numpy as np

from edacore.probing.hunches import Hunches
from edacore.probing.hunt import Hunt
from edacore.probing.polynomial import MAX_ORDER, Polynomial, Term

GROUP_MASS = float(os.environ.get("GM", 0.5))  # terms expected in one group of the sweep
SMALL = 8  # the costs of points with so few changes are kept
MAX_KEPT = 2**18
PASSES = 16  # large random points in a row that the polynomial must get right


@dataclass
class Lane:
    """One line of inquiry, with one question in each batch."""

    question: np.ndarray
    source: str = ""
    drawn: tuple[np.ndarray, float] | None = None  # the point that began the hunt, and its cost
    hunt: Hunt | None = None
    cost: float = 0.0  # of the smallest wrong point of the hunt
    witness: np.ndarray | None = None
    closeness: np.ndarray | None = None  # of the hunt's pool to its core, by change
    anchor: int = -1  # the change that is being swept
    untested: np.ndarray | None = None  # against the anchor
    standing: np.ndarray | None = None  # of each earlier variable to the anchor's


class Recovery:
    def __init__(
        self, polynomial: Polynomial, grain: float, floor: float, share: tuple[int, int], rng: np.random.Generator
    ):
        self.polynomial, self.rng = polynomial, rng
        self.grain, self.floor = grain, floor  # rounding error per term, and the least that counts as a term
        self.hunches = Hunches(len(polynomial.base))
        count, (rank, peers) = len(polynomial.variables), share
        self.anchors = list(range(rank, count, peers))[::-1]
        self.swept = np.zeros(count, bool)
        self.lanes: list[Lane] = []
        self.kept: dict[Term, float] = {}
        self.guesses: list[tuple[int, Term, str]] = []
        self.guessed: dict[Term, None] = {}
        self.suspects: list[tuple[np.ndarray, float]] = []
        self.random_size, self.passes = 4.0, 0
        self.found: list[tuple[Term, float]] = []  # news for the owner to take
        self.pairs: list[tuple[int, int]] = []
        self.trouble = 0  # failed points, and terms too large to hold

    @property
    def sweeping(self) -> bool:
        return bool(self.anchors) or any(lane.anchor >= 0 for lane in self.lanes)

    @property
    def complete(self) -> bool:
        """Nothing is known against the polynomial. That proves nothing."""
        return self.passes >= PASSES and not self.suspects and not any(lane.hunt for lane in self.lanes)

    def wrong(self, point: np.ndarray, cost: float) -> bool:
        predicted, terms = self.polynomial.predict(point)
        return abs(cost - predicted) > self.floor + self.grain * (terms + 2)

    def adopt(self, term: Term, cost: float) -> None:
        """Take a term, whoever found it."""
        self.polynomial.add(term, cost, self.floor)
        self.kept[term], self.passes = cost, 0
        self.pairs += self.hunches.link(self.polynomial.variables[list(term)].tolist())

    def ask(self, count: int) -> list[np.ndarray]:
        self.lanes += [Lane(np.zeros(0, np.int64)) for _ in range(count - len(self.lanes))]
        busy = [lane for lane in self.lanes[count:] if lane.hunt or lane.anchor >= 0]
        self.lanes[count:] = busy  # a lane that is no longer wanted finishes its work first
        for at, lane in enumerate(self.lanes):
            for _ in range(1000):
                lane.question = self._question(lane, may_anchor=at < count)
                known = self.kept.get(_term(lane.question)) if len(lane.question) <= SMALL else None
                if known is None:
                    break
                self._answer(lane, known)
            else:  # a tiny space, all of it known
                lane.question = self._question(lane, may_anchor=False)
        return [lane.question for lane in self.lanes]

    def tell(self, costs: list[float]) -> None:
        for lane, cost in zip(self.lanes, costs, strict=True):
            if not -np.inf < cost < np.inf:
                self.trouble += 1
                lane.hunt, lane.anchor = None, -1
                continue
            if len(lane.question) <= SMALL and len(self.kept) < MAX_KEPT:
                self.kept[_term(lane.question)] = cost
            self._answer(lane, cost)

    def _question(self, lane: Lane, may_anchor: bool) -> np.ndarray:
        while lane.hunt is None and self.suspects:
            lane.source, (point, cost) = "suspect", self.suspects.pop()
            if self.wrong(point, cost):
                self._begin_hunt(lane, point, cost)
        if lane.hunt:
            return lane.hunt.trial()
        while self.guesses:
            order, term, kind = heapq.heappop(self.guesses)
            if term not in self.kept and self.rng.random() < 8 * self.hunches.keenness(kind, order):
                lane.source = kind
                return np.array(term)
        while lane.anchor >= 0 or (self.anchors and may_anchor):
            if (group := self._next_group(lane)) is not None:
                return group
        lane.source = "random"
        n = len(self.polynomial.base)
        return self._random_point(self.random_size if self.random_size < n / 2 else n * (0.4 + 0.6 * self.rng.random()))

    def _next_group(self, lane: Lane) -> np.ndarray | None:
        variables = self.polynomial.variables
        if lane.anchor < 0:
            lane.anchor, lane.standing = self.anchors.pop(), None
            lane.untested = np.ones(self.polynomial.first[variables[lane.anchor]], bool)
        assert lane.untested is not None
        # The terms among swept changes are known, so a wrong group points at the anchor.
        group = (lane.untested & self.swept[: len(lane.untested)]).nonzero()[0]
        if not len(group) and not len(group := lane.untested.nonzero()[0]):
            self.swept[lane.anchor], lane.anchor = True, -1
            return None
        lane.source = "sweep"
        if lane.standing is None:
            lane.standing = self.hunches.standing(int(variables[lane.anchor]))
        if len(variables) > len(self.polynomial.base):  # a point has one change of a variable at most
            group = group[np.r_[True, np.diff(variables[group]) > 0]]
        odds = self.hunches.pair_odds()[lane.standing[variables[group]]]
        likeliest = (-odds).argsort(kind="stable")
        mass = odds[likeliest].cumsum()
        count = len(group) if mass[-1] < 1.5 * GROUP_MASS else max(int(mass.searchsorted(GROUP_MASS)), 1)
        return np.concatenate([[lane.anchor], group[likeliest[:count]]])

    def _random_point(self, size: float) -> np.ndarray:
        sizes, n = self.polynomial.cardinalities, len(self.polynomial.base)
        chosen = self.rng.permutation(n)[: int(size) + 1]
        return self.polynomial.first[chosen] + (self.rng.random(len(chosen)) * (sizes[chosen] - 1)).astype(np.int64)

    def _answer(self, lane: Lane, cost: float) -> None:
        point = lane.question
        wrong = self.wrong(point, cost)
        if lane.hunt:
            if wrong:
                if not len(lane.hunt.pool):  # the core shrinks, but may be a term itself
                    self.suspects.append((np.array(lane.hunt.core), lane.cost))
                lane.witness, lane.cost = point, cost
            elif not self.wrong(lane.witness, lane.cost):
                lane.hunt = None
                return
            lane.hunt.answer(wrong)
            self._pursue(lane)
            return
        if lane.source == "random":
            large = self.random_size >= len(self.polynomial.base) / 2
            self.passes = 0 if wrong else self.passes + large
            self.random_size = max(self.random_size / 1.2, 2) if wrong else self.random_size * (1 if large else 1.25)
        elif lane.source != "sweep":
            self.hunches.note_guess(lane.source, len(point), wrong)
        if wrong:
            self._begin_hunt(lane, point, cost)
        elif lane.source == "sweep":
            self._clear(lane, point[1:], None)

    def _begin_hunt(self, lane: Lane, point: np.ndarray, cost: float) -> None:
        lane.drawn, lane.cost, lane.witness = (point, cost), cost, point
        if len(point) <= 2 or (len(point) <= SMALL and all(face in self.kept for face in _faces(_term(point)))):
            wrong_faces = [f for f in _faces(_term(point)) if len(f) > 1 and self.wrong(np.array(f), self.kept[f])]
            if not wrong_faces:
                self._conclude(lane, _term(point), point[1:])
                return
        anchored = int(lane.source == "sweep")
        lane.hunt = Hunt(point[:anchored].tolist(), point[anchored:], least=2)
        self._pursue(lane)

    def _pursue(self, lane: Lane) -> None:
        """Begin the hunt's next round if one has ended, or conclude it."""
        hunt, hunches, variables = lane.hunt, self.hunches, self.polynomial.variables
        assert hunt
        while hunt.needs_aim and len(hunt.core) <= MAX_ORDER:
            complete, missing = hunches.outlook(len(hunt.core))
            if lane.source == "sweep" and len(hunt.core) == 1:
                assert lane.standing is not None
                odds = hunches.pair_odds()[lane.standing[variables[hunt.pool]]]
            else:
                odds = hunches.growth_odds()[hunches.closeness(variables[hunt.core], variables[hunt.pool])]
            hunt.aim(odds, complete, missing)
        if len(hunt.core) > MAX_ORDER:
            self.trouble += 1
            lane.hunt, lane.anchor = None, -1
        elif hunt.over:
            lane.hunt, term = None, tuple(sorted(hunt.core))
            self._learn_from(hunt, lane)
            assert hunt.cleared is not None
            self._conclude(lane, term, hunt.cleared)

    def _learn_from(self, hunt: Hunt, lane: Lane) -> None:
        assert lane.drawn
        variables, core = self.polynomial.variables, hunt.core
        self.hunches.note_order(tuple(core))
        if len(core) > 1 + (lane.source == "sweep"):
            others = variables[core[:-1]]
            pool = variables[lane.drawn[0]]
            self.hunches.note_growth(
                self.hunches.closeness(others, pool), self.hunches.closeness(others, variables[core[-1:]])[0]
            )

    def _conclude(self, lane: Lane, term: Term, cleared: np.ndarray) -> None:
        assert lane.drawn
        if self.wrong(np.array(term), lane.cost):  # else another lane got there first
            self.adopt(term, lane.cost)
            self.found.append((term, lane.cost))
            self._guess_around(term)
        if lane.source == "sweep":
            hit = int(cleared[-1]) if len(term) == 2 else None
            self._clear(lane, cleared if self.wrong(*lane.drawn) else lane.drawn[0][1:], hit)
            lane.standing = None

    def _clear(self, lane: Lane, changes: np.ndarray, hit: int | None) -> None:
        assert lane.untested is not None and lane.standing is not None
        variables = self.polynomial.variables
        lane.untested[changes] = False
        self.hunches.note_pairs(
            lane.standing[variables[changes]], None if hit is None else lane.standing[variables[hit]]
        )

    def _guess_around(self, term: Term) -> None:
        polynomial, order = self.polynomial, len(term)
        if order < SMALL and (chance := self.hunches.keenness("clique", order + 1)) > 1e-3:
            linked = self.hunches.graph[polynomial.variables[list(term)]].all(axis=0)[polynomial.variables].nonzero()[0]
            for change in (linked if chance >= 1 else linked[self.rng.random(len(linked)) < chance]).tolist():
                self._guess(tuple(sorted((*term, change))), "clique")

    def _guess(self, term: Term, kind: str) -> None:
        if term not in self.kept and term not in self.guessed and len(self.guessed) < MAX_KEPT:
            self.guessed[term] = None
            heapq.heappush(self.guesses, (len(term), term, kind))


def _term(point: np.ndarray) -> Term:
    return tuple(sorted(point.tolist()))


def _faces(term: Term) -> list[Term]:
    return [term[:k] + term[k + 1 :] for k in range(len(term))]
