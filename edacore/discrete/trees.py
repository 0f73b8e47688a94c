"""Chains, trees and forests over a symmetric table of pairwise dependence."""

import numpy as np

from edacore.discrete.factorisation import Structure
from edacore.kernels import kernel


def spanning_forest(weights: np.ndarray, root: int, least: float = -np.inf) -> Structure:
    """Prim's maximum spanning tree. Where no edge weighs more than `least`, a new tree starts."""
    order, parents = _prim(weights, root, least)
    return Structure.of_tables(parents[:, None].copy(), order)


def greedy_chain(information: np.ndarray) -> Structure:
    """From the variable of least entropy, each next one has the least entropy given the last."""
    order = _chain(information)
    parents = np.full((len(order), 1), -1)
    parents[order[1:], 0] = order[:-1]
    return Structure.of_tables(parents, order)


@kernel
def _prim(weights: np.ndarray, root: int, least: float) -> tuple[np.ndarray, np.ndarray]:
    n = len(weights)
    order, parents, heaviest = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n)
    for v in range(n):
        order[v], parents[v], heaviest[v] = (root + v) % n, -1, least
    for inside in range(1, n):
        last, best, most = order[inside - 1], inside, least
        for place in range(inside, n):
            out = np.uint64(order[place])
            if weights[last, out] > heaviest[out]:
                heaviest[out], parents[out] = weights[last, out], last
            if heaviest[out] > most:
                best, most = place, heaviest[out]
        order[inside], order[best] = order[best], order[inside]
    return order, parents


@kernel
def _chain(information: np.ndarray) -> np.ndarray:
    n = len(information)
    order, entropy = np.empty(n, np.int64), np.empty(n)
    for v in range(n):
        order[v], entropy[v] = v, information[v, v]
    for inside in range(n):
        best, least = inside, np.inf
        for place in range(inside, n):
            remaining = entropy[order[place]] - (information[order[inside - 1], order[place]] if inside else 0)
            if remaining < least:
                best, least = place, remaining
        order[inside], order[best] = order[best], order[inside]
    return order
