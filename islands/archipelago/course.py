"""Where a run stands. With the islands and the coordinator, this plain data is all that a checkpoint holds."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from edacore.archive import archive_for
from edacore.ranking import key
from edacore.spaces import Space
from islands.archipelago.island import LiveIsland
from islands.archipelago.ledger import Ledger
from islands.archipelago.messages import Plan, Report
from islands.evaluation.receipts import Receipt
from islands.result import Result


class Course:
    def __init__(self, ledger: Ledger, plan: Plan) -> None:
        self.ledger = ledger
        self.loose: list[list[Receipt]] = [[] for _ in ledger.reports]  # paid for, and not yet taken by the island
        self.budget = np.inf
        self.repeated = 0
        self.earlier: dict[str, list[Any]] = {}  # the history of a run whose inner state could not be used
        self.adopt(plan)

    def adopt(self, plan: Plan) -> None:
        """Open an epoch."""
        self.plan, self.closed = plan, False
        self.ledger.note_plan(plan)
        self.unsent = {order.island: order for order in plan.orders}
        self.opened_at = [report.evaluations for report in self.ledger.reports]
        self.set_budget(self.budget)

    def set_budget(self, budget: float) -> None:
        """The budget cuts the grants in island order, so that a shorter run is a prefix of a longer one."""
        self.budget, self.limits, left = budget, {}, budget - sum(self.opened_at)
        for order in self.plan.orders:
            allowed = int(min(order.grant, left))
            self.limits[order.island], left = self.opened_at[order.island] + allowed, left - allowed
        self.open = {island: None for island in self.limits if self.remaining(island)}  # an ordered set

    def aim(self, islands: list[LiveIsland], target: tuple[float, float]) -> None:
        """A target only stops islands, so a resumed run may have another."""
        for island, report in zip(islands, self.ledger.reports, strict=True):
            if island.target != target:
                island.target = target
                island.met_target = len(island.archive.values) > 0 and key(island.archive.values[0]) <= target
                report.reached = island.met_target

    def remaining(self, island: int) -> int:
        report = self.ledger.reports[island]
        return 0 if report.finished else max(self.limits[island] - report.evaluations, 0)

    def note(self, report: Report) -> None:
        island = report.island
        self.ledger.note(report)
        self.unsent.pop(island, None)
        self.loose[island] = [receipt for receipt in self.loose[island] if receipt.end > report.evaluations]
        if not self.remaining(island):
            self.open.pop(island, None)

    def close_epoch(self) -> None:
        """Once, and only if every grant was spent."""
        reports = self.ledger.reports
        spent = all(reports[o.island].evaluations == self.opened_at[o.island] + o.grant for o in self.plan.orders)
        if spent and not self.closed:
            self.closed = True
            self.ledger.close_epoch()

    def reports(self) -> list[Report]:
        return [self.ledger.reports[order.island] for order in self.plan.orders]

    def with_loose(self) -> Ledger:
        """The ledger as if the islands had taken all that is paid for."""
        if not any(self.loose):
            return self.ledger
        ledger = copy.copy(self.ledger)
        ledger.reports, ledger.faults = list(ledger.reports), [list(faults) for faults in ledger.faults]
        for island, limit in self.limits.items():
            report, best = replace(ledger.reports[island], faults=[]), archive_for(ledger.task)
            best.add(report.rows, report.values)
            taken = report.evaluations
            for receipt in self.loose[island]:
                if receipt.rows is not None and taken <= receipt.first and receipt.end <= limit:
                    outcome = receipt.outcome(receipt.first, receipt.rows)
                    best.add(receipt.rows, outcome.values)
                    report.evaluations += len(outcome.values)
                    report.failed += len(outcome.faults)
                    report.faults += outcome.faults
            ledger.note(replace(report, rows=best.rows, values=best.values))
        return ledger

    def result(self, space: Space, message: str) -> Result:
        result = replace(self.with_loose().result(space, message), repeated=self.repeated)
        if not self.earlier:
            return result
        blank = [np.nan] * len(self.earlier["nfev"])
        history = {name: [*self.earlier.get(name, blank), *column] for name, column in result.history.items()}
        return replace(result, history=history)
