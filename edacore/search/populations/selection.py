"""Selection. Each function gives places in a population that is sorted best first, in rising order."""

import numpy as np


def truncation(size: int, share: float) -> np.ndarray:
    """The best `share` of the population, and at least two."""
    return np.arange(min(size, max(2, round(share * size))))


def tournament(size: int, entrants: int, rng: np.random.Generator) -> np.ndarray:
    """The winners of `size` tournaments without replacement: everyone enters `entrants` of them."""
    draws = rng.permuted(np.tile(np.arange(size), (entrants, 1)), axis=1)
    return np.sort(draws.reshape(size, entrants).min(axis=1))
