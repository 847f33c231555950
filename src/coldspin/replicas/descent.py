"""Greedy descent of a few states of a pairwise network, with none of a set of replicas' set-up."""

import numpy as np

from ..arrays import Array
from ..kernels.sweeps.descent import descend
from ..kernels.terms.rows import Rows
from ..lowering.network import Network


def descended(network: Network, starts: Array, sweeps: int) -> tuple[Array, Array, Array]:
    """The states after some sweeps, their fields and their energies."""
    firsts, neighbours, weights, biases = network.rows
    rows = Rows(firsts, neighbours, weights.view(np.int32), biases.view(np.int32))
    states, fields = np.zeros(starts.shape, np.int8), np.empty(starts.shape, np.int64)
    fields[:], energies = biases, np.empty(len(starts), np.int64)
    starts = np.array(starts, np.int8, order="C")
    descend(rows, weights.itemsize == 8, starts, sweeps, states, fields, energies)
    return states, fields, energies
