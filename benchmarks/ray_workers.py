"""How busy 32 workers are with an objective that sleeps for a log-normal time.

python benchmarks/ray_workers.py [busy] [pygmo] [--width 256] [--evaluations 4096]
"""

import argparse
import functools
import os
import tempfile
import time

import numpy as np

import islands

WORKERS, MEAN, SIGMA = 32, 0.5, 0.5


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["busy", "pygmo"])
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--evaluations", type=int, default=4096)
    arguments = parser.parse_args()
    print("| Optimizer | Workers busy |\n|---|---|")
    for part in arguments.parts:
        {"busy": busy, "pygmo": pygmo}[part](arguments)
