"""Where rows are handed out and values come back. All of it is plain data.

No island waits for another: an epoch ends when as many values have come back as the coordinator granted, and a
grant is a priority, which an island may overdraw when the others have nothing to offer.
"""

import collections
import math
from dataclasses import dataclass, field

import numpy as np

from edacore.archive import finest
from edacore.ranking import VIOLATION
from edacore.spaces import Space
from islands.archipelago.assembly import Archipelago
from islands.archipelago.ledger import Ledger
from islands.archipelago.memory import Memory, keys_of
from islands.archipelago.messages import Plan
from islands.asking.lane import Lane
from islands.asking.surplus import Surplus
from islands.evaluation.objective import Fault
from islands.result import Result

MAX_KNOWN = 4096  # rows that an island may take from memory in one request
FEW = 8  # islands that even the smallest request is shared among; more take turns, so that its cost stays level


@dataclass(eq=False)
class Ticket:
    """A row that is out."""

    key: bytes
    row: np.ndarray
    payer: int  # the island in whose books it stands
    origin: str  # "island", "surplus", or "user" for a starting point
    places: list[tuple[int, int]] = field(default_factory=list)  # (island, place in its batch) that wait for it


class Desk:
    def __init__(self, archipelago: Archipelago, ledger: Ledger, rng: np.random.Generator) -> None:
        self.task, self.coordinator, self.ledger = archipelago.task, archipelago.coordinator, ledger
        self.lanes = [Lane(island) for island in archipelago.islands]
        self.surplus = Surplus(self.task, rng)
        self.known = Memory(self.task.no_rows(), self.task.no_values())
        self.out: dict[bytes, Ticket] = {}
        self.homecomers: list[tuple[int, np.ndarray, np.ndarray]] = []  # surplus told in this epoch, by payer
        self.least_width, self.owed, self.turn, self.drawn, self.told = self.coordinator.width, 0, 0, 0, 0
        self.starts: collections.deque[np.ndarray] = collections.deque()
        plan = archipelago.plan
        if (starts := plan.orders[0].starts if plan.orders else None) is not None:
            # They get no epoch of their own here, since nobody could go on until the last was told.
            self.starts.extend(starts)
            self.coordinator.starting = False
            plan = Plan(self.coordinator.open(None).orders, linkage=plan.linkage)
        self._adopt(plan)

    @property
    def exhausted(self) -> bool:
        return len(self.known.slots) >= self.task.domain.size

    @np.errstate(all="ignore")
    def hand_out(self, count: int) -> list[Ticket]:
        # Values that come back one by one keep a batch waiting for its slowest, so it must be wider to fill the time.
        flight = max(count + 2 * len(self.out), self.least_width)
        if self.owed <= 0:
            self._close_epoch(flight)
        tickets: list[Ticket] = []
        while self.starts and len(tickets) < count:
            row = self.starts.popleft()
            if self._is_new(key := row.tobytes()):
                tickets.append(self._issue(key, row, 0, "user"))
        # Where most of a small space is taken, the islands would spend long in finding a new point.
        if 2 * (len(self.known.slots) + len(self.out)) < self.task.domain.size or self.coordinator.noisy:
            self._from_islands(tickets, count, flight)
        if len(tickets) < count:
            self._from_models(tickets, count)
        return tickets

    @np.errstate(all="ignore")
    def take_back(self, tickets: list[Ticket], values: np.ndarray, faults: list[Fault]) -> None:
        rows = np.array([ticket.row for ticket in tickets])
        shares: dict[tuple[int, str], list[int]] = {}
        for at, ticket in enumerate(tickets):
            if self.out.get(ticket.key) is ticket:
                del self.out[ticket.key]
            for island, place in ticket.places:
                self.lanes[island].fill(place, values[at])
            shares.setdefault((ticket.payer, ticket.origin), []).append(at)
        failed = (
            dict(zip(np.flatnonzero(values[:, VIOLATION] == np.inf).tolist(), faults, strict=True)) if faults else {}
        )
        for (payer, origin), own in shares.items():
            self.lanes[payer].pay(rows[own], values[own], [failed[at] for at in own if at in failed])
            if origin == "surplus":
                self.homecomers.append((payer, rows[own], values[own]))
            elif origin == "user":
                self._migrate(self.lanes, rows[own], values[own], len(own))
        self.known.learn(rows, values)
        self.surplus.note(rows, values)
        self.owed, self.told = self.owed - len(tickets), self.told + len(tickets)

    def accept(self, rows: np.ndarray, values: np.ndarray, faults: list[Fault]) -> None:
        """Points that nobody asked for."""
        tickets = [Ticket(key, row, 0, "user") for key, row in zip(keys_of(rows), rows, strict=True)]
        self.take_back(tickets, values, faults)

    def result(self, space: Space, message: str) -> Result:
        for lane in self.lanes:
            self.ledger.note(lane.report(with_export=False))
        return self.ledger.result(space, message)

    def _from_islands(self, tickets: list[Ticket], count: int, flight: int) -> None:
        """Islands whose batches run short go first, so that those after them can widen theirs to make up for it."""
        due = [self.funded.popleft() for _ in range(min(len(self.funded), max(count, FEW)))]
        granted, credit = self.granted or 1, sum(max(lane.credit, 0) for lane in due)
        for lane in sorted(due, key=lambda lane: (round(lane.fullness, 1), lane.credit)):
            need, own = count - len(tickets), max(lane.credit, 0)
            quota = round(need * own / credit) if credit else 0
            credit -= own
            if quota:
                self._from_island(lane, tickets, quota, max(quota, math.ceil(flight * lane.grant / granted)))
        self.funded.extend(lane for lane in due if lane.credit > 0)
        for lane in sorted(self.lanes, key=lambda lane: -lane.credit) if len(tickets) < count else ():
            need = count - len(tickets)
            self._from_island(lane, tickets, need, max(need, math.ceil(flight * lane.grant / granted)))

    def _from_island(self, lane: Lane, tickets: list[Ticket], quota: int, width: int) -> None:
        goal, patience, island = len(tickets) + quota, MAX_KNOWN, lane.island.index
        while len(tickets) < goal and patience and lane.has_row(width):
            at, key = lane.handed, lane.keys[lane.handed]
            lane.handed += 1
            if key in self.known.slots and not lane.insists:
                lane.fill(at, self.known.values[self.known.slots[key]])
                patience -= 1
                continue
            if key not in self.out:
                tickets.append(self._issue(key, lane.rows[at].copy(), island, "island"))
                lane.credit -= 1
            self.out[key].places.append((island, at))

    def _from_models(self, tickets: list[Ticket], count: int) -> None:
        """New points as long as the space has any, then known ones, and last those that are out already."""
        self.drawn += count - len(tickets)
        takers = min(count - len(tickets), len(self.lanes))
        for left in range(takers, 0, -1):
            self.turn = (self.turn + 1) % len(self.lanes)
            goal = len(tickets) + (count - len(tickets)) // left
            for wanted in (self._is_new, self._is_in)[self.exhausted :]:
                if need := goal - len(tickets):
                    search, linkage = self.lanes[self.turn].island.search, self.ledger.linkage
                    drawn = self.surplus.draw(search, linkage, need, wanted)
                    tickets += [self._issue(key, row, self.turn, "surplus") for key, row in drawn.items()]
        for row in self.task.domain.sample(count - len(tickets), self.surplus.rng):
            tickets.append(Ticket(row.tobytes(), row, self.turn, "surplus"))

    def _is_in(self, key: bytes) -> bool:
        return key not in self.out

    def _is_new(self, key: bytes) -> bool:
        return key not in self.out and key not in self.known.slots

    def _issue(self, key: bytes, row: np.ndarray, payer: int, origin: str) -> Ticket:
        self.out[key] = Ticket(key, row, payer, origin)
        return self.out[key]

    def _close_epoch(self, flight: int) -> None:
        self._bring_home()
        for lane in self.lanes:
            lane.settle()
        reports = [lane.report(with_export=True) for lane in self.lanes if lane.active]
        for report in reports:
            self.ledger.note(report)
        self.ledger.close_epoch()
        self.coordinator.width = flight
        self._adopt(self.coordinator.merge(reports))

    def _adopt(self, plan: Plan) -> None:
        self.ledger.note_plan(plan)
        self.owed = self.granted = sum(order.grant for order in plan.orders)
        self.funded = collections.deque(self.lanes[order.island] for order in plan.orders)  # with credit left
        for lane in self.lanes:
            lane.grant = lane.credit = 0
            lane.active = False
        for order in plan.orders:
            lane = self.lanes[order.island]
            lane.island.begin(order)
            lane.grant = lane.credit = order.grant

    def _bring_home(self) -> None:
        """The best of the surplus go to every island or, where elites do not migrate, to the one that paid."""
        shared, groups = self.coordinator.exchange.elites, collections.defaultdict(list)
        for payer, rows, values in self.homecomers:
            groups[0 if shared else payer].append((rows, values))
        self.homecomers = []
        most = self.coordinator.exchange.migrants_for(self.task)
        for payer, parts in groups.items():
            rows, values = map(np.concatenate, zip(*parts, strict=True))
            self._migrate(self.lanes if shared else [self.lanes[payer]], rows, values, most)

    def _migrate(self, lanes: list[Lane], rows: np.ndarray, values: np.ndarray, most: int) -> None:
        best = finest(values, most, self.task)
        if len(best := best[values[best, VIOLATION] < np.inf]):
            for lane in lanes:
                lane.deliver(rows[best], values[best])
