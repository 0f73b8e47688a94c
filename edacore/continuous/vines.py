"""Vine copulas, fitted by pyvinecopulib and kept as plain data."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, Literal

import numpy as np

from edacore.continuous.correlation import standardised

Shape = Literal["c", "d", "r"]
Families = Literal["gaussian", "parametric", "nonparametric"]
Truncation = Annotated[int | None, 1, 10**6]
Significance = Annotated[float, 1e-9, 1]

FAMILIES = {
    "gaussian": ["gaussian"],
    "parametric": ["indep", "gaussian", "clayton", "gumbel", "frank"],
    "nonparametric": ["indep", "tll"],
}
MAX_UNTRUNCATED, TREES = 12, 3  # by default, more variables than the first get as many trees as the second


@dataclass(frozen=True, eq=False)
class Vine:
    text: str  # JSON
    root: int | None  # of a C-vine
    pairs: np.ndarray  # that depend on each other in the first tree

    def quantiles(self, uniform: np.ndarray) -> np.ndarray:
        """Samples from independent uniform rows. The root's column passes unchanged, so set it to fix the root."""
        import pyvinecopulib as pv

        drawn = pv.Vinecop.from_json(self.text).inverse_rosenblatt(np.asfortranarray(uniform))
        return np.where(np.isnan(drawn), uniform, drawn)  # a correlation of exactly 1 leaves later trees undefined


def fit_vine(
    chances: np.ndarray,
    shape: Shape,
    families: Families = "gaussian",
    truncation: int | None = None,
    significance: float = 0.01,
    root: int | None = None,
    hint: np.ndarray | None = None,
) -> Vine:
    """Fit to rows in the unit cube with no constant column. Fewer than 10 rows give independence.

    A pair is independent unless Kendall's tau passes a test at `significance`. C- and D-vines are ordered by rank
    correlation, or by `hint`, a table of weights, where that is greater; `root` is the root of a C-vine.
    """
    import pyvinecopulib as pv

    count, n = chances.shape
    spread = math.sqrt(2 * (2 * count + 5) / (9 * count * max(count - 1, 1)))  # of tau under independence
    controls = pv.FitControlsVinecop(
        family_set=[getattr(pv.families, name) for name in FAMILIES[families]],
        parametric_method="mle" if families == "nonparametric" else "itau",
        trunc_lvl=min(n - 1, truncation or (n if n <= MAX_UNTRUNCATED else TREES)),
        threshold=min(1, NormalDist().inv_cdf(1 - significance / 2) * spread),
    )
    structure = None
    if shape != "r":
        ranks = standardised(chances.argsort(axis=0).argsort(axis=0).astype(float))
        weights = np.maximum(np.abs(ranks.T @ ranks) / count, 0 if hint is None else hint)
        np.fill_diagonal(weights, 0)
        order = _roots(weights, root) if shape == "c" else _path(weights)
        root = order[0] if shape == "c" else None
        structure = (pv.CVineStructure if shape == "c" else pv.DVineStructure)([i + 1 for i in reversed(order)])
    vine = pv.Vinecop.from_data(np.asfortranarray(chances), controls, structure=structure)
    table = vine.matrix.astype(np.int64) - 1
    edges = [e for e in range(n - 1) if vine.trunc_lvl and vine.get_family(0, e) != pv.families.indep]
    return Vine(
        vine.to_json(), root, np.array([(table[0, e], table[n - 1 - e, e]) for e in edges], np.int64).reshape(-1, 2)
    )


def _roots(weights: np.ndarray, first: int | None) -> list[int]:
    """Each tree's root is the variable most strongly tied to those that remain."""
    order: list[int] = []
    totals = weights.sum(axis=0)
    while len(order) < len(weights):
        order.append(int(totals.argmax()) if order or first is None else first)
        totals -= weights[order[-1]]
        totals[order[-1]] = -np.inf
    return order


def _path(weights: np.ndarray) -> list[int]:
    """A heavy path, by cheapest insertion into a tour that a dummy variable closes."""
    n = len(weights)
    padded = np.pad(weights, (0, 1))
    tour, rest = [n, int(weights.max(axis=0).argmax()), n], list(range(n))
    rest.remove(tour[1])
    while rest:
        ties = padded[rest][:, tour]
        gains = ties[:, :-1] + ties[:, 1:] - padded[tour[:-1], tour[1:]]
        variable, place = divmod(int(gains.argmax()), len(tour) - 1)
        tour.insert(place + 1, rest.pop(variable))
    return tour[1:-1]
