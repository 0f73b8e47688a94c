"""Printing a result."""

import contextlib
import json
import sys
from collections.abc import Callable

import numpy as np

from edacore.streams import stdout_to_stderr
from islands.errors import Interrupted, ObjectiveError, SaveError
from islands.result import Result
from islands.storage.plain import plain


def show(optimise: Callable[[], Result], as_json: bool) -> None:
    """Run, and print the result; also the result so far of a run that fails or is interrupted."""
    try:
        with stdout_to_stderr() if as_json else contextlib.nullcontext():
            result = optimise()
    except (ObjectiveError, Interrupted, SaveError) as error:
        if error.result and error.result.x is not None:
            _print(error.result, as_json)
        if isinstance(error, Interrupted):  # Typer turns it into status 130, without a word
            print(f"islands: {error}", file=sys.stderr)
        raise
    _print(result, as_json)


def _print(result: Result, as_json: bool) -> None:
    fields = {name: plain(getattr(result, name)) for name in ("x", "fun", "nfev", "message", "feasible", "seed")}
    if as_json:
        print(json.dumps(fields))
        return
    x = result.x
    if isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype.kind == "i" and np.isin(x, (0, 1)).all():
        fields["x"] = "".join(map(str, x))
    if isinstance(result.fun, np.ndarray):
        fields["x"] = fields["fun"] = f"{len(result.fun):,} points on the front; --json prints them"
    elif float(result.fun).is_integer() and abs(result.fun) < 2**53:
        fields["fun"] = int(result.fun)
    if result.n_failures:
        fields["nfev"] = f"{result.nfev}, of which {result.n_failures} failed; the first: {result.failures[0].error}"
    for name in ("message", "fun", "nfev", "feasible", "seed", "x"):
        print(f"{name:9}{fields[name]}")
