"""What the catalogue holds about a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edacore.search.base import Search, Task


@dataclass(frozen=True)
class Entry:
    """One name may have several entries, for different kinds of task; the first that does not refuse is used."""

    name: str
    use: str  # when to use it, in a line
    build: Callable[..., Search]  # (task, rng, **options); quick, calls no kernel, raises ValueError on a bad option
    refuse: Callable[[Task], str | None]  # why it cannot serve a task, such as "it needs discrete variables"
    learner: Callable[..., Any] | None = None  # what `edacore.fit` calls


def discrete_only(task: Task, max_variables: int = 10_000) -> str | None:
    if task.n_objectives > 1:
        return "it serves one objective"
    if not task.domain.discrete:
        return "it needs discrete variables of at most 256 values"
    if task.domain.n > max_variables:
        return f"it holds at most {max_variables:,} variables"
    return None
