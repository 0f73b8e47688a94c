"""Searches that spread along a front."""
