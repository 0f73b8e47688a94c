"""A search made of walks."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np


LONGEST_STRIDE = 32  # trials of one walk in a batch; more width takes more walks
import os

WARM_UP = int(
    os.environ.get("WU", 512)
)  # evaluations for each further trial in a batch: early ones matter, and later the overhead does
RECOVERY = float(os.environ.get("RC", 0.1))


def stride(width: int, spent: int) -> int:
    """The size of batch for a sequential method that has made `spent` trials."""
    return max(width, min(1 + spent // WARM_UP, LONGEST_STRIDE))


class Walk(Protocol):
    """A sequential method on one solution, such as a `Walker`. It is over when it asks for no rows."""

    row: np.ndarray
    value: np.ndarray
    misled: bool  # its last batch was wasted on a bad overlay

    def ask(self, count: int) -> np.ndarray: ...

    def tell(self, values: np.ndarray) -> None: ...


class Walking(ABC):
    """Advances enough walks to fill the width, and replaces each when it is over."""

    def __init__(self) -> None:
        self.walks: list[Walk] = []
        self.asked: list[int] = []
        self.spent = 0
        self.nerve: float = LONGEST_STRIDE  # bounds the stride, and falls where long ones waste evaluations

    @abstractmethod
    def _after(self, lane: int, walk: Walk | None) -> Walk:
        """The next walk of a lane, given its last."""

    def ask(self, width: int) -> np.ndarray:
        count, batches, total = min(stride(width, self.spent), int(self.nerve)), [], 0
        while total < width:
            lane = len(batches)
            if lane == len(self.walks):
                self.walks.append(self._after(lane, None))
            while not len(trials := self.walks[lane].ask(count)):
                self.walks[lane] = self._after(lane, self.walks[lane])
            batches.append(trials)
            total += count
        self.asked = [len(trials) for trials in batches]
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def tell(self, values: np.ndarray) -> None:
        self.spent += len(values)
        start = 0
        for walk, count in zip(self.walks, self.asked, strict=False):
            walk.tell(values[start : start + count])
            start += count
            self.nerve = max(self.nerve * 0.7, 1) if walk.misled else min(self.nerve + RECOVERY, LONGEST_STRIDE)
