"""A distributed black-box optimizer: estimation-of-distribution islands that merge what they learn."""

from edacore.spaces import Binary, Choice, Integer, Real
from islands.api import load, maximize, minimize
from islands.command import Command
from islands.errors import Interrupted, ObjectiveError, SaveError
from islands.migration import Exchange
from islands.result import Result
from islands.settings import Island

__all__ = [
    "Binary",
    "Choice",
    "Command",
    "Exchange",
    "Integer",
    "Interrupted",
    "Island",
    "ObjectiveError",
    "Real",
    "Result",
    "SaveError",
    "load",
    "maximize",
    "minimize",
]
