"""The arguments of a run, checked before anything starts."""

import dataclasses
import math
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edacore.names import as_float, check_flag, check_name, whole_number
from islands.exchange import Exchange

MAX_ISLANDS = 4096
MAX_WIDTH = 2**20
# These do not steer the search, so a resumed run may change them.
FREE = frozenset(
    {"max_evals", "max_time", "target", "callback", "progress", "timeout", "on_error"}
    | {"backend", "workers", "address", "resources", "run_dir", "keep_evaluations", "resume"}
)


@dataclass(init=False)
class Island:
    """An island's model and the model's options, such as `Island("comit", population=500)`."""

    name: str
    options: dict[str, Any]

    def __init__(self, /, name: str, **options: Any) -> None:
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
    address: str | None = None
    resources: Mapping[str, float] | None = None
    run_dir: str | os.PathLike[str] | None = None
    keep_evaluations: bool = False
    resume: str = "auto"
    timeout: float | None = None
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
        self._check_ray()
        self._check_saving()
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
        for name in ("vectorized", "keep_evaluations", "progress"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))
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
        for name in ("max_time", "timeout", "target"):
            if (value := getattr(self, name)) is None:
                continue
            if math.isnan(number := as_float(value)):
                raise ValueError(f"{name} must be a number, not {value!r}")
            if number <= 0 and name != "target":
                raise ValueError(f"{name} must be a positive number of seconds, not {value!r}")
            setattr(self, name, number)
        if self.timeout == math.inf:
            self.timeout = None

    def _check_ray(self) -> None:
        for name in ("address", "resources"):
            if getattr(self, name) and self.backend == "inline":
                raise ValueError(f'{name} needs Ray, and backend is "inline"')
        if self.address is not None and not (isinstance(self.address, str) and self.address.strip()):
            raise ValueError(f'address must be "auto" or "host:port", not {self.address!r}')
        if not isinstance(self.resources, Mapping | None):
            raise ValueError(f'resources must be a dict such as {{"GPU": 1}}, not {self.resources!r}')
        for name, amount in (self.resources or {}).items():
            if not (isinstance(name, str) and 0 <= as_float(amount) < math.inf):
                raise ValueError(f"resources must give each name an amount of 0 or more, not {name!r}: {amount!r}")
            if float(amount) > 1 and float(amount) % 1:
                raise ValueError(f"resources: Ray takes only whole amounts above 1, not {name!r}: {amount!r}")

    def _check_saving(self) -> None:
        check_name("resume", self.resume, ("auto", "force"))
        if not isinstance(self.run_dir, str | os.PathLike | None) or self.run_dir == "":
            raise ValueError(f"run_dir must be the path of a folder, not {self.run_dir!r}")
        if self.keep_evaluations and self.run_dir is None:
            raise ValueError("keep_evaluations needs a run_dir to keep them in")

    @property
    def folder(self) -> Path | None:
        """Absolute, since the objective may change the working folder."""
        return None if self.run_dir is None else Path(self.run_dir).expanduser().absolute()

    def fix_seed(self) -> int:
        if self.seed is None:
            self.seed = secrets.randbits(32)
        return self.seed
