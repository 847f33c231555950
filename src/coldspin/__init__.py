"""Fast stochastic search on Ising, QUBO and max-cut problems."""

from .equilibrium import (
    DensityOfStates,
    Distribution,
    Estimate,
    LogPartition,
    Marginals,
    Samples,
    density_of_states,
    distribution,
    log_partition,
    marginals,
    sample,
)
from .errors import ConvergenceWarning, Diverged, InputError, Interrupted
from .expression import (
    Comparison,
    Expression,
    all_different,
    binary,
    categorical,
    integer,
    lookup,
    maximum,
    minimum,
    permutation,
    spin,
)
from .formats import read, read_state, write, write_result
from .problem import Constraint, Problem, one_hot
from .result import Evaluations, Result, Snapshot, Trace
from .schedule import Geometric, Linear, Tabulated
from .search import Annealing, Auto, Exhaustive, Genetic, Greedy, MeanField, Surrogate, solve

__version__ = "0.3.0"

__all__ = [
    "Annealing",
    "Auto",
    "Comparison",
    "Constraint",
    "ConvergenceWarning",
    "DensityOfStates",
    "Distribution",
    "Diverged",
    "Estimate",
    "Evaluations",
    "Exhaustive",
    "Expression",
    "Genetic",
    "Geometric",
    "Greedy",
    "InputError",
    "Interrupted",
    "Linear",
    "LogPartition",
    "Marginals",
    "MeanField",
    "Problem",
    "Result",
    "Samples",
    "Snapshot",
    "Surrogate",
    "Tabulated",
    "Trace",
    "all_different",
    "binary",
    "categorical",
    "density_of_states",
    "distribution",
    "integer",
    "log_partition",
    "lookup",
    "marginals",
    "maximum",
    "minimum",
    "one_hot",
    "permutation",
    "read",
    "read_state",
    "sample",
    "solve",
    "spin",
    "write",
    "write_result",
]
