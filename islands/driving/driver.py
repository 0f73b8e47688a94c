"""The driver: it runs epoch after epoch on a runtime, keeps the books, and decides when to stop."""

import ctypes
import math
import platform
import time
from typing import TYPE_CHECKING, Protocol

from edacore.spaces import Space
from islands.archipelago.coordinator import Coordinator
from islands.archipelago.course import Course
from islands.archipelago.island import LiveIsland
from islands.archipelago.messages import Plan, Report
from islands.archipelago.shifts import Done, Shift
from islands.display import Display
from islands.driving.interrupts import Interrupts
from islands.driving.pace import Pace
from islands.errors import Interrupted, ObjectiveError
from islands.evaluation.objective import Fault
from islands.evaluation.receipts import Receipt
from islands.result import Result
from islands.settings import Settings

if TYPE_CHECKING:
    from islands.storage.folder import RunFolder

HOPELESS = 256  # failures without one success
PUBLISH_SECONDS, CHECKPOINT_SECONDS = 1.0, 5.0
MAX_UNSECURED = 1_000_000  # evaluations between checkpoints, however slow those are: their receipts take room


class Runtime(Protocol):
    """What the driver needs of the place where the islands live."""

    def work(self, driver: "Driver") -> None:
        """Run the driver's shifts until no island is open, or until it is stopping."""

    def merge(self, reports: list[Report]) -> Plan: ...

    def secure(self) -> None:
        """Between epochs, now and then: do what makes a lost worker quick to replace."""

    def state(self) -> tuple[list[LiveIsland], Coordinator]:
        """The islands and the coordinator as they were last secured, to be read only."""

    def close(self) -> None: ...


class Driver:
    def __init__(
        self, space: Space, settings: Settings, course: Course, display: Display, folder: "RunFolder | None"
    ) -> None:
        self.space, self.settings, self.course, self.display, self.folder = space, settings, course, display, folder
        self.interrupts = Interrupts()
        self.fatal: Fault | None = None
        self.began: float | None = None
        self.replaying = self.news = False
        self.publishing = Pace(PUBLISH_SECONDS, first=0)
        self.checkpoints = Pace(CHECKPOINT_SECONDS, first=CHECKPOINT_SECONDS)
        course.set_budget(settings.max_evals or math.inf)

    def replay(self, runtime: Runtime) -> str | None:
        """Go as far as the receipts of a resumed run reach. Returns why it stops there, if it does."""
        course, self.replaying = self.course, True
        while any(course.loose) or not course.open:
            runtime.work(self)
            course.close_epoch()
            if course.open or self._verdict():
                break
            course.adopt(runtime.merge(course.reports()))
        course.loose = [[receipt for receipt in paid if receipt.rows is not None] for paid in course.loose]
        self.replaying = False
        return (None if course.open else self._verdict()) or ("ran for max_time" if self.time_left() <= 0 else None)

    def run(self, runtime: Runtime) -> str:
        """Returns why it stopped."""
        self.began, secured = time.monotonic(), self.course.ledger.nfev
        while not (message := self._epoch(runtime)):
            self.course.adopt(runtime.merge(self.course.reports()))
            if self.checkpoints.due or self.course.ledger.nfev > secured + MAX_UNSECURED:
                secured = self.course.ledger.nfev
                with self.checkpoints.chore():
                    runtime.secure()
                    self._checkpoint(runtime)
        return message

    def finish(self, runtime: Runtime, message: str) -> Result:
        ledger = self.course.with_loose()
        if self.fatal or ledger.failed == ledger.nfev:
            raise self._objective_error(ledger.all_faults())
        result = self.publish(message)
        if self.folder:
            runtime.secure()
            self._checkpoint(runtime)
        return result

    def interrupted(self) -> Interrupted:
        result = self.publish("interrupted")
        saved = f", which are saved in {self.settings.run_dir}" if self.folder else ""
        error = Interrupted(f"interrupted after {result.nfev:,} evaluations{saved}")
        error.result = result
        return error

    def result(self, message: str) -> Result:
        return self.course.result(self.space, message)

    def publish(self, message: str) -> Result:
        result = self.result(message)
        if self.folder and not self.replaying:
            self.folder.publish(result, self.course, self._seconds())
        return result

    # What a runtime calls.

    @property
    def urgent(self) -> bool:
        """Whether the run must stop without waiting long for the calls under way."""
        return not self.replaying and (self.interrupts.heard or self.fatal is not None)

    @property
    def stopping(self) -> bool:
        return self.urgent or self.time_left() <= 0

    def time_left(self) -> float:
        if self.settings.max_time is None or self.replaying or not (self.course.ledger.nfev or any(self.course.loose)):
            return math.inf
        return self.settings.max_time - self._seconds()

    def shift(self, island: int) -> Shift:
        course = self.course
        return Shift(island, course.unsent.get(island), course.limits[island], list(course.loose[island]))

    def note(self, done: Done) -> None:
        self.course.note(done.report)
        self.interrupts.heard |= done.report.interrupted
        self.fatal = self.fatal or next((fault for fault in done.report.faults if fault.fatal), None)
        for receipt in done.receipts:
            self.pay(receipt)

    def pay(self, receipt: Receipt) -> None:
        if receipt.end > self.course.ledger.reports[receipt.island].evaluations and receipt.rows is not None:
            self.course.loose[receipt.island].append(receipt)
            faults = receipt.outcome(receipt.first, receipt.rows).faults if receipt.errors else ()
            self.fatal = self.fatal or next((fault for fault in faults if fault.fatal), None)
        if self.folder:
            self.folder.pay(receipt)
            self.news = True

    def tick(self) -> None:
        self.display.update(lambda: self.result("running"))
        if self.news and self.publishing.due:
            self.news = False
            with self.publishing.chore():
                self.publish("running")

    def _seconds(self) -> float:
        return (self.folder.seconds if self.folder else 0) + (time.monotonic() - self.began if self.began else 0)

    def _epoch(self, runtime: Runtime) -> str | None:
        """Work through the epoch, or as much of it as the limits allow. Returns why the run stops, if it does."""
        runtime.work(self)
        self.course.close_epoch()
        stopped = not self.urgent and self._call_back()
        if self.interrupts.heard:
            raise KeyboardInterrupt
        if verdict := self._verdict():
            return verdict
        return "ran for max_time" if self.time_left() <= 0 else "stopped by the callback" if stopped else None

    def _verdict(self) -> str | None:
        ledger = self.course.ledger
        if any(report.reached for report in ledger.reports):
            return "reached the target"
        if any(report.exhausted for report in ledger.reports):
            return "evaluated every point of the space"
        if ledger.nfev >= self.course.budget:
            return "spent max_evals"
        return "the objective failed" if self.fatal or ledger.failed == ledger.nfev >= HOPELESS else None

    def _call_back(self) -> bool:
        if not self.settings.callback or self.course.ledger.failed == self.course.ledger.nfev:
            return False
        try:
            return bool(self.settings.callback(self.result("running")))
        except StopIteration:
            return True

    def _checkpoint(self, runtime: Runtime) -> None:
        if self.folder:
            self.folder.checkpoint(self.course, *runtime.state())
            _return_free_memory()

    def _objective_error(self, faults: list[Fault]) -> ObjectiveError:
        fault = self.fatal or faults[0]
        summary = fault.error
        if not self.fatal:
            summary = f"all {self.course.with_loose().nfev:,} evaluations failed, the first with: {summary}"
        elif fault.traceback.startswith("Traceback"):
            summary = f"the objective raised {summary}"
        # A vectorized call fails as a whole, so no one point is to blame.
        where = "" if self.settings.vectorized else f"\nat x = {self.space.points(fault.row[None])[0]!r}"
        error = ObjectiveError(f"{summary}{where}\n\n{fault.traceback}".rstrip())
        error.result = self.publish(summary)
        return error


def _return_free_memory() -> None:
    """glibc keeps what each checkpoint has freed, and the process would grow with every one."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
