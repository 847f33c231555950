"""The step from the contrast between the phases to a change in the parameters."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .arithmetic import product
from .kernels.descent import Pace, climb
from .machine import Machine
from .phases import Contrast
from .tuning import TUNING


@dataclass(frozen=True)
class Optimizer:
    """A rule for steps. "plain" is the textbook's. "centred" measures each unit from its mean, so
    that weights need not do the work of biases. "adaptive" does that too, and scales each step.

    `momentum` is for classifiers. Weights and persistent chains would chase each other with it.
    The plain rule is over `spins` if the data are. `l1` is always in spin units. With the
    `widths` of the columns, the decay is a group lasso, which switches idle columns off.
    """

    kind: str
    decay: float
    l1: float = 0.0
    spins: bool = False
    momentum: float = 0.0
    widths: Array | None = None

    def step(
        self,
        machine: Machine,
        contrast: Contrast,
        memory: tuple[Array, Array],
        number: int,
        rate: float,
    ) -> None:
        """Update the machine. `memory` has the slopes' mean squares and the last steps: of the
        weights, and then of the biases."""
        (values, weights, _), wiring = contrast.mixture, machine.wiring
        centres, rows = machine.centres, len(machine.weights)
        centres += TUNING.centre_share * (
            contrast.clamped_means.clip(TUNING.rarest, 1 - TUNING.rarest) - centres
        )
        # A spin is twice a bit's distance from 1/2, and a weight between bits is four couplings.
        scale = 4 if self.kind == "plain" and self.spins else 1
        if self.kind == "plain":
            centres = np.full_like(centres, self.spins / 2)
        later = values[:, wiring.offset :] - centres[wiring.offset :]
        later *= weights[:, None]
        slopes = product(values[:, :rows].T, later)
        if self.widths is not None:
            own = machine.weights[wiring.inputs]
            slopes[wiring.inputs] -= self.decay * (_factors(own, self.widths) - 1)[:, None] * own
        if self.l1:
            slopes -= np.float32(self.l1 / 4) * np.sign(machine.weights)
        pace = self.pace(number + 1, rate * scale**2, self.decay / scale**2)
        size = machine.weights.size
        squares, last = (each[:size].reshape(machine.weights.shape) for each in memory)
        climb(machine.weights, wiring.links, slopes, centres, later.sum(0), squares, last, pace)
        machine.keep_fields_at(centres, slopes)
        zeros, pace = np.zeros(wiring.n, np.float32), self.pace(number + 1, rate * scale, 0)
        biases = machine.biases[None], np.ones((1, wiring.n), bool), (weights @ values)[None]
        squares, last = (each[None, size:] for each in memory)
        climb(*biases, zeros, zeros, squares, last, pace)

    def pace(self, count: int, rate: float, decay: float) -> Pace:
        share = TUNING.square_share / (1 - (1 - TUNING.square_share) ** count)
        floor = TUNING.square_floor * (self.kind == "adaptive")
        return Pace(*map(np.float32, (rate, decay, share, floor, self.momentum)))


def _factors(weights: Array, widths: Array) -> Array:
    """Return, for each input, the typical size of all weights over that of its column's."""
    totals = np.add.reduceat(np.einsum("ij,ij->i", weights, weights), widths.cumsum() - widths)
    typical = totals.sum() / len(weights) + 1e-12
    factors = np.sqrt(typical / (totals / widths + typical / 100))
    return np.repeat(factors, widths).astype(np.float32)


def new_squares(machine: Machine) -> Array:
    return np.zeros(machine.weights.size + machine.wiring.n, np.float32)
