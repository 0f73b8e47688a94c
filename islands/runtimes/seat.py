"""What runs inside the coordinator's actor. It never loads the objective, whose imports may take seconds."""

import pickle

import cloudpickle

from islands.archipelago.messages import Plan
from islands.runtimes.resident import Answering, Arrival


class Seat(Answering):
    def merge(self, arrival: Arrival | None, reports: bytes) -> Plan:
        self._admit(arrival)
        return self.coordinator.merge(pickle.loads(reports))

    def snapshot(self, arrival: Arrival | None) -> bytes:
        self._admit(arrival)
        return cloudpickle.dumps(self.coordinator)

    def _admit(self, arrival: Arrival | None) -> None:
        if arrival:
            self.coordinator = pickle.loads(arrival.snapshot)
            for reports in arrival.log:
                self.coordinator.merge(pickle.loads(reports))
