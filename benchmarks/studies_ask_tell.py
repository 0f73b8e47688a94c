"""Evaluations to the target through `Optimizer`, against `minimize` at the same width; with --time, its own cost."""

import argparse
import time

import numpy as np

import islands
from islands.problems import load

PROBLEMS = ["onemax:100", "trap5:50", "nk4:40", "hiff:32", "sphere:10", "rosenbrock:5", "rastrigin:3"]
BUDGET, WIDTH, PRECISION = 40_000, 32, 1e-6


def target_of(problem):
    return problem.optimum if problem.maximize else problem.optimum + PRECISION


def by_minimize(problem, seed, models):
    """Counted to the first call that meets the target, as the loops are."""
    arm = {"width": WIDTH, "models": models}
    given = {"problem": problem, "target": target_of(problem)}
    [run] = islands.compare({"arm": arm}, [given], seeds=[seed], max_evals=BUDGET, backend="inline").runs
    return run.hit or BUDGET, 0


def by_loop(problem, seed, models, together):
    """`WIDTH` points are out. They return all together, or one by one after times that differ severalfold."""
    optimizer = islands.Optimizer(problem.space, seed=seed, maximize=problem.maximize, models=models)
    rng, sign, out, now = np.random.default_rng(seed), -1 if problem.maximize else 1, [], 0.0
    while optimizer.nfev < BUDGET:
        out += [(now + rng.lognormal(0, 0.5), point) for point in optimizer.ask(WIDTH - len(out))]
        if not together:
            out.sort(key=lambda entry: entry[0])
        back, out = (out, []) if together else (out[:1], out[1:])
        now, points = back[-1][0], [point for _, point in back]
        values = problem.objective(points)
        if len(hits := np.flatnonzero(sign * values <= sign * target_of(problem))):
            return optimizer.nfev + hits[0] + 1, optimizer.surplus / (optimizer.nfev + WIDTH)
        optimizer.tell(points, values)
    return BUDGET, optimizer.surplus / BUDGET


def evaluations(problems, seeds, models):
    print(f"| Problem | `minimize(width={WIDTH})` | `ask({WIDTH})` | Surplus | {WIDTH} out, one by one | Surplus |")
    print("|---|---|---|---|---|---|")
    for problem in map(load, problems):
        plain = np.median([by_minimize(problem, seed, models)[0] for seed in seeds])
        cells = [problem.name, f"{plain:,.0f}"]
        for together in (True, False):
            spent, share = np.median([by_loop(problem, seed, models, together) for seed in seeds], axis=0)
            cells += [f"{spent:,.0f}", f"{share:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def cost():
    print("| Problem | Points a request | µs a point in `ask` and `tell` |\n|---|---|---|")
    for problem in map(load, ["nk4:100", "rastrigin:10", "zdt1:10"]):
        for n in (1, WIDTH):
            optimizer = islands.Optimizer(problem.space, seed=1, n_objectives=problem.n_objectives)
            for _ in range(2):  # the first round loads the kernels
                goal, seconds = optimizer.nfev + 4000, 0.0
                while optimizer.nfev < goal:
                    began = time.process_time()
                    points = optimizer.ask(n)
                    asked = time.process_time()
                    values = problem.objective(points)
                    told = time.process_time()
                    optimizer.tell(points, values)
                    seconds += asked - began + time.process_time() - told
            print(f"| {problem.name} | {n} | {seconds / 4000 * 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=PROBLEMS)
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--models", type=lambda text: text.split(","))
    parser.add_argument("--time", action="store_true")
    given = parser.parse_args()
    cost() if given.time else evaluations(given.problems, range(1, given.seeds + 1), given.models)
