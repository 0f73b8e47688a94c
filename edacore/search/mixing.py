"""Gene-pool optimal mixing (Thierens and Bosman, 2011), with a search for a donor that differs."""

import numpy as np

from edacore.kernels import kernel, random_below, stream
from edacore.search.walker import MISLED, Walker
from edacore.tree import Tree


class Mix(Walker):
    """One pass over a tree's masks. Each mask is copied from a donor, and kept unless that is worse."""

    takes_ties = True

    def __init__(
        self, row: np.ndarray, value: np.ndarray, tree: Tree, donors: np.ndarray, rng: np.random.Generator
    ) -> None:
        super().__init__(row, value, len(value))
        self.tree, self.donors, self.random = tree, donors, stream(rng)
        self.cursor = self.reach = 0

    def _vary(self, trials: np.ndarray) -> int:
        count, self.reach = _donate(trials, self.tree.leaves, self.tree.spans, self.cursor, self.donors, self.random)
        return count

    def _learn(self, verdict: int, losses: np.ndarray) -> None:
        if verdict != MISLED:
            self.cursor = self.reach


@kernel
def _donate(
    trials: np.ndarray, leaves: np.ndarray, spans: np.ndarray, mask: int, donors: np.ndarray, random: np.ndarray
) -> tuple[int, int]:
    count = 0
    while count < len(trials) and mask < len(spans):
        first = random_below(random, len(donors))
        for offset in range(len(donors)):
            donor, differs = (first + offset) % len(donors), False
            for k in range(spans[mask, 0], spans[mask, 1]):
                i = leaves[k]
                differs |= trials[count, i] != donors[donor, i]
                trials[count, i] = donors[donor, i]
            if differs:
                count += 1
                break
        mask += 1
    return count, mask
