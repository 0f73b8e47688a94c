"""Which actor houses each island, and what the driver keeps so that another can take it over."""

import pickle
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle

from islands.archipelago.messages import Report
from islands.archipelago.shifts import Done, Shift
from islands.runtimes.resident import Arrival
from islands.runtimes.workers import ISLAND, Worker, Workers

WORTH_A_MOVE = 0.9  # the busiest actor's load, after moves, as a share of what it is


@dataclass
class Tenant:
    """An island or the coordinator."""

    snapshot: bytes
    log: list[Any] = field(default_factory=list)  # shifts, or reports to merge, since the snapshot
    report: Report | None = None
    home: Worker | None = None
    arrived: bool = False
    seconds: float = 0.0  # of work since the snapshot

    @classmethod
    def of(cls, resident: object) -> "Tenant":
        return cls(cloudpickle.dumps(resident))

    @property
    def homeless(self) -> bool:
        return self.home is None or self.home.lost

    def move(self, home: Worker) -> None:
        self.home, self.arrived = home, self.arrived and home is self.home

    def arrival(self) -> Arrival | None:
        """To go with the next call to its home, if that lacks it."""
        arrived, self.arrived = self.arrived, True
        return None if arrived else Arrival(self.snapshot, self.log, self.report)

    def note(self, shift: Shift, done: Done, seconds: float) -> None:
        paid = [replace(receipt, rows=None) for receipt in shift.paid + done.receipts]
        self.log.append(Shift(shift.island, shift.order, done.report.evaluations, paid))
        self.report, self.seconds = done.report, self.seconds + seconds

    def secure(self, snapshot: bytes) -> None:
        self.snapshot, self.log = snapshot, []

    def copy(self) -> Any:
        return pickle.loads(self.snapshot)


def house(tenants: list[Tenant], workers: Workers, count: int) -> None:
    """Keep `count` island actors, and give the homeless those that are emptiest."""
    hosts = workers.of[ISLAND]
    while len(hosts) < count:
        workers.spawn(ISLAND)
    if homeless := [tenant for tenant in tenants if tenant.homeless]:
        sizes = dict.fromkeys(hosts, 0)
        for tenant in tenants:
            if tenant.home in sizes:
                sizes[tenant.home] += 1
        for tenant in homeless:
            tenant.move(home := min(sizes, key=sizes.__getitem__))
            sizes[home] += 1


def balance(tenants: list[Tenant], workers: Workers) -> None:
    """Just after snapshots, when a move is cheap: the busiest island first, each to the least loaded actor."""
    now = dict.fromkeys((host for host in workers.of[ISLAND] if host.ready), 0.0)
    after, homes = dict(now), []
    for tenant in sorted(tenants, key=lambda tenant: -tenant.seconds):
        if tenant.home in now:
            now[tenant.home] += tenant.seconds
            home = min(after, key=lambda host: (after[host], host is not tenant.home))
            after[home] += tenant.seconds
            homes.append((tenant, home))
        tenant.seconds = 0.0
    if homes and max(after.values()) < WORTH_A_MOVE * max(now.values()):
        for tenant, home in homes:
            tenant.move(home)
