"""The islands and the coordinator in Ray actors.

A cheap objective is called inside its island's actor, with idle actors of its node as helpers, or with a timeout by the
helpers alone. A costly one fans out. The choice reads the clock, and changes nothing but the speed.
"""

import collections
import contextlib
import functools
import math
import os
import time
from collections.abc import Callable
from typing import Any

import cloudpickle

from islands.archipelago.assembly import Archipelago
from islands.archipelago.coordinator import Coordinator
from islands.archipelago.island import LiveIsland
from islands.archipelago.messages import Plan, Report
from islands.archipelago.shifts import LONGEST_SHIFT, Shift
from islands.driving.driver import Driver
from islands.evaluation.command import Command
from islands.evaluation.objective import Objective
from islands.runtimes import cluster, local_ray, tenants
from islands.runtimes.crew import TRIP_SECONDS
from islands.runtimes.fan_out import COSTLY, FanOut
from islands.runtimes.notices import Notices
from islands.runtimes.resident import Arrival, Worked
from islands.runtimes.shipping import Parcel
from islands.runtimes.tenants import Tenant
from islands.runtimes.workers import COORDINATOR, EVALUATOR, ISLAND, Call, Loss, Worker, Workers

POLL_SECONDS = 0.1
GRACE_SECONDS = 1.0  # for the calls under way, after an interrupt or a fatal fault
WORTH_AN_ACTOR = 0.5  # seconds that the run must have lasted
SHAREABLE = 0.00005  # seconds of one evaluation
SHORTEST_SHIFT = 0.002  # seconds


class RayRuntime:
    def __init__(self, archipelago: Archipelago, objective: Objective, shipped: bytes, driver: Driver) -> None:
        self.driver, self.objective, settings = driver, objective, driver.settings
        self.islands = [Tenant.of(island) for island in archipelago.islands]
        self.coordinator = Tenant.of(archipelago.coordinator)
        self.careful = False  # an island's actor was lost in this epoch, perhaps to one of its points
        self.batches: dict[int, float] = {}  # rows in each island's recent batches
        self.ends: dict[Worker, float] = {}  # when each working actor should be through with the epoch
        with contextlib.ExitStack() as stack:
            stack.enter_context(cluster.connected(settings.address))
            driver.interrupts.renew()
            private, parcel = local_ray.is_ours(), Parcel(shipped, os.getcwd())
            if not private:
                parcel.add_files(objective)
            elif isinstance(objective.function, Command):
                objective.function.check_program()
            # On a cluster that others share, a call reserves its core; alone, `workers` may outnumber the cores.
            self.census = cluster.Census({"CPU": 0 if private else 1, **(settings.resources or {})})
            self.workers = stack.enter_context(contextlib.closing(Workers(parcel, self.census)))
            self.fan = FanOut(driver, objective, self.workers)
            self.notices = Notices(settings, self.census, self.workers)
            self._until(self.notices.request_can_be_met, interruptible=True)
            self._until(self._housed, interruptible=True)
            self.began = time.monotonic()
            self.stack = stack.pop_all()

    def work(self, driver: Driver) -> None:
        self.careful, give_up = False, math.inf
        while True:
            if not driver.stopping:
                self._dispatch()
            if not self.workers.calls and (driver.stopping or not driver.course.open):
                return
            if driver.urgent and (give_up := min(give_up, time.monotonic() + GRACE_SECONDS)) <= time.monotonic():
                return
            self._wait()

    def merge(self, reports: list[Report]) -> Plan:
        message = cloudpickle.dumps(reports)
        plan = self._ask_coordinator("merge", message)
        self.coordinator.log.append(message)
        return plan

    def secure(self) -> None:
        stale = set(range(len(self.islands)))

        def keep(numbers: list[int], snapshots: list[bytes]) -> None:
            for number, snapshot in zip(numbers, snapshots, strict=True):
                self.islands[number].secure(snapshot)
                stale.discard(number)

        def secured() -> bool:
            self._house()
            for host, numbers in self._by_host(range(len(self.islands))).items():
                if host.idle and stale.intersection(numbers):
                    call = Call([host], functools.partial(keep, numbers), lambda _: None)
                    self.workers.call(call, "snapshots", self._arrivals(numbers), numbers)
            return not stale and not self.workers.calls

        self._until(secured)
        self.coordinator.secure(self._ask_coordinator("snapshot"))
        tenants.balance(self.islands, self.workers)

    def state(self) -> tuple[list[LiveIsland], Coordinator]:
        return [tenant.copy() for tenant in self.islands], self.coordinator.copy()

    def close(self) -> None:
        self.stack.close()

    @property
    def slots(self) -> int:
        """Calls of the objective at once."""
        workers, room = self.driver.settings.workers, max(self.census.room, 1)
        if not self.workers.private:
            return min(workers or room, room)
        return workers or min(room, sum(self.census.cores.values()))

    @property
    def guarded(self) -> bool:
        """Whether the objective must stay out of the islands' actors."""
        settings = self.driver.settings
        return bool(settings.timeout or settings.resources or self.careful or not self.census.cores)

    @property
    def watchable(self) -> bool:
        """Whether an island can keep the timeout of its helpers. A command keeps its own."""
        settings = self.driver.settings
        plain = not (settings.resources or settings.vectorized or isinstance(self.objective.function, Command))
        return self.workers.private and plain and not self.careful and (settings.timeout or 0) > LONGEST_SHIFT

    def _wait(self) -> None:
        if self.workers.calls or self.workers.starts:
            self.workers.wait(POLL_SECONDS)
        else:
            time.sleep(POLL_SECONDS)
        if not self.workers.private and not self.driver.urgent:  # the signal may have ended Ray's head too
            self.census.refresh()
            self.notices.watch_waiting()
        self.driver.tick()

    def _until(self, condition: Callable[[], object], interruptible: bool = False) -> None:
        give_up = math.inf
        while not condition():
            if self.driver.interrupts.heard:
                give_up = min(give_up, time.monotonic() + (0 if interruptible else GRACE_SECONDS))
            if time.monotonic() >= give_up:
                raise KeyboardInterrupt
            self._wait()

    def _house(self) -> None:
        """More island actors than cores would only cost their start, so then islands share."""
        cores = max(sum(self.census.cores.values()), 1)
        tenants.house(self.islands, self.workers, min(len(self.islands), cores, self.driver.settings.workers or cores))
        if self.coordinator.homeless:
            self.coordinator.move(self.workers.spawn(COORDINATOR))

    def _housed(self) -> bool:
        self._house()
        if self.guarded:
            self._hire(1)
        return all(host.ready for host in self.workers.of[ISLAND])

    def _ask_coordinator(self, method: str, *arguments: Any) -> Any:
        answers: list[Any] = []

        def answered() -> bool:
            self._house()
            home = self.coordinator.home
            if home and home.idle and not answers:
                call = Call([home], answers.append, lambda _: None)
                self.workers.call(call, method, self.coordinator.arrival(), *arguments)
            return bool(answers)

        self._until(answered)
        return answers[0]

    def _by_host(self, numbers: Any) -> dict[Worker, list[int]]:
        groups: dict[Any, list[int]] = collections.defaultdict(list)
        for number in numbers:
            groups[self.islands[number].home].append(number)
        return groups

    def _arrivals(self, numbers: list[int]) -> dict[int, Arrival]:
        return {number: arrival for number in numbers if (arrival := self.islands[number].arrival())}

    def _hire(self, count: int) -> None:
        for _ in range(count - len(self.workers.of[EVALUATOR])):
            self.workers.spawn(EVALUATOR)

    def _dispatch(self) -> None:
        self._house()
        cost = self.fan.cost.each
        fanning = (self.guarded and not self.watchable) or cost is None or cost >= COSTLY or self._outgrows_a_node(cost)
        if not fanning:
            self.fan.queues.clear()
        due = self._by_host(number for number in self.driver.course.open if not self.fan.occupies(number))
        if fanning:
            self._fan_out(due, cost)
        else:
            assert cost
            (self._work_watched if self.guarded else self._work_in_place)(due, cost)
        self.notices.watch_width(self.slots, cost, self.fan.demand() if fanning else sum(self.batches.values()))

    def _outgrows_a_node(self, cost: float) -> bool:
        """Whether some island's batch would keep the cores of its node busy for longer than a fan-out takes."""
        cores = self.census.cores.values()
        rows = max([*self.batches.values(), 0])
        return len(cores) > 1 and not self.objective.vectorized and rows * cost > 2 * COSTLY * max(cores)

    def _fan_out(self, due: dict[Worker, list[int]], cost: float | None) -> None:
        for host, numbers in due.items():
            if host.idle:
                self._start([host], numbers, 0, "step")
        hosts, evaluators = self.workers.of[ISLAND], self.workers.of[EVALUATOR]
        # On a cluster, actors beyond its room wait their turn, which is what makes an autoscaler add nodes.
        wanted = min(self.fan.demand(), self.driver.settings.workers or self.slots)
        if self.guarded or cost is not None:
            self._hire(wanted)
        elif time.monotonic() > self.began + WORTH_AN_ACTOR:
            self._hire(wanted - len(hosts))
        # An actor that evaluates keeps its islands waiting, so they stand in only at the start.
        stand_in = not self.guarded and (cost is None or not any(worker.ready for worker in evaluators))
        self.fan.dispatch([worker for worker in evaluators + (hosts if stand_in else []) if worker.idle], self.slots)

    def _work_in_place(self, due: dict[Worker, list[int]], cost: float) -> None:
        free, now = self.slots - self.workers.evaluating, time.monotonic()
        crews = {host: [host] for host in [host for host in due if host.idle][: max(free, 0)]}
        loads = {host: cost * sum(map(self.driver.course.remaining, due[host])) for host in crews}
        seconds = min(LONGEST_SHIFT, self.driver.time_left())
        if crews and cost >= SHAREABLE and not self.objective.vectorized:
            hosts = self.workers.of[ISLAND]
            if now > self.began + WORTH_AN_ACTOR:
                self._hire(self._useful_workers(cost) - len(hosts))
            spare = [worker for worker in self.workers.of[EVALUATOR] + hosts if worker.idle and worker not in due]
            for worker in spare[: free - len(crews)]:
                if near := [crew for host, crew in crews.items() if host.node == worker.node]:
                    max(near, key=lambda crew: loads[crew[0]] / len(crew)).append(worker)
            self.ends |= {host: now + loads[host] / len(crew) for host, crew in crews.items()}
            # Shifts end when the first actor runs out of work, so that it can be lent at once.
            if others := [self.ends[host] for host in due if host in self.ends and len(due) > 1]:
                seconds = min(seconds, 1.1 * max(min(others) - now, 0) + SHORTEST_SHIFT)
        for host, crew in crews.items():
            due[host].sort(key=lambda number: self.batches.get(number, 0))  # helpers come late, and need wide batches
            self._start_work(crew, due[host], seconds, cost)

    def _work_watched(self, due: dict[Worker, list[int]], cost: float) -> None:
        self._hire(max(self._useful_workers(cost), 1))
        idle = [worker for worker in self.workers.of[EVALUATOR] if worker.idle]
        hosts = [host for host in due if host.idle][: len(idle)]
        for at, host in enumerate(hosts):
            self._start_work(
                [host, *idle[at :: len(hosts)]], due[host], min(LONGEST_SHIFT, self.driver.time_left()), cost
            )

    def _useful_workers(self, cost: float) -> int:
        return min(int(sum(min(rows, rows * cost / TRIP_SECONDS / 4) for rows in self.batches.values())), self.slots)

    def _start_work(self, crew: list[Worker], numbers: list[int], seconds: float, cost: float) -> None:
        settings = self.driver.settings
        self._start(crew, numbers, 1, "work", seconds, cost, settings.keep_evaluations, settings.timeout)

    def _start(self, crew: list[Worker], numbers: list[int], rows: int, method: str, *arguments: Any) -> None:
        todo = [self.driver.shift(number) for number in numbers]
        call = Call(crew, functools.partial(self._worked, crew, todo), self._lost, rows)
        self.workers.call(call, method, self._arrivals(numbers), todo, *arguments)

    def _worked(self, crew: list[Worker], todo: list[Shift], answers: list[Worked]) -> None:
        host, *helpers = crew
        self.workers.drop([helpers[number] for number in answers[-1].hung])
        self.ends.pop(host, None)
        for shift, worked in zip(todo, answers, strict=False):
            done = worked.done
            self.islands[shift.island].note(shift, done, worked.seconds)
            self.driver.note(done)
            if worked.rows:
                self.fan.cost.note(host, worked.paying, worked.rows)
                self.batches[shift.island] = worked.rows / worked.calls
            if done.wanted is not None and len(done.wanted):
                self.batches[shift.island] = (self.batches.get(shift.island, 0) + len(done.wanted)) / 2
                self.fan.want(shift.island, done.report.evaluations, done.wanted)

    def _lost(self, loss: Loss) -> None:
        self.driver.course.repeated += loss.calls
        self.careful |= loss.calls > 0 and loss.cause == "crash"
