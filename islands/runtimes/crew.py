"""Sharing an island's batches with idle actors of its node.

They talk over a socket in a private folder: a call through Ray takes ten times as long, which is too much beside a
batch of a few milliseconds.
"""

import contextlib
import itertools
import math
import os
import pickle
import socket
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Client, Connection
from typing import Any

import numpy as np
import ray

from islands.archipelago.island import LiveIsland
from islands.archipelago.shifts import LONGEST_SHIFT
from islands.evaluation.objective import Objective, Outcome
from islands.evaluation.receipts import Receipt

TRIP_SECONDS = 0.0001  # about what it costs to hand rows to a helper and get their values back
ARRIVAL_SECONDS = 0.002  # between looks for helpers that have yet to arrive


class HelperLost(Exception):
    pass


@contextlib.contextmanager
def losing_helpers() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise HelperLost from None


def serve(address: str, number: int, objective: Objective) -> None:
    """Be a helper until the other end closes, which it may have done already."""
    with contextlib.suppress(EOFError, OSError), Client(address, "AF_UNIX") as line:
        line.send(number)
        while True:
            line.send(objective.timed(line.recv(), LONGEST_SHIFT))


class Crew:
    """An evaluator for the length of a `with` block. It raises HelperLost if a helper dies."""

    island: LiveIsland  # that it works for now

    def __init__(self, objective: Objective, helpers: list[Any], cost: float) -> None:
        self.objective, self.helpers, self.cost = objective, helpers, cost
        self.lines: list[Connection] = []
        self.numbers: list[int] = []  # of the helper at the end of each line
        self.hung: list[int] = []  # helpers that must be ended
        self.receipts: list[Receipt] = []  # of parts that lie beyond one that broke off
        self.extra_seconds = 0.0  # that the calls took, beyond the time that they were waited for

    def __enter__(self) -> "Crew":
        self.stack, self.services = contextlib.ExitStack(), []
        if self.helpers:
            address = os.path.join(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="islands-")), "door")
            self.door = self.stack.enter_context(socket.socket(socket.AF_UNIX))
            self.door.bind(address)
            self.door.listen(len(self.helpers))
            self.door.setblocking(False)
            self.services = [
                helper.answer.remote("serve", pickle.dumps([address, number]), [])
                for number, helper in enumerate(self.helpers)
            ]
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()
        try:
            if services := [service for number, service in enumerate(self.services) if number not in self.hung]:
                ray.get(services)
        except ray.exceptions.RayError:
            raise HelperLost from None

    def evaluate(self, rows: np.ndarray, deadline: float) -> Outcome:
        """A part breaks off only at a fatal fault or after the longest shift, so the island's shift ends there too."""
        self._let_in()
        began, (own, *theirs) = time.monotonic(), self._parts(rows)
        with losing_helpers():
            for line, part in zip(self.lines, theirs, strict=False):
                line.send(part)
            whole, seconds = self.objective.timed(own, LONGEST_SHIFT)
            replies = [line.recv() for line in self.lines[: len(theirs)]]
        at = len(own)
        for part, (outcome, spent) in zip(theirs, replies, strict=True):
            whole = self._joined(whole, at, part, outcome)
            at, seconds = at + len(part), seconds + spent
        self.extra_seconds += seconds - (time.monotonic() - began)
        return whole

    def _joined(self, whole: Outcome, at: int, part: np.ndarray, outcome: Outcome) -> Outcome:
        """With the outcome of a part that starts `at` rows into the batch."""
        if len(whole.values) == at:
            whole.values = np.concatenate([whole.values, outcome.values])
            whole.faults += outcome.faults
        else:
            self.receipts.append(Receipt.of(self.island.index, self.island.evaluations + at, part, outcome))
        whole.interrupted |= outcome.interrupted
        return whole

    def _let_in(self) -> None:
        if len(self.lines) == len(self.helpers):
            return
        with losing_helpers(), contextlib.suppress(BlockingIOError):
            while len(self.lines) < len(self.helpers):
                helper = self.door.accept()[0]
                helper.setblocking(True)
                self.lines.append(self.stack.enter_context(Connection(helper.detach())))
                self.numbers.append(self.lines[-1].recv())

    def _parts(self, rows: np.ndarray) -> list[np.ndarray]:
        """The first is the island's own, and larger by what a trip costs. Past some number, more trips do not pay."""
        lead, count = TRIP_SECONDS / self.cost, len(self.lines)  # in rows
        seconds = LONGEST_SHIFT / 2 if count == len(self.helpers) else ARRIVAL_SECONDS
        rows = rows[: (1 + count) * math.ceil(seconds / self.cost)]
        count = min(count, int(len(rows) / max(lead, 1)) - 1, int(math.sqrt(4 * len(rows) / lead)))
        if count < 1:
            return [rows]
        own = min(round((len(rows) + count * lead) / (count + 1)), len(rows) - count)
        cuts = [own + (len(rows) - own) * part // count for part in range(count + 1)]
        return [rows[start:end] for start, end in itertools.pairwise([0, *cuts])]
