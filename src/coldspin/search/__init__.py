"""`solve`, and one module for each search method."""

from .annealing import Annealing
from .exhaustive import Exhaustive
from .greedy import Greedy
from .solve import METHODS, solve

__all__ = ["METHODS", "Annealing", "Exhaustive", "Greedy", "solve"]
