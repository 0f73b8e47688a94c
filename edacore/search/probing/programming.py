"""Optimising a polynomial under linear constraints, as an integer programme."""

import numpy as np

from edacore.search.probing.polynomial import Polynomial
from edacore.streams import stdout_to_stderr

MAX_SIZE = 2000  # changes and terms; the solver's time on more cannot be bounded by counting nodes
NODES = (100, 3000)  # by round, of branch and bound; fewer would save little, as the root takes most of the time


class Programmer:
    """Stands in for an `Optimiser`. The `slopes` of a feasible point's changes sum to `slack` at most."""

    def __init__(self, polynomial: Polynomial, slopes: np.ndarray, slack: np.ndarray) -> None:
        self.polynomial, self.slopes, self.slack = polynomial, slopes, slack
        self.restart()

    def restart(self) -> None:
        self.rounds, self.exact = 0, False

    @property
    def content(self) -> bool:
        return self.exact

    def offer(self, digits: np.ndarray) -> None:
        """SciPy's solver takes no starting point."""

    def improve(self, tolerance: float) -> np.ndarray:
        from scipy.optimize import Bounds, LinearConstraint, milp

        count = len(self.slopes)
        costs, table, limits = self._programme()
        options = {"node_limit": NODES[min(self.rounds, len(NODES) - 1)], "mip_rel_gap": 0}
        whole, rules = np.arange(len(costs)) < count, LinearConstraint(table, ub=limits)
        with stdout_to_stderr():  # the solver now and then prints a line of its own
            found = milp(
                costs / _scale(np.abs(costs).max()),
                integrality=whole,
                bounds=Bounds(0, 1),
                constraints=rules,
                options=options,
            )
        self.rounds += 1
        self.exact = found.status in (0, 2) or self.rounds >= len(NODES)  # solved, infeasible, or as good as it gets
        return np.flatnonzero(found.x[:count] > 0.5) if found.x is not None else np.zeros(0, np.int64)

    def _programme(self) -> tuple[np.ndarray, object, np.ndarray]:
        """A variable for each change, and one for each product of changes, tied to them on the side that matters."""
        from scipy import sparse

        polynomial, count = self.polynomial, len(self.slopes)
        changes, coefficients = polynomial.terms()
        single = changes[:, 1] < 0
        costs = np.r_[np.bincount(changes[single, 0], coefficients[single], count), coefficients[~single]]
        rules: list[tuple[dict[int, int], int]] = []
        for product, term in enumerate(changes[~single].tolist(), count):
            members = [change for change in term if change >= 0]
            if costs[product] > 0:
                rules.append(({product: -1} | dict.fromkeys(members, 1), len(members) - 1))
            else:
                rules += [({product: 1, change: -1}, 0) for change in members]
        spans = zip(polynomial.first[:-1], polynomial.first[1:], strict=True)
        rules += [(dict.fromkeys(range(*span), 1), 1) for span in spans if span[1] - span[0] > 1]
        own = len(self.slack)
        table = sparse.lil_array((own + len(rules), len(costs)))
        scales = _scale(np.abs(self.slopes).max(axis=0))
        table[:own, :count] = (self.slopes / scales).T
        for row, (entries, _) in enumerate(rules, own):
            table[row, list(entries)] = list(entries.values())
        return costs, table.tocsr(), np.r_[self.slack / scales, [r[1] for r in rules]]


def _scale(largest: np.ndarray) -> np.ndarray:
    """The solver's tolerances are absolute, so odd sizes are rescaled. Others stay: it exploits whole numbers."""
    return np.where((largest == 0) | ((largest >= 1) & (largest <= 1e6)), 1, largest / 1000)
