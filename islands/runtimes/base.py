"""What the driver needs of a runtime."""

from typing import TYPE_CHECKING, Protocol

from islands.coordinator import Coordinator
from islands.island import LiveIsland
from islands.messages import Plan, Report

if TYPE_CHECKING:
    from islands.driver import Driver


class Runtime(Protocol):
    def work(self, driver: "Driver") -> None:
        """Run the driver's shifts until no island is open, or until it is stopping."""

    def merge(self, reports: list[Report]) -> Plan: ...

    def secure(self) -> None:
        """Between epochs, now and then: do what makes a lost worker quick to replace."""

    def state(self) -> tuple[list[LiveIsland], Coordinator]:
        """The islands and the coordinator as they were last secured, to be read only."""

    def close(self) -> None: ...
