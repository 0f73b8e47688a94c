"""What islands exchange, who leaves an island, and how mail piles up."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edacore.archive import finest
from edacore.linkage import no_pairs
from edacore.names import check_name, whole_number
from edacore.ranking import VIOLATION
from edacore.search.base import Export, Inbox
from edacore.task import Task
from islands.memory import keys_of

MIGRANTS, MAX_WAITING = 8, 128  # that an island sends by default, and that one island's mail holds
FRONT_MIGRANTS, MAX_FRONT_WAITING = 128, 512  # the same with several objectives, where the best is a whole front
MAX_REMEMBERED = 4096  # emigrants that an island remembers having sent


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """What passes between islands.

    elites: whether solutions migrate.
    linkage: whether the islands' evidence on interacting variables is merged and returned to them.
    topology: the routes of migrants: "ring", "full", "star", "torus", "random" (a new ring each time), a list of
        (source, target) pairs, or a dict of each source's targets. Default: "full" up to four islands, then "random".
    interval: epochs between exchanges.
    migrants: the most solutions that an island sends at a time. Default: 8, or 128 with several objectives.
    select: who leaves, of those that have not left before: "best" or "random".
    replace: whom migrants replace in a population: "worst", "random" or "similar".
    """

    elites: bool = True
    linkage: bool = True
    topology: Any = None
    interval: int = 1
    migrants: int | None = None
    select: str = "best"
    replace: str = "worst"

    def __post_init__(self) -> None:
        for name in ("elites", "linkage"):
            if not isinstance(getattr(self, name), bool):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        for name in ("interval",) if self.migrants is None else ("interval", "migrants"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name)))
        check_name("select", self.select, ("best", "random"))
        check_name("replace", self.replace, ("worst", "random", "similar"))

    @classmethod
    def of(cls, given: "str | Exchange") -> "Exchange":
        if isinstance(given, Exchange):
            return given
        check_name("exchange", given, ("both", "elites", "linkage", "none"))
        return cls(elites=given in ("both", "elites"), linkage=given in ("both", "linkage"))

    def migrants_for(self, task: Task) -> int:
        return self.migrants or (MIGRANTS if task.n_objectives == 1 else FRONT_MIGRANTS)

    def topology_for(self, count: int) -> Any:
        return self.topology if self.topology is not None else "full" if count <= 4 else "random"


class Emigration:
    """Cuts a search's export down to what leaves the island."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.sent: dict[bytes, None] = {}

    def choose(self, export: Export, task: Task, rng: np.random.Generator) -> Export:
        if not self.exchange.linkage:
            export = replace(export, evidence=None, pairs=no_pairs(), notes=None)
        if not self.exchange.elites or not len(export.rows):
            return replace(export, rows=task.no_rows(), values=task.no_values())
        if len(self.sent) > MAX_REMEMBERED:
            self.sent.clear()
        keys = keys_of(export.rows)
        new = np.fromiter({key: at for at, key in enumerate(keys) if key not in self.sent}.values(), np.int64)
        new = new[export.values[new, VIOLATION] < np.inf]
        count = self.exchange.migrants_for(task)
        if self.exchange.select == "best":
            chosen = new[finest(export.values[new], count, task)]
        else:
            chosen = rng.permutation(new)[:count]
        self.sent.update(dict.fromkeys(keys[at] for at in chosen))
        return replace(export, rows=export.rows[chosen], values=export.values[chosen])


def joined(older: Inbox | None, newer: Inbox, task: Task) -> Inbox:
    """Two deliveries as one, of bounded size."""
    if older is None:
        return newer
    rows, values = older.rows, older.values
    if len(newer.rows):
        rows, values = np.concatenate([rows, newer.rows]), np.concatenate([values, newer.values])
        if len(rows) > (most := MAX_WAITING if task.n_objectives == 1 else MAX_FRONT_WAITING):
            kept = finest(values, most, task)
            rows, values = rows[kept], values[kept]
    linkage = newer.linkage or older.linkage
    return Inbox(rows, values, linkage, older.notes + newer.notes, noisy=older.noisy or newer.noisy)
