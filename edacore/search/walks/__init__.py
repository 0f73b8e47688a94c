"""Discrete searches that improve one solution at a time."""
