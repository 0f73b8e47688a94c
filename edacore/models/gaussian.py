"""AMaLGaM (Bosman, Grahl and Thierens, 2008): a Gaussian with adaptive variance and an anticipated mean shift.

Where the population is too small for a full covariance, it keeps blocks of the most strongly linked variables.
A sample beyond a bound is mirrored, not drawn again.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from edacore.continuous import correlation
from edacore.continuous.margins import Margins, near_rows
from edacore.learning import Model, Selection
from edacore.linkage import pairs_within
from edacore.models.normal import correlation_factor

SHARE = 0.35  # of the population, that is selected
DECREASE = 0.9
SHIFTED = SHARE / (2 - 2 * SHARE)  # of the offspring


def population_for(block: int) -> int:
    """The published guideline for a full covariance of this many variables."""
    return int(17 + 3 * block**1.5)


def patience_for(n: int) -> int:
    return 25 + n


@dataclass(frozen=True, eq=False)
class Gaussian(Model):
    margins: Margins
    factors: list[tuple[np.ndarray, np.ndarray]]  # each block's variables, and the factor of their correlation
    multiplier: float  # of the covariance
    shift: np.ndarray  # the last move of the mean, in deviations
    best: np.ndarray  # the best row so far
    stretch: int  # generations without a better one

    @property
    def reach(self) -> float:
        return max(1, self.multiplier**0.5, self.multiplier * np.abs(self.shift).max(initial=0))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        z, ordered = rng.standard_normal((count, self.margins.domain.n)), self.margins.ordered
        for block, factor in self.factors:
            z[:, block] = z[:, block] @ factor.T
        z[:, ordered] *= self.multiplier**0.5
        z[: int(SHIFTED * count), ordered] += 2 * self.multiplier * self.shift
        return self.margins.rows(z)

    def linkage(self) -> np.ndarray:
        return np.r_[pairs_within(block for block, _ in self.factors), self.margins.pairs()]

    def deviation_ratio(self, rows: np.ndarray, rng: np.random.Generator) -> float:
        """How many deviations the mean of the rows lies from the model's, along the farthest whitened axis."""
        z = self.margins.scores(rows, rng).mean(axis=0)
        z[self.margins.ordered] = self.margins.standardised(rows).mean(axis=0)
        for block, factor in self.factors:
            z[block] = np.linalg.solve(factor, z[block])
        return float(np.abs(z[self.margins.ordered]).max(initial=0)) / self.multiplier**0.5


def learn(selection: Selection, *, block: Annotated[int | None, 1, 10**6] = None) -> Gaussian:
    """`block` is the most variables with a joint covariance; by default, as many as the population supports."""
    rows, domain, previous = near_rows(selection), selection.domain, selection.previous
    margins = Margins(rows, domain)
    standard = correlation.standardised(margins.scores(rows, selection.rng))
    largest = block or int((max(selection.population - 16, 3) / 3) ** (2 / 3))
    blocks = [np.arange(domain.n)]
    if largest < domain.n:
        own = correlation.correlated(standard)
        blocks = correlation.blocks(own | selection.linkage if selection.linkage else own, largest)
    cramped = margins.cramped()  # mirroring would throw their samples off any correlation
    blocks = [block[~np.isin(block, cramped)] for block in blocks if len(block) > 1]
    factors = [(block, correlation_factor(standard[:, block])) for block in blocks if len(block) > 1]
    if previous is None:
        return Gaussian(margins, factors, 1.0, np.zeros(len(margins.ordered)), rows[0], 0)
    multiplier, stretch = _adapt(previous, rows, selection.rng)
    shift = np.clip((margins.mean - previous.margins.mean) / margins.deviation, -1e6, 1e6)
    return Gaussian(margins, factors, multiplier, shift, rows[0], stretch)


def _adapt(previous: Gaussian, rows: np.ndarray, rng: np.random.Generator) -> tuple[float, int]:
    """Widen while improvements lie far from the mean; narrow while there are none."""
    multiplier, stretch = previous.multiplier, previous.stretch
    improvements = rows[: np.append((rows == previous.best).all(axis=1), True).argmax()]
    if len(improvements):
        far = previous.deviation_ratio(improvements, rng) > 1
        return min(max(multiplier, 1) / (DECREASE if far else 1), 1e6), 0
    stretch += multiplier <= 1
    if stretch >= patience_for(rows.shape[1]):
        return max(multiplier * DECREASE, 1e-12), stretch
    return max(multiplier * DECREASE, 1), stretch
