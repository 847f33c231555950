"""A pairwise network in which connected units that some states flip together become one."""

import numpy as np

from ..analysis.instance import Instance
from ..analysis.kernels.connections import find_blocks
from ..analysis.network import Network
from ..arrays import Array, pack
from ..problem.polynomial import Polynomial, Terms


class Contraction:
    def __init__(self, network: Network) -> None:
        starts, neighbours, weights, _ = network.rows
        owners = np.repeat(np.arange(network.n), np.diff(starts))
        once, self._network = owners < neighbours, network
        self._pairs = owners[once], neighbours[once].astype(np.intp)
        # Over spins, with a quarter of the quantum as the unit.
        self._couplings, self._fields = weights[once].astype(np.int64), network.centres

    def of(self, states: Array) -> tuple[Instance, Array]:
        """Contract the network by up to 64 states. Return the energy of flipping blocks of the
        first state, where a set bit is a flip, and the block of each unit."""
        network, (first, second) = self._network, self._pairs
        blocks, queue = np.full(network.n, -1), np.empty(network.n, np.int64)
        kinds = np.ascontiguousarray(pack(states ^ states[0])[0])
        count = find_blocks(network.rows.starts, network.rows.neighbours, kinds, blocks, queue)
        spins, across = 2 * states[0] - 1, np.flatnonzero(kinds[first] != kinds[second])
        first, second, scale = first[across], second[across], network.quantum / 4
        couplings = self._couplings[across] * (spins[first] * spins[second])
        pieces = (
            Terms(np.arange(count)[:, None], -scale * np.bincount(blocks, self._fields * spins)),
            Terms(np.stack([blocks[first], blocks[second]], axis=1), scale * couplings),
        )
        return Instance(Polynomial.collect(count, "spin", pieces)), blocks
