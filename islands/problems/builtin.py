"""The table of built-in problems, and the names that users type for them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from edacore.names import check_name, whole_number
from edacore.variables import MAX_VARIABLES, Binary
from islands.problems import bits, fronts, reals
from islands.problems.problem import Problem, Vectorized


class OnBits(NamedTuple):
    build: Callable[..., tuple[Vectorized, float | None]]
    size: int
    random: bool = False
    maximize: bool = True


class OnReals(NamedTuple):
    function: Callable[[np.ndarray], Any]
    size: int
    bounds: tuple[float, float] = (0, 1)  # with k objectives, the first k - 1 variables lie in [0, 1] instead
    n_objectives: int = 1
    least_size: int = 1
    random: bool = False


BUILT_IN: dict[str, OnBits | OnReals] = {
    "onemax": OnBits(bits.onemax, 100),
    "leadingones": OnBits(bits.leadingones, 100),
    "trapK": OnBits(bits.trap, 120, random=True),
    "nkK": OnBits(bits.nk, 60, random=True),
    "hiff": OnBits(bits.hiff, 128),
    "htrap": OnBits(bits.htrap, 81),
    "ising": OnBits(bits.ising, 100, random=True, maximize=False),
    "sphere": OnReals(reals.sphere, 10, (-5.12, 5.12)),
    "rosenbrock": OnReals(reals.rosenbrock, 10, (-5, 10), least_size=2),
    "rastrigin": OnReals(reals.rastrigin, 10, (-5.12, 5.12)),
    "ackley": OnReals(reals.ackley, 10, (-32.768, 32.768)),
    "griewank": OnReals(reals.griewank, 10, (-600, 600)),
    "uf1": OnReals(fronts.uf1, 30, (-1, 1), 2, 3),
    "uf2": OnReals(fronts.uf2, 30, (-1, 1), 2, 3),
    "uf3": OnReals(fronts.uf3, 30, (0, 1), 2, 3),
    "uf4": OnReals(fronts.uf4, 30, (-2, 2), 2, 3),
    "uf5": OnReals(fronts.uf5, 30, (-1, 1), 2, 3),
    "uf6": OnReals(fronts.uf6, 30, (-1, 1), 2, 3),
    "uf7": OnReals(fronts.uf7, 30, (-1, 1), 2, 3),
    "uf8": OnReals(fronts.uf8, 30, (-2, 2), 3, 5),
    "uf9": OnReals(fronts.uf9, 30, (-2, 2), 3, 5),
    "uf10": OnReals(fronts.uf10, 30, (-2, 2), 3, 5),
    "zdt1": OnReals(fronts.zdt1, 30, (0, 1), 2, 2),
    "zdt2": OnReals(fronts.zdt2, 30, (0, 1), 2, 2),
    "zdt3": OnReals(fronts.zdt3, 30, (0, 1), 2, 2),
    "zdt4": OnReals(fronts.zdt4, 10, (-5, 5), 2, 2),
    "zdt6": OnReals(fronts.zdt6, 10, (0, 1), 2, 2),
    "dtlz1": OnReals(fronts.dtlz1, 7, (0, 1), 3, 3),
    "dtlz2": OnReals(fronts.dtlz2, 12, (0, 1), 3, 3),
    "dtlz3": OnReals(fronts.dtlz3, 12, (0, 1), 3, 3),
    "dtlz4": OnReals(fronts.dtlz4, 12, (0, 1), 3, 3),
    "dtlz5": OnReals(fronts.dtlz5, 12, (0, 1), 3, 3),
    "dtlz6": OnReals(fronts.dtlz6, 12, (0, 1), 3, 3),
    "dtlz7": OnReals(fronts.dtlz7, 22, (0, 1), 3, 3),
}


class Formula(Vectorized):
    dtype = np.float64

    def __init__(self, n: int, function: Callable[[np.ndarray], Any]) -> None:
        self.n, self.function = n, function

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        result = self.function(rows)
        return result if isinstance(result, np.ndarray) else np.array(result).T.copy()


def build(spec: str, instance: int | None) -> Problem:
    """The problem that `name`, `name:size` or `name:size:instance` stands for."""
    name, *numbers = (part.strip() for part in spec.lower().split(":"))
    entry, arguments = _look_up(name)
    if len(numbers) > 2 or not all(re.fullmatch("[0-9]{1,18}", number) for number in numbers):
        raise ValueError(
            f"a problem is name:size or name:size:instance, such as {name}:{entry.size}, in digits, not {spec!r}"
        )
    n = whole_number(f"the size of {name}", int(numbers[0]) if numbers else entry.size, most=MAX_VARIABLES)
    seeds = {int(seed) for seed in numbers[1:]} | (set() if instance is None else {instance})
    if len(seeds) > 1:
        raise ValueError(f"{spec!r} names one instance, and --instance another: {instance}")
    label = f"{name}:{n}"
    if entry.random:
        arguments["seed"] = whole_number("the instance", min(seeds, default=1), least=0, most=2**32 - 1)
        label += f":{arguments['seed']}" if seeds else ""
    elif seeds:
        raise ValueError(f"{name} has no random instances: write {label}")
    if isinstance(entry, OnBits):
        objective, optimum = entry.build(n, **arguments)
        return Problem(label, objective, Binary(n), entry.maximize, None if optimum is None else float(optimum))
    whole_number(f"the size of {name}", n, least=entry.least_size)
    k = entry.n_objectives
    space = [(0.0, 1.0)] * (k - 1) + [entry.bounds] * (n - k + 1)
    return Problem(label, Formula(n, entry.function), space, optimum=0.0 if k == 1 else None, n_objectives=k)


def _look_up(name: str) -> tuple[OnBits | OnReals, dict[str, int]]:
    """A name's entry, and the K of `trapK` or `nkK`."""
    if re.fullmatch("(trap|nk)k?", name):
        raise ValueError(f"{name} needs a number for K, as in trap5:100 or nk4:60")
    digits = re.search("[0-9]{1,7}", name)
    k = digits[0] if digits else "5"
    names = {key.replace("K", k): key for key in BUILT_IN}
    check_name("problem or file", name, names)
    return BUILT_IN[names[name]], {"k": int(k)} if names[name].endswith("K") else {}
