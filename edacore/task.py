"""The shape of a problem."""

from dataclasses import dataclass

import numpy as np

from edacore.domain import Domain


@dataclass(frozen=True)
class Task:
    """All that a search is told. The budget is not here, so that a shorter run is a prefix of a longer one."""

    domain: Domain
    n_objectives: int = 1
    n_constraints: int = 0
    rank: int = 0  # among the `peers` searches of the same model that hear each other's notes
    peers: int = 1

    def no_rows(self) -> np.ndarray:
        return np.zeros((0, self.domain.n), self.domain.dtype)

    def no_values(self) -> np.ndarray:
        return np.zeros((0, 1 + self.n_objectives + self.n_constraints))
