"""What `compare` returns."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from islands.studies import folder
from islands.studies.design import Design
from islands.studies.runs import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from islands.studies.analysis import Comparison, Outcomes, Row


class Text(str):
    """Shown at a prompt as it prints."""

    def __repr__(self) -> str:
        return str(self)


class Study:
    """`runs`, `table` and `comparisons` are lists of records that `pandas.DataFrame` accepts."""

    def __init__(self, design: Design, runs: list[Run]) -> None:
        self.design = design
        made = {(run.arm, run.problem, run.seed): run for run in runs}
        places = ((arm, problem, seed) for problem in design.problems for arm in design.arms for seed in design.seeds)
        self._made = {place: made[place] for place in places if place in made}
        self.runs = list(self._made.values())

    @classmethod
    def load(cls, run_dir: str | os.PathLike[str]) -> "Study":
        """The study in a folder, as far as it has come."""
        return cls(*folder.read(Path(run_dir).expanduser()))

    @property
    def planned(self) -> int:
        return len(self.design.arms) * len(self.design.problems) * len(self.design.seeds)

    @cached_property
    def outcomes(self) -> "list[Outcomes]":
        """Of each problem on which every arm has finished a seed."""
        from islands.studies.analysis import Outcomes

        return [each for name in self.design.problems if (each := Outcomes(self.design, name, self._made)).seeds]

    @cached_property
    def table(self) -> "list[Row]":
        """A row for each arm on each problem."""
        return [row for each in self.outcomes for row in each.rows()]

    @cached_property
    def comparisons(self) -> "list[Comparison]":
        """A paired test for each pair of arms on each problem. A control is tested against its ensemble alone."""
        from islands.studies.analysis import comparisons

        return comparisons(self.design, self.outcomes)

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Each arm's mean rank over the problems, the best first."""
        totals = dict.fromkeys(self.design.arms if self.outcomes else (), 0.0)
        for row in self.table:
            totals[row.arm] += row.rank
        return {arm: totals[arm] / len(self.outcomes) for arm in sorted(totals, key=totals.__getitem__)}

    def summary(self) -> str:
        """Who won, in words, and the table."""
        from islands.reports.wording import summary

        return Text(summary(self))

    def figures(self) -> "dict[str, Figure]":
        """The figures of the report: "ranks", "runtimes" where there are targets, "progress" and "boxes"."""
        from islands.reports import figures

        return figures(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline."""
        from islands.reports import write

        write(self, path)

    def to_csv(self, folder: str | os.PathLike[str]) -> None:
        """Write runs.csv, table.csv and comparisons.csv."""
        from islands.reports.tidy import write_study

        write_study(self, Path(folder).expanduser())

    def to_ioh(self, folder: str | os.PathLike[str]) -> None:
        """Write the runs on problems with one objective as IOHprofiler logs."""
        from islands.reports.ioh_logs import write

        write(self, Path(folder).expanduser())

    def __repr__(self) -> str:
        design = self.design
        return f"Study(arms={list(design.arms)}, problems={list(design.problems)}, runs={len(self.runs)})"

    def _repr_html_(self) -> str:
        from islands.reports.study_page import brief

        return brief(self)
