"""A study's runs in IOHprofiler's format, which IOHanalyzer and iohinspector read."""

import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from islands.storage import files
from islands.studies.runs import Run
from islands.studies.study import Study

HUGE = sys.float_info.max  # for infinity, which the format lacks


def write(study: Study, folder: Path) -> None:
    """Files are named by number, so that no name of the user's becomes a path."""
    design, written = study.design, 0
    numbers = {problem: number for number, problem in enumerate(design.problems, 1)}
    for each in (each for each in study.outcomes if not each.several):
        number, size = numbers[each.problem], design.problems[each.problem]["variables"]
        for place, (arm, runs) in enumerate(each.runs.items(), 1):
            home, data = folder / f"arm_{place}", f"data_f{number}/IOHprofiler_f{number}_DIM{size}.dat"
            traces = [_trace(run, each.sign) for run in runs]
            (home / data).parent.mkdir(parents=True, exist_ok=True)
            files.replace(home / data, "".join(map(_block, traces)).encode())
            described = [_described(run, trace) for run, trace in zip(runs, traces, strict=True)]
            index = {
                "version": metadata.version("eda-islands"),
                "suite": "eda-islands",
                "function_id": number,
                "function_name": each.problem,
                "maximization": each.sign < 0,
                "algorithm": {"name": arm, "info": "eda-islands"},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [{"dimension": size, "path": data, "runs": described}],
            }
            files.write_json(home / f"IOHprofiler_f{number}.json", index)
            written += 1
    if not written:
        raise ValueError("IOHprofiler logs hold runs on one objective, and this study has none")


def _trace(run: Run, sign: float) -> list[tuple[int, float]]:
    """Readers know a run by its evaluation 1, and its length by its last line."""
    steps = {1: sign * HUGE} | {count: min(max(value, -HUGE), HUGE) for count, value in run.trace}
    return list((steps | {run.nfev: steps[max(steps)]}).items())


def _block(trace: list[tuple[int, float]]) -> str:
    return "evaluations raw_y\n" + "".join(f"{count} {value!r}\n" for count, value in trace)


def _described(run: Run, trace: list[tuple[int, float]]) -> dict[str, Any]:
    best = trace[-1][1]
    numeric = isinstance(run.x, list) and all(isinstance(entry, int | float) for entry in run.x)
    found = {"evals": next(count for count, value in trace if value == best), "y": best, "x": run.x if numeric else []}
    return {"instance": 1, "evals": run.nfev, "best": found}
