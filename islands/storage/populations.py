"""populations.npz: each island's best points, which outlast the models that found them."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edacore.archive import archive_for, finest
from edacore.ranking import VIOLATION
from edacore.search.base import Inbox
from edacore.task import Task
from islands.archipelago.assembly import Archipelago
from islands.archipelago.course import Course
from islands.archipelago.island import LiveIsland
from islands.archipelago.ledger import Ledger
from islands.archipelago.messages import Report
from islands.archipelago.migration import joined
from islands.evaluation.objective import Fault
from islands.result import Result
from islands.storage.plain import plain

MAX_POINTS = 256  # for each island, of the last
RECENT = 8192  # that it remembers


def dumps(islands: list[LiveIsland]) -> bytes:
    arrays: dict[str, Any] = {}
    for island in islands:
        arrays[f"rows_{island.index}"], arrays[f"values_{island.index}"] = _population(island)
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def _population(island: LiveIsland) -> tuple[np.ndarray, np.ndarray]:
    """From the island's memory, which every model has, and which can be read without disturbing the search."""
    task, batch = island.task, island.batch
    end = len(island.memory.slots) - (len(batch.unpaid) if batch and batch.purpose != "retest" else 0)
    recent = slice(max(end - RECENT, 0), end)
    keys = b"".join(list(island.memory.slots)[recent])
    rows: np.ndarray = np.frombuffer(keys, task.domain.dtype).reshape(-1, task.domain.n)
    values = island.memory.values[recent]
    chosen = np.flatnonzero(values[:, VIOLATION] < np.inf)
    chosen = chosen[finest(values[chosen], MAX_POINTS, task)] if len(chosen) else chosen
    return rows[chosen], values[chosen]


def codes_of(ledger: Ledger) -> dict[str, Any]:
    """The result's points as rows, which stand for them exactly, whatever objects the options are."""
    best = archive_for(ledger.task)
    for source in (ledger.archive, *ledger.reports):
        best.add(source.rows, source.values)
    return plain({"rows": best.rows, "values": best.values, "failed_rows": [f.row for f in ledger.all_faults()]})


def carry_over(path: Path, codes: dict[str, Any], result: Result, archipelago: Archipelago, course: Course) -> None:
    """Give fresh islands the counts, the best points and the populations of a saved run."""
    task, islands, ledger = archipelago.task, archipelago.islands, course.ledger
    champions = _inbox(codes["rows"], codes["values"], task)
    mail = [champions] * len(islands)
    if path.exists():
        with np.load(path) as arrays:
            saved = len(arrays.files) // 2
            for number in range(max(saved, len(islands))):
                theirs = _inbox(arrays[f"rows_{number % saved}"], arrays[f"values_{number % saved}"], task)
                mail[number % len(islands)] = joined(mail[number % len(islands)], theirs, task)
    for number, summary in enumerate(result.islands):
        islands[number % len(islands)].evaluations += summary.evaluations
    islands[0].failed = result.n_failures
    islands[0].archive.add(champions.rows, champions.values)
    for island, inbox in zip(islands, mail, strict=True):
        island.inbox = replace(inbox, rows=inbox.rows.copy(), values=inbox.values.copy(), notes=[])
        ledger.note(Report(island.index, island.evaluations, island.archive.rows, island.archive.values, island.failed))
    ledger.moves = {(m.source, m.target): (m.migrants, m.improvements) for m in result.migrations}
    ledger.moves = {route: counts for route, counts in ledger.moves.items() if max(route) < len(islands)}
    ledger.epoch = result.history["epoch"][-1] + 1
    failed = zip(np.array(codes["failed_rows"], task.domain.dtype), result.failures, strict=True)
    ledger.past_faults = [Fault(row, failure.error, failure.traceback) for row, failure in failed]
    course.earlier = result.history
    course.adopt(course.plan)


def _inbox(rows: Any, values: Any, task: Task) -> Inbox:
    rows = np.array(rows, task.domain.dtype).reshape(-1, task.domain.n)
    return Inbox(rows, np.array(values, float).reshape(len(rows), task.no_values().shape[1]))
