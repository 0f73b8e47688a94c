"""Least-squares fits of costs by a sparse energy, with terms in single discrete variables and in pairs."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from edacore.discrete.factorisation import value_counts
from edacore.discrete.neighbourhoods import bounded_graph, heaviest_pairs
from edacore.linkage import Linkage

MAX_ENTRIES = 2**24  # of the table of indicators; the worst rows past it are left out
MAX_PAIRED = 2000  # indicators, among which pairs are sought
SEARCH_EFFORT = 8e9  # multiplications, over all rounds of the search for pairs
MAX_ROUNDS = 8


class Field(NamedTuple):
    single: list[np.ndarray]  # the energy of each value of each variable; infinite for a value that no row has
    couplings: dict[tuple[int, int], np.ndarray]  # of each pair of values, for neighbours in either order
    neighbours: np.ndarray


def fit_field(
    rows: np.ndarray, costs: np.ndarray, cardinalities: np.ndarray, max_neighbours: int, linkage: Linkage | None
) -> Field:
    """Stagewise matching pursuit: each round adds the pairs that correlate with the residuals, and fits again."""
    rows = rows[: max(MAX_ENTRIES // int(cardinalities.sum() - len(cardinalities) + 1), 2)]
    costs = costs[: len(rows)] / (np.abs(costs[: len(rows)]).max() or 1.0)
    target = ((costs - costs.mean()) / (costs.std() or 1.0)).astype(np.float32)
    shares = np.split(value_counts(rows, cardinalities) / len(rows), cardinalities.cumsum()[:-1])
    # An indicator for each value that occurs, but for each variable's first.
    owner, value = np.array([(v, x) for v, p in enumerate(shares) for x in p.nonzero()[0][1:]], int).reshape(-1, 2).T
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
        hint = np.zeros_like(evidence) if linkage is None else 4 * linkage.matrix()[np.ix_(owner, owner)]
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

    def shape(a: int) -> np.ndarray:
        """An indicator, at each value of its variable."""
        return ((np.arange(cardinalities[owner[a]]) == value[a]) - mean[a]) / deviation[a]

    single = [np.where(p > 0, 0.0, np.inf) for p in shares]
    for a in range(len(basis)):
        single[owner[a]] += weights[a] * shape(a)
    couplings: dict[tuple[int, int], np.ndarray] = defaultdict(float)  # type: ignore[arg-type]
    for (a, b), weight in zip(terms.tolist(), weights[len(basis) :], strict=True):
        couplings[owner[a], owner[b]] += weight * np.outer(shape(a), shape(b))
        couplings[owner[b], owner[a]] = couplings[owner[a], owner[b]].T
    return Field(single, dict(couplings), neighbours)


def _least_squares(basis: np.ndarray, terms: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the indicators and then of the terms, and the residuals."""
    from scipy.sparse.linalg import lsqr

    products = basis[terms[:, 0]] * basis[terms[:, 1]]
    design = np.concatenate([basis, products - products.mean(axis=1, keepdims=True)])
    weights = lsqr(design.T, target, damp=0.01, atol=1e-5, btol=1e-5, iter_lim=40)[0].astype(np.float32)
    return weights, target - weights @ design
