"""What a study sets out to run, as plain data."""

from dataclasses import dataclass
from typing import Any

from islands.storage.plain import number


@dataclass(frozen=True)
class Design:
    arms: dict[str, dict[str, Any]]  # definitions by name
    problems: dict[str, dict[str, Any]]
    seeds: list[int]
    pairs: list[list[str]]  # of arms, that are tested against each other
    ensembles: list[str]  # the arms that mix models, or have controls
    alpha: float

    def sign(self, problem: str) -> float:
        return -1.0 if self.problems[problem]["sense"] == "maximize" else 1.0

    def target(self, problem: str) -> float | None:
        return number(self.problems[problem]["settings"]["target"])

    def budget(self, problem: str) -> int:
        return self.problems[problem]["settings"]["max_evals"]

    def several(self, problem: str) -> bool:
        return self.problems[problem]["objectives"] > 1
