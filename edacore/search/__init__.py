"""Searches: the loops that propose rows and learn from their values."""
