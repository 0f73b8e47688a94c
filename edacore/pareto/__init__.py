"""Fronts: keeping one, choosing points that stand for it, and measuring it."""
