"""Studies: configurations ("arms") by problems by seeds, at equal budgets and with paired seeds."""

from islands.studies.comparing import compare
from islands.studies.study import Study

__all__ = ["Study", "compare"]
