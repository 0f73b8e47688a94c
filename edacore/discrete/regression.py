"""Least-squares fits of costs by a sparse energy, with terms in single discrete variables and in pairs."""

from typing import NamedTuple

import numpy as np

from edacore.discrete.counts import transpose
from edacore.discrete.factorisation import value_counts
from edacore.discrete.neighbourhoods import bounded_graph, heaviest_pairs
from edacore.kernels import kernel
from edacore.linkage import Linkage

MAX_ENTRIES = 2**24  # of the table of indicators; the worst rows past it are left out
MAX_PAIRED = 2000  # indicators, among which pairs are sought
SEARCH_EFFORT = 8e9  # multiplications, over all rounds of the search for pairs
MAX_ROUNDS = 8
ITERATIONS, RIDGE = 40, 1e-4  # of one fit


class Field(NamedTuple):
    """A weighted sum of indicators, each less its mean, and of the products of pairs of them."""

    variables: np.ndarray  # of each indicator
    values: np.ndarray
    means: np.ndarray
    singles: np.ndarray  # the weight of each indicator
    terms: np.ndarray  # pairs of indicators
    couplings: np.ndarray  # their weights
    neighbours: np.ndarray  # of each variable
    unseen: np.ndarray  # for each value of each variable, whether no row has it


def fit_field(
    rows: np.ndarray, costs: np.ndarray, cardinalities: np.ndarray, max_neighbours: int, linkage: Linkage | None
) -> Field:
    """Stagewise matching pursuit: each round adds the pairs that correlate with the residuals, and fits again."""
    rows = rows[: max(MAX_ENTRIES // int(cardinalities.sum() - len(cardinalities) + 1), 2)]
    costs = costs[: len(rows)] / (np.abs(costs[: len(rows)]).max() or 1.0)
    target = ((costs - costs.mean()) / (costs.std() or 1.0)).astype(np.float32)
    seen, of_cell = value_counts(rows, cardinalities) > 0, np.repeat(np.arange(len(cardinalities)), cardinalities)
    # An indicator for each value that occurs, but for each variable's first.
    cells = np.flatnonzero(seen)
    cells = cells[1:][np.diff(of_cell[cells]) == 0]
    owner = of_cell[cells]
    value = cells - (cardinalities.cumsum() - cardinalities)[owner]
    basis = (rows.T[owner] == value[:, None]).astype(np.float32)
    mean = basis.mean(axis=1)
    deviation = np.sqrt(mean * (1 - mean))
    basis -= mean[:, None]
    basis /= deviation[:, None]

    terms = np.zeros((0, 2), np.int64)
    neighbours = bounded_graph(terms, cardinalities, 0)
    weights, residuals = _least_squares(basis, terms, target)
    rounds = int(np.clip(SEARCH_EFFORT / (len(basis) ** 2 * len(rows) + 1), 1, MAX_ROUNDS))
    for _ in range(rounds if max_neighbours and 2 <= len(basis) <= MAX_PAIRED else 0):
        room = (len(rows) - len(basis)) // 2 - len(terms)
        if room <= 0 or residuals.std() < 1e-3:
            break
        evidence = np.abs((basis * residuals) @ basis.T) / np.linalg.norm(residuals)  # about normal, if by chance
        hint = np.zeros_like(evidence) if linkage is None else 4 * linkage.matrix()[owner][:, owner]
        evidence += hint
        evidence[owner[:, None] == owner] = evidence[terms[:, 0], terms[:, 1]] = 0
        found = heaviest_pairs(evidence, np.sqrt(2 * np.log(len(basis)) + 1), room)
        if not len(found):
            break
        terms = np.r_[terms, found]
        weights, residuals = _least_squares(basis, terms, target)
        error = max(np.linalg.norm(residuals) / np.sqrt(len(rows) * max(len(rows) - len(weights), 1)), 1e-4)
        strength = np.abs(weights[len(basis) :]) / error + hint[terms[:, 0], terms[:, 1]]
        terms = terms[np.argsort(-strength, kind="stable")[: (strength > 2.5).sum()]]
        neighbours = bounded_graph(owner[terms], cardinalities, max_neighbours)
        terms = terms[(neighbours[owner[terms[:, 0]]] == owner[terms[:, 1:]]).any(axis=1)]
        weights, residuals = _least_squares(basis, terms, target)
    singles, couplings = weights[: len(basis)] / deviation, weights[len(basis) :] / deviation[terms].prod(axis=1)
    return Field(owner, value, mean, singles, terms, couplings, neighbours, ~seen)


def _least_squares(basis: np.ndarray, terms: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the indicators and then of the terms, and the residuals."""
    products = basis[terms[:, 0]] * basis[terms[:, 1]]
    design = np.concatenate([basis, products - products.mean(axis=1, keepdims=True)])
    weights, residuals, by_row = (
        np.zeros(len(design), np.float32),
        target.copy(),
        np.empty(design.shape[::-1], np.float32),
    )
    transpose(design, by_row)
    _conjugate_gradients(design, by_row, weights, residuals)
    return weights, residuals


@kernel
def _combine(rows: np.ndarray, factors: np.ndarray, result: np.ndarray) -> None:
    for j in range(len(result)):
        result[j] = 0
    for i in range(len(rows)):
        factor = factors[i]
        for j in range(len(result)):
            result[j] += factor * rows[i, j]


@kernel
def _conjugate_gradients(design: np.ndarray, by_row: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> None:
    """On the normal equations of a ridge regression. SciPy's `lsqr` takes the same steps, but in the interpreter."""
    gradient, direction, image = np.empty_like(weights), np.zeros_like(weights), np.empty_like(residuals)
    first = before = np.inf
    for iteration in range(ITERATIONS):
        _combine(by_row, residuals, gradient)
        steepness = curvature = slope = 0.0
        for j in range(len(weights)):
            gradient[j] -= RIDGE * weights[j]
            steepness += gradient[j] * gradient[j]
        first = first if iteration else steepness
        if steepness <= 1e-10 * first:
            return
        for j in range(len(weights)):
            direction[j] = gradient[j] + steepness / before * direction[j]
            slope += direction[j] * gradient[j]  # the steepness would do, if rounding did not make that diverge
            curvature += RIDGE * direction[j] * direction[j]
        _combine(design, direction, image)
        for row in range(len(image)):
            curvature += image[row] * image[row]
        for j in range(len(weights)):
            weights[j] += slope / curvature * direction[j]
        for row in range(len(image)):
            residuals[row] -= slope / curvature * image[row]
        before = steepness
