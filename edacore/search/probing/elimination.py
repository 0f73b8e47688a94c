"""Minimising a polynomial by variable elimination: exactly where its width is small, else over a large block."""

import heapq
import math

import numpy as np

from edacore.kernels import kernel
from edacore.search.probing.polynomial import Polynomial


def eliminate(
    polynomial: Polynomial, graph: np.ndarray, digits: np.ndarray, max_table: int, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Digits that are no worse than those given, and whether they are the polynomial's minimum."""
    scopes = _scopes(graph, polynomial.cardinalities.tolist(), max_table, rng)
    n, count = len(digits), len(scopes)
    turn = np.full(n + 1, count)  # when each variable is eliminated; the last entry stands for "no change"
    turn[[scope[0] for scope in scopes]] = np.arange(count)
    changes, coefficients = polynomial.terms()
    variables = np.r_[polynomial.variables, n][changes]
    wanted = np.r_[polynomial.digits, 0][changes]
    buckets = turn[variables].min(axis=1)
    by_bucket = buckets.argsort(kind="stable")
    terms = variables[by_bucket], wanted[by_bucket], coefficients[by_bucket]
    term_starts = buckets[by_bucket].searchsorted(np.arange(count + 1))
    members = np.array([variable for scope in scopes for variable in scope], np.int64)
    starts = np.cumsum([0, *map(len, scopes)])
    digits = digits.copy()
    _sweep(members, starts, turn, terms, term_starts, polynomial.cardinalities, digits)
    return digits, count == n


def _scopes(graph: np.ndarray, sizes: list[int], max_table: int, rng: np.random.Generator) -> list[list[int]]:
    """For each variable in turn, least degree first: itself, then the later ones that its table depends on.

    Where a table would be too large, a neighbour is held at its present value.
    """
    near: dict[int, set[int]] = {variable: set() for variable in range(len(sizes))}
    for a, b in zip(*(side.tolist() for side in np.nonzero(graph)), strict=True):
        near[a].add(b)
    luck = rng.random(len(sizes)).tolist()
    heap = sorted((len(near[variable]), luck[variable], variable) for variable in near)
    scopes, held = [], set()
    while heap:
        degree, _, variable = heapq.heappop(heap)
        if variable not in near or degree != len(near[variable]):
            continue
        others = sorted(near.pop(variable), key=lambda other: (len(near[other]) * (1 + luck[other]), other))
        touched = set(others)
        for other in others:
            near[other].discard(variable)
        while others and sizes[variable] * math.prod(sizes[other] for other in others[:24]) > max_table:
            held.add(last := others.pop())
            for other in near[last]:
                near[other].discard(last)
            touched |= near.pop(last)
        for other in others:
            near[other].update(others)
            near[other].discard(other)
        scopes.append([variable, *others])
        for other in touched - held:
            heapq.heappush(heap, (len(near[other]), luck[other], other))
    return [[variable for variable in scope if variable not in held] for scope in scopes]


@kernel
def _entry(members: np.ndarray, starts: np.ndarray, step: int, sizes: np.ndarray, digits: np.ndarray) -> int:
    """Where the present digits fall in the table of one step."""
    entry = 0
    for k in range(starts[step + 1] - 1, starts[step], -1):
        entry = entry * sizes[members[k]] + digits[members[k]]
    return entry


@kernel
def _sweep(
    members: np.ndarray,
    starts: np.ndarray,
    turn: np.ndarray,
    terms: tuple,
    term_starts: np.ndarray,
    sizes: np.ndarray,
    digits: np.ndarray,
) -> None:
    variables, wanted, coefficients = terms
    count, n = len(starts) - 1, len(digits)
    offsets, child, sibling = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64), np.empty(count, np.int64)
    offsets[0] = 0
    for step in range(count + 1):
        child[step] = -1
    for step in range(count):
        entries, parent = 1, count
        for k in range(starts[step] + 1, starts[step + 1]):
            entries *= sizes[members[k]]
            parent = min(parent, turn[members[k]])
        offsets[step + 1] = offsets[step] + entries
        sibling[step], child[parent] = child[parent], step
    least, choice = np.empty(offsets[count], np.float64), np.empty(offsets[count], np.uint8)
    for step in range(count):
        variable = members[starts[step]]
        for k in range(starts[step], starts[step + 1]):
            digits[members[k]] = 0
        for entry in range(offsets[step], offsets[step + 1]):
            for digit in range(sizes[variable]):
                digits[variable], cost = digit, 0.0
                for term in range(term_starts[step], term_starts[step + 1]):
                    k = 0
                    while variables[term, k] < n and digits[variables[term, k]] == wanted[term, k]:
                        k += 1
                    if variables[term, k] == n:
                        cost += coefficients[term]
                earlier = child[step]
                while earlier >= 0:
                    cost += least[offsets[earlier] + _entry(members, starts, earlier, sizes, digits)]
                    earlier = sibling[earlier]
                if digit == 0 or cost < least[entry]:
                    least[entry], choice[entry] = cost, digit
            for k in range(starts[step] + 1, starts[step + 1]):  # count on to the next entry
                digits[members[k]] += 1
                if digits[members[k]] < sizes[members[k]]:
                    break
                digits[members[k]] = 0
    for step in range(count - 1, -1, -1):
        digits[members[starts[step]]] = choice[offsets[step] + _entry(members, starts, step, sizes, digits)]
