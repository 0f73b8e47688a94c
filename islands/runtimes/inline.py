"""Everything in the caller's process."""

import contextlib

from edacore.threads import one_blas_thread
from islands.archipelago import shifts
from islands.archipelago.assembly import Archipelago
from islands.archipelago.coordinator import Coordinator
from islands.archipelago.island import LiveIsland
from islands.archipelago.messages import Plan, Report
from islands.driving.driver import Driver
from islands.evaluation.objective import Objective


class InlineRuntime:
    """Without an objective, the islands go only as far as their receipts reach."""

    def __init__(self, archipelago: Archipelago, objective: Objective | None) -> None:
        self.archipelago, self.objective = archipelago, objective
        self.stack = contextlib.ExitStack()
        self.stack.enter_context(one_blas_thread())

    def work(self, driver: Driver) -> None:
        for number in list(driver.course.open):
            island = self.archipelago.islands[number]
            if self.objective is None:
                driver.note(shifts.run(driver.shift(number), island))
                continue
            while number in driver.course.open and not driver.stopping:
                till = shifts.Till(island, self.objective) if driver.folder else None
                seconds = min(shifts.LONGEST_SHIFT, driver.time_left())
                done = shifts.run(driver.shift(number), island, till or self.objective, seconds)
                done.receipts = till.receipts(driver.settings.keep_evaluations) if till else []
                driver.note(done)
                driver.tick()

    def merge(self, reports: list[Report]) -> Plan:
        return self.archipelago.coordinator.merge(reports)

    def secure(self) -> None:
        """There is no worker to lose."""

    def state(self) -> tuple[list[LiveIsland], Coordinator]:
        return self.archipelago.islands, self.archipelago.coordinator

    def close(self) -> None:
        self.stack.close()
