"""`solve`, and one module for each search method."""

from .annealing import Annealing
from .exhaustive import Exhaustive
from .greedy import Greedy
from .mean_field import MeanField
from .solve import METHODS, solve

__all__ = ["METHODS", "Annealing", "Exhaustive", "Greedy", "MeanField", "solve"]
