"""`solve`, and one module for each search method."""

from .methods.annealing import Annealing
from .methods.auto import Auto
from .methods.exhaustive import Exhaustive
from .methods.genetic import Genetic
from .methods.greedy import Greedy
from .methods.mean_field import MeanField
from .methods.surrogate import Surrogate
from .solve import METHODS, solve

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
