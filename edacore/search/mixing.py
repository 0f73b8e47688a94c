"""Gene-pool optimal mixing (Thierens and Bosman, 2011), with a search for a donor that differs."""

import os
import numpy as np

from edacore.kernels import kernel, random_below, stream
from edacore.search.walker import MISLED, Walker
from edacore.tree import Tree

SIZE_CLASSES = np.array([1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64, 256])  # upper ends
LEAST_CHANCE = float(os.environ.get("LC", 0.1))
KEEN = float(os.environ.get("KEEN", 1))
TIE = float(os.environ.get("TIE", 0.0))
FADE = 0.98  # per pass


class Record:
    """How often masks of each size have paid, so that sizes which seldom do are seldom tried."""

    def __init__(self) -> None:
        self.tries, self.gains = np.zeros((2, len(SIZE_CLASSES) + 1))

    def choose(self, spans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        self.tries *= FADE
        self.gains *= FADE
        mean = (self.gains.sum() + 1) / (self.tries.sum() + 10)
        rates = (self.gains + 1) / (self.tries + 1 / mean)
        chances = np.maximum(KEEN * rates / mean, LEAST_CHANCE)
        return spans[rng.random(len(spans)) < chances[_classes(spans)]]

    def note(self, spans: np.ndarray, losses: np.ndarray) -> None:
        tried = ~np.isnan(losses)
        classes, losses = _classes(spans[tried]), losses[tried]
        self.tries += np.bincount(classes, minlength=len(self.tries))
        self.gains += np.bincount(classes, (losses < 0) + TIE * (losses == 0), len(self.tries))


def _classes(spans: np.ndarray) -> np.ndarray:
    return SIZE_CLASSES.searchsorted(spans[:, 1] - spans[:, 0])


class Mix(Walker):
    """One pass over a tree's masks. Each mask is copied from a donor, and kept unless that is worse."""

    takes_ties = True

    def __init__(
        self, row: np.ndarray, value: np.ndarray, tree: Tree, donors: np.ndarray, rng: np.random.Generator
    ) -> None:
        super().__init__(row, value, len(value))
        self.tree, self.donors, self.random = tree, donors, stream(rng)
        self.losses = np.full(len(tree.spans), np.nan)  # by mask; NaN where no donor differed
        self.used = np.zeros(len(tree.spans), np.int64)  # the masks of the pending trials
        self.cursor = 0

    def _vary(self, trials: np.ndarray) -> int:
        return _donate(trials, self.tree.leaves, self.tree.spans, self.cursor, self.donors, self.random, self.used)

    def _learn(self, verdict: int, losses: np.ndarray) -> None:
        if verdict != MISLED and len(losses):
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
