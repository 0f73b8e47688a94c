"""More questions on the yardstick's bit cases. All count evaluations, so they hold on any machine.

python benchmarks/discrete_yardstick.py short       best value after 5n and 20n evaluations, beside gomea's
python benchmarks/discrete_yardstick.py ablation    the ensemble, its members, and its parts switched off
python benchmarks/discrete_yardstick.py width       what more evaluations in flight cost
"""

import argparse

import numpy as np
from discrete_common import Watch, geometric_mean, header, row, run_gomea, run_ours, yardstick

CAP = 5  # a run is given this many times the best peer's evaluations, and counts as twice that if it fails
ARMS = {
    "ablation": {
        "Ensemble": {},
        "`probe`": {"models": ["probe"]},
        "`linkage-tree`": {"models": ["linkage-tree"]},
        "`umda`": {"models": ["umda"]},
        "No linkage merging": {"exchange": "elites"},
        "Equal shares": {"allocation": "equal"},
    },
    "width": {f"width {width}": {"width": width} for width in (1, 4, 16, 64, 256)},
}


def short(cases, seeds):
    header("Case", "Ours at 5n", "gomea's", "Ours at 20n", "gomea's")
    level = np.zeros(2, int)
    for name, case in cases.items():
        medians = []
        for run in (run_ours, run_gomea):
            watches = [Watch(case.objective(seed)[0]) for seed in range(seeds)]
            for seed, watch in enumerate(watches):
                run(watch, case.n, 20 * case.n, seed)
            medians.append([np.median([watch.best_after(k * case.n) for watch in watches]) for k in (5, 20)])
        level += np.greater_equal(*medians)
        row(name, *(f"{value:.6g}" for value in np.transpose(medians).ravel()))
    print(f"\nNo worse than gomea on {level[0]} and {level[1]} of {len(cases)} cases.")


def compare(arms, cases, peers, seeds):
    """The best peer's median evaluations over each arm's."""
    header("Case", *arms)
    table = []
    for name, case in cases.items():
        budget, ratios = CAP * peers[name], []
        objectives = [case.objective(seed) for seed in range(seeds)]
        for settings in arms.values():
            counts = []
            for seed, (function, target) in enumerate(objectives):
                result = run_ours(function, case.n, budget, seed, target, **settings)
                counts.append(result.nfev if result.fun >= target else 2 * budget)
            ratios.append(peers[name] / np.median(counts))
        table.append(ratios)
        row(name, *(f"{ratio:.2f}" if ratio * CAP >= 1 else "fails" for ratio in ratios))
    row("Geometric mean", *(f"{geometric_mean(column):.2f}" for column in np.transpose(table)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=["short", *ARMS])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    cases, peers = yardstick()
    if arguments.question == "short":
        short(cases, arguments.seeds)
    else:
        compare(ARMS[arguments.question], cases, peers, arguments.seeds)
