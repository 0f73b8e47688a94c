"""Models for real and mixed variables."""

from edacore.entry import Entry
from edacore.search.base import Task
from edacore.search.cma import Cma


def refuse_cma(task: Task) -> str | None:
    return "it serves one objective" if task.n_objectives > 1 else None


ENTRIES: list[Entry] = [Entry("cma", "Reals and integers that interact, smooth or rugged", Cma, refuse_cma)]


def ensemble(task: Task) -> list[str]:
    return ["cma"]
