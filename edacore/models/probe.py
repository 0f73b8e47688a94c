"""`probe`: learns the structure of the objective by designed evaluations.

It climbs to a local optimum, and from there recovers DEUM's fitness model (Shakya and McCall, 2007), a sparse
polynomial, exactly and not by regression. The polynomial is optimised without evaluations, and its optimum is
checked against the objective. Where the objective is noisy or no sparse sum, the probe finds that out in a few
dozen evaluations, and turns to linkage from comparisons and local search. Probes on several islands share the base
point of the first, sweep different variables, and merge their terms.
"""

from dataclasses import dataclass

import numpy as np

from edacore.linkage import CERTAIN, no_pairs
from edacore.probing.comparing import Comparing
from edacore.probing.fitting import KEEN, Fitting
from edacore.probing.polynomial import Term
from edacore.ranking import key
from edacore.search.base import Export, Inbox, Search, Task
from edacore.search.walking import stride

MAX_CHANGES_PER_VARIABLE = 16  # on average; with more values a polynomial has too many terms to be worth finding
SAMPLES = 7  # of the polynomial in each epoch, as emigrants


@dataclass
class Notes:
    base: tuple[np.ndarray, np.ndarray] | None  # from the first probe, once
    terms: list[tuple[Term, float]]
    swept: np.ndarray


class Probe(Search):
    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, self.rng = task, rng
        self.comparing = Comparing(task, rng)
        self.fitting: Fitting | None = None
        self.undecided = task.domain.cardinalities.mean() - 1 <= MAX_CHANGES_PER_VARIABLE
        self.base: tuple[np.ndarray, np.ndarray] | None = None  # to announce
        self.heard: list[Notes] = []
        self.rows, self.values = task.no_rows(), task.no_values()  # its best
        self.asked, self.samples = self.rows, (self.rows, self.values)
        self.best = (np.inf, np.inf)
        self.noisy = False

    def ask(self, width: int) -> np.ndarray:
        if self.fitting and (self.fitting.hopeless or self.noisy):
            self.fitting = None
        if not self.fitting:
            self.asked = self.comparing.ask(width)
            if not (self.undecided and self.comparing.climbed and self.task.rank == 0):
                return self.asked
            self.base = self.comparing.home, self.comparing.value
            self._fit_around(*self.base)
            return self.ask(width)
        self.asked = self.fitting.ask(stride(width, self.fitting.spent // 4))
        return self.asked

    def tell(self, values: np.ndarray) -> None:
        (self.fitting or self.comparing).tell(values)
        if self.fitting and (count := len(self.fitting.optima)) > 1:
            self.samples = self.asked[:count], values[:count]
        table = values[:, :2].tolist()
        if tuple(least := min(table)) < self.best:
            at = table.index(least)
            self.best, self.rows, self.values = key(values[at]), self.asked[[at]], values[[at]]
            if self.fitting:
                self.comparing.offer(self.rows[0], self.values[0])

    def export(self) -> Export:
        pairs, self.comparing.pairs = self.comparing.pairs, []
        terms, swept = [], np.zeros(0, bool)
        if self.fitting and (recovery := self.fitting.recovery):
            pairs, recovery.pairs = [*pairs, np.array(recovery.pairs, np.int64).reshape(-1, 2)], []
            terms, recovery.found, swept = recovery.found, [], recovery.swept.copy()
        notes = Notes(self.base, terms, swept) if self.task.peers > 1 and (self.base or terms) else None
        self.base = None
        shown = np.concatenate([no_pairs(), *pairs])
        (rows, values), self.samples = self.samples, (self.rows[:0], self.values[:0])
        promise = self._promise()
        if self.fitting and promise < KEEN / 4:  # a rough polynomial still gives good and varied points for little
            self.fitting.samples_wanted = SAMPLES
        return Export(np.r_[self.rows, rows], np.r_[self.values, values], pairs=shown, notes=notes, promise=promise)

    def receive(self, inbox: Inbox) -> None:
        self.noisy = inbox.noisy
        for notes in inbox.notes:
            if notes.base and self.undecided:
                self._fit_around(*notes.base)
        self.heard = self.heard + inbox.notes if self.fitting or self.undecided else []
        if self.fitting and (recovery := self.fitting.recovery):
            for notes in self.heard:
                recovery.swept[: len(notes.swept)] |= notes.swept
                for term, cost in notes.terms:
                    recovery.adopt(term, cost)
            self.heard = []
        if inbox.linkage and not self.fitting:
            self.comparing.link(inbox.linkage.pairs[inbox.linkage.weights == CERTAIN])
        for row, value in zip(inbox.rows, inbox.values, strict=True):
            self.comparing.offer(row, value)
            if self.fitting:
                self.fitting.hear(row, value)

    def _fit_around(self, base: np.ndarray, value: np.ndarray) -> None:
        self.undecided = False
        self.fitting = Fitting(self.task, base, value, self.rng)

    def _promise(self) -> float:
        if self.noisy:
            return 0.0
        if self.fitting:
            return self.fitting.promise
        if not self.comparing.climbed and self.task.rank == 0:
            return KEEN  # a first climb is the quickest way to a good point
        return self.comparing.promise
