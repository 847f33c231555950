"""Fast stochastic search on Ising, QUBO and max-cut problems."""

from .equilibrium import (
    DensityOfStates,
    Distribution,
    LogPartition,
    Samples,
    density_of_states,
    distribution,
    log_partition,
    sample,
)
from .errors import ConvergenceWarning, Diverged, InputError, Interrupted
from .formats import read, read_state, write, write_result
from .problem import Constraint, Problem, one_hot
from .result import Result, Snapshot, Trace
from .schedule import Geometric, Linear, Tabulated
from .search import Annealing, Auto, Exhaustive, Genetic, Greedy, MeanField, solve

__version__ = "0.1.0"

__all__ = [
    "Annealing",
    "Auto",
    "Constraint",
    "ConvergenceWarning",
    "DensityOfStates",
    "Distribution",
    "Diverged",
    "Exhaustive",
    "Genetic",
    "Geometric",
    "Greedy",
    "InputError",
    "Interrupted",
    "Linear",
    "LogPartition",
    "MeanField",
    "Problem",
    "Result",
    "Samples",
    "Snapshot",
    "Tabulated",
    "Trace",
    "density_of_states",
    "distribution",
    "log_partition",
    "one_hot",
    "read",
    "read_state",
    "sample",
    "solve",
    "write",
    "write_result",
]
