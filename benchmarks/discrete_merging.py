"""Does exchange pay? Median total evaluations to the optimum, on trap-5 (100 bits) and adjacent NK (60 bits).

python benchmarks/discrete_merging.py [--seeds 15] [--only trees|mixed]
"""

import argparse

import numpy as np
from discrete_common import header, row

import islands
from islands import problems

BUDGET = 2_000_000
MIXED = ["linkage-tree", "ecga", "boa", "comit"]


def evaluations(problem, seed, **settings):
    settings |= {"max_evals": BUDGET, "vectorized": True, "backend": "inline", "progress": False}
    result = islands.maximize(problem.objective, problem.space, target=problem.optimum, seed=seed, **settings)
    return result.nfev if result.fun >= problem.optimum else np.inf


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--only", choices=["trees", "mixed"])
    parser.add_argument("--exchanges", default="none,elites,linkage,both")
    arguments = parser.parse_args()
    arms = {}
    for kind, models in {"trees": ["linkage-tree"], "mixed": MIXED}.items():
        if arguments.only in (None, kind):
            for exchange in arguments.exchanges.split(","):
                arms[f"8 islands, {kind}, {exchange}"] = {"models": models, "n_islands": 8, "exchange": exchange}
    arms["one linkage-tree island"] = {"models": ["linkage-tree"]}
    header("Arm", "trap5:100", "nk4:60")
    for name, settings in arms.items():
        cases = map(problems.load, ("trap5:100", "nk4:60"))
        row(name, *(np.median([evaluations(case, s, **settings) for s in range(arguments.seeds)]) for case in cases))
