"""`Optimizer`: ask and tell, for users who own the loop."""

import collections
import contextlib
import io
import json
import numbers
import os
import reprlib
import zipfile
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edacore.names import check_flag, check_name, whole_number
from edacore.spaces import Space
from edacore.threads import one_blas_thread
from islands.archipelago.assembly import assemble
from islands.archipelago.ledger import Ledger
from islands.asking.desk import Desk, Ticket
from islands.asking.points import Recogniser
from islands.evaluation.objective import Fault, Objective
from islands.result import Result
from islands.settings import MAX_WIDTH, Settings
from islands.storage import files, identity, results, state

SETTINGS = ("seed", "models", "n_islands", "exchange", "width", "allocation", "linkage", "x0")
COUNTS = ("n_objectives", "n_constraints")
MAX_ENTRIES = 2**28  # variables times points in one request
FORMAT, HEADING = 1, "optimizer.json"


class Optimizer:
    """The islands and the coordinator of `minimize` in this process, with the evaluations left to the caller.

    The keywords are `minimize`'s `seed`, `models`, `n_islands`, `exchange`, `width`, `allocation`, `linkage`, `x0`,
    `n_objectives` and `n_constraints`. The same sequence of calls gives the same points. Call it from one thread at a
    time. docs/ask-tell.md has the details.
    """

    def __init__(self, space: Any, *, maximize: bool = False, **settings: Any) -> None:
        for name in settings:
            check_name("argument of Optimizer:", name, (*SETTINGS, *COUNTS, "maximize"))
        check_flag("maximize", maximize)
        checked, sign, declared = Settings.of(settings), -1.0 if maximize else 1.0, Space(space)
        archipelago = assemble(declared, checked, sign)
        ledger = Ledger(archipelago.task, archipelago.models, sign, checked.fix_seed())
        self._open(declared, Desk(archipelago, ledger, np.random.default_rng([1, ledger.seed, 1])), {})

    def _open(self, space: Space, desk: Desk, pending: dict[bytes, list[Ticket]]) -> None:
        self._space, self._desk, self._pending = space, desk, pending  # the last by the keys of their points
        self._recogniser = Recogniser(space)
        self._objective = Objective(float, space, desk.ledger.sign, desk.task.n_objectives, desk.task.n_constraints)

    def ask(self, n: int = 1) -> Sequence[Any]:
        """`n` points, at once: an array with a row for each, or a list of dicts for a dict space."""
        n = whole_number("the number of points", n, 0, min(MAX_WIDTH, MAX_ENTRIES // self._space.n))
        with one_blas_thread():
            tickets = self._desk.hand_out(n) if n else []
        points = self._points(tickets)
        for key, ticket in zip(self._recogniser.keys(points) if n else (), tickets, strict=True):
            self._pending.setdefault(key, []).append(ticket)
        return points

    def tell(self, points: Sequence[Any], values: Any, constraints: Any = None) -> None:
        """Take the values of any of the pending points, in any order. NaN abandons a point.

        `values` has for each point what an objective would return. Constraints may also come apart, a row for each
        point. Raises ValueError, and takes nothing, if a point is not pending or a value is unusable.
        """
        if not _counted(points):
            return
        keys = self._keys(points)
        seen: collections.Counter[bytes] = collections.Counter()
        tickets = []
        for at, key in enumerate(keys):
            if seen[key] == len(self._pending.get(key, ())):
                advice = "tell each point once, exactly as ask gave it; offer() takes other points"
                raise ValueError(f"the point {_brief(points[at])} is not pending: {advice}")
            tickets.append(self._pending[key][seen[key]])
            seen[key] += 1
        table, faults = self._tabulate(np.array([ticket.row for ticket in tickets]), values, constraints)
        for key, count in seen.items():
            del self._pending[key][:count]
            if not self._pending[key]:
                del self._pending[key]
        self._desk.take_back(tickets, table, faults)

    def offer(self, points: Sequence[Any], values: Any, constraints: Any = None) -> None:
        """Take points that were evaluated without being asked for, as migrants to every island."""
        if _counted(points):
            rows = np.array([self._space.row(point) for point in points])
            self._desk.accept(rows, *self._tabulate(rows, values, constraints))

    @property
    def pending(self) -> Sequence[Any]:
        """The points that were asked for and not yet told, the oldest first."""
        return self._points([ticket for tickets in self._pending.values() for ticket in tickets])

    @property
    def nfev(self) -> int:
        """How many values were told or offered."""
        return self._desk.told

    @property
    def surplus(self) -> int:
        """How many of the points asked for were no island's own."""
        return self._desk.drawn

    @property
    def exhausted(self) -> bool:
        """Whether every point of the space has been told, so that `ask` can only repeat."""
        return self._desk.exhausted

    def result(self) -> Result:
        """The result so far, as `minimize` returns it."""
        return self._desk.result(self._space, "evaluated every point of the space" if self.exhausted else "running")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, pending points included, to one file: all of it or nothing, and without pickle."""
        described = identity.describe(float, self._space, Settings(), self._objective.sign)
        file = io.BytesIO(state.dumps((self._desk, self._pending)))
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(HEADING, json.dumps({"format": FORMAT} | described))
            archive.writestr(results.RESULT, json.dumps(results.fields_of(self.result())))
        files.replace(Path(path).expanduser(), file.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str], space: Any = None) -> "Optimizer":
        """Go on from `save`. Give the `space` again if a Choice has options that are no Python literals."""
        data = Path(path).expanduser().read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                heading = json.loads(archive.read(HEADING))
            desk, pending = state.loads(data)
        except (zipfile.BadZipFile, KeyError):
            raise ValueError(f"{path} is damaged, or was not written by Optimizer.save") from None
        except state.Unfit as error:
            advice = f"it is a zip file, whose {results.RESULT} holds the best points for x0 or offer()"
            raise ValueError(f"{path} cannot be loaded, since {error}; {advice}") from None
        declared = identity.space_of(heading) if space is None else Space(space)
        now = identity.describe(float, declared, Settings(), desk.ledger.sign)
        for difference in identity.differences(heading, now, force=True):
            raise ValueError(f"{path} was saved with {difference}")
        optimizer = cls.__new__(cls)
        optimizer._open(declared, desk, pending)
        return optimizer

    def _points(self, tickets: list[Ticket]) -> Sequence[Any]:
        return self._space.points(
            np.array([ticket.row for ticket in tickets]) if tickets else self._desk.task.no_rows()
        )

    def _keys(self, points: Sequence[Any]) -> list[bytes]:
        try:
            return self._recogniser.keys(points)
        except (IndexError, KeyError, TypeError, ValueError):
            raise ValueError(f"expected a list of points, as ask gives them, not {_brief(points)}") from None

    def _tabulate(self, rows: np.ndarray, values: Any, constraints: Any) -> tuple[np.ndarray, list[Fault]]:
        objective = self._objective
        if constraints is None and objective.n_constraints and isinstance(values, tuple) and len(values) == 2:
            values, constraints = values  # as a vectorized objective returns them
        if constraints is not None and not objective.n_constraints:
            raise ValueError("there are constraints, but the Optimizer was made without n_constraints")
        for name, given in ({"values": values} | ({} if constraints is None else {"constraints": constraints})).items():
            if not _is_list(given) or len(given) != len(rows):
                raise ValueError(
                    f"expected a list of {name} as long as that of the points ({len(rows)}): {_brief(given)}"
                )
        if objective.n_objectives + objective.n_constraints == 1:
            with contextlib.suppress(ValueError):  # the items differ in shape
                if (array := np.asarray(values)).dtype.kind in "biuf" and array.size == len(rows):
                    return objective.tabulate(rows, array.ravel(), {})
        told = self._results(values, constraints)
        outcome = replace(objective, function=lambda _: next(told)).evaluate(rows)
        if outcome.interrupted:
            raise KeyboardInterrupt
        for fault in (fault for fault in outcome.faults if fault.fatal):
            raise ValueError(fault.error)
        return outcome.values, outcome.faults

    def _results(self, values: Any, constraints: Any) -> Iterator[Any]:
        """For each point, what an objective would return. One NaN may stand for all its numbers."""
        nothing: Any = np.full(self._objective.n_objectives, np.nan)
        if self._objective.n_constraints:
            nothing = nothing, np.full(self._objective.n_constraints, np.nan)
        for value, result in zip(
            values, values if constraints is None else zip(values, constraints, strict=True), strict=True
        ):
            yield nothing if isinstance(value, numbers.Real) and value != value else result


def _is_list(given: Any) -> bool:
    return isinstance(given, Sized) and not isinstance(given, str | Mapping) and getattr(given, "ndim", 1) > 0


def _counted(points: Any) -> int:
    if not _is_list(points):
        raise ValueError(f"expected a list of points, as ask gives them, not {_brief(points)}")
    return len(points)


def _brief(thing: Any) -> str:
    return " ".join(reprlib.repr(thing.tolist() if isinstance(thing, np.ndarray) else thing).split())
