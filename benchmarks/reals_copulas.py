"""Reproduces Tables 3 to 6 of González-Fernández and Soto, "copulaedas" (arXiv 1209.5429v1).

python benchmarks/reals_copulas.py [--seeds 30]
"""

import argparse

import numpy as np

import islands

N, TOLERANCE, BUDGET = 10, 1e-6, 300_000
MODELS = ["umda", "gaussian-copula", "c-vine", "d-vine"]


def sphere(x):
    return (x * x).sum(axis=1)


def griewank(x):
    return 1 + sphere(x) / 4000 - np.cos(x / np.sqrt(np.arange(1, N + 1))).prod(axis=1)


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(sphere(x) / N)) - np.exp(np.cos(2 * np.pi * x).mean(axis=1))


def summation_cancellation(x):
    return -1 / (1e-5 + np.abs(x.cumsum(axis=1)).sum(axis=1))


# The half-width of the range, the optimum, and each model's published population and mean evaluations.
CASES = {
    sphere: (600, 0, [(81, 3_823), (310, 13_082), (104, 4_777), (104, 4_787)]),
    griewank: (600, 0, [(111, 5_224), (355, 15_099), (142, 6_579), (150, 6_785)]),
    ackley: (30, 0, [(81, 4_998), (279, 15_633), (104, 6_330), (111, 6_679)]),
    summation_cancellation: (0.16, -1e5, [(2_000, None), (355, 42_434), (325, 44_623), (965, 117_408)]),
}


def evaluations(function, model, population, seed):
    """Until the target is met; None if the first population does not meet it."""
    reach, optimum, _ = CASES[function]
    island = islands.Island(model, population=population, share=0.3, replacement="full", patience=10**6)
    result = islands.minimize(
        function,
        [(-reach, reach)] * N,
        models=[island],
        max_evals=min(BUDGET, 200 * population),
        target=optimum + TOLERANCE,
        vectorized=True,
        seed=seed,
        backend="inline",
    )
    return result.nfev if result.fun <= optimum + TOLERANCE else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    seeds = parser.parse_args().seeds
    print("| Function | Model | Population | Solved | Mean evaluations | Published | Difference |\n" + "|---" * 7 + "|")
    for function, (_, _, published) in CASES.items():
        for model, (population, expected) in zip(MODELS, published, strict=True):
            solved = [count for seed in range(seeds) if (count := evaluations(function, model, population, seed))]
            mean = f"{np.mean(solved):,.0f}" if solved else ""
            compared = (
                f"{expected:,} | {np.mean(solved) / expected - 1:+.0%}"
                if solved and expected
                else f"{expected or 'fails'} | "
            )
            cells = [function.__name__, model, population, f"{len(solved)} of {seeds}", mean, compared]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
