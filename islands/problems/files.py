"""Which reader a file needs, and which of its instances the user means."""

import contextlib
from pathlib import Path

from edacore.names import check_name, whole_number
from islands.problems import readers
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
        format = format.lower()
        check_name("format", format, FORMATS)
    source = Source(path)
    suffix = Path(path.name.lower().removesuffix(".txt")).suffix  # Notepad adds .txt to what it saves
    format = format or SUFFIXES.get(suffix) or _recognise(source)
    if source.header and format not in ("cnf", "wcnf"):
        source.fail(0, f"the p line says {source.header}, not {format}")
    instances = FORMATS[format](source)
    count = len(instances)
    if instance is None and count > 1:
        raise ValueError(f"{path} holds {count} instances; choose one with --instance, from 1 to {count}")
    number = 1 if instance is None else whole_number(f"the instance of {path}", instance, most=count)
    return instances[number - 1](f"{path.name}:{number}" if count > 1 else path.name)


def _recognise(source: Source) -> str:
    """The format that the content shows. The first lines are enough, so a damaged file gets its reader's error."""
    if source.header or source.hard_clauses:
        return "wcnf"
    with contextlib.suppress(ValueError):  # its lines wrap anywhere, but its counts must all add up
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
