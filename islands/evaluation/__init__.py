"""Calling the user's function or program, and the record of what was paid for."""
