"""What a run on Ray tells its user about the cluster."""

import time

from islands.display import warn
from islands.runtimes.cluster import Census
from islands.runtimes.workers import EVALUATOR, Workers
from islands.settings import Settings

PATIENCE_SECONDS = 20.0  # for a node that meets `resources` to join a cluster with no autoscaler
NOTICE_SECONDS = 5.0
NARROW_SECONDS = 2.0
WORTH_WIDENING = 0.005  # seconds of one evaluation
ROWS_PER_WORKER = 8  # in a batch, so that waiting for its slowest call costs little


class Notices:
    def __init__(self, settings: Settings, census: Census, workers: Workers) -> None:
        self.settings, self.census, self.workers = settings, census, workers
        self.began = self.last_work = self.last_look = time.monotonic()
        self.waiting = self.advised = self.narrow = False
        self.narrow_seconds = self.costly_seconds = 0.0

    def request_can_be_met(self) -> bool:
        """Raises ValueError if it never will."""
        census = self.census
        if census.room or not self.settings.resources:
            return True
        if not self.workers.private and census.may_grow_to_fit():
            return True
        if self.workers.private or time.monotonic() > self.began + PATIENCE_SECONDS:
            raise ValueError(census.shortage())
        self._say_waiting(f"{census.shortage()}. Waiting up to {PATIENCE_SECONDS:g} s for such a node to join.")
        return False

    def watch_waiting(self) -> None:
        workers = self.workers
        if workers.calls:
            self.last_work, self.waiting = time.monotonic(), False
        elif workers.starts and time.monotonic() > self.last_work + NOTICE_SECONDS:
            evaluators = any(worker.role == EVALUATOR for worker in workers.starts.values())
            self._say_waiting(f"waiting for nodes{f' with {self.census.needs} free' if evaluators else ''}")

    def watch_width(self, slots: int, cost: float | None, rows: float) -> None:
        """Speak once, if for most of the time there are no rows for half the workers."""
        seconds, self.last_look = time.monotonic() - self.last_look, time.monotonic()
        width = ROWS_PER_WORKER * slots
        if self.advised or slots == 1 or self.settings.width >= width or self.settings.vectorized:
            return
        if cost and cost >= WORTH_WIDENING:
            self.costly_seconds += seconds
            self.narrow_seconds += seconds if self.narrow else 0
        self.narrow = rows <= slots / 2
        if self.narrow_seconds > max(NARROW_SECONDS, self.costly_seconds / 2):
            self.advised = True
            warn(f"the search is too narrow for {slots} workers; width={width} would fill them, and change the result")

    def _say_waiting(self, text: str) -> None:
        if not self.waiting:
            warn(text)
        self.waiting = True
