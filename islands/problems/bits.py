"""Built-in problems on bits. Each function returns an objective, and its optimum where that is cheap to find."""

import math

import numpy as np
from numpy.random import RandomState  # its stream is frozen, so a seed names one instance in every NumPy

from edacore.names import whole_number
from islands.problems.objectives import Hierarchy, Pairs, Tables
from islands.problems.problem import Vectorized

MAX_NK_ENTRIES = 2**25
MAX_NK_STEPS = 2**29  # of dynamic programming: a second or two
MAX_ISING_SIDE = 12


class OneMax(Vectorized):
    def __init__(self, n: int) -> None:
        self.n = n

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        return np.add.reduce(rows, axis=1).astype(float)


class LeadingOnes(OneMax):
    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        return super().evaluate(np.minimum.accumulate(rows, axis=1))


def onemax(n: int) -> tuple[Vectorized, float]:
    return OneMax(n), n


def leadingones(n: int) -> tuple[Vectorized, float]:
    return LeadingOnes(n), n


def trap(n: int, k: int, seed: int) -> tuple[Vectorized, float]:
    """Blocks of k shuffled variables. A block with u ones scores k if u is k, and else k - 1 - u."""
    if n % whole_number("K of trapK", k, least=2):
        raise ValueError(f"the size of trap{k} must be a multiple of {k}, not {n}")
    blocks = RandomState(seed).permutation(n).reshape(-1, k)
    return Tables(n, blocks, np.ones(k), np.tile([*range(k - 1, -1, -1), k], (n // k, 1))), n


def nk(n: int, k: int, seed: int) -> tuple[Vectorized, float | None]:
    """The sum of n random tables in [0, 1), each on one variable and the next k around a ring."""
    whole_number(f"the size of nk{k}", n, least=whole_number("K of nkK", k, least=0, most=20) + 1)
    whole_number(f"the size of nk{k}", n, most=MAX_NK_ENTRIES >> (k + 1))
    # Multiples of 2**-30 add up without rounding, so the best point equals the optimum in any order of addition.
    tables = RandomState(seed).randint(2**30, size=(n, 2 ** (k + 1)), dtype=np.int32) / 2**30
    windows = (np.arange(n)[:, None] + np.arange(k + 1)) % n
    optimum = _best_on_ring(tables) if n * 4**k <= MAX_NK_STEPS else None
    return Tables(n, windows, 2 ** np.arange(k, -1, -1), tables), optimum


def _best_on_ring(tables: np.ndarray) -> float:
    """best[last, first] is the best sum so far, given the last k bits and the first k, which agree at the end."""
    states = tables.shape[1] // 2
    best = np.where(np.eye(states, dtype=bool), 0, -np.inf)
    for table in tables:
        best = (best[:, None] + table.reshape(states, 2, 1)).reshape(2, states, states).max(axis=0)
    return best.diagonal().max()


def hiff(n: int) -> tuple[Vectorized, float]:
    """Hierarchical if-and-only-if (Watson, Hornby and Pollack, 1998): each uniform block scores its size."""
    sizes = _block_sizes("hiff", n, 2)
    return Hierarchy(n, np.outer(sizes, [1, 0, 1]), base=float(n)), n * (len(sizes) + 1)


def htrap(n: int) -> tuple[Vectorized, float]:
    """Pelikan's hierarchical trap: traps of 3, scaled by block size, where zeros tie with ones except at the root."""
    sizes = _block_sizes("htrap", n, 3)
    tables = np.outer(sizes, [1, 0.5, 0, 1])
    tables[-1, :-1] *= 0.9
    return Hierarchy(n, tables), n * len(sizes)


def _block_sizes(name: str, n: int, arity: int) -> np.ndarray:
    levels = max(1, round(math.log(n, arity)))
    if arity**levels != n:
        raise ValueError(f"the size of {name} must be a power of {arity}, such as {arity**levels}, not {n}")
    return float(arity) ** np.arange(1, levels + 1)


def ising(n: int, seed: int) -> tuple[Vectorized, float | None]:
    """The energy of a square torus of spins, with couplings of +1 or -1 to the right and below."""
    side = max(3, round(math.sqrt(n)))
    if side**2 != n:
        raise ValueError(f"the size of ising must be a square of 9 or more, such as {side**2}, not {n}")
    couplings = RandomState(seed).randint(2, size=(2, side, side), dtype=np.int16) * 2 - 1
    grid = np.arange(n).reshape(side, side)
    pairs = np.vstack([np.column_stack([grid.ravel(), np.roll(grid, -1, axis).ravel()]) for axis in (1, 0)])
    optimum = _ground_energy(*couplings) if side <= MAX_ISING_SIDE else None
    return Pairs(n, pairs, couplings.ravel().astype(float), Pairs.ENERGY), optimum


def _ground_energy(right: np.ndarray, below: np.ndarray) -> float:
    """A transfer matrix: best[last, first] is the least energy so far, given the last row of spins and the first."""
    side = len(right)
    spins = (np.arange(2**side)[:, None] >> np.arange(side) & 1) * 2 - 1
    within = -(spins * np.roll(spins, -1, axis=1)) @ right.T
    best = np.full((2**side, 2**side // 2), 2**14, np.int16)  # flipping every spin changes nothing: fix one
    np.fill_diagonal(best, 0)
    for row in range(side):
        best += within[:, [row]].astype(np.int16)
        for column, coupling in enumerate(below[row]):  # swap a spin for the one below it
            halves = best.reshape(2 ** (side - 1 - column), 2, -1)
            np.minimum(halves - coupling, halves[:, ::-1] + coupling, out=halves)
    return best.diagonal().min()
