"""The persistent chains of the free phase."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from ..replicas.resampling import copy_counts
from .arithmetic import logistic
from .inference import annealed
from .machine import Machine
from .modes import Modes, jump, jump_layers
from .sweeps import RandomKey, sweep
from .tuning import TUNING


@dataclass
class Chains:
    """Persistent chains. Each layer takes one chance to jump in `pauses`; `jumps` counts tries."""

    states: Array
    modes: Modes
    pauses: list[int] = field(default_factory=lambda: [1, 1])
    jumps: int = 0

    @classmethod
    def none(cls, n: int) -> "Chains":
        return cls(np.empty((0, n), np.float32), Modes.none(n))

    def anneal(self, machine: Machine, count: int, sweeps: int, key: RandomKey) -> None:
        """Start afresh, from annealed samples in proportion to their weights."""
        nothing = np.full((1, machine.wiring.n), np.nan, np.float32)
        values, logs = annealed(machine, nothing, count, sweeps, key)
        self.states = np.repeat(values, copy_counts(logs, count, key.generator()), axis=0)

    def due(self, machine: Machine, step: int, spacing: int) -> list[int]:
        """List the layers that jump in this step, with a chance in every `spacing`."""
        layers = range(len(jump_layers(machine)))
        return [layer for layer in layers if step % (spacing * self.pauses[layer]) == 0]

    def observe(self, machine: Machine, clamped: Array, key: RandomKey) -> None:
        """Bring the modes up to date for a jump."""
        self.modes.follow(machine, clamped)
        if self.jumps % TUNING.scout_steps == 0:
            self.modes.scout(machine, key)
        self.jumps += 1

    def move(self, machine: Machine, due: list[int], sweeps: int | None, key: RandomKey) -> Array:
        """Jump in the layers that are `due`, sweep, and return the values to learn from."""
        wiring, states = machine.wiring, self.states
        if 0 in due:
            self._jump(machine, 0, key.branch(1))
        if not wiring.layered:
            sweep(machine, states, np.ones(states.shape, bool), sweeps or TUNING.chain_sweeps, key)
            return states
        for number in range(sweeps or 1):
            fields = machine.fields(states, wiring.inputs)
            states[:, wiring.inputs] = key.draw(wiring.units, fields, 2 * number)
            if number == 0 and 1 in due:
                self._jump(machine, 1, key.branch(2))
            fields = machine.fields(states, wiring.hidden)
            states[:, wiring.hidden] = key.draw(
                wiring.units_of(wiring.hidden), fields, 2 * number + 1
            )
        softened = states.copy()
        softened[:, wiring.hidden] = logistic(fields)
        return softened

    def _jump(self, machine: Machine, number: int, key: RandomKey) -> None:
        accepted = jump(machine, self.modes, jump_layers(machine)[number], self.states, key)
        pause = self.pauses[number]
        pause = 4 * pause if accepted < TUNING.least_acceptance else pause // 2
        self.pauses[number] = min(max(pause, 1), TUNING.longest_pause)

    def have_jumped(self, machine: Machine) -> bool:
        """Tell whether the mixture is near enough to the machine for jumps to succeed."""
        return min(self.pauses[: len(jump_layers(machine))]) <= 4
