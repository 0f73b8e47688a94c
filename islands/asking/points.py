"""Knowing a point again when it comes back."""

import contextlib
from typing import Any

import numpy as np

from edacore.spaces import Space
from edacore.variables import Block
from islands.archipelago.memory import keys_of


class Recogniser:
    """Gives equal points equal keys, also after a trip through JSON. `Space.row` checks more, and is far slower."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.codes = [_codes(block) for block in space.blocks if block.options is not None or space.named]
        self.small = all(block.cardinality and 0 <= block.offset <= 255 - block.high for block in space.blocks)

    def keys(self, points: Any) -> list[bytes]:
        """Raises KeyError, TypeError or ValueError on something that has not the shape of a list of points."""
        space = self.space
        if not self.codes and self.small:  # as floats, the keys would be eight times as long
            given = np.asarray(points).reshape(len(points), space.n)
            with np.errstate(invalid="ignore"):
                if ((entries := given.astype(np.uint8)) != given).any():
                    raise ValueError
            return keys_of(entries)
        if not self.codes:
            return keys_of(np.asarray(points, float).reshape(len(points), space.n) + 0.0)
        columns = [[point[key] for point in points] for key in space.keys] if space.named else [points]
        parts = map(_numbers, columns, space.blocks, self.codes)
        return keys_of(np.concatenate(list(parts), axis=1) + 0.0)


def _codes(block: Block) -> dict[Any, int]:
    codes: dict[Any, int] = {}
    for code, option in enumerate(() if block.options is None else block.options):
        with contextlib.suppress(TypeError):  # it has no hash
            codes.setdefault((type(option), option), code)
    return codes


def _numbers(column: Any, block: Block, codes: dict[Any, int]) -> np.ndarray:
    if block.options is not None:
        column = [_coded(value, block, codes) for value in column]
    return np.asarray(column, float).reshape(len(column), block.size)


def _coded(value: Any, block: Block, codes: dict[Any, int]) -> Any:
    try:
        return [codes[type(item), item] for item in ([value] if block.scalar else value)]
    except (KeyError, TypeError):
        return block.encode(value)
