"""The experiment of Cheriet and Santana (2018): do vines with an objective at the root sample a front better?

python benchmarks/fronts_copulas.py [--runs 30] [--plot copulas.png]

Each run fits the three models to a population of 100 after 50 generations of pygmo's MOEA/D, draws 100 points from
each, and scores them by IGD. The paper states neither sizes, margins nor families: these are kernel margins and the
parametric families. Each p is from Wilcoxon's signed-rank test against c-vine, with Holm's correction over the table.
"""

import argparse
import itertools

import moocore
import numpy as np
import pygmo
from matplotlib.figure import Figure
from scipy.stats import wilcoxon

import edacore

MODELS = ["c-vine", "c-vine-obj", "c-vine-mixed-obj"]
CASES = list(itertools.product((5, 10), range(1, 7)))
SIZE, GENERATIONS = 100, 50


def true_front(number):
    t = np.linspace(0, 1, 21 if number == 5 else 1001)
    if number == 6:
        t = t[(t == 0) | ((t >= 0.25) & (t <= 0.5)) | (t >= 0.75)]
    return np.c_[t, 1 - t ** {4: 2, 5: 1, 6: 1}.get(number, 0.5)]


def scores(n, number, seed):
    """The IGD of the population, and of each model's samples."""
    problem, rng = pygmo.problem(pygmo.cec2009(number, False, n)), np.random.default_rng(seed)
    population = pygmo.algorithm(pygmo.moead(GENERATIONS, seed=seed)).evolve(pygmo.population(problem, SIZE, seed=seed))
    rows, values = population.get_x(), population.get_f()
    fronts = [values]
    for name in MODELS:
        model = edacore.fit(name, rows, values=values, rng=rng, margins="kernel", families="parametric")
        fronts.append([problem.fitness(x) for x in np.clip(model.sample(SIZE, rng), *problem.get_bounds())])
    return [moocore.igd(front, ref=true_front(number)) for front in fronts]


def holm(p):
    order, adjusted = p.argsort(axis=None), np.empty(p.size)
    adjusted[order] = np.minimum(np.maximum.accumulate(p.ravel()[order] * np.arange(p.size, 0, -1)), 1)
    return adjusted.reshape(p.shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--plot", default="copulas.png", help="where the box plots go")
    arguments = parser.parse_args()
    igd = np.array([[scores(*case, seed) for seed in range(arguments.runs)] for case in CASES])
    p = holm(wilcoxon(igd[:, :, 2:] - igd[:, :, 1:2], axis=1).pvalue)
    print("| Problem | Variables | MOEA/D |", " | ".join(MODELS), "| p, obj | p, mixed |\n" + "|---" * 8 + "|")
    figure = Figure(figsize=(16, 6), layout="constrained")
    for (n, number), runs, chances, axes in zip(CASES, igd, p, figure.subplots(2, 6).flat, strict=True):
        cells = [*(f"{median:.3f}" for median in np.median(runs, axis=0)), *(f"{chance:.1g}" for chance in chances)]
        print(f"| UF{number} | {n} |", " | ".join(cells), "|")
        axes.boxplot(runs[:, 1:])
        axes.set(title=f"UF{number}, {n} variables", ylabel="IGD", xticklabels=["Vine", "Obj", "Mixed_Obj"])
    figure.savefig(arguments.plot)


if __name__ == "__main__":
    main()
