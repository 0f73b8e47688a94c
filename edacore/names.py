"""Checks on names and counts that users type."""

import contextlib
import difflib
import math
import numbers
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any


def check_name(kind: str, name: object, known: Iterable[str]) -> None:
    """Refuse an unknown name, and offer the nearest."""
    names = list(known)
    if isinstance(name, str) and name in names:
        return
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from: {', '.join(names) or 'none'}"
    raise ValueError(f"unknown {kind} {name!r}; {hint}")


def check_flag(name: str, value: Any) -> None:
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}")


@contextlib.contextmanager
def naming(place: object) -> Iterator[None]:
    """Say where a refusal comes from."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def whole_number(name: str, value: Any, least: float = 1, most: float = 2**62) -> int:
    """`value` as an int. A whole float such as 1e5 is accepted."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or abs(value) == math.inf or value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    whole: int = int(value)  # type: ignore[call-overload]
    if not least <= whole <= most:
        limit = f"at least {least:,}" if whole < least else f"at most {most:,}"
        raise ValueError(f"{name} must be {limit}, not {reprlib.repr(value)}")
    return whole


def as_float(value: Any) -> float:
    """NaN for anything but a real number that a float can hold."""
    try:
        return float(value) if isinstance(value, numbers.Real) else math.nan
    except OverflowError:
        return math.nan
