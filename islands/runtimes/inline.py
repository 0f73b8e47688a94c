"""Everything in the caller's process."""

import functools
from typing import Any

from islands.archipelago import Archipelago
from islands.messages import Plan, Report
from islands.objective import Objective
from islands.runtimes.base import Shift


@functools.cache
def _thread_pools() -> Any:  # finding them takes milliseconds
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """Linear algebra rounds differently with another number of threads, so every backend uses one."""
    return _thread_pools().limit(limits=1, user_api="blas")


class InlineRuntime:
    slots = 1

    def __init__(self, archipelago: Archipelago, objective: Objective) -> None:
        self.archipelago, self.objective = archipelago, objective
        self.shift: Shift | None = None
        self.threads = one_blas_thread()

    def start(self, shift: Shift) -> None:
        self.shift = shift

    def collect(self) -> Report:
        assert self.shift
        return self.shift.run(self.archipelago.islands[self.shift.island], self.objective)

    def salvage(self) -> list[Report]:
        return [self.archipelago.islands[self.shift.island].report(interrupted=True)] if self.shift else []

    def merge(self, reports: list[Report]) -> Plan:
        return self.archipelago.coordinator.merge(reports)

    def close(self) -> None:
        self.threads.restore_original_limits()
