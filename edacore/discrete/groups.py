"""The greedy search for a partition of the variables."""

import numpy as np

from edacore.discrete.counts import MAX_CELLS, Columns, sum_over_cells
from edacore.discrete.factorisation import EVERY, Structure, split
from edacore.discrete.fixed import int64
from edacore.discrete.scores import Score, split_gains
from edacore.kernels import kernel
from edacore.linkage import Linkage

STRONG = 0.5  # the least weight of a link that joins groups unexamined
POPCOUNT_CELLS = 64  # a larger group is counted more quickly row by row


def first_groups(cardinalities: np.ndarray, linkage: Linkage | None, max_cells: int) -> np.ndarray:
    """Each variable's group, named by its first member: strong links join groups, strongest first, while they fit."""
    if linkage is None:
        return np.arange(len(cardinalities))
    group, cells = list(range(len(cardinalities))), cardinalities.tolist()
    members = [[v] for v in group]
    strong = np.flatnonzero(linkage.weights >= STRONG)
    for i, j in linkage.pairs[strong[np.argsort(-linkage.weights[strong], kind="stable")]].tolist():
        a, b = sorted((group[i], group[j]))
        if a != b and cells[a] * cells[b] <= min(max_cells, MAX_CELLS):
            cells[a] *= cells[b]
            members[a] += members[b]
            for v in members[b]:
                group[v] = a
    return np.array(group)


def merged_groups(columns: Columns, score: Score, groups: np.ndarray) -> Structure:
    """Join the two groups that raise the score most, until none do. A group is sampled by the chain rule."""
    groups = groups.copy()
    _merge(columns, score, columns.codes.copy(), groups, np.zeros((len(groups),) * 2, np.int64))
    order = np.argsort(groups, kind="stable")
    first = np.searchsorted(groups[order], groups[order])
    earlier = first[:, None] + np.arange((np.arange(len(order)) - first).max())
    parents = np.empty_like(earlier)
    parents[order] = np.where(earlier < np.arange(len(order))[:, None], order.take(earlier, mode="clip"), -1)
    return Structure.of_tables(parents, order)


@kernel
def _merge(columns: Columns, score: Score, codes: np.ndarray, groups: np.ndarray, gains: np.ndarray) -> None:
    n, count = codes.shape
    rows, nothing = np.empty(count, np.uint32), np.zeros(count, np.uint16)
    for row in range(count):
        rows[row] = row
    cells, fit, with_one = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    bound = np.zeros(n, np.int64)  # no gain of a group is greater
    table, one, scratch = score.table, int64(1), columns.scratch
    for v in range(n):
        cells[v], a = columns.cardinalities[v], groups[v]
        if a != v:
            cells[a] = split(codes[a], cells[a], codes[v], cells[v], int64(EVERY))
    scored = 0  # the first groups are scored in turn, and then each new one
    while True:
        if scored < n:
            a, scored = scored, scored + 1
            if groups[a] != a:
                continue
        else:
            a = b = 0
            for v in range(n):
                a = v if bound[v] > bound[a] else a
            if bound[a] <= 0:
                return
            for v in range(n):
                b = v if gains[a, v] > gains[a, b] else b
            if gains[a, b] < bound[a]:
                bound[a] = gains[a, b]
                continue
            cells[a], bound[b] = split(codes[a], cells[a], codes[b], cells[b], int64(EVERY)), 0
            for v in range(n):
                gains[v, b] = 0
                groups[v] = a if groups[v] == b else groups[v]
        fit[a] = sum_over_cells(nothing, one, codes[a], cells[a], rows, table, scratch) - table[count]
        packed = len(columns.bits) > 0 and cells[a] <= POPCOUNT_CELLS and fit[a] < 0
        if packed:
            split_gains(columns, score, codes[a], cells[a], nothing, int64(0), one, with_one)
        for b in range(scored):
            gain = 0
            if groups[b] == b and b != a and cells[a] * cells[b] <= MAX_CELLS:
                gain = -score.penalty * (cells[a] - 1) * (cells[b] - 1)
                if packed and cells[b] == columns.cardinalities[b]:
                    gain += with_one[b]
                elif gain > max(fit[a], fit[b]):  # two groups share no more than the entropy of either
                    joint = sum_over_cells(codes[a], cells[a], codes[b], cells[b], rows, table, scratch)
                    gain += joint - table[count] - fit[a] - fit[b]
            gains[a, b] = gains[b, a] = gain
            bound[a], bound[b] = max(bound[a], gain), max(bound[b], gain)
