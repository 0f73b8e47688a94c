"""Users' values as strict JSON."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np


def number(value: Any) -> Any:
    """Undoes `plain` on a number. Every NaN is one object, so that two equal histories compare equal."""
    if not isinstance(value, str):
        return value
    return np.nan if math.isnan(float(value)) else float(value)


def plain(value: Any) -> Any:
    """JSON has no infinity or NaN, so those become text, as does whatever else it cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):  # by what differs from its defaults
        parts = {field.name: (getattr(value, field.name), field.default) for field in dataclasses.fields(value)}
        return {name: plain(part) for name, (part, usual) in parts.items() if plain(part) != plain(usual)}
    return re.sub(r" at 0x[0-9a-f]+", "", str(value))  # an address would differ in the next process
