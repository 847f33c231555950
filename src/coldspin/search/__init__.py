"""`solve`, and one module for each search method."""

from .annealing import Annealing
from .auto import Auto
from .exhaustive import Exhaustive
from .genetic import Genetic
from .greedy import Greedy
from .mean_field import MeanField
from .solve import METHODS, solve
from .surrogate import Surrogate

__all__ = [
    "METHODS",
    "Annealing",
    "Auto",
    "Exhaustive",
    "Genetic",
    "Greedy",
    "MeanField",
    "Surrogate",
    "solve",
]
