"""Recovering the terms of a sparse polynomial: draw a point, and where the polynomial is wrong, hunt the term.

Points come from four sources, in this order of urgency. *Suspects* are wrong points already paid for. *Guesses* are
the cliques that new terms complete. The *sweep* takes each change in turn against the earlier ones. *Random* points
grow as the polynomial gets them right.
"""

import heapq
from dataclasses import dataclass, field

import numpy as np

from edacore.search.probing.hunches import Hunches
from edacore.search.probing.hunt import Hunt
from edacore.search.probing.polynomial import MAX_ORDER, Polynomial, Term
from edacore.search.probing.sweep import Sweep
from edacore.task import Task

SMALL = 8  # the costs of points with so few changes are kept
MAX_KEPT = 2**18
MAX_SUSPECTS = 16
PASSES = 16  # large random points in a row that the polynomial must get right

Observed = tuple[np.ndarray, float]  # a point and its cost


@dataclass
class Case:
    """A wrong point under inquiry."""

    drawn: Observed
    witness: Observed  # the smallest wrong point so far
    hunt: Hunt
    terms_seen: int  # in the polynomial when the case was opened


@dataclass
class Lane:
    """One line of inquiry, with one question in each batch."""

    question: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    source: str = ""
    sweep: Sweep | None = None
    case: Case | None = None


class Recovery:
    def __init__(
        self,
        polynomial: Polynomial,
        known: dict[Term, float],
        grain: float,
        floor: float,
        task: Task,
        rng: np.random.Generator,
    ) -> None:
        """`known` holds the cost of every single change; `grain` and `floor` are the `Opening`'s."""
        self.polynomial, self.kept, self.grain, self.floor, self.rng = polynomial, known, grain, floor, rng
        self.task = task
        self.hunches = Hunches(len(polynomial.base))
        count = len(polynomial.variables)
        self.anchors = list(range(task.rank, count, task.peers))[::-1]
        self.swept = np.zeros(count, bool)
        self.lanes: list[Lane] = []
        self.guesses: list[tuple[int, Term]] = []  # a heap, smallest first
        self.suspects: list[Observed] = []
        self.random_size, self.passes = 4.0, 0
        self.found: list[tuple[Term, float]] = []  # news for the owner to take
        self.pairs: list[tuple[int, int]] = []
        self.helping = True  # some sweep may still be under way
        self.trouble = 0  # failed points, and terms too large to hold
        for change in range(count):
            polynomial.add((change,), known[change,], floor)

    @property
    def sweeping(self) -> bool:
        return bool(self.anchors) or any(lane.sweep for lane in self.lanes)

    @property
    def complete(self) -> bool:
        """Nothing is known against the polynomial. That proves nothing."""
        return self.passes >= PASSES and not self.suspects and not any(lane.case for lane in self.lanes)

    def wrong(self, point: np.ndarray, cost: float) -> bool:
        predicted, terms = self.polynomial.predict(point)
        return abs(cost - predicted) > self.floor + self.grain * (terms + 2)

    def suspect(self, point: np.ndarray, cost: float) -> None:
        if self.wrong(point, cost):
            self.suspects = [*self.suspects[1 - MAX_SUSPECTS :], (point, cost)]

    def merge(self, terms: list[tuple[Term, float]], swept: np.ndarray) -> None:
        """Take the news of another probe."""
        self.swept[: len(swept)] |= swept
        for term, cost in terms:
            self._adopt(term, cost)
        for term, _ in terms:  # cliques whose edges were found on different islands
            self._guess_around(term, shared=True)

    def _adopt(self, term: Term, cost: float) -> None:
        self.polynomial.add(term, cost, self.floor)
        self.kept[term], self.passes = cost, 0
        self.pairs += self.hunches.link([self.polynomial.variables.item(change) for change in term])

    def ask(self, count: int) -> list[np.ndarray]:
        if len(self.lanes) != count:  # a lane that is no longer wanted finishes its work first
            self.lanes += [Lane() for _ in range(count - len(self.lanes))]
            self.lanes[count:] = [lane for lane in self.lanes[count:] if lane.case or lane.sweep]
        for at, lane in enumerate(self.lanes):
            lane.question = self._question(lane, at < count)
            # What is kept needs no asking. A random point is asked anyway, since all of a tiny space may be known.
            while (lane.case or lane.source != "random") and (cost := self._kept(lane.question)) is not None:
                self._answer(lane, cost)
                lane.question = self._question(lane, at < count)
        return [lane.question for lane in self.lanes]

    def tell(self, costs: list[float]) -> None:
        for lane, cost in zip(self.lanes, costs, strict=True):
            if not -np.inf < cost < np.inf:
                self._give_up(lane)
                continue
            if len(lane.question) <= SMALL and len(self.kept) < MAX_KEPT:
                self.kept[_term(lane.question)] = cost
            self._answer(lane, cost)

    def _kept(self, point: np.ndarray) -> float | None:
        return self.kept.get(_term(point)) if len(point) <= SMALL else None

    def _question(self, lane: Lane, wanted: bool) -> np.ndarray:
        while self.suspects and not lane.case:
            lane.source = "suspect"
            if self.wrong(*(drawn := self.suspects.pop())):
                self._open_case(lane, drawn)
        if lane.case:
            return lane.case.hunt.trial()
        while self.guesses:
            order, term = heapq.heappop(self.guesses)
            if term not in self.kept and self.rng.random() < 8 * self.hunches.keenness(order):
                lane.source = "guess"
                while self.guesses and self.guesses[0][1] == term:
                    heapq.heappop(self.guesses)
                return np.array(term)
        while sweep := lane.sweep or (self._new_sweep() if wanted else None):
            lane.sweep = sweep
            if (group := sweep.next_group(self.swept, self.rng)) is not None:
                lane.source = "sweep"
                return group
            lane.sweep = None
            self.swept[sweep.anchor] = not any(
                other.sweep and other.sweep.anchor == sweep.anchor for other in self.lanes
            )
        lane.source = "random"
        return self._random_point()

    def _new_sweep(self) -> Sweep | None:
        if self.anchors:
            return Sweep(self.anchors.pop(), self.polynomial, self.hunches)
        if not self.helping:
            return None
        # A lane without work of its own helps the one with the most left, of a few.
        busy = [(lane.sweep, lane.case.drawn[0] if lane.case else lane.question) for lane in self.lanes if lane.sweep]
        few = sorted(busy[:: len(busy) // 16 + 1], key=lambda pair: -np.count_nonzero(pair[0].untested))
        for sweep, asked in few[:2]:
            if part := sweep.split(asked):
                return part
        self.helping = bool(busy)
        return None

    def _random_point(self) -> np.ndarray:
        sizes, n = self.polynomial.cardinalities, len(self.polynomial.base)
        size = self.random_size if self.random_size < n / 2 else n * (0.4 + 0.6 * self.rng.random())
        chosen = self.rng.permutation(n)[: int(size) + 1]
        return self.polynomial.first[chosen] + (self.rng.random(len(chosen)) * (sizes[chosen] - 1)).astype(np.int64)

    def _answer(self, lane: Lane, cost: float) -> None:
        point, case = lane.question, lane.case
        wrong = self.wrong(point, cost)
        if case:
            if wrong:
                if not len(case.hunt.pool):  # the core shrinks, but may be a term itself
                    self.suspect(*case.witness)
                case.witness = point, cost
            elif case.terms_seen != len(self.polynomial.numbers) and not self.wrong(*case.witness):
                lane.case = None  # another lane has found its term
                return
            case.hunt.answer(wrong)
            self._pursue(lane, case)
            return
        if lane.source == "random":
            large = self.random_size >= len(self.polynomial.base) / 2
            self.passes = 0 if wrong else self.passes + large
            self.random_size = max(self.random_size / 1.2, 2) if wrong else self.random_size * (1 if large else 1.25)
        elif lane.source == "guess":
            self.hunches.note_guess(len(point), wrong)
        if wrong:
            self._open_case(lane, (point, cost))
        elif lane.source == "sweep" and lane.sweep:
            lane.sweep.clear(point[1:])

    def _open_case(self, lane: Lane, drawn: Observed) -> None:
        point = drawn[0]
        if len(point) <= 2 or (len(point) <= SMALL and all(map(self._known_right, _faces(_term(point))))):
            self._conclude(lane, drawn, drawn, point[1:])
        else:
            anchored = lane.source == "sweep"
            hunt = Hunt(point[:anchored].tolist(), point[anchored:], least=2)
            lane.case = Case(drawn, drawn, hunt, len(self.polynomial.numbers))
            self._pursue(lane, lane.case)

    def _known_right(self, term: Term) -> bool:
        return term in self.polynomial.numbers or (
            term in self.kept and not self.wrong(np.array(term), self.kept[term])
        )

    def _pursue(self, lane: Lane, case: Case) -> None:
        """Begin the hunt's next round if one has ended, or conclude it."""
        hunt, hunches, variables = case.hunt, self.hunches, self.polynomial.variables
        anchored = lane.source == "sweep"
        while hunt.needs_aim:
            if anchored and lane.sweep and len(hunt.core) == 1:
                odds = lane.sweep.odds(hunt.pool)
            else:
                odds = hunches.growth_odds(variables[hunt.core], variables[hunt.pool])
            hunt.aim(odds, *hunches.outlook(len(hunt.core)))
        if len(hunt.core) > MAX_ORDER:
            self._give_up(lane)
        elif hunt.over:
            lane.case = None
            hunches.note_order(len(hunt.core))
            if len(hunt.core) > 1 + anchored:
                hunches.note_growth(variables[hunt.core[:-1]], variables[case.drawn[0]], variables[hunt.core[-1:]])
            self._conclude(lane, case.drawn, case.witness, hunt.cleared)

    def _conclude(self, lane: Lane, drawn: Observed, witness: Observed, cleared: np.ndarray) -> None:
        term = _term(witness[0])
        if self.wrong(*witness):  # else another lane got there first
            self._adopt(term, witness[1])
            self.found.append((term, witness[1]))
            self._guess_around(term)
        if lane.source == "sweep" and lane.sweep:
            partner = cleared.item(-1) if len(term) == 2 else None
            lane.sweep.clear(cleared if self.wrong(*drawn) else drawn[0][1:], partner)
            lane.sweep.look_around()

    def _give_up(self, lane: Lane) -> None:
        self.trouble += 1
        lane.case = lane.sweep = None

    def _guess_around(self, term: Term, shared: bool = False) -> None:
        variables, chance = self.polynomial.variables, self.hunches.keenness(len(term) + 1)
        if len(term) < SMALL and len(self.guesses) < MAX_KEPT and self.rng.random() < 16 * chance:
            linked = np.logical_and.reduce(self.hunches.graph[variables[list(term)]])[variables].nonzero()[0]
            for change in (
                linked if chance >= 1 else linked[self.rng.random(len(linked)) < max(chance, 1 / 16)]
            ).tolist():
                clique = tuple(sorted((*term, change)))
                if not shared or clique[-1] % self.task.peers == self.task.rank:
                    heapq.heappush(self.guesses, (len(clique), clique))


def _term(point: np.ndarray) -> Term:
    return tuple(sorted(point.tolist()))


def _faces(term: Term) -> list[Term]:
    return [term[:k] + term[k + 1 :] for k in range(len(term))]
