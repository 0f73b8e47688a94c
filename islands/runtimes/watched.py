"""A crew for a cheap objective with a timeout. The island's actor keeps the time, and so must stay out of the calls."""

import select
import time
from typing import Any

import numpy as np
import ray

from islands.archipelago.shifts import LONGEST_SHIFT
from islands.evaluation.objective import Objective, Outcome, timed_out
from islands.runtimes.crew import Crew, HelperLost, losing_helpers


class WatchedCrew(Crew):
    """Each helper gets one point at a time, so that a call that overruns is known, and no other value is lost."""

    def __init__(self, objective: Objective, helpers: list[Any], cost: float, timeout: float) -> None:
        super().__init__(objective, helpers, cost)
        self.timeout = timeout

    def evaluate(self, rows: np.ndarray, deadline: float) -> Outcome:
        """A timeout outlasts the longest shift, so no call follows one."""
        began = time.monotonic()
        self._await_a_helper()
        outcomes: dict[int, Outcome] = {}
        flying: dict[int, tuple[int, float]] = {}  # by line: the row, and when its time is up
        sent, end = 0, len(rows)
        with losing_helpers():
            while flying or sent < end:
                self._let_in()
                for line in [line for line in range(len(self.lines)) if line not in flying][: end - sent]:
                    self.lines[line].send(rows[sent : sent + 1])
                    flying[line], sent = (sent, time.monotonic() + self.timeout), sent + 1
                for line, outcome in self._replies(flying, rows).items():
                    outcomes[flying.pop(line)[0]] = outcome
                    if outcome.interrupted or any(fault.fatal for fault in outcome.faults):
                        end = sent
                end = sent if self.hung or time.monotonic() > deadline else end
        self.extra_seconds -= time.monotonic() - began
        whole = outcomes[0]
        for at in range(1, sent):
            whole = self._joined(whole, at, rows[at : at + 1], outcomes[at])
        return whole

    def _await_a_helper(self) -> None:
        while not self.lines:
            if not _readable([self.door], LONGEST_SHIFT) and ray.wait(self.services, timeout=0)[0]:
                raise HelperLost
            self._let_in()

    def _replies(self, flying: dict[int, tuple[int, float]], rows: np.ndarray) -> dict[int, Outcome]:
        """By line, once one has answered or run out of time."""
        soonest = min(due for _, due in flying.values())
        ready = _readable([self.lines[line] for line in flying], min(soonest - time.monotonic(), LONGEST_SHIFT))
        replies, now = {}, time.monotonic()
        for line, (at, due) in flying.items():
            if self.lines[line].fileno() in ready:
                replies[line], seconds = self.lines[line].recv()
                self.extra_seconds += seconds
            elif now >= due:
                replies[line] = self.objective.failure(rows[at : at + 1], timed_out(self.timeout))
                self.extra_seconds += self.timeout
                self.hung.append(self.numbers[line])
        return replies


def _readable(sockets: list[Any], seconds: float) -> set[int]:
    """`multiprocessing.connection.wait` takes longer than a cheap call."""
    poller = select.poll()
    for each in sockets:
        poller.register(each, select.POLLIN)
    return {descriptor for descriptor, _ in poller.poll(1000 * max(seconds, 0))}
