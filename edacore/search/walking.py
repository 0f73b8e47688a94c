"""A search made of walkers."""

from abc import ABC, abstractmethod

import numpy as np

from edacore.search.walker import Walker

LONGEST_STRIDE = 32  # trials of one walker in a batch; more width takes more walkers
import os

WARM_UP = int(
    os.environ.get("WU", 512)
)  # evaluations for each further trial in a batch: early ones matter, and later the overhead does


def stride(width: int, spent: int) -> int:
    """The size of batch for a sequential method that has made `spent` trials."""
    return max(width, min(1 + spent // WARM_UP, LONGEST_STRIDE))


class Walking(ABC):
    """Advances enough walkers to fill the width, and replaces each when its walk is over."""

    def __init__(self) -> None:
        self.walkers: list[Walker] = []
        self.asked: list[int] = []
        self.spent = 0

    @abstractmethod
    def _after(self, lane: int, walker: Walker | None) -> Walker:
        """The next walker of a lane, given its last."""

    def ask(self, width: int) -> np.ndarray:
        wanted, batches = stride(width, self.spent), []
        while wanted > 0:
            lane = len(batches)
            if lane == len(self.walkers):
                self.walkers.append(self._after(lane, None))
            while not len(trials := self.walkers[lane].ask(min(wanted, LONGEST_STRIDE))):
                self.walkers[lane] = self._after(lane, self.walkers[lane])
            batches.append(trials)
            wanted -= min(wanted, LONGEST_STRIDE)
        self.asked = [len(trials) for trials in batches]
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def tell(self, values: np.ndarray) -> None:
        self.spent += len(values)
        start = 0
        for walker, count in zip(self.walkers, self.asked, strict=False):
            walker.tell(values[start : start + count])
            start += count
