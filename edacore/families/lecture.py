"""The discrete estimation-of-distribution algorithms."""

from edacore.entry import Entry

ENTRIES: list[Entry] = []
