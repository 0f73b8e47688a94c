"""What passes between the islands, the coordinator and the driver."""

from dataclasses import dataclass, field

import numpy as np

from edacore.linkage import Linkage
from edacore.search.base import Export, Inbox
from islands.evaluation.objective import Fault


@dataclass
class Order:
    """One island's part in one epoch."""

    island: int
    grant: int  # evaluations
    width: int
    inbox: Inbox | None = None
    starts: np.ndarray | None = None  # rows to evaluate in place of searching, and to pass to every island


@dataclass
class Report:
    """An island's account of itself after some work. Counts are totals since the start of the run."""

    island: int
    evaluations: int
    rows: np.ndarray  # the best that it has evaluated
    values: np.ndarray
    failed: int = 0
    faults: list[Fault] = field(default_factory=list)  # new since the last report
    took: int = 0  # migrants that were new to it
    noisy: bool = False
    reached: bool = False  # it has met the target, and stopped
    exhausted: bool = False  # it knows every point of the space
    interrupted: bool = False
    export: Export | None = None  # once its grant is spent; the rows are its emigrants

    @property
    def finished(self) -> bool:
        return self.reached or self.exhausted


@dataclass
class Plan:
    """The coordinator's decisions for the next epoch."""

    orders: list[Order]  # by island; one without a grant has none
    moves: list[tuple[int, int, int, int]] = field(default_factory=list)  # source, target, migrants, improvements
    linkage: Linkage | None = None  # when it has changed
