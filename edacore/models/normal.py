"""UMDA on reals (Larrañaga et al., 2000), and the Gaussian copula EDA (Soto et al., 2007)."""

from dataclasses import dataclass

import numpy as np

from edacore.continuous import correlation
from edacore.continuous.margins import Kind, Margins, near_rows
from edacore.learning import Model, Selection
from edacore.linkage import no_pairs


@dataclass(frozen=True, eq=False)
class GaussianCopula(Model):
    margins: Margins
    factor: np.ndarray | None = None  # of the correlation of the normal scores; None where they are independent
    pairs: np.ndarray | None = None
    reach = 1.0

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        z = rng.standard_normal((count, self.margins.domain.n))
        return self.margins.rows(z if self.factor is None else z @ self.factor.T)

    def linkage(self) -> np.ndarray:
        return no_pairs() if self.pairs is None else self.pairs


def correlation_factor(standard: np.ndarray) -> np.ndarray:
    """The Cholesky factor of the correlation of standardised rows, which may be too few to give it full rank."""
    count, n = standard.shape
    return np.linalg.cholesky(standard.T @ standard / count + np.eye(n) * (1e-14 * n if count > n else 1e-2))


def learn_umda(selection: Selection, *, margins: Kind = "normal") -> GaussianCopula:
    return GaussianCopula(Margins(near_rows(selection), selection.domain, margins, conditional=False))


def learn_copula(selection: Selection, *, margins: Kind = "normal") -> GaussianCopula:
    rows = near_rows(selection)
    fitted = Margins(rows, selection.domain, margins)
    standard = correlation.standardised(fitted.scores(rows, selection.rng))
    pairs = np.r_[correlation.correlated(standard).pairs, fitted.pairs()]
    return GaussianCopula(fitted, correlation_factor(standard), pairs)
