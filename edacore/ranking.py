"""How evaluations are written down and compared.

`values` is a float64 table with a row per point: the total constraint violation (0 when feasible), then each
objective as a cost to minimise, then each constraint as returned. A failed evaluation is infinite throughout.
"""

import numpy as np

VIOLATION = 0
COST = 1  # the first objective


def order(values: np.ndarray) -> np.ndarray:
    """Row numbers from best to worst for one objective: least violation, then least cost, then first."""
    return np.lexsort((values[:, COST], values[:, VIOLATION]))


def key(value: np.ndarray) -> tuple[float, float]:
    """One row of values as a tuple that compares as `order` does."""
    return value.item(VIOLATION), value.item(COST)


def better(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row by row, whether `a` is strictly better than `b` on one objective."""
    tied = a[..., VIOLATION] == b[..., VIOLATION]
    return np.where(tied, a[..., COST] < b[..., COST], a[..., VIOLATION] < b[..., VIOLATION])
