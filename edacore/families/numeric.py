"""Models for real and mixed variables."""

from edacore.entry import Entry

ENTRIES: list[Entry] = []
