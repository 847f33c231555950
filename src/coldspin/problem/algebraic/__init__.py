"""A model as solvers' files and dimod state it, the problem that it makes, and the way back."""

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
