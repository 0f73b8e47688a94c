"""Searches on real and mixed variables."""
