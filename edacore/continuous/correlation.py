"""Linkage on reals: correlations among selected rows that are too strong for chance."""

import numpy as np

from edacore.linkage import Linkage

NEIGHBOURS = 12  # edges kept per variable


def standardised(rows: np.ndarray) -> np.ndarray:
    """Each column with mean 0 and variance 1, or all 0, so that islands in different places can pool their rows."""
    centred = rows - rows[0]  # exactly 0 for a constant, which the mean might not give
    centred -= centred.mean(axis=0)
    return centred / np.maximum(np.sqrt((centred * centred).mean(axis=0)), 1e-150)


def correlated(standard: np.ndarray) -> Linkage:
    """Each variable's strongest partners, weighted by the size of their correlation."""
    count, n = standard.shape
    strength = np.abs(standard.T @ standard) / count
    np.fill_diagonal(strength, 0)
    # Beyond the largest of n squared chance correlations, by Fisher's transform.
    strength[strength < np.tanh(np.sqrt((4 * np.log(n) + 6) / max(count - 3, 1e-9)))] = 0
    partners = np.argsort(-strength, axis=1, kind="stable")[:, :NEIGHBOURS]
    weights = np.take_along_axis(strength, partners, axis=1)
    variables, places = weights.nonzero()
    return Linkage.of(
        n, np.column_stack([variables, partners[variables, places]]), np.minimum(weights[weights > 0], 0.99)
    )


def blocks(linkage: Linkage, largest: int) -> list[np.ndarray]:
    """Join linked variables, strongest first, into blocks of at most `largest`."""
    members = [[variable] for variable in range(linkage.n)]
    for a, b in linkage.pairs[np.argsort(-linkage.weights, kind="stable")].tolist():
        if members[a] is not members[b] and len(members[a]) + len(members[b]) <= largest:
            members[a] += members[b]
            for variable in members[b]:
                members[variable] = members[a]
    return [np.sort(block) for variable, block in enumerate(members) if block[0] == variable]
