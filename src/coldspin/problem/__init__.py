"""Problems: immutable values, checked once at construction."""

from .problem import Problem

__all__ = ["Problem"]
