"""Fast stochastic search on Ising, QUBO and max-cut problems."""

from .errors import InputError, Interrupted
from .formats import read
from .problem import Problem
from .result import Result, Snapshot, Trace
from .schedule import Geometric, Linear, Tabulated
from .search import Annealing, Exhaustive, Greedy, MeanField, solve

__version__ = "0.1.0"

__all__ = [
    "Annealing",
    "Exhaustive",
    "Geometric",
    "Greedy",
    "InputError",
    "Interrupted",
    "Linear",
    "MeanField",
    "Problem",
    "Result",
    "Snapshot",
    "Tabulated",
    "Trace",
    "read",
    "solve",
]
