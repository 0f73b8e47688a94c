"""How busy 32 workers are with an objective that sleeps for a log-normal time, and what the width costs.

python benchmarks/ray_workers.py [busy] [pygmo] [cost] [--width 256] [--evaluations 4096] [--seeds 3]

`cost` counts evaluations to the optimum on the bit cases of ../shared/yardstick, at the default width and this one.
"""

import argparse
import functools
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import islands

WORKERS, MEAN, SIGMA = 32, 0.5, 0.5
YARDSTICK = Path(__file__).parents[2] / "shared" / "yardstick"


class Sleeper:
    """Trap-5 on 100 bits. It logs when each call began and ended."""

    def __init__(self, log):
        self.log = log

    def __call__(self, x):
        began = time.time()
        time.sleep(np.random.default_rng().lognormal(np.log(MEAN) - SIGMA**2 / 2, SIGMA))
        with open(self.log, "a") as file:
            file.write(f"{os.getpid()} {began} {time.time()}\n")
        blocks = np.reshape(x, (-1, 5)).sum(axis=1)
        return -float(np.where(blocks == 5, 5, 4 - blocks).sum())

    def fitness(self, x):
        return [self(x)]

    def get_bounds(self):
        return [0] * 100, [1] * 100

    def get_nix(self):
        return 100


def busy_share(optimise):
    """From the first call of the last worker to start, to the end of the run."""
    with tempfile.NamedTemporaryFile() as log:
        optimise(Sleeper(log.name))
        process, began, ended = np.loadtxt(log.name).T
    start = max(began[process == each].min() for each in set(process))
    return np.maximum(ended - np.maximum(began, start), 0).sum() / (WORKERS * (ended.max() - start))


def busy(arguments):
    settings = {"max_evals": arguments.evaluations, "width": arguments.width, "workers": WORKERS, "seed": 1}
    five = ["umda", "comit", "ecga", "boa", "linkage-tree"]
    for name, more in {"default": {}, "n_islands=4": {"n_islands": 4}, "five models": {"models": five}}.items():
        islands.maximize(sum, islands.Binary(100), backend="inline", **settings, **more)  # compiles the kernels
        share = busy_share(functools.partial(islands.minimize, space=islands.Binary(100), **settings, **more))
        print(f"| {name}, width={arguments.width} | {share:.1%} |", flush=True)


def pygmo(arguments):
    import pygmo as pg

    size = arguments.width // WORKERS

    def evolve(sleeper):
        pg.mp_island.init_pool(WORKERS)
        archipelago, rng = pg.archipelago(t=pg.ring()), np.random.default_rng(1)
        for _ in range(WORKERS):
            population = pg.population(sleeper)
            for x in rng.integers(2, size=(size, 100)):
                population.push_back(x, [0.0])  # a stand-in value, since pygmo would evaluate these one by one
            archipelago.push_back(algo=pg.sga(gen=1), pop=population, udi=pg.mp_island())
        archipelago.evolve(arguments.evaluations // (WORKERS * size))
        archipelago.wait_check()

    print(f"| pygmo, {WORKERS} islands of {size} | {busy_share(evolve):.1%} |", flush=True)


def cost(arguments):
    sys.path.insert(0, str(YARDSTICK))
    import bits
    from run import evaluations_to_solve

    print(f"\n| Case | Default width | width={arguments.width} | Ratio |\n|---|---|---|---|")
    ratios = []
    for name, case in bits.CASES.items():
        narrow, wide = (
            np.median([evaluations_to_solve(case(), seed, 200_000, width=width) for seed in range(arguments.seeds)])
            for width in (None, arguments.width)
        )
        ratios.append(wide / narrow)
        print(f"| {name} | {narrow:,.0f} | {wide:,.0f} | {ratios[-1]:.2f} |", flush=True)
    print(f"| geometric mean | | | {np.exp(np.mean(np.log(ratios))):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["busy", "pygmo", "cost"])
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--evaluations", type=int, default=4096)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.parts != ["cost"]:
        print("| Optimizer | Workers busy |\n|---|---|")
    for part in arguments.parts:
        {"busy": busy, "pygmo": pygmo, "cost": cost}[part](arguments)
