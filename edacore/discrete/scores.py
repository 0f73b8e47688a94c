"""Scores of structures, in the fixed point of `edacore.discrete.fixed`, and the chi-square test."""

from typing import Annotated, NamedTuple

import numpy as np

from edacore.discrete.counts import MAX_CELLS, Columns, count_ones, popcount, sum_over_cells
from edacore.discrete.fixed import int64, k_log_k, log_factorials, log_of
from edacore.domain import MAX_CODES
from edacore.kernels import kernel

Level = Annotated[float, 1e-12, 0.999]  # of significance
NEVER = -(2**60)  # the gain of a move that is not allowed


class Score(NamedTuple):
    """A sum, over a variable's contexts, of `table` at the count of each value less `table` at the context's count."""

    table: np.ndarray
    bayesian: int  # 1 where each count has a Dirichlet prior of 1, else 0
    penalty: int  # for each free parameter


def bic(count: int, weight: float = 0.5) -> Score:
    """The log-likelihood of `count` rows, less `weight`·log2(count) for each parameter."""
    return Score(k_log_k(count), 0, round(weight * log_of(count)))


def mdl(count: int, population: int) -> Score:
    """Minus the combined complexity of a population that has the frequencies of `count` rows, scaled to those."""
    return Score(k_log_k(count), 0, log_of(population + 1) * count // population)


def k2(count: int, weight: float) -> Score:
    """The Bayesian-Dirichlet metric with uniform priors; a parameter costs `weight`·log2(count) of prior."""
    return Score(log_factorials(count + MAX_CODES), 1, round(weight * log_of(count)))


@kernel
def family_fit(
    score: Score, child: np.ndarray, k: int, context: np.ndarray, size: int, rows: np.ndarray, scratch: np.ndarray
) -> int:
    """The score of `child`, a column of `k` codes, in `size` contexts, before any penalty."""
    shifted = score.table[score.bayesian * (k - 1) :]
    cells = sum_over_cells(context, size, child, k, rows, score.table, scratch)
    return cells - sum_over_cells(np.zeros(len(child), np.uint16), int64(1), context, size, rows, shifted, scratch)


@kernel
def split_gains(
    columns: Columns,
    score: Score,
    child: np.ndarray,
    k: int,
    context: np.ndarray,
    first: int,
    size: int,
    gains: np.ndarray,
) -> None:
    """What the fit of `child`, a column of `k` codes, gains if each variable splits `size` contexts from `first`."""
    codes, bits, cardinalities, scratch = columns
    table, shifted = score.table, score.table[score.bayesian * (k - 1) :]
    n, count = codes.shape
    for j in range(n):
        gains[j] = 0
    if not len(bits):
        rows, inside = np.empty(count, np.uint32), 0
        local, joint = np.empty(count, np.uint16), np.empty(count, np.uint16)
        for row in range(count):
            local[row], joint[row] = context[row] - first, (context[row] - first) * k + child[row]
            rows[inside] = row
            inside += first <= context[row] < first + size
        rows = rows[:inside]
        before = family_fit(score, child, k, local, size, rows, scratch)
        for j in range(n):
            gains[j] = NEVER
            if size * k * cardinalities[j] <= MAX_CELLS:
                after = sum_over_cells(joint, size * k, codes[j], cardinalities[j], rows, table, scratch)
                after -= sum_over_cells(local, size, codes[j], cardinalities[j], rows, shifted, scratch)
                gains[j] = after - before
        return
    masks = np.zeros((size * k, len(bits)), np.uint64)
    for row in range(count):
        offset = np.uint64(context[row] - first)
        if offset < np.uint64(size):
            masks[offset * np.uint64(k) + child[row], np.uint64(row >> 6)] |= np.uint64(1) << np.uint64(row & 63)
    ones, all_ones = np.empty(n, np.uint64), np.zeros(n, np.uint64)
    for place in range(size):
        all_rows, before = np.uint64(0), 0
        for cell in range(place * k, place * k + k):
            held = np.uint64(0)
            for word in range(len(bits)):
                held += popcount(masks[cell, word])
            if held:
                count_ones(bits, masks[cell], ones)
                all_rows, before = all_rows + held, before + table[held]
                for j in range(n):
                    gains[j] += table[ones[j]] + table[held - ones[j]]
                    all_ones[j] += ones[j]
        if all_rows:
            before -= shifted[all_rows] + shifted[0]
            for j in range(n):
                gains[j] -= shifted[all_ones[j]] + shifted[all_rows - all_ones[j]] + before
                all_ones[j] = 0


def chi_square(columns: Columns, level: float) -> np.ndarray:
    """Pearson's statistic for each pair, over its critical value at `level`: above 1, the pair is dependent."""
    from scipy.special import chdtri

    n = len(columns.codes)
    statistics = np.zeros((n, n), np.float32)
    sizes, kinds = np.unique(columns.cardinalities, return_inverse=True)
    freedom = np.maximum(np.outer(sizes - 1, sizes - 1), 1)
    critical = chdtri(freedom, level).astype(np.float32)  # rounded, as its last digits depend on the maths library
    _chi_square(columns, kinds, critical, statistics)
    return statistics


@kernel
def _chi_square(columns: Columns, kinds: np.ndarray, critical: np.ndarray, statistics: np.ndarray) -> None:
    codes, bits, cardinalities, scratch = columns
    n, count = codes.shape
    counts = np.zeros((n, MAX_CODES), np.int64)
    for i in range(n):
        for row in range(count):
            counts[i, codes[i, row]] += 1
    both, mask = np.empty(n, np.uint64), np.empty(len(bits), np.uint64)
    for i in range(n):
        for word in range(len(bits)):
            mask[word] = bits[word, i]
        count_ones(bits, mask, both)
        for j in range(i):
            if len(bits):
                excess = float(count * np.int64(both[j]) - counts[i, 1] * counts[j, 1])
                spread = float(counts[i, 0] * counts[i, 1]) * (counts[j, 0] * counts[j, 1])
                statistic = count * excess * excess / max(spread, 1.0)
            else:
                stride, ratio = np.uint64(cardinalities[j]), 0.0
                for row in range(count):
                    scratch[codes[i, row] * stride + codes[j, row]] += 1
                dense = cardinalities[i] * cardinalities[j] <= count
                for step in range(cardinalities[i] * cardinalities[j] if dense else count):
                    a = step // cardinalities[j] if dense else codes[i, step]
                    b = step - a * cardinalities[j] if dense else codes[j, step]
                    cell = a * cardinalities[j] + b
                    if scratch[cell]:
                        ratio += float(scratch[cell]) * scratch[cell] / (counts[i, a] * counts[j, b])
                        scratch[cell] = 0
                statistic = count * max(ratio - 1, 0.0)
            statistics[i, j] = statistics[j, i] = statistic / critical[kinds[i], kinds[j]]
