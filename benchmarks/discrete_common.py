"""What the discrete benchmarks share: the yardstick's cases, gomea as a peer, and table printing."""

import contextlib
import csv
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import islands

SHARED = Path(__file__).resolve().parents[2] / "shared"


def yardstick():
    """The cases by name, and the best peer's median evaluations on each."""
    sys.path.insert(0, str(SHARED / "yardstick"))
    import bits

    rows = csv.DictReader((SHARED / "yardstick/bits.csv").read_text().splitlines())
    peers = {row.pop("case"): min(int(count) for count in row.values() if count) for row in rows}
    return {name: make() for name, make in bits.CASES.items()}, peers


@dataclass
class Watch:
    """Counts the calls of a maximised objective, and notes each record."""

    function: object
    calls: int = 0
    best: float = -np.inf
    records: list = field(default_factory=list)  # (calls, value)

    def __call__(self, x):
        value = self.function(x)
        self.calls += 1
        if value > self.best:
            self.best = value
            self.records.append((self.calls, value))
        return value

    def best_after(self, calls):
        return max(value for at, value in self.records if at <= calls)

    def calls_to(self, target):
        return next((at for at, value in self.records if value >= target), np.inf)


def run_ours(function, n, budget, seed, target=None, values=2, **settings):
    space = islands.Binary(n) if values == 2 else islands.Choice(range(values), size=n)
    settings = {"backend": "inline", "progress": False} | settings
    return islands.maximize(function, space, max_evals=budget, target=target, seed=seed, **settings)


def run_gomea(function, n, budget, seed, target=np.inf, values=2):
    import gomea

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, index, x):
            return function(x)

    tree = gomea.linkage.LinkageTree()
    reach = {} if target == np.inf else {"value_to_reach": target}
    fitness = Fitness(n, **reach) if values == 2 else Fitness(n, alphabet_size=values, **reach)
    search = gomea.DiscreteGOMEA(
        fitness=fitness, linkage_model=tree, max_number_of_evaluations=budget, random_seed=seed + 1
    )
    with contextlib.redirect_stdout(None):
        search.run()


def seconds(action, *arguments, **keywords):
    start = time.perf_counter()
    action(*arguments, **keywords)
    return time.perf_counter() - start


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(f"{c:,.0f}" if isinstance(c, int | float) else c for c in cells), "|", flush=True)
