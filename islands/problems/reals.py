"""Built-in problems on reals with one objective. Each takes a row per point, and its least value is 0."""

import numpy as np


def sphere(x: np.ndarray) -> np.ndarray:
    return (x * x).sum(axis=1)


def rosenbrock(x: np.ndarray) -> np.ndarray:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x: np.ndarray) -> np.ndarray:
    return (x * x + 10 * (1 - np.cos(2 * np.pi * x))).sum(axis=1)


def ackley(x: np.ndarray) -> np.ndarray:
    # With expm1 the optimum is exactly 0, where the usual form leaves a rounding error.
    n = x.shape[1]
    ripple = np.cos(2 * np.pi * x).sum(axis=1) / n
    return -20 * np.expm1(-0.2 * np.sqrt(sphere(x) / n)) - np.e * np.expm1(ripple - 1)


def griewank(x: np.ndarray) -> np.ndarray:
    return sphere(x) / 4000 + (1 - np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1))
