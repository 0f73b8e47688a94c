"""Chores that must stay a small part of a run's time."""

import contextlib
import time
from collections.abc import Iterator

SHARE = 0.01  # of the time, for each kind of chore


class Pace:
    def __init__(self, seconds: float, first: float) -> None:
        """A chore is due after `first` seconds, and then every `seconds`, or more seldom if it is slow."""
        self.seconds, self.next = seconds, time.monotonic() + first
        self.took = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self.next

    @contextlib.contextmanager
    def chore(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        before, self.took = self.took, time.monotonic() - began
        self.next = began + max(self.seconds, min(before, self.took) / SHARE)  # once slow may be chance
