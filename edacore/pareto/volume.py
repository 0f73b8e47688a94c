"""The hypervolume of a run's fronts, all against one reference point."""

from dataclasses import dataclass

import numpy as np

from edacore.pareto.spread import HUGE, cover, frame

MAX_EXACT, MAX_ESTIMATED = 4, 31  # objectives
DIRECTIONS = 1024  # of an estimate
SKETCH = 64  # points remembered of a past front
MARGIN, LEAST_MARGIN, MOST_MARGIN = 0.1, 0.01, 0.5  # of the reference beyond the front, in the front's extents


def hypervolume(costs: np.ndarray, reference: np.ndarray) -> float:
    """Exact for a few objectives, an estimate for more, and NaN beyond what moocore takes."""
    import moocore

    costs = costs[(costs < reference).all(axis=1)]
    if len(reference) > MAX_ESTIMATED:
        return np.nan
    if not len(costs):
        return 0.0
    if len(reference) <= MAX_EXACT:
        return float(moocore.hypervolume(costs, ref=reference))
    extent = reference - costs.min(axis=0)
    volume = moocore.hv_approx((costs - reference) / extent, ref=0, nsamples=DIRECTIONS, method="DZ2019-HW")
    return float(volume * extent.prod())


def added_volume(before: np.ndarray, after: np.ndarray) -> float:
    """How much more the second front dominates than the first, in units of the second's extent."""
    low, extent = frame(after)
    reference = np.full(len(low), 1 + MARGIN)
    old, new = (hypervolume(np.maximum(costs - low, -extent) / extent, reference) for costs in (before, after))
    return new - old if new > old else 0.0


@dataclass(frozen=True, eq=False)
class Volumes:
    """Nobody knows a good reference beforehand, so it follows the front, and the past is then measured again."""

    reference: np.ndarray | None = None
    sketches: tuple[np.ndarray, ...] = ()
    figures: tuple[float, ...] = ()

    def after(self, costs: np.ndarray) -> "Volumes":
        """With one more front."""
        if not len(costs):
            return Volumes(self.reference, (*self.sketches, costs), (*self.figures, 0.0))
        low, extent = frame(costs)
        high = np.where(costs < HUGE, costs, low).max(axis=0)
        extent, reference, figures = np.maximum(extent, high - low), self.reference, self.figures
        margins = np.zeros(1) if reference is None else (reference - high) / extent
        if reference is None or margins.min() < LEAST_MARGIN or margins.max() > MOST_MARGIN:
            reference = high + MARGIN * extent
            figures = tuple(hypervolume(sketch, reference) for sketch in self.sketches)
        sketch = costs[cover(costs, SKETCH)[0]]
        return Volumes(reference, (*self.sketches, sketch), (*figures, hypervolume(costs, reference)))

    def halved(self) -> "Volumes":
        return Volumes(self.reference, self.sketches[1::2], self.figures[1::2])
