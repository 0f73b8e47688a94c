"""What the driver needs of a runtime."""

from dataclasses import dataclass
from typing import Protocol

from islands.island import LiveIsland
from islands.messages import Order, Plan, Report
from islands.objective import Objective


@dataclass(frozen=True)
class Shift:
    """A stretch of one island's work. How an epoch is cut into shifts changes nothing but its speed."""

    island: int
    order: Order | None  # with the first shift of an epoch
    limit: int  # the island's count of evaluations at which to stop
    seconds: float

    def run(self, island: LiveIsland, objective: Objective) -> Report:
        if self.order:
            island.begin(self.order)
        return island.work(objective, self.limit, self.seconds)


class Runtime(Protocol):
    slots: int  # shifts that may run at once

    def start(self, shift: Shift) -> None: ...

    def collect(self) -> Report:
        """Wait for any shift to end."""

    def salvage(self) -> list[Report]:
        """After an interrupt: what the shifts under way have found, as far as it can be had at once."""

    def merge(self, reports: list[Report]) -> Plan: ...

    def close(self) -> None: ...
