"""Evaluations to reach 1e-8 on 200 shuffled variables in rotated ellipsoid blocks of 10, with condition 1e6.

python benchmarks/reals_blocks.py [--seeds 3]

The peers see a black box, and are stopped at three times the default's evaluations.
"""

import argparse

import numpy as np

import islands

N, BLOCK, TARGET = 200, 10, 1e-8


class Blocks:
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.groups = rng.permutation(N).reshape(-1, BLOCK)
        self.optimum = rng.uniform(-4, 4, N)
        rotations = np.linalg.qr(rng.standard_normal((N // BLOCK, BLOCK, BLOCK))).Q
        self.maps = np.logspace(0, 3, BLOCK)[:, None] * rotations
        self.values = []

    def __call__(self, x):
        z = self.maps @ (np.asarray(x) - self.optimum)[self.groups, None]
        self.values.append(float(np.vdot(z, z)))
        return self.values[-1]


def pycma(problem, budget, seed):
    import cma

    options = {"maxfevals": budget, "ftarget": TARGET, "seed": seed + 1, "verbose": -9}
    cma.CMAEvolutionStrategy(np.zeros(N), 2, options).optimize(problem)


def gomea(problem, budget, seed):
    import gomea

    class Fitness(gomea.fitness.BBOFitnessFunctionRealValued):
        def objective_function(self, index, x):
            return problem(x)

    fitness, tree = Fitness(N, value_to_reach=TARGET), gomea.linkage.LinkageTree()
    ranges = {"lower_init_range": -5, "upper_init_range": 5}
    settings = {"max_number_of_evaluations": budget, "random_seed": seed + 1}
    gomea.RealValuedGOMEA(fitness=fitness, linkage_model=tree, **ranges, **settings).run()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    print("| Seed | Our evaluations | Our best | pycma's best | gomea's best |\n" + "|---" * 5 + "|")
    for seed in range(parser.parse_args().seeds):
        ours = islands.minimize(
            Blocks(seed), [(-5, 5)] * N, max_evals=10**6, target=TARGET, seed=seed, backend="inline"
        )
        bests = [ours.fun]
        for peer in pycma, gomea:
            problem = Blocks(seed)
            peer(problem, 3 * ours.nfev, seed)
            bests.append(min(problem.values[: 3 * ours.nfev]))
        print(f"| {seed} | {ours.nfev:,} |", " | ".join(f"{best:.1e}" for best in bests), "|", flush=True)


if __name__ == "__main__":
    main()
