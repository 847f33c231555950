"""Lanes of a sparse problem whose weights are a few steps each, as in a cut or a lattice."""

import math
from typing import Any

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..replicas.base import Setup
from ..replicas.kernels.team import Tiling
from .classes import Colouring, cut
from .kernels.counts import MOST_GROUPS
from .kernels.slots import GROUP, Slots, fill_slots
from .lanes import LaneReplicas


class Settings:
    # A smaller problem would gain milliseconds, and take a second longer to compile.
    least_units = 512


class CountReplicas(LaneReplicas):
    def _colour(self, network: Network) -> Colouring:
        return Colouring.of(network, network.reach % network.spin_step > 0)

    def _lay_out(self) -> tuple[Any, Tiling, Any]:
        network, step = self.network, self._setup.network.spin_step
        firsts, classes = cut(self.colouring.classes, GROUP)
        tiles, phases = cut(classes if self.colouring.is_shared else classes[[0, -1]], MOST_GROUPS)
        pairs = -(-np.maximum.reduceat(network.reach, firsts[:-1]).clip(1) // step)
        starts = np.concatenate([[0], np.cumsum(pairs)]) * 2 * GROUP
        slots = Slots(
            step=step,
            firsts=firsts,
            odd=network.reach[firsts[:-1]] % step > 0,
            starts=starts,
            neighbours=np.empty(starts[-1], np.uint32),
            signs=np.empty(starts[-1], np.int8),
            tiles=tiles,
            depths=np.frexp(np.maximum.reduceat(pairs, tiles[:-1]) >> 3)[1].astype(np.int64),
        )
        fill_slots(network.rows, network.centres, slots)
        return network.rows, Tiling(firsts[tiles], phases), slots

    @classmethod
    def _block_seconds(cls, setup: Setup) -> float:
        network = setup.network
        is_metropolis = setup.purpose == "search" and not setup.moves.gibbs
        fits = network.is_plain and network.max_reach < 2**15 and network.n >= Settings.least_units
        if not (is_metropolis and fits and network.step):
            return math.inf
        return costs.count_sweep(network.n, 2 * int(network.reach.sum()) // network.spin_step)
