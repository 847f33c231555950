"""Problems: immutable values, checked once at construction."""

from .constraints import Constraint, one_hot
from .problem import Problem

__all__ = ["Constraint", "Problem", "one_hot"]
