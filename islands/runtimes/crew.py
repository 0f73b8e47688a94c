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
from multiprocessing.connection import Client, Connection
from typing import Any

import numpy as np
import ray

from islands.island import LiveIsland
from islands.objective import Objective, Outcome
from islands.receipts import Receipt
from islands.runtimes.shifts import LONGEST_SHIFT

TRIP_SECONDS = 0.0001  # about what it costs to hand rows to a helper and get their values back
ARRIVAL_SECONDS = 0.002  # between looks for helpers that have yet to arrive


class HelperLost(Exception):
    pass


def serve(address: str, objective: Objective) -> None:
    """Be a helper until the other end closes, which it may have done already."""
    with contextlib.suppress(EOFError, OSError), Client(address, "AF_UNIX") as line:
        while True:
            line.send(objective.timed(line.recv(), LONGEST_SHIFT))


class Crew:
    """An evaluator for the length of a `with` block. It raises HelperLost if a helper dies."""

    island: LiveIsland  # that it works for now

    def __init__(self, objective: Objective, helpers: list[Any], cost: float) -> None:
        self.objective, self.helpers, self.cost = objective, helpers, cost
        self.lines: list[Connection] = []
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
            self.services = [helper.answer.remote("serve", pickle.dumps([address]), []) for helper in self.helpers]
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()
        try:
            if self.services:
                ray.get(self.services)
        except ray.exceptions.RayError:
            raise HelperLost from None

    def evaluate(self, rows: np.ndarray, deadline: float) -> Outcome:
        """A part breaks off only at a fatal fault or after the longest shift, so the island's shift ends there too."""
        self._let_in()
        began, (own, *theirs) = time.monotonic(), self._parts(rows)
        try:
            for line, part in zip(self.lines, theirs, strict=False):
                line.send(part)
            whole, seconds = self.objective.timed(own, LONGEST_SHIFT)
            replies = [line.recv() for line in self.lines[: len(theirs)]]
        except (EOFError, OSError):
            raise HelperLost from None
        at = len(own)
        for part, (outcome, spent) in zip(theirs, replies, strict=True):
            if len(whole.values) == at:
                whole.values = np.concatenate([whole.values, outcome.values])
                whole.faults += outcome.faults
            else:
                self.receipts.append(Receipt.of(self.island.index, self.island.evaluations + at, part, outcome))
            whole.interrupted |= outcome.interrupted
            at, seconds = at + len(part), seconds + spent
        self.extra_seconds += seconds - (time.monotonic() - began)
        return whole

    def _let_in(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while len(self.lines) < len(self.helpers):
                helper = self.door.accept()[0]
                helper.setblocking(True)
                self.lines.append(self.stack.enter_context(Connection(helper.detach())))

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
