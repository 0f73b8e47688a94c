"""Gene-pool optimal mixing (Thierens and Bosman, 2011), with a search for a donor that differs."""

import numpy as np

from edacore.discrete.clustering import Tree
from edacore.kernels import kernel, random_below, stream
from edacore.search.walks.walker import Walker

SIZE_CLASSES = np.array([1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64, 256])  # upper ends
LEAST_CHANCE = 0.1
FADE = 0.98  # per pass


class Record:
    """How often masks of each size have paid, so that sizes which seldom do are seldom tried."""

    def __init__(self) -> None:
        self.tries, self.gains = np.zeros((2, len(SIZE_CLASSES) + 1))
        self.chances = np.ones(len(self.tries))

    def choose(self, tree: Tree, rng: np.random.Generator) -> Tree:
        kept = rng.random(len(tree.spans)) < self.chances[_classes(tree)]
        return Tree(tree.leaves, tree.spans[kept], tree.sizes[kept])

    def note(self, tree: Tree, losses: np.ndarray) -> None:
        _update(self.tries, self.gains, self.chances, _classes(tree), losses)


def _classes(tree: Tree) -> np.ndarray:
    return SIZE_CLASSES.searchsorted(tree.sizes)


@kernel
def _update(tries: np.ndarray, gains: np.ndarray, chances: np.ndarray, classes: np.ndarray, losses: np.ndarray) -> None:
    for mask in range(len(losses)):
        tries[classes[mask]] += losses[mask] == losses[mask]  # not NaN
        gains[classes[mask]] += losses[mask] < 0
    all_tries, all_gains = 10.0, 1.0
    for k in range(len(tries)):
        tries[k], gains[k] = tries[k] * FADE, gains[k] * FADE
        all_tries, all_gains = all_tries + tries[k], all_gains + gains[k]
    for k in range(len(tries)):  # the rate of gain, shrunk towards the mean, over the mean
        chances[k] = max((gains[k] + 1) / (tries[k] * all_gains / all_tries + 1), LEAST_CHANCE)


class Mix(Walker):
    """One pass over a tree's masks. Each mask is copied from a donor, and kept unless that is worse."""

    takes_ties = True

    def __init__(
        self, row: np.ndarray, value: np.ndarray, tree: Tree, donors: np.ndarray, rng: np.random.Generator
    ) -> None:
        super().__init__(row, value)
        self.tree, self.donors, self.random = tree, donors, stream(rng)
        self.losses = np.full(len(tree.spans), np.nan)  # by mask; NaN where no donor differed
        self.used = np.zeros(len(tree.spans), np.int64)  # the masks of the pending trials
        self.cursor = 0

    def _vary(self, trials: np.ndarray) -> int:
        return _donate(trials, self.tree.leaves, self.tree.spans, self.cursor, self.donors, self.random, self.used)

    def _learn(self, losses: np.ndarray, moved: bool, overlay_failed: bool) -> None:
        if len(losses):
            self.losses[self.used[: len(losses)]] = losses
            self.cursor = self.used.item(len(losses) - 1) + 1


@kernel
def _donate(
    trials: np.ndarray,
    leaves: np.ndarray,
    spans: np.ndarray,
    mask: int,
    donors: np.ndarray,
    random: np.ndarray,
    used: np.ndarray,
) -> int:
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
                used[count] = mask
                count += 1
                break
        mask += 1
    return count
