"""Mixed problems: the default against pymoo's mixed-variable GA at 5,000 evaluations and Optuna's TPE at 500.

python benchmarks/reals_mixed.py [--seeds 5] [--only f1,spring] [--methods default,pymoo,optuna]

The problems are COCO's bbob-mixint (10 variables, instance 1) and three designs with constraints.
"""

import argparse
import math
import warnings

import numpy as np

import islands
from islands import Integer, Real

SHORT, LONG = 500, 5_000
# fmt: off
WIRES = [  # the standard gauges of Sandgren's spring
    0.009, 0.0095, 0.0104, 0.0118, 0.0128, 0.0132, 0.014, 0.015, 0.0162, 0.0173, 0.018, 0.02, 0.023, 0.025, 0.028,
    0.032, 0.035, 0.041, 0.047, 0.054, 0.063, 0.072, 0.08, 0.092, 0.105, 0.12, 0.135, 0.148, 0.162, 0.177, 0.192,
    0.207, 0.225, 0.244, 0.263, 0.283, 0.307, 0.331, 0.362, 0.394, 0.4375, 0.5,
]
# fmt: on


def vessel(x):
    """Best known: 6059.714."""
    shell, head, radius, length = 0.0625 * x[0], 0.0625 * x[1], x[2], x[3]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2 + shell**2 * (3.1661 * length + 19.84 * radius)
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return cost, [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume]


def spring(x):
    """Best known: 2.65856."""
    coils, wire, diameter = x[0], WIRES[x[1]], x[2]
    index = diameter / wire
    stress = 8000 * diameter / (math.pi * wire**3) * ((4 * index - 1) / (4 * index - 4) + 0.615 / index)
    stiffness = 11.5e6 * wire**4 / (8 * coils * diameter**3)
    free_length = 1000 / stiffness + 1.05 * (coils + 2) * wire
    limits = [stress - 189_000, free_length - 14, 0.2 - wire, 3 - index, 300 / stiffness - 6, 1.25 - 700 / stiffness]
    return math.pi**2 * diameter * wire**2 * (coils + 2) / 4, limits


def reducer(x):
    """Best known: 2994.471."""
    b, m, z, l1, l2, d1, d2 = x
    weight = 0.7854 * b * m**2 * (3.3333 * z**2 + 14.9334 * z - 43.0934) - 1.508 * b * (d1**2 + d2**2)
    weight += 7.4777 * (d1**3 + d2**3) + 0.7854 * (l1 * d1**2 + l2 * d2**2)
    ratios = [27 / (b * m**2 * z), 397.5 / (b * m**2 * z**2), m * z / 40, 5 * m / b, b / (12 * m)]
    for length, d, torque, strength, clearance in (l1, d1, 16.9e6, 110, 1.5), (l2, d2, 157.5e6, 85, 1.1):
        ratios.append(1.93 * length**3 / (m * z * d**4))
        ratios.append(math.sqrt((745 * length / (m * z)) ** 2 + torque) / (strength * d**3))
        ratios.append((clearance * d + 1.9) / length)
    return weight, [ratio - 1 for ratio in ratios]


def problems():
    """By name: the function, its variables and its number of constraints."""
    import cocoex

    found = {}
    suite = cocoex.Suite("bbob-mixint", "instances: 1", "dimensions: 10")
    for number in range(len(suite)):
        problem = suite.get_problem(number)
        bounds = enumerate(zip(problem.lower_bounds, problem.upper_bounds, strict=True))
        variables = [(Integer if i < problem.number_of_integer_variables else Real)(*pair) for i, pair in bounds]
        found[f"f{number + 1}"] = (lambda x, problem=problem: (float(problem(x)), []), variables, 0)
    found["vessel"] = (vessel, [Integer(1, 99)] * 2 + [Real(10, 200)] * 2, 3)
    found["spring"] = (spring, [Integer(1, 70), Integer(0, len(WIRES) - 1), Real(0.6, 3)], 6)
    lengths = [Real(7.3, 8.3), Real(7.3, 8.3), Real(2.9, 3.9), Real(5, 5.5)]
    found["reducer"] = (reducer, [Real(2.6, 3.6), Real(0.7, 0.8), Integer(17, 28), *lengths], 11)
    return found


def default(function, space, n_constraints, seed):
    objective = function if n_constraints else lambda point: function(point)[0]
    islands.minimize(objective, space, n_constraints=n_constraints, max_evals=LONG, seed=seed, backend="inline")


def pymoo(function, space, n_constraints, seed):
    from pymoo.core import variable
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.optimize import minimize

    class Problem(ElementwiseProblem):
        def _evaluate(self, point, out):
            out["F"], limits = function(point)
            if limits:
                out["G"] = limits

    kinds = {Integer: variable.Integer, Real: variable.Real}
    declared = {name: kinds[type(v)](bounds=(v.low, v.high)) for name, v in space.items()}
    minimize(Problem(vars=declared, n_ieq_constr=n_constraints), MixedVariableGA(), ("n_eval", LONG), seed=seed)


def optuna(function, space, n_constraints, seed):
    import optuna

    def objective(trial):
        suggest = {Integer: trial.suggest_int, Real: trial.suggest_float}
        cost, limits = function({name: suggest[type(v)](name, v.low, v.high) for name, v in space.items()})
        trial.set_user_attr("limits", limits)
        return cost

    optuna.logging.disable_default_handler()
    limits = (lambda trial: trial.user_attrs["limits"]) if n_constraints else None
    with warnings.catch_warnings(action="ignore"):
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, constraints_func=limits))
        study.optimize(objective, n_trials=SHORT)


def best_costs(method, problem, seed):
    """The best feasible cost within each budget."""
    function, variables, n_constraints = problem
    space, costs = {f"x{i}": variable for i, variable in enumerate(variables)}, []

    def recorded(point):
        cost, limits = function([point[name] for name in space])
        costs.append(cost if max(limits, default=0) <= 0 else np.inf)
        return cost, limits

    method(recorded, space, n_constraints, seed)
    return min(costs[:SHORT]), min(costs[:LONG])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="")
    parser.add_argument("--methods", default="default,pymoo,optuna")
    arguments = parser.parse_args()
    columns = [(default, SHORT), (optuna, SHORT), (default, LONG), (pymoo, LONG)]
    columns = [(method, budget) for method, budget in columns if method.__name__ in arguments.methods.split(",")]
    print("| Problem |", " | ".join(f"{method.__name__} at {budget:,}" for method, budget in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, problem in problems().items():
        if name in (arguments.only or name).split(","):
            methods = dict.fromkeys(method for method, _ in columns)
            runs = {m: np.median([best_costs(m, problem, s) for s in range(arguments.seeds)], axis=0) for m in methods}
            print(f"| {name} |", " | ".join(f"{runs[m][int(b == LONG)]:.12g}" for m, b in columns), "|", flush=True)


if __name__ == "__main__":
    main()
