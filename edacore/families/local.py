"""Discrete searches that improve one solution at a time, and the default ensemble for discrete spaces."""

from edacore.entry import Entry, discrete_only
from edacore.models.linkage_tree import LinkageTree
from edacore.models.probe import Probe
from edacore.search.base import Task

ENTRIES = [
    Entry("linkage-tree", "Unknown structure of any kind: the strongest single model.", LinkageTree, discrete_only),
    Entry("probe", "Objectives that are sums of small terms, or rank like one.", Probe, discrete_only),
]


def ensemble(task: Task) -> list[str]:
    return ["probe", "linkage-tree"]
