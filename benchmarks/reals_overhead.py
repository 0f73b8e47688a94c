"""The default's own CPU time per evaluation beside pycma's, in microseconds. Run it on a quiet machine.

python benchmarks/reals_overhead.py [--evaluations 20000]
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

import islands


def sphere(z):
    return z @ z


def rosenbrock(z):
    return 100 * sphere(z[1:] - z[:-1] ** 2) + sphere(1 - z[:-1])


def rastrigin(z):
    return sphere(z) + 10 * (1 - np.cos(2 * np.pi * z)).sum()


def default(objective, n, budget):
    islands.minimize(objective, [(-5, 5)] * n, max_evals=budget, seed=1, backend="inline")


def pycma(objective, n, budget):
    """With the same bounds, and started afresh when it has converged."""
    import cma

    while budget > 0:
        options = {"bounds": [-5, 5], "maxfevals": budget, "seed": budget, "verbose": -9}
        budget -= cma.CMAEvolutionStrategy(np.zeros(n), 2, options).optimize(objective).countevals


def own_cost(method, function, n, budget):
    rng = np.random.default_rng(0)
    rotation, shift, calls = np.linalg.qr(rng.standard_normal((n, n))).Q, rng.uniform(-2, 2, n), 0

    def objective(x):
        nonlocal calls
        calls += 1
        return float(function(rotation @ (x - shift)))

    method(objective, n, 500)  # imports
    calls, start = 0, time.process_time()
    method(objective, n, budget)
    count, middle = calls, time.process_time()
    for _ in range(count):
        objective(shift / 2)
    return 1e6 * (2 * middle - start - time.process_time()) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=20_000)
    budget = parser.parse_args().evaluations
    print("| Function | Variables | Default | pycma |\n" + "|---" * 4 + "|")
    for n in 10, 100:
        for function in sphere, rosenbrock, rastrigin:
            with threadpool_limits(1):
                ours, theirs = (own_cost(method, function, n, budget) for method in (default, pycma))
            print(f"| {function.__name__} | {n} | {ours:.0f} | {theirs:.0f} |", flush=True)


if __name__ == "__main__":
    main()
