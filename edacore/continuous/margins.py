"""The distribution of each variable of a real or mixed domain, as a map between rows and normal scores."""

from typing import Literal

import numpy as np

from edacore.domain import Domain
from edacore.learning import Selection

Kind = Literal["normal", "kernel"]

LEAST_INTEGER_DEVIATION = 0.25  # so that no integer freezes
ROOM = 1.5  # deviations
FAR = 8.0  # deviations
GRID = np.linspace(0, 1, 64)[:, None]


class Margins:
    """Reals and integers are normal or kernel estimates; bits and choices have frequencies.

    With `conditional`, each real or integer is measured from its mean under the one bit or choice that best
    explains it, if BIC admits any. That holds a dependency that no correlation can, since options have no order.
    """

    def __init__(self, rows: np.ndarray, domain: Domain, kind: Kind = "normal", conditional: bool = True) -> None:
        self.domain = domain
        self.ordered = np.flatnonzero(domain.ordered)
        self.log = domain.log[self.ordered]
        # Dividing by the range avoids overflow; subtracting a bound would lose the precision near zero.
        self.span = np.nan_to_num(self._warp(domain.high) - self._warp(domain.low), posinf=1)
        self.bounds = self._warp(domain.low) / self.span, self._warp(domain.high) / self.span
        self.edges: dict[int, np.ndarray] = {}  # cumulative chances of each bit or choice
        for column in np.flatnonzero(~domain.ordered).tolist():
            count = domain.cardinalities[column]
            weights = np.bincount(rows[:, column].astype(int), minlength=count) + 0.5 / count
            self.edges[column] = np.r_[0, weights.cumsum()] / weights.sum()
        x = self._warp(rows) / self.span
        self.mean = x.mean(axis=0)
        self.effects = _effects(x - self.mean, rows, domain) if conditional and self.edges else {}
        x -= self._expected(rows)
        least = np.where(domain.real[self.ordered], 1e-150, LEAST_INTEGER_DEVIATION / self.span)
        self.deviation = np.maximum(np.sqrt((x * x).sum(axis=0) / max(len(x) - 1, 1)), least)
        self.table = _kernel_table(x / self.deviation) if kind == "kernel" else None

    def pairs(self) -> np.ndarray:
        found = [(parent, child) for parent, (children, _) in self.effects.items() for child in self.ordered[children]]
        return np.array(found, np.int64).reshape(-1, 2)

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        """The reals and integers, in deviations from their means."""
        return (self._warp(rows) / self.span - self._expected(rows)) / self.deviation

    def scores(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A code falls at random within its share of the scale, and a constant anywhere."""
        z = self.standardised(rows)
        if self.table:
            z = _interpolate(z, *self.table)
        constant = np.ptp(z, axis=0) == 0
        z[:, constant] = rng.standard_normal((len(z), np.count_nonzero(constant)))
        scores = np.empty(rows.shape)
        scores[:, self.ordered] = z
        for column, edges in self.edges.items():
            codes = rows[:, column].astype(int)
            scores[:, column] = normal_quantile(rng.uniform(edges[codes], edges[codes + 1]))
        return scores

    def rows(self, scores: np.ndarray) -> np.ndarray:
        """Valid rows. Reals are mirrored at their bounds: clipped, they could all land there and stay."""
        domain, rows, z = self.domain, np.empty(scores.shape), scores[:, self.ordered]
        for column, edges in self.edges.items():
            rows[:, column] = normal_quantile(edges[1:-1]).searchsorted(scores[:, column])
        if self.table:
            z = _interpolate(z, *self.table[::-1])
        x = self._expected(rows) + z * self.deviation
        x += 2 * domain.real[self.ordered] * (np.clip(x, *self.bounds) - x)
        with np.errstate(over="ignore"):
            x *= self.span
            rows[:, self.ordered] = np.exp(x, out=x, where=self.log)
        return np.clip(np.where(domain.real, rows, rows.round()), domain.low, domain.high) + 0.0

    def cramped(self) -> np.ndarray:
        """The reals whose rows crowd against a bound."""
        room = np.minimum(self.mean - self.bounds[0], self.bounds[1] - self.mean)
        return self.ordered[(room < ROOM * self.deviation) & self.domain.real[self.ordered]]

    def _warp(self, rows: np.ndarray) -> np.ndarray:
        x = rows[..., self.ordered].astype(float)
        return np.log(x, out=x, where=self.log)

    def _expected(self, rows: np.ndarray) -> np.ndarray:
        expected = self.mean[None].repeat(len(rows), axis=0)
        for parent, (children, shifts) in self.effects.items():
            expected[:, children] += shifts[rows[:, parent].astype(int)]
        return expected


def near_rows(selection: Selection) -> np.ndarray:
    """The selected rows, less a minority far outside the last model: such migrants would blow up its variances."""
    if selection.previous is None:
        return selection.rows
    margins = selection.previous.margins
    real = selection.domain.real[margins.ordered]
    near = (np.abs(margins.standardised(selection.rows)[:, real]) <= FAR * selection.previous.reach).all(axis=1)
    return selection.rows[near] if 2 * near.sum() > len(near) else selection.rows


def normal_quantile(chances: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(np.clip(chances, 1e-12, 1 - 1e-12))


def normal_chance(scores: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return ndtr(scores)


def _effects(centred: np.ndarray, rows: np.ndarray, domain: Domain) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each bit or choice that is a parent: its children, and their mean under each of its codes."""
    count, total = len(rows), (centred * centred).sum(axis=0) + 1e-300
    candidates = np.flatnonzero(~domain.ordered).tolist()
    parents, gains, means = np.full(len(total), -1), np.zeros(len(total)), {}
    for column in candidates:
        codes = rows[:, column].astype(int)
        sizes = np.bincount(codes, minlength=domain.cardinalities[column])
        means[column] = np.zeros((len(sizes), len(total)))
        np.add.at(means[column], codes, centred / sizes[codes, None])
        groups = np.count_nonzero(sizes)
        left = np.maximum(1 - sizes @ means[column] ** 2 / total, 1e-12)
        gain = -(count - groups) * np.log(left) - (groups - 1) * np.log(count) - 2 * np.log(len(candidates))
        wins = (gain > gains) & (1 < groups <= count / 3)
        parents[wins], gains[wins] = column, gain[wins]
    return {p: (np.flatnonzero(parents == p), means[p][:, parents == p]) for p in candidates if p in parents}


def _kernel_table(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points along each variable, and their normal scores under Gaussian kernels of Silverman's width."""
    width = 0.9 * len(z) ** -0.2
    low, high = z.min(axis=0) - 4 * width, z.max(axis=0) + 4 * width
    points = low + GRID * (high - low)
    return points, normal_quantile(np.array([normal_chance((point - z) / width).mean(axis=0) for point in points]))


def _interpolate(x: np.ndarray, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    columns = [np.interp(*column) for column in zip(x.T, known.T, wanted.T, strict=True)]
    return np.reshape(columns, x.T.shape).T
