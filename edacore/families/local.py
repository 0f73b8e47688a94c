"""Discrete searches that improve one solution at a time."""

from edacore.entry import Entry

ENTRIES: list[Entry] = []
