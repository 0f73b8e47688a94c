"""The driver: it runs epoch after epoch on a runtime, keeps the ledger, and decides when to stop."""

import math
import time

from edacore.spaces import Space
from islands.display import Display
from islands.errors import Interrupted, ObjectiveError
from islands.ledger import Ledger
from islands.messages import Plan
from islands.objective import Fault
from islands.result import Result
from islands.runtimes.base import Runtime, Shift
from islands.settings import Settings

HOPELESS = 256  # failures without one success
SHORTEST_SHIFT, LONGEST_SHIFT = 0.02, 0.5  # seconds


class Driver:
    def __init__(self, space: Space, settings: Settings, ledger: Ledger, plan: Plan, display: Display) -> None:
        self.space, self.settings, self.ledger, self.display = space, settings, ledger, display
        self.budget = settings.max_evals or math.inf
        self.deadline = math.inf
        self.shift_seconds = SHORTEST_SHIFT
        self.fatal: Fault | None = None
        self._adopt(plan)

    def run(self, runtime: Runtime) -> Result:
        self.deadline = time.monotonic() + (self.settings.max_time or math.inf)
        try:
            while not (message := self._epoch(runtime)):
                reports = [self.ledger.reports[order.island] for order in self.plan.orders]
                self._adopt(runtime.merge(reports))
        except KeyboardInterrupt:
            for report in runtime.salvage():
                self.ledger.note(report)
            raise self.interrupted() from None
        if self.fatal or self.ledger.failed == self.ledger.nfev:
            raise self._objective_error()
        return self.result(message)

    def result(self, message: str) -> Result:
        return self.ledger.result(self.space, message)

    def interrupted(self) -> Interrupted:
        error = Interrupted(f"interrupted after {self.ledger.nfev:,} evaluations")
        error.result = self.result("interrupted")
        return error

    def _adopt(self, plan: Plan) -> None:
        self.plan = plan
        self.ledger.note_plan(plan)
        self.unsent = {order.island: order for order in plan.orders}
        self.opened_at = [report.evaluations for report in self.ledger.reports]

    def _epoch(self, runtime: Runtime) -> str | None:
        """Work through the epoch, or as much of it as the limits allow. Returns why the run stops, if it does."""
        began, reports = time.monotonic(), self.ledger.reports
        self._work(runtime, self._limits())
        # Shifts that are short beside the epoch let more islands than slots finish together.
        self.shift_seconds = min(max((time.monotonic() - began) / 8, SHORTEST_SHIFT), LONGEST_SHIFT)
        complete = all(reports[o.island].evaluations == self.opened_at[o.island] + o.grant for o in self.plan.orders)
        if complete:
            self.ledger.close_epoch()
        stopped = self._call_back()
        if any(report.reached for report in reports):
            return "reached the target"
        if any(report.exhausted for report in reports):
            return "evaluated every point of the space"
        if self.ledger.nfev >= self.budget:
            return "spent max_evals"
        if self.fatal or self.ledger.failed == self.ledger.nfev >= HOPELESS:
            return "the objective failed"
        if not complete or time.monotonic() >= self.deadline:
            return "ran for max_time"
        return "stopped by the callback" if stopped else None

    def _limits(self) -> dict[int, int]:
        """The budget cuts the grants in island order, so that a shorter run is a prefix of a longer one."""
        left, limits = self.budget - sum(self.opened_at), {}
        for order in self.plan.orders:
            allowed = int(min(order.grant, left))
            limits[order.island], left = self.opened_at[order.island] + allowed, left - allowed
        return limits

    def _work(self, runtime: Runtime, limits: dict[int, int]) -> None:
        reports = self.ledger.reports

        def remaining(island: int) -> int:
            return 0 if reports[island].finished else limits[island] - reports[island].evaluations

        waiting, running = [island for island in limits if remaining(island) > 0], 0
        while True:
            time_left = self.deadline - time.monotonic() if self.ledger.nfev else math.inf
            if runtime.slots > 1:
                waiting.sort(key=remaining, reverse=True)
            while waiting and running < runtime.slots and time_left > 0 and not self.fatal:
                island = waiting.pop(0)
                seconds = min(self.shift_seconds if waiting and runtime.slots > 1 else LONGEST_SHIFT, time_left)
                runtime.start(Shift(island, self.unsent.pop(island, None), limits[island], seconds))
                running += 1
            if not running:
                return
            report = runtime.collect()
            running -= 1
            self.ledger.note(report)
            if report.interrupted:
                raise KeyboardInterrupt
            self.fatal = self.fatal or next((fault for fault in report.faults if fault.fatal), None)
            if remaining(report.island) > 0:
                waiting.insert(0, report.island)
            self.display.update(lambda: self.result("running"))

    def _call_back(self) -> bool:
        if not self.settings.callback or self.fatal or self.ledger.failed == self.ledger.nfev:
            return False
        try:
            return bool(self.settings.callback(self.result("running")))
        except StopIteration:
            return True

    def _objective_error(self) -> ObjectiveError:
        fault = self.fatal or self.ledger.all_faults()[0]
        summary = (
            fault.error if self.fatal else f"all {self.ledger.nfev:,} evaluations failed, the first with: {fault.error}"
        )
        if self.fatal and fault.traceback:
            summary = f"the objective raised {summary}"
        error = ObjectiveError(f"{summary}\n\n{fault.traceback}".rstrip())
        error.result = self.result(summary)
        return error
