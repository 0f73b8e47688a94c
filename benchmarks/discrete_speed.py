"""Time beside gomea's, inline and warm, with the same Python objective.

python benchmarks/discrete_speed.py overhead    own cost per evaluation at 100 bits, over 200,000 evaluations
python benchmarks/discrete_speed.py optimum     time to the optimum on the yardstick's cases
"""

import sys
import time

import numpy as np
from discrete_common import Watch, geometric_mean, header, row, run_gomea, run_ours, seconds, yardstick

from islands import problems

EVALUATIONS = 200_000
SEEDS = 3


def own_cost(run, function, **settings):
    """Microseconds per evaluation outside the objective, which is timed call by call; the best of three."""
    inside, clock = 0.0, time.perf_counter

    def timed(x):
        nonlocal inside
        start = clock()
        value = function(x)
        inside += clock() - start
        return value

    run(timed, 100, 5000, 0, **settings)
    costs = []
    for seed in range(SEEDS):
        inside = 0.0
        costs.append(seconds(run, timed, 100, EVALUATIONS, seed, **settings) - inside)
    return f"{min(costs) / EVALUATIONS * 1e6:.1f}"


def overhead():
    objectives = [problems.load(name).objective for name in ("trap5:100", "nk4:100")]
    header("Model", "trap5, µs", "nk4, µs", "trap5, vectorized", "nk4, vectorized")
    for model in ("umda", "comit", "ecga", "boa", "linkage-tree", "probe", None):
        models = model and [model]
        costs = [own_cost(run_ours, f, models=models, vectorized=v) for v in (False, True) for f in objectives]
        row(model or "default ensemble", *costs)
    row("gomea", *(own_cost(run_gomea, f) for f in objectives), "", "")


def optimum():
    cases, peers = yardstick()
    header("Case", "Ours, s", "gomea, s", "Ratio")
    ratios = []
    for name, case in cases.items():
        times, unsolved = ([], []), 0
        for seed in range(SEEDS):
            function, target = case.objective(seed)
            if not seed:
                run_ours(function, case.n, 5000, seed)
            for side, run in zip(times, (run_ours, run_gomea), strict=True):
                watch = Watch(function)
                side.append(seconds(run, watch, case.n, max(20 * peers[name], 400_000), seed, target))
            unsolved += watch.best < target
        ours, theirs = map(np.median, times)
        ratios.append(theirs / ours)
        row(name, f"{ours:.2f}", f"{'over ' if 2 * unsolved > SEEDS else ''}{theirs:.2f}", f"{ratios[-1]:.1f}")
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    {"overhead": overhead, "optimum": optimum}[sys.argv[1]]()
