"""The islands and the coordinator as Ray actors."""

import contextlib
import os
import pickle
import sys
from typing import Any

import cloudpickle
import ray

from islands.archipelago import Archipelago
from islands.messages import Plan, Report
from islands.runtimes import local_ray
from islands.runtimes.base import Shift
from islands.runtimes.inline import one_blas_thread

ACTORS_PER_CORE = 4  # past this, islands share actors: each costs a process
SALVAGE_SECONDS = 1.0


# Messages travel as pickles of our own making, since Ray would hand arrays over read-only.
class IslandActor:
    def load(self, surroundings: tuple[list[str], str] | None, objective: bytes, islands: bytes) -> None:
        if surroundings:  # a reused Ray remembers the path and folder of its first day
            sys.path[:] = surroundings[0]
            os.chdir(surroundings[1])
        self.objective = pickle.loads(objective)
        self.islands = {island.index: island for island in pickle.loads(islands)}
        one_blas_thread()

    def work(self, message: bytes) -> bytes:
        shift = pickle.loads(message)
        return cloudpickle.dumps(shift.run(self.islands[shift.island], self.objective))


class CoordinatorActor:
    def load(self, coordinator: bytes) -> None:
        self.coordinator = pickle.loads(coordinator)
        one_blas_thread()

    def merge(self, reports: bytes) -> bytes:
        return cloudpickle.dumps(self.coordinator.merge(pickle.loads(reports)))


class RayRuntime:
    def __init__(self, archipelago: Archipelago, objective: bytes, workers: int | None) -> None:
        local_ray.ensure_started()
        cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        self.slots = workers or cores
        self.actors: list[Any] = []
        self.running: list[Any] = []
        count = min(len(archipelago.islands), max(ACTORS_PER_CORE * cores, self.slots))
        surroundings = (sys.path, os.getcwd()) if local_ray.is_ours() else None
        shipped = ray.put(objective)
        try:
            self.coordinator = self._spawn(CoordinatorActor)
            loads = [self.coordinator.load.remote(pickle.dumps(archipelago.coordinator))]
            self.hosts = [self._spawn(IslandActor) for _ in range(count)]
            for first, host in enumerate(self.hosts):
                loads.append(
                    host.load.remote(surroundings, shipped, cloudpickle.dumps(archipelago.islands[first::count]))
                )
            ray.get(loads)
        except BaseException:
            self.close()
            raise

    def _spawn(self, kind: type) -> Any:
        # An actor that reserved a core might wait for ever; `slots` limits the work instead.
        self.actors.append(ray.remote(kind).options(num_cpus=0, scheduling_strategy="SPREAD").remote())
        return self.actors[-1]

    def start(self, shift: Shift) -> None:
        self.running.append(self.hosts[shift.island % len(self.hosts)].work.remote(cloudpickle.dumps(shift)))

    def collect(self) -> Report:
        (done,), self.running = ray.wait(self.running)
        return pickle.loads(ray.get(done))

    def salvage(self) -> list[Report]:
        reports = []
        done, _ = ray.wait(self.running, num_returns=len(self.running), timeout=SALVAGE_SECONDS)
        for reference in done:
            with contextlib.suppress(ray.exceptions.RayError):
                reports.append(pickle.loads(ray.get(reference)))
        return reports

    def merge(self, reports: list[Report]) -> Plan:
        return pickle.loads(ray.get(self.coordinator.merge.remote(cloudpickle.dumps(reports))))

    def close(self) -> None:
        for actor in self.actors:
            ray.kill(actor)
