"""A study of 600 runs of about 0.2 s on two workers, Ray's start included, against a plain inline loop."""

import argparse
import tempfile
import time

import islands
from islands.problems import load

ARMS = {"mixed": {"models": ["comit", "ecga"]}, "ecga": {"models": ["ecga"] * 2}}
SECONDS = 0.2


def loop(problem, seeds, budget):
    began = time.perf_counter()
    own = {"max_evals": budget, "backend": "inline", "progress": False}
    values = [islands.minimize(problem, seed=seed, **arm, **own).fun for arm in ARMS.values() for seed in seeds]
    return time.perf_counter() - began, values


def main(runs):
    problem, seeds = load("ising:196"), range(1, runs // 2 + 1)  # no optimum is known, so each run spends its budget
    loop(problem, [0], 5000)
    budget = 20_000
    for _ in range(2):
        budget = round(budget * SECONDS / (loop(problem, [1, 2, 3], budget)[0] / 6))
    plain, values = loop(problem, seeds, budget)
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        study = islands.compare(ARMS, [problem], seeds=seeds, max_evals=budget, workers=2, run_dir=folder)
        study.summary()
        spread = time.perf_counter() - began
    assert [run.fun for run in study.runs] == values
    print("| Runs | Evaluations a run | Inline loop | Study on two workers | Ratio |\n|---|---|---|---|---|")
    print(f"| {len(values)} | {budget:,} | {plain:.1f} s | {spread:.1f} s | {spread / plain:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=600)
    main(parser.parse_args().runs)
