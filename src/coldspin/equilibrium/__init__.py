"""The Boltzmann distribution: exact figures, samples and the partition function."""

from .density import DensityOfStates, density_of_states
from .distribution import Distribution, distribution
from .marginal import Marginals, marginals
from .partition import LogPartition, log_partition
from .sampling import Samples, sample
from .stops import Estimate

__all__ = [
    "DensityOfStates",
    "Distribution",
    "Estimate",
    "LogPartition",
    "Marginals",
    "Samples",
    "density_of_states",
    "distribution",
    "log_partition",
    "marginals",
    "sample",
]
