"""Weighted samples of a whole machine, by anneals that start in each of its modes.

A layer or a softmax group moves at once here, which the general samplers cannot do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..arrays import LANES, Array
from ..equilibrium.starts import pooled_log_weights
from ..replicas.resampling import copy_counts
from .chains import Chains
from .inference import annealed
from .machine import Machine
from .modes import Modes, ProductMixture
from .sweeps import RandomKey
from .tuning import TUNING

_VALUES_AT_ONCE = 2**19


def weighed(
    machine: Machine, starts: ProductMixture, sweeps: int, key: RandomKey
) -> tuple[Array, Array]:
    """Return states, and log-weights [start, group] that add up to an estimate of Z."""
    nothing = np.full_like(starts.odds, np.nan)
    values, logs = annealed(machine, nothing, LANES, sweeps, key, starts.odds)
    cells = starts.joint_logs(values).argmax(axis=1).reshape(-1, LANES, 1)
    return values, pooled_log_weights(logs.reshape(cells.shape), cells)[..., 0]


@dataclass(frozen=True)
class Population:
    """Weighted states, one for each entry of `logs`, whose columns are independent."""

    states: Array
    logs: Array

    @classmethod
    def of(cls, machine: Machine, means: Array, size: float, key: RandomKey) -> "Population":
        """Anneal from these `means` until the effective `size` is reached, or the work is spent."""
        starts = ProductMixture(machine.wiring.units, means, np.ones(len(means)))
        cost, sweeps = len(means) * LANES * machine.wiring.sweep_cost, TUNING.population_sweeps
        left, rounds = TUNING.population_work, list[tuple[Array, Array]]()
        while True:
            values, logs = weighed(machine, starts, sweeps, key := key.branch(1))
            rounds.append((values.astype(bool).reshape(*logs.shape, -1), logs))
            states, logs = (np.concatenate(part, axis=1) for part in zip(*rounds, strict=True))
            found = cls(states.reshape(logs.size, -1), logs - np.log(len(rounds)))
            left -= sweeps * cost
            if found.size >= size or left < sweeps * cost:
                return found
            if found.size < TUNING.least_evenness * logs.size and left >= 4 * sweeps * cost:
                rounds, sweeps = [], 4 * sweeps

    @property
    def size(self) -> float:
        """The number of even samples that these are worth."""
        return float(1 / (softmax(self.logs) ** 2).sum())

    @property
    def log_partition(self) -> tuple[float, float]:
        """The estimate of ln Z, and its standard error."""
        shares = softmax(self.logs).sum(axis=0)
        error = shares.std(ddof=1) * len(shares) ** 0.5
        return float(np.logaddexp.reduce(self.logs, axis=None)), float(error)

    def draw(self, machine: Machine, modes: Modes, count: int, key: RandomKey) -> Array:
        """Draw states in proportion to their weights. Each then walks, so that copies part."""
        generator, size = key.generator(), max(_VALUES_AT_ONCE // machine.wiring.n, LANES)
        copies = copy_counts(self.logs.ravel(), count, generator)
        drawn = self.states[generator.permutation(np.repeat(np.arange(len(copies)), copies))]
        for first in range(0, count, size):
            chains = Chains(drawn[first : first + size].astype(np.float32), modes)
            for step in range(TUNING.parting_steps):
                due = chains.due(machine, step, TUNING.jump_spacing[0]) if len(modes.counts) else []
                chains.move(machine, due, None, key.branch(first).branch(step))
            drawn[first : first + size] = chains.states
        return drawn
