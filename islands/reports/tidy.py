"""Runs and studies as CSV, with a row for each observation."""

import csv
import dataclasses
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from islands.result import Migration, Result
from islands.storage import files
from islands.studies.analysis import Comparison, Row
from islands.studies.study import Study
from islands.tables import cell


def write_study(study: Study, folder: Path) -> None:
    volumes = {
        (arm, each.problem, seed): volume
        for each in study.outcomes
        for arm, own in each.values.items()
        for seed, volume in zip(each.seeds, own, strict=True)
    }
    rows = []
    for run in study.runs:
        fun = volumes.get((run.arm, run.problem, run.seed)) if study.design.several(run.problem) else run.fun
        rows.append((run.problem, run.arm, run.seed, run.nfev, run.hit, fun, run.feasible))
    _write(folder / "runs.csv", ("problem", "arm", "seed", "nfev", "hit", "fun", "feasible"), rows)
    _write_records(folder / "table.csv", Row, study.table)
    _write_records(folder / "comparisons.csv", Comparison, study.comparisons)


def write_run(result: Result, folder: Path) -> None:
    history, own = result.history, "points" if "points" in result.history else "best"
    rows = (
        (
            epoch,
            history["nfev"][at],
            history["fun"][at],
            index,
            island.model,
            history[f"evaluations_{index}"][at],
            history[f"{own}_{index}"][at],
        )
        for at, epoch in enumerate(history["epoch"])
        for index, island in enumerate(result.islands)
    )
    _write(folder / "history.csv", ("epoch", "nfev", "fun", "island", "model", "evaluations", own), rows)
    _write_records(folder / "migrations.csv", Migration, result.migrations)
    if result.x is not None:
        result.to_csv(folder / "points.csv")


def _write_records(path: Path, kind: Any, records: Iterable[Any]) -> None:
    _write(path, [field.name for field in dataclasses.fields(kind)], map(dataclasses.astuple, records))


def _write(path: Path, heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    file = io.StringIO()
    csv.writer(file).writerows([heading, *(["" if value is None else cell(value) for value in row] for row in rows)])
    path.parent.mkdir(parents=True, exist_ok=True)
    files.replace(path, file.getvalue().encode())
