"""The contract between a search and whatever evaluates for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edacore.linkage import Linkage, no_pairs


@dataclass
class Export:
    """What a search offers the others at the end of an epoch."""

    rows: np.ndarray  # evaluated rows, from which the emigrants are chosen
    values: np.ndarray
    evidence: np.ndarray | None = None  # good rows of its own making, new since the last export, to pool for linkage
    pairs: np.ndarray = field(default_factory=no_pairs)  # interactions that it has shown since the last export
    notes: Any = None  # plain data for the other searches of the same model
    promise: float = 1.0  # its own claim on evaluations under adaptive allocation: 1 is ordinary, 0 steps aside


@dataclass
class Inbox:
    """What reaches a search from the others."""

    rows: np.ndarray  # migrants, perhaps none
    values: np.ndarray
    linkage: Linkage | None = None  # the merged linkage, when it has changed
    notes: list[Any] = field(default_factory=list)  # from the other searches of the same model
    replace: str = "worst"  # whom migrants replace in a population: "worst", "random" or "similar"
    noisy: bool = False  # the objective has given two values for one point


class Search(ABC):
    """Proposes rows and learns from their values, for ever: when it has converged it restarts.

    Its whole state is plain data in attributes: numbers, text, arrays, NumPy generators, lists, tuples, dicts,
    module-level functions, and objects made of these. It reads no clock and no global generator.
    `ask` and `tell` alternate. `receive` comes only between a `tell` and the next `ask`, or before the first.
    `export` may come at any time.
    """

    @abstractmethod
    def ask(self, width: int) -> np.ndarray:
        """One or more valid rows; at least `width` where the method allows."""

    @abstractmethod
    def tell(self, values: np.ndarray) -> None:
        """The values of the rows last asked for, laid out as `edacore.ranking` describes."""

    @abstractmethod
    def export(self) -> Export: ...

    @abstractmethod
    def receive(self, inbox: Inbox) -> None: ...
