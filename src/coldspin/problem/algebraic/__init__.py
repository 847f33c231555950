"""Algebraic models, as solvers' files and dimod state them, and conversions from and to them."""

from .building import as_problem, distinct
from .model import Extremum, Model, Number, OrderedSet, Row, Sum, exact, plain
from .stating import as_model

__all__ = [
    "Extremum",
    "Model",
    "Number",
    "OrderedSet",
    "Row",
    "Sum",
    "as_model",
    "as_problem",
    "distinct",
    "exact",
    "plain",
]
