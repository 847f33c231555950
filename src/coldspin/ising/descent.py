"""Greedy descent of a few states of a pairwise network, with none of a set of replicas' set-up."""

import numpy as np

from ..analysis.kernels.rows import Rows
from ..analysis.network import Network
from ..arrays import Array
from .kernels.descent import descend


def move(
    network: Network, starts: Array, sweeps: int, replicas: tuple[Array, Array, Array]
) -> None:
    """Take some states, with their fields and energies, to `starts` and then downhill."""
    (firsts, neighbours, weights, biases), (states, fields, energies) = network.rows, replicas
    rows = Rows(firsts, neighbours, weights.view(np.int32), biases.view(np.int32))
    starts = np.array(starts, np.int8, order="C")
    descend(rows, weights.itemsize == 8, starts, sweeps, states, fields.view(np.int32), energies)


def descended(network: Network, starts: Array, sweeps: int) -> tuple[Array, Array]:
    """Return the states after some sweeps, and the energy change of flipping each unit."""
    states, fields = np.zeros(starts.shape, np.int8), np.tile(network.rows.biases, (len(starts), 1))
    move(network, starts, sweeps, (states, fields, np.zeros(len(starts), np.int64)))
    fields *= 1 - 2 * states
    return states, fields
