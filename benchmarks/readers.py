"""Time and memory to read instance files, beside `numpy.loadtxt` on the same rows.

python benchmarks/readers.py [MEGABYTES ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

N = 100_000
MEASURE = """
import re, sys, time, numpy
from islands.problems import load
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
path, memory, start = sys.argv[1], peak(), time.process_time()
load(path)
middle, memory = time.process_time(), peak() - memory
numpy.loadtxt(path, skiprows=2)
print(middle - start, time.process_time() - middle, memory)
"""


def text_of(format, size):
    """Rows of equal width below a heading of two lines, so that `loadtxt` can read them too."""
    rng = np.random.default_rng(0)
    m = size // {"cnf": 21, "wcnf": 25, "maxcut": 15, "qubo": 15, "mknap": 39}[format]
    if format == "mknap":
        m -= m % 11
        heading, rows = f"1\n{10 * m // 11} 10 0", rng.integers(1, 1000, (m + 1, 10))
    elif format in ("cnf", "wcnf"):
        literals = rng.integers(1, N, (m, 3)) * rng.choice([-1, 1], (m, 3))
        weights = [rng.integers(1, 1000, m)] * (format == "wcnf")
        heading, rows = f"c\np {format} {N} {m}", np.column_stack([*weights, literals, np.zeros(m, int)])
    else:
        pairs = np.divmod(rng.choice(N * N // 4, m, replace=False), N // 2)
        heading, rows = f"c\n{N} {m}", np.column_stack([pairs[0] + 1, pairs[1] + N // 2 + 1, rng.integers(-9, 99, m)])
    return f"{heading}\n" + ("%d " * (rows.shape[1] - 1) + "%d\n") * len(rows) % tuple(rows.ravel().tolist())


def main(sizes):
    print("| Format | MB | CPU seconds | `loadtxt` | Ratio | Peak memory, MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for format in ("cnf", "wcnf", "maxcut", "qubo", "mknap"):
            for size in sizes:
                path = Path(folder, f"a.{format}")
                # A knapsack's size is bounded by its 1,000,000 items.
                written = path.write_text(text_of(format, min(size, 40 if format == "mknap" else size) * 10**6))
                ours, floor, memory = map(float, subprocess.check_output([sys.executable, "-c", MEASURE, path]).split())
                cells = f"{written / 1e6:.0f} | {ours:.2f} | {floor:.2f} | {ours / floor:.1f} | {memory:.0f}"
                print(f"| {format} | {cells} |", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10, 100])
