"""The sweep's workloads, none of which the defaults were tuned on, and the ways to run them."""

import contextlib
import functools
import itertools
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field

import numpy as np
from discrete_common import run_gomea

import islands
from islands import problems

PATIENCE = 10  # seconds, after which a run stops and its figure gets a star


@dataclass
class Load:
    function: object
    space: object
    point: object  # any, for timing the bare objective
    evaluations: int = 20_000
    settings: dict = field(default_factory=dict)
    name: str = ""  # on the command line

    def but(self, evaluations=None, **settings):
        changed = {"evaluations": evaluations or self.evaluations, "settings": self.settings | settings}
        return Load(**vars(self) | changed)


def dixon_price(x):
    return (x[0] - 1) ** 2 + np.arange(2, len(x) + 1) @ (2 * x[1:] ** 2 - x[:-1]) ** 2


def kursawe(x):
    return -10 * np.exp(-0.2 * np.hypot(x[1:], x[:-1])).sum(), (np.abs(x) ** 0.8 + 5 * np.sin(x * x * x)).sum()


def bits(n):
    name = f"nk3:{n}:77"
    return Load(problems.load(name).objective, islands.Binary(n), np.zeros(n, int), min(20_000, 2**n // 2), name=name)


def reals(n):
    return Load(dixon_price, islands.Real(-10, 10, size=n), np.ones(n), 10_000)


def fronts(n):
    return Load(kursawe, islands.Real(-5, 5, size=n), np.ones(n), 10_000, {"n_objectives": 2})


def per_evaluation(way):
    """`way(load, deadline)` returns the evaluations that it made. The figure is microseconds for each."""

    @functools.wraps(way)
    def figure(load):
        began = time.perf_counter()
        try:
            count = way(load, began + PATIENCE)
        except ValueError as error:
            if "cannot serve" in str(error):
                return None
            raise
        return (time.perf_counter() - began) / count * 1e6, "*" * (count < load.evaluations)

    return figure


def run(load, **settings):
    usual = {"max_evals": load.evaluations, "seed": 1, "backend": "inline", "progress": False}
    return islands.minimize(load.function, load.space, **usual | settings | load.settings)


@per_evaluation
def bare(load, deadline):
    for _ in range(load.evaluations):
        load.function(load.point)
    return load.evaluations


@per_evaluation
def inline(load, deadline):
    return run(load, max_time=PATIENCE).nfev


@per_evaluation
def saved(load, deadline):
    with tempfile.TemporaryDirectory() as folder:
        return run(load, max_time=PATIENCE, run_dir=folder).nfev


def with_ray(way):
    """Ray is up before the clock starts; the actors are not."""

    def figure(load):
        from islands.runtimes import local_ray

        local_ray.start()
        return way(load)

    return figure


@with_ray
@per_evaluation
def on_ray(load, deadline):
    return run(load, max_time=PATIENCE, backend="ray").nfev


@with_ray
def ray_call(load):
    """A call of a running actor for each evaluation."""
    import ray

    class Caller:
        def call(self, point):
            return load.function(point)

    actor = ray.remote(Caller).remote()
    ray.get(actor.call.remote(load.point))
    return bare(Load(lambda point: ray.get(actor.call.remote(point)), None, load.point, min(load.evaluations, 1000)))


def asked(count):
    @per_evaluation
    def way(load, deadline):
        optimizer = islands.Optimizer(load.space, seed=1, **load.settings)
        while optimizer.nfev < load.evaluations and time.perf_counter() < deadline:
            points = optimizer.ask(min(count, load.evaluations - optimizer.nfev))
            optimizer.tell(points, [load.function(point) for point in points])
        return optimizer.nfev

    return way


def command(*arguments):
    launch = [sys.executable, "-m", "islands", *map(str, arguments)]
    return subprocess.run(launch, check=True, stdout=subprocess.PIPE, text=True).stdout


@per_evaluation
def typed(load, deadline):
    """A whole process, inline."""
    settings = {"max_evals": load.evaluations, "max_time": PATIENCE, "seed": 1, "target": 1e18} | load.settings
    options = (f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
    return json.loads(command("run", load.name, "--backend=inline", "--json", *options))["nfev"]


class Late(BaseException):
    pass


def peer(search):
    """`search(function, load)` is stopped through its objective."""

    @per_evaluation
    def way(load, deadline):
        calls = itertools.count()

        def function(x):
            if next(calls) == load.evaluations or time.perf_counter() > deadline:
                raise Late
            return load.function(x)

        with contextlib.suppress(Late):
            while True:
                search(function, load)
        return next(calls) - 1

    return way


@per_evaluation
def gomea(load, deadline):
    run_gomea(load.function, load.space.size, load.evaluations, 1)
    return load.evaluations


@peer
def pycma(function, load):
    import cma

    space = load.space
    options = {"bounds": [space.low, space.high], "CMA_diagonal": space.size > 400, "verbose": -9, "seed": 1}
    cma.CMAEvolutionStrategy(load.point, (space.high - space.low) / 5, options).optimize(function)


@peer
def nsga2(function, load):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Wrapped(Problem):
        def _evaluate(self, rows, out):
            out["F"] = np.array([function(x) for x in rows])

    space = load.space
    problem = Wrapped(n_var=space.size, n_obj=2, xl=space.low, xu=space.high)
    minimize(problem, NSGA2(), ("n_eval", 10**9), seed=1, copy_algorithm=False)
