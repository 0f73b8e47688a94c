"""What a population on discrete variables claims under adaptive allocation."""

import numpy as np

from edacore.archive import Best
from edacore.search.base import Inbox
from edacore.task import Task

TRIAL = 12  # evaluations per variable, which show whether a population suits the objective
ON_TRIAL, LEADING, TRAILING, UNDER_NOISE = 4.0, 1.5, 0.06, 4.0


class Claim:
    """Beside searches that climb a population is mostly slow, but it sees through noise and ruggedness."""

    def __init__(self, task: Task) -> None:
        self.trial = TRIAL * task.domain.n
        self.spent = self.improved_at = 0
        self.own, self.rivals = Best(task), Best(task)
        self.noisy = False

    def hear(self, inbox: Inbox) -> None:
        self.noisy |= inbox.noisy
        self.rivals.add(inbox.rows, inbox.values)

    def promise(self, rows: np.ndarray, values: np.ndarray) -> float:
        """Given its present population."""
        if self.noisy:
            return UNDER_NOISE
        if self.own.add(rows, values):
            self.improved_at = self.spent
        if self.spent < self.trial:
            return ON_TRIAL
        if self.own.key >= self.rivals.key:
            return TRAILING
        return TRAILING + LEADING / (1 + 4 * (self.spent - self.improved_at) / self.trial)
