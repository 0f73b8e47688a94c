"""Who leaves an island, and how mail piles up."""

from dataclasses import replace

import numpy as np

from edacore.archive import finest
from edacore.linkage import no_pairs
from edacore.ranking import VIOLATION
from edacore.search.base import Export, Inbox
from edacore.task import Task
from islands.archipelago.memory import keys_of
from islands.exchange import Exchange

MAX_WAITING, MAX_FRONT_WAITING = 128, 512  # migrants in one island's mail, with one objective and with several
MAX_REMEMBERED = 4096  # emigrants that an island remembers having sent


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
