"""The Boltzmann distribution: exact figures, samples and the partition function."""

from .density import DensityOfStates, density_of_states
from .distribution import Distribution, distribution
from .partition import LogPartition, log_partition
from .sampling import Samples, sample

__all__ = [
    "DensityOfStates",
    "Distribution",
    "LogPartition",
    "Samples",
    "density_of_states",
    "distribution",
    "log_partition",
    "sample",
]
