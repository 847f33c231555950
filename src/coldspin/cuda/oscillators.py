"""Simulated bifurcation on the card."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..ising.continuous import Settings, drive_of
from ..replicas.base import Continuous, Replicas
from ..runtime.state import State
from .kernels.packed import THREADS
from .kernels.rules import Particles, read_positions, start_particles
from .replicas import CardReplicas
from .rows import drawn_key


class CardOscillators(Continuous):
    """The positions and velocities that `ising.continuous.Oscillators` describes."""

    cost = 2.0

    def __init__(self, replicas: Replicas, generator: np.random.Generator) -> None:
        assert isinstance(replicas, CardReplicas)
        self._replicas, card = replicas, replicas.card
        self._motion: Any = card.empty((replicas.blocks, replicas.n, 2, replicas.lanes), np.float32)
        given = replicas.live.packed, self._motion, Settings.start_spread, drawn_key(generator)
        start_particles(replicas.blocks, THREADS, 0, *given)
        self._particles = card.uploaded(Particles(self._motion, *drive_of(replicas.network)))

    def sweep(self, temperatures: Array) -> Array:
        return self._replicas.sweep(temperatures, self._particles)

    def means(self) -> Array:
        rows = self._replicas.live
        positions: Any = rows.card.empty(rows.shape, np.float32)
        rows.launch(read_positions, self._motion, positions)
        return positions.copy_to_host()

    def state(self) -> State:
        return {"_motion": self._motion.copy_to_host()}

    def restore(self, state: State) -> None:
        self._motion.copy_to_device(state["_motion"].reshape(self._motion.shape).copy())
