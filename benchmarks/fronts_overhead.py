"""CPU seconds of a run against pymoo's NSGA-II, inline, with the same Python objective called point by point.

python benchmarks/fronts_overhead.py [--evals 300000]
"""

import argparse
import math
import time

from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import ElementwiseProblem
from pymoo.optimize import minimize

import islands


def zdt1(x):
    g = 1 + 9 * x[1:].sum() / (len(x) - 1)
    return x[0], g - math.sqrt(x[0] * g)


def dtlz2(x):
    radius, a, b = 1 + (x[2:] - 0.5) @ (x[2:] - 0.5), x[0] * math.pi / 2, x[1] * math.pi / 2
    return radius * math.cos(a) * math.cos(b), radius * math.cos(a) * math.sin(b), radius * math.sin(a)


def nsga2(objective, n, m, evaluations):
    class Wrapped(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = list(objective(x))

    minimize(Wrapped(n_var=n, n_obj=m, xl=0.0, xu=1.0), NSGA2(100), ("n_eval", evaluations), seed=1)


def ours(objective, n, m, evaluations):
    islands.minimize(objective, [(0, 1)] * n, n_objectives=m, max_evals=evaluations, seed=1, backend="inline")


def seconds(run, *problem, evaluations):
    run(*problem, 10_000)  # imports and compiles
    began = time.process_time()
    run(*problem, evaluations)
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evals", type=int, default=300_000)
    evaluations = parser.parse_args().evals
    print("| Problem | NSGA-II | eda-islands | ratio |\n|---|---|---|---|")
    for problem in (zdt1, 30, 2), (dtlz2, 12, 3):
        theirs, own = (seconds(run, *problem, evaluations=evaluations) for run in (nsga2, ours))
        print(f"| {problem[0].__name__} | {theirs:.1f} | {own:.1f} | {own / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
