"""The default discrete ensemble beside gomea, on families outside the yardstick.

    python benchmarks/discrete_families.py [--seeds 5] [--only NAME,NAME]

Each gets the same budget. The last column is how many times fewer evaluations we need to reach the lower of the
two median final values.
"""

import argparse

import numpy as np
from discrete_common import Watch, geometric_mean, header, row, run_gomea, run_ours


def random_nk(n, k):
    rng = np.random.default_rng(n)
    scopes = np.array([[i, *rng.choice(np.delete(np.arange(n), i), k, replace=False)] for i in range(n)])
    tables, powers, rows = rng.random((n, 2 ** (k + 1))), 2 ** np.arange(k + 1), np.arange(n)
    return lambda x: float(tables[rows, np.asarray(x)[scopes] @ powers].sum())


def colouring(n, colours, edges):
    rng = np.random.default_rng(n)
    planted, pairs = rng.integers(colours, size=n), rng.integers(n, size=(3 * edges, 2))
    a, b = pairs[planted[pairs[:, 0]] != planted[pairs[:, 1]]][:edges].T
    return lambda x: -float(np.count_nonzero(np.asarray(x)[a] == np.asarray(x)[b]))


def low_autocorrelation(x):
    spins = 2.0 * np.asarray(x) - 1
    return -float((np.correlate(spins, spins, "full")[len(spins) :] ** 2).sum())


def feature_selection():
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from sklearn.naive_bayes import GaussianNB

    train, test, labels, truth = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = GaussianNB(var_smoothing=1e-2).fit(train, labels)
    # The features of naive Bayes are fitted independently, so one fit serves every subset.
    evidence = -np.log(model.var_) / 2 - (test[:, None] - model.theta_) ** 2 / (2 * model.var_)
    return lambda x: float(((evidence @ np.asarray(x, float)).argmax(axis=1) == truth).mean() - 0.001 * np.sum(x))


def pbo(number, n):
    import ioh

    problem = ioh.get_problem(number, 3, n, ioh.ProblemClass.PBO)
    return lambda x: problem(list(map(int, x)))


def cases():
    """Name: a maker of the objective, variables, values, budget."""
    return {
        "random NK, 60 bits, k = 3": (lambda: random_nk(60, 3), 60, 2, 30_000),
        "colouring, 60 nodes, 4 colours": (lambda: colouring(60, 4, 250), 60, 4, 30_000),
        "low autocorrelation, 30 bits": (lambda: low_autocorrelation, 30, 2, 30_000),
        "feature selection, 64 bits": (feature_selection, 64, 2, 3_000),
        **{f"PBO {k}": (lambda k=k: pbo(k, 64), 64, 2, 10_000) for k in range(1, 26)},
    }


def compare(name, make, n, values, budget, seeds):
    function, sides = make(), []
    for run in (run_ours, run_gomea):
        sides.append([Watch(function) for _ in range(seeds)])
        for seed, watch in enumerate(sides[-1]):
            run(watch, n, budget, seed, values=values)
    finals = [np.median([watch.best_after(budget) for watch in side]) for side in sides]
    ours, theirs = (np.median([watch.calls_to(min(finals) - 1e-9) for watch in side]) for side in sides)
    row(name, budget, f"{finals[0]:.5g}", f"{finals[1]:.5g}", ours, theirs, f"{theirs / ours:.2f}")
    return theirs / ours


def noisy_onemax(seeds, n=100, sigma=3, budget=20_000):
    """The true value of the point whose observed value was best."""
    medians = []
    for run in (run_ours, run_gomea):
        truths = []
        for seed in range(seeds):
            rng, seen = np.random.default_rng(seed), []

            def noisy(x, rng=rng, seen=seen):
                seen.append((np.sum(x) + sigma * rng.standard_normal(), np.sum(x)))
                return seen[-1][0]

            run(noisy, n, budget, seed)
            truths.append(max(seen[:budget])[1])
        medians.append(np.median(truths))
    row(f"noisy OneMax, {n} bits, sigma {sigma}", budget, *medians, "", "", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", type=lambda text: tuple(text.split(",")), default=("",))
    arguments = parser.parse_args()
    header("Problem", "Budget", "Our value", "gomea's", "Our evaluations", "gomea's", "Ratio")
    chosen = {name: case for name, case in cases().items() if name.startswith(arguments.only)}
    ratios = [compare(name, *case, arguments.seeds) for name, case in chosen.items()]
    if "noisy".startswith(arguments.only):
        noisy_onemax(arguments.seeds)
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}")
