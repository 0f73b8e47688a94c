"""A result's points as CSV."""

import csv
import numbers
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from edacore.spaces import Space
    from islands.result import Result


def write_csv(result: "Result", path: str | os.PathLike[str]) -> None:
    space = result.space
    if result.x is None or space is None:
        raise ValueError("there is no point to write: no evaluation has succeeded")
    several = np.ndim(result.fun) > 0
    objectives = [f"fun[{j}]" for j in range(result.fun.shape[1])] if several else ["fun"]
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell, [*objectives, *space.labels]))
        for x, fun in zip(result.x, result.fun.tolist(), strict=True) if several else [(result.x, [result.fun])]:
            writer.writerow(map(cell, [*fun, *entries(x, space)]))


def entries(point: Any, space: "Space") -> Iterator[Any]:
    if not space.named:
        yield from point if space.n > 1 or space.blocks[0].options is None or not space.blocks[0].scalar else [point]
    for key, block in zip(space.keys, space.blocks, strict=False):
        yield from [point[key]] if block.scalar else point[key]


def cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, numbers.Number):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
