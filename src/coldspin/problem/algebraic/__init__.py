"""Algebraic models, as solvers' files and dimod state them, and conversions from and to them."""

from .building import distinct
from .model import Extremum, Model, Number, OrderedSet, Row, Sum, exact, plain

__all__ = ["Extremum", "Model", "Number", "OrderedSet", "Row", "Sum", "distinct", "exact", "plain"]
