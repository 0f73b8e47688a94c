"""The mathematics of eda-islands: spaces, models and searches. It knows nothing of Ray or of islands."""

from edacore.fitting import fit, register
from edacore.learning import Model, Selection

__all__ = ["Model", "Selection", "fit", "register"]
