"""C-vines with an objective at the root (Cheriet and Santana, 2018): `c-vine-obj` and `c-vine-mixed-obj`.

There is a vine for each objective, over that objective and the variables. The paper leaves open at which value a
root is fixed: here each sample has its own, drawn from the values that the model was fitted on.
"""

import numbers
from dataclasses import dataclass

import numpy as np

from edacore.continuous.margins import Kind, Margins, normal_chance, normal_quantile
from edacore.continuous.vines import Families, Significance, Truncation, Vine, fit_vine
from edacore.learning import Model, Selection
from edacore.names import whole_number


@dataclass(frozen=True, eq=False)
class RootedVines(Model):
    margins: Margins
    vines: list[Vine]  # the last variable of each is its objective
    costs: np.ndarray  # of the rows that it was fitted on
    chances: np.ndarray  # the quantile of each of those costs
    mixed: bool
    sign: float  # cost = sign * value

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The vines take turns: by row, or if `mixed` by variable."""
        return self._draw(rng.random((count, len(self.vines))), rng.integers(len(self.vines)) + np.arange(count), rng)

    def near(self, value: float, count: int, rng: np.random.Generator, *, objective: int = 0) -> np.ndarray:
        """Rows whose value on one objective should be near `value`.

        A mixed model fixes its other roots as they are in the fitted row that is nearest to that value.
        """
        objective = whole_number("objective", objective, 0, len(self.vines) - 1)
        costs = self.costs[:, objective]
        order = np.argsort(self.chances[:, objective])[: np.count_nonzero(costs < np.inf)]
        low, high = costs[order].min(initial=np.inf), costs[order].max(initial=-np.inf)
        if not isinstance(value, numbers.Real) or not low <= (cost := self.sign * value) <= high:
            least, most = sorted((self.sign * low, self.sign * high))
            raise ValueError(f"the model knows objective {objective} from {least:g} to {most:g}, not at {value!r}")
        roots = self.chances[np.abs(costs - cost).argmin()].copy()
        roots[objective] = np.interp(cost, costs[order], self.chances[order, objective])
        count = whole_number("count", count, 0)
        return self._draw(np.tile(roots, (count, 1)), np.arange(count) * self.mixed + objective, rng)

    def linkage(self) -> np.ndarray:
        return self.margins.pairs()  # a first tree joins the variables to the objective alone

    def _draw(self, roots: np.ndarray, turns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        n = self.margins.domain.n
        sources = (turns[:, None] + np.arange(n) * self.mixed) % len(self.vines)
        chances = np.empty(sources.shape)
        for j, vine in enumerate(self.vines):
            rows = np.flatnonzero((sources == j).any(axis=1))
            if len(rows):
                drawn = vine.quantiles(np.column_stack([rng.random((len(rows), n)), roots[rows, j]]))[:, :n]
                chances[rows] = np.where(sources[rows] == j, drawn, chances[rows])
        return self.margins.rows(normal_quantile(chances))


@dataclass(frozen=True)
class RootedLearner:
    mixed: bool

    def __call__(
        self,
        selection: Selection,
        *,
        margins: Kind = "normal",
        families: Families = "gaussian",
        truncation: Truncation = None,
        significance: Significance = 0.01,
    ) -> RootedVines:
        rows, rng = selection.rows, selection.rng
        costs = selection.known_costs("c-vine-mixed-obj" if self.mixed else "c-vine-obj").reshape(len(rows), -1)
        fitted = Margins(rows, selection.domain, margins)
        variables = normal_chance(fitted.scores(rows, rng))
        shuffled = rng.permutation(len(rows))  # ties must not follow the order of the rows
        chances = np.empty(costs.shape)
        chances[shuffled] = (costs[shuffled].argsort(axis=0, kind="stable").argsort(axis=0) + 1) / (len(rows) + 1)
        hint = np.pad(selection.linkage.matrix(), (0, 1)) if selection.linkage else None
        vines = [
            fit_vine(np.column_stack([variables, root]), "c", families, truncation, significance, rows.shape[1], hint)
            for root in chances.T
        ]
        return RootedVines(fitted, vines, costs, chances, self.mixed, selection.sign)
