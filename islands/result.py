"""What a run returns."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from edacore.linkage import Linkage
from edacore.spaces import Space
from islands.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCALARS = ("nfev", "message", "feasible", "seed", "repeated", "n_failures")


@dataclass(frozen=True)
class Failure:
    """An evaluation that gave no value."""

    x: Any
    error: str
    traceback: str = field(repr=False)


@dataclass(frozen=True)
class IslandSummary:
    model: str
    evaluations: int
    best: float | None  # the best value that it evaluated itself; with several objectives, the hypervolume of those
    sent: int  # migrants, counted once for each island that they went to
    took: int  # migrants that were new to it


@dataclass(frozen=True)
class Migration:
    """All that went along one route."""

    source: int
    target: int
    migrants: int
    improvements: int  # how often they beat the best that the target knew


@dataclass(frozen=True, eq=False)
class Result:
    """`x` and `fun` are None only while no evaluation has succeeded. A front has a row in each per point."""

    x: Any
    fun: Any
    nfev: int
    message: str
    feasible: bool
    seed: int
    repeated: int = 0
    n_failures: int = 0
    failures: list[Failure] = field(default_factory=list)  # the first thousand
    history: dict[str, list[Any]] = field(default_factory=dict)
    islands: list[IslandSummary] = field(default_factory=list)
    migrations: list[Migration] = field(default_factory=list)
    linkage: Linkage | None = None
    reference: Any = None  # the point that every hypervolume here is measured from
    space: Space | None = None

    def __repr__(self) -> str:
        """A front would fill many screens, so it is summed up."""
        parts = {name: repr(getattr(self, name)) for name in ("x", "fun", *SCALARS)}
        if np.ndim(self.fun):
            ranges = ", ".join(f"{column.min():.6g} to {column.max():.6g}" for column in self.fun.T)
            parts |= {"x": f"<a front of {len(self.fun):,}>", "fun": f"<{ranges}>"}
        return f"Result({', '.join(f'{name}={text}' for name, text in parts.items())})"

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a line per point: its objectives, then its variables."""
        write_csv(self, path)

    def plot(self) -> "Figure":
        """Progress and evaluation shares per island, and the merged linkage; with several objectives, the front."""
        from islands.reports.plots import overview

        return overview(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline."""
        from islands.reports import write

        write(self, path)

    def _repr_html_(self) -> str:
        from islands.reports.run_page import brief

        return brief(self)
