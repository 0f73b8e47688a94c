"""Who leaves an island, and how mail piles up."""

from dataclasses import replace

import numpy as np

from edacore.archive import finest
from edacore.linkage import no_pairs
from edacore.ranking import VIOLATION, order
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
        count, best = self.exchange.migrants_for(task), self.exchange.select == "best"
        if best and task.n_objectives > 1:
            new = self._unsent(export, np.arange(len(export.rows)), len(export.rows))
            chosen = new[finest(export.values[new], count, task)]
        else:
            chosen = self._unsent(export, order(export.values) if best else rng.permutation(len(export.rows)), count)
        self.sent.update(dict.fromkeys(keys_of(export.rows[chosen])))
        return replace(export, rows=export.rows[chosen], values=export.values[chosen])

    def _unsent(self, export: Export, places: np.ndarray, count: int) -> np.ndarray:
        """The first distinct rows that have a value and have not left. The rest of a population is never read."""
        found: dict[bytes, int] = {}
        places = places[export.values[places, VIOLATION] < np.inf]
        start = 0
        while len(found) < count and len(part := places[start : 2 * start + count]):
            keyed = zip(keys_of(export.rows[part]), part.tolist(), strict=True)
            found |= {key: at for key, at in keyed if key not in self.sent}
            start += len(part)
        return np.fromiter(found.values(), np.int64)[:count]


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
