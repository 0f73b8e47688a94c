"""Printing a result."""

import contextlib
import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from islands.errors import Interrupted, ObjectiveError
from islands.result import Result


def show(optimise: Callable[[], Result], as_json: bool) -> None:
    """Run, and print the result; also the result so far of a run that fails or is interrupted."""
    try:
        with _stdout_to_stderr() if as_json else contextlib.nullcontext():
            result = optimise()
    except (ObjectiveError, Interrupted) as error:
        if error.result.x is not None:
            _print(error.result, as_json)
        raise
    _print(result, as_json)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Whatever the objective prints, from Python or not, must stay out of the JSON."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _print(result: Result, as_json: bool) -> None:
    fields = {name: _plain(getattr(result, name)) for name in ("x", "fun", "nfev", "message", "feasible", "seed")}
    if as_json:
        print(json.dumps(fields, default=str))
        return
    x = result.x
    if isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype.kind == "i" and np.isin(x, (0, 1)).all():
        fields["x"] = "".join(map(str, x))
    if isinstance(result.fun, np.ndarray):
        fields["x"] = fields["fun"] = f"{len(result.fun):,} points on the front; --json prints them"
    elif float(result.fun).is_integer() and abs(result.fun) < 2**53:
        fields["fun"] = int(result.fun)
    for name in ("message", "fun", "nfev", "feasible", "seed", "x"):
        print(f"{name:9}{fields[name]}")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no infinity
