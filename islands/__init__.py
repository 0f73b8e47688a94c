"""A distributed black-box optimizer: estimation-of-distribution islands that merge what they learn."""

from edacore.spaces import Binary, Choice, Integer, Real

__all__ = ["Binary", "Choice", "Integer", "Real"]
