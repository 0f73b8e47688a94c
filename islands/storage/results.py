"""result.json: the result so far, for people and for `islands.load`."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from edacore.linkage import Linkage
from edacore.spaces import Space
from edacore.variables import Block
from islands.result import SCALARS, Failure, IslandSummary, Migration, Result
from islands.storage import files, identity
from islands.storage.plain import number, plain

FORMAT = 1
RUN, RESULT = "run.json", "result.json"


def load(run_dir: str | os.PathLike[str]) -> Result:
    folder = Path(run_dir).expanduser()
    space = identity.space_of(read_run(folder))
    if not (folder / RESULT).exists():
        raise ValueError(f"{folder} has no result yet")
    return result_of(files.read_json(folder / RESULT), space)


def read_run(folder: Path) -> dict[str, Any]:
    return files.read_heading(folder / RUN, "run", FORMAT)


def fields_of(result: Result) -> dict[str, Any]:
    linkage = result.linkage
    return {
        **{name: plain(getattr(result, name)) for name in ("x", "fun", *SCALARS, "reference")},
        "history": {name: plain(np.array(column)) for name, column in result.history.items()},
        **{name: [plain(vars(x)) for x in getattr(result, name)] for name in ("islands", "migrations", "failures")},
        "linkage": linkage and {"pairs": linkage.pairs.tolist(), "weights": linkage.weights.tolist()},
    }


def result_of(fields: dict[str, Any], space: Space) -> Result:
    x, fun, linkage = fields["x"], number(fields["fun"]), fields["linkage"]
    if isinstance(fun, list):
        x, fun = [_point(point, space) for point in x], np.array(fun, float)
        x = np.array(x) if isinstance(x[0], np.ndarray) else x
    elif fun is not None:
        x = _point(x, space)
    pairs = np.array(linkage["pairs"], np.int64).reshape(-1, 2)
    return Result(
        x=x,
        fun=fun,
        **{name: fields[name] for name in SCALARS},
        failures=[_record(Failure, each, x=_point(each["x"], space)) for each in fields["failures"]],
        history={name: list(map(number, column)) for name, column in fields["history"].items()},
        islands=[_record(IslandSummary, each, best=number(each["best"])) for each in fields["islands"]],
        migrations=[_record(Migration, each) for each in fields["migrations"]],
        linkage=Linkage(space.n, pairs, np.array(linkage["weights"], float)),
        reference=fields["reference"] and np.array(fields["reference"], float),
        space=space,
    )


def _record(kind: Any, fields: dict[str, Any], **decoded: Any) -> Any:
    known = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in (fields | decoded).items() if name in known})


def _point(point: Any, space: Space) -> Any:
    first = space.blocks[0]
    if not space.named:
        return _part(point, first, first.scalar and first.options is not None)
    parts = zip(space.keys, point.values(), space.blocks, strict=True)
    return {key: _part(part, block, block.scalar) for key, part, block in parts}


def _part(part: Any, block: Block, scalar: bool) -> Any:
    if block.options is None:
        return part if scalar else np.array(part, np.int64 if block.cardinality else float)
    options = {json.dumps(plain(option)): option for option in block.options}
    chosen = [options[json.dumps(item)] for item in ([part] if scalar else part)]
    return chosen[0] if scalar else np.fromiter(chosen, object)
