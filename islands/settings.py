"""The arguments of a run, checked before anything starts."""

import dataclasses
import math
import numbers
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from edacore.names import check_name, whole_number
from islands.migration import Exchange

MAX_ISLANDS = 4096
MAX_WIDTH = 2**20


@dataclass(init=False)
class Island:
    """An island's model and the model's options, such as `Island("comit", population=500)`."""

    name: str
    options: dict[str, Any]

    def __init__(self, name: str, **options: Any) -> None:
        self.name, self.options = name, options


@dataclass(kw_only=True)
class Settings:
    """The keyword arguments of `minimize` and `maximize`; docs/reference.md describes each."""

    max_evals: int | None = None
    max_time: float | None = None
    target: float | None = None
    seed: int | None = None
    models: Sequence[str | Island] | None = None
    n_islands: int | None = None
    exchange: str | Exchange = "both"
    width: int = 1
    allocation: str | None = None
    linkage: Sequence[Sequence[int | str]] | None = None
    n_objectives: int = 1
    n_constraints: int = 0
    vectorized: bool = False
    x0: Any = None
    backend: str = "ray"
    workers: int | None = None
    on_error: str = "raise"
    callback: Callable[[Any], Any] | None = None
    progress: bool | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Settings":
        """From keywords, where None stands for the default."""
        for name in given:
            check_name("argument", name, (field.name for field in dataclasses.fields(cls)))
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        self._check_numbers()
        if isinstance(self.models, str | Island):
            self.models = [self.models]
        if self.models is not None and not (isinstance(self.models, Sequence) and self.models):
            raise ValueError(f"models must be a list of one or more names or Islands, not {self.models!r}")
        self.exchange = Exchange.of(self.exchange)
        if self.allocation is None:
            self.allocation = "adaptive" if self.models is None else "equal"
        check_name("allocation", self.allocation, ("equal", "adaptive"))
        check_name("backend", self.backend, ("ray", "inline"))
        check_name("on_error", self.on_error, ("raise", "skip"))
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be callable, not {self.callback!r}")
        if self.target is not None and self.n_objectives > 1:
            raise ValueError("target needs one objective; stop a run on several with max_evals or max_time")

    def _check_numbers(self) -> None:
        ranges = {
            "max_evals": (1, 2**62),
            "seed": (0, math.inf),
            "n_islands": (1, MAX_ISLANDS),
            "width": (1, MAX_WIDTH),
            "n_objectives": (1, 1000),
            "n_constraints": (0, 100_000),
            "workers": (1, MAX_WIDTH),
        }
        for name, (least, most) in ranges.items():
            if getattr(self, name) is not None:
                setattr(self, name, whole_number(name, getattr(self, name), least, most))
        for name in ("max_time", "target"):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, numbers.Real) or math.isnan(value)):
                raise ValueError(f"{name} must be a number, not {value!r}")
        if self.max_time is not None and self.max_time <= 0:
            raise ValueError(f"max_time must be a positive number of seconds, not {self.max_time!r}")

    def fix_seed(self) -> int:
        if self.seed is None:
            self.seed = secrets.randbits(32)
        return self.seed
