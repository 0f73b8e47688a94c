"""Logarithms and powers that are the same on every processor, as a maths library's are not.

Scores are whole numbers of 1/ONE bits, so that their sums are exact and their ties fall one way.
"""

import functools
from typing import Any

import numpy as np

ONE = 2**20
LN2 = 0.6931471805599453
int64: Any = np.int64  # wraps a constant that one kernel passes to another, or Numba compiles the callee for it alone


def log2(x: np.ndarray) -> np.ndarray:
    """Of positive numbers, by the series of artanh, which needs only the exactly rounded operations."""
    fraction, exponent = np.frexp(x)
    z = (2 * fraction - 1) / (2 * fraction + 1)
    return exponent - 1 + 2 / LN2 * z * np.polyval(1 / np.arange(35, 0, -2), z * z)


def exp2(x: np.ndarray) -> np.ndarray:
    """By Taylor's series."""
    whole = np.floor(x)
    coefficients = 1 / np.cumprod(np.r_[1.0, 1:18])
    return np.ldexp(np.polyval(coefficients[::-1], (x - whole) * LN2), whole.astype(np.int32))


def k_log_k(most: int) -> np.ndarray:
    """k·log2(k) in fixed point, for k from 0 to at least `most`."""
    return _tables(most.bit_length())[0]


def log_factorials(most: int) -> np.ndarray:
    """log2(k!) in fixed point, for k from 0 to at least `most`."""
    return _tables(most.bit_length())[1]


def log_of(k: int) -> int:
    """log2(k) in fixed point."""
    table = log_factorials(k)
    return table.item(k) - table.item(k - 1)


@functools.cache
def _tables(digits: int) -> tuple[np.ndarray, np.ndarray]:
    k = np.arange(2.0**digits)
    logs = log2(np.maximum(k, 1)) * ONE
    return np.rint(k * logs).astype(np.int64), np.rint(logs).astype(np.int64).cumsum()
