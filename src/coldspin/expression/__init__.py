"""Arrays of variables and expressions of them, which index and broadcast as NumPy's arrays do."""

from . import numpy_calls  # noqa: F401  (It registers NumPy's functions.)
from .counting import all_different
from .expression import Comparison, Expression, maximum, minimum
from .lookups import lookup
from .resources import cumulative, no_overlap
from .sequences import Sequences, sequences
from .variables import binary, categorical, continuous, integer, permutation, spin

__all__ = [
    "Comparison",
    "Expression",
    "Sequences",
    "all_different",
    "binary",
    "categorical",
    "continuous",
    "cumulative",
    "integer",
    "lookup",
    "maximum",
    "minimum",
    "no_overlap",
    "permutation",
    "sequences",
    "spin",
]
