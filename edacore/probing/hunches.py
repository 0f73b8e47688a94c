"""Where the next term is likely to be, learned from the terms found so far. Hunches change costs, never answers."""

import numpy as np

from edacore.probing.polynomial import MAX_ORDER, Term

# How a variable stands to another in the graph of known interactions.
FAR, THREE_STEPS, ONE_IN_COMMON, MORE_IN_COMMON, USUAL_OFFSET, ADJACENT = range(6)
WORTHWHILE = 0.15  # the hit rate at which guessing costs as much as bisecting


class Hunches:
    def __init__(self, n: int) -> None:
        self.graph = np.zeros((n, n), bool)
        self.offsets = np.zeros(n)  # edges by the distance between their variables' numbers
        self.pair_hits, self.pair_tries = np.zeros((2, ADJACENT + 1))
        self.growth = np.ones((3, 2))  # members that joined a core, and that might have: unlinked, linked, to all
        self.orders = np.zeros(MAX_ORDER + 2)  # of recently hunted terms
        self.guesses: dict[tuple[str, int], list[float]] = {}  # by kind and order: hits, tries

    def link(self, variables: list[int]) -> list[tuple[int, int]]:
        """Note a term's variables, and return the pairs that are new."""
        pairs = [(a, b) for k, a in enumerate(variables) for b in variables[:k] if not self.graph[a, b]]
        for a, b in pairs:
            self.graph[a, b] = self.graph[b, a] = True
            self.offsets[abs(a - b)] += 1
        return pairs

    def standing(self, variable: int) -> np.ndarray:
        """How each earlier variable stands to this one."""
        graph, end = self.graph, variable + 1
        standing = np.zeros(end, np.int64)
        if len(adjacent := graph[variable, :end].nonzero()[0]):
            common = graph[adjacent, :end].sum(axis=0)
            if len(second := common.nonzero()[0]) < 64:
                standing[graph[second, :end].any(axis=0)] = THREE_STEPS
            standing[second] = np.minimum(common[second], 2) + THREE_STEPS
        standing[self.offsets[variable::-1] > 2 + variable / 4] = USUAL_OFFSET
        standing[adjacent] = ADJACENT
        return standing

    def pair_odds(self) -> np.ndarray:
        """The chance of a term between two changes, by standing."""
        mean = (self.pair_hits.sum() + 1) / (self.pair_tries.sum() + 16)
        return (self.pair_hits + 1) / (self.pair_tries + 1 / mean)

    def note_pairs(self, standings: np.ndarray, hit: int | None) -> None:
        self.pair_tries += np.bincount(standings, minlength=ADJACENT + 1)
        if hit is not None:
            self.pair_hits[hit] += 1

    def closeness(self, core: np.ndarray, pool: np.ndarray) -> np.ndarray:
        links = self.graph[core][:, pool].sum(axis=0)
        return np.minimum(links, 1) + (links == max(len(core), 1))

    def growth_odds(self) -> np.ndarray:
        return self.growth[:, 0] / (self.growth[:, 1] + 8)

    def note_growth(self, closeness: np.ndarray, joined: int) -> None:
        self.growth[:, 1] += np.bincount(closeness, minlength=3)
        self.growth[joined, 0] += 1

    def outlook(self, size: int) -> tuple[float, int]:
        """For a core of this size: the chance that it is complete, and otherwise how many members it lacks."""
        here, *beyond = self.orders[min(size, MAX_ORDER) :].tolist()
        complete = (here + 0.5) / (here + sum(beyond) + 1) if size >= 2 else 0.0
        return complete, max(1 + beyond.index(max(beyond)), 2 - size)

    def note_order(self, term: Term) -> None:
        self.orders *= 0.95
        self.orders[len(term)] += 1

    def keenness(self, kind: str, order: int) -> float:
        """The share of such guesses to try."""
        hits, tries = self.guesses.get((kind, order), (0, 0))
        ratio = (hits + 1) / (tries + 2) / WORTHWHILE
        return ratio * ratio * ratio

    def note_guess(self, kind: str, order: int, hit: bool) -> None:
        record = self.guesses.setdefault((kind, order), [0.0, 0.0])
        fade = 0.98 if hit else 0.998
        record[:] = record[0] * fade + hit, record[1] * fade + 1
