"""What a run returns."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from edacore.linkage import Linkage
from edacore.spaces import Space
from islands.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
    failures: list[Failure] = field(default_factory=list, repr=False)  # the first thousand
    history: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    islands: list[IslandSummary] = field(default_factory=list, repr=False)
    migrations: list[Migration] = field(default_factory=list, repr=False)
    linkage: Linkage | None = field(default=None, repr=False)
    reference: Any = field(default=None, repr=False)  # the point that every hypervolume here is measured from
    space: Space | None = field(default=None, repr=False)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a line per point: its objectives, then its variables."""
        write_csv(self, path)

    def plot(self) -> "Figure":
        """Progress and evaluation shares per island, and the merged linkage; with several objectives, the front."""
        from islands.plots import overview

        return overview(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline."""
        from islands.reports import write

        write(self, path)

    def _repr_html_(self) -> str:
        from islands.reports.run_page import brief

        return brief(self)
