"""Which reader a file needs, and which of its instances the user means."""

import contextlib
import math
from pathlib import Path

from edacore.names import check_name, whole_number
from islands.problems import readers, text
from islands.problems.problem import Problem
from islands.problems.source import Source

FORMATS = {
    "cnf": readers.cnf,
    "wcnf": readers.wcnf,
    "maxcut": readers.maxcut,
    "qubo": readers.qubo,
    "mknap": readers.mknap,
    "ising": readers.ising,
}
SUFFIXES = {f".{name}": name for name in FORMATS} | {".sparse": "qubo", ".mc": "maxcut", ".rudy": "maxcut"}


def read(path: Path, format: str | None, instance: int | None) -> Problem:
    if format is not None:
        format = str(format).lower()
        check_name("format", format, FORMATS)
    source = Source(path)
    instances = _instances(source, format or SUFFIXES.get(text.suffix(path)))
    count = len(instances)
    number = 1 if instance is None else whole_number("the instance", instance, least=-math.inf)
    if count == 1 and number != 1:
        raise ValueError(f"{path} holds one instance, so there is no instance {number}")
    if count > 1 and (instance is None or not 1 <= number <= count):
        raise ValueError(f"{path} holds {count} instances; choose one with --instance, from 1 to {count}")
    return instances[number - 1](f"{path.name}:{number}" if count > 1 else path.name)


def _instances(source: Source, format: str | None) -> readers.Instances:
    if source.header and format not in (None, "cnf", "wcnf"):
        source.fail(0, f"the p line says {source.header}, not {format}")
    if format or source.header or source.hard_clauses:
        return FORMATS[format or "wcnf"](source)
    format = _recognise(source)
    try:
        return FORMATS[format](source)
    except ValueError as error:
        raise ValueError(f"{error} (read as {format}; give --format for another)") from None


def _recognise(source: Source) -> str:
    """The format that the content shows. The first lines are enough, so a damaged file gets its reader's error."""
    if source.widths[0] != 2 or (source.widths[1:] != 3).any():  # else an edge list, whatever its numbers add up to
        with contextlib.suppress(ValueError):  # a knapsack's lines wrap anywhere, but its counts must all add up
            readers.mknap(source)
            return "mknap"
    doubt = "cannot tell the format"
    match source.widths[:3].tolist():
        case [2, 1, *_]:
            return "ising"
        case [1, 2, *_]:
            return "qubo"
        case [1, 3, *_]:
            return "mknap"
        case [2, 3, *_]:
            entries = source.starts[source.widths == 3]
            if (source.values[entries] != source.values[entries + 1]).all():
                return "maxcut"
            doubt = "this could be a QUBO matrix, or a Max-Cut graph with loops"
    source.fail(0, f"{doubt}; give --format, one of {', '.join(FORMATS)}")
