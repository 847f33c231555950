"""A restricted classifier's errors with some of its units left out at random (dropout)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from ..arrays import Array
from .arithmetic import logistic, product, summed_out
from .machine import Machine
from .posterior import Mixture
from .tuning import TUNING

# A hidden unit with these log-odds is off. Lower ones would make slow subnormal numbers.
_OFF = -300


@dataclass(frozen=True)
class Dropout:
    """The shares of the inputs and of the hidden units that each row loses. The rest count for
    more to make up for them, so the machine needs no rescaling afterwards.

    If it `adapts`, the shares grow only as far as the machine still fits its rows. A class that
    hangs on one input could not be learnt without it.
    """

    inputs: float
    hidden: float
    adapts: bool = False

    def next_strength(self, strength: float, loss: float, classes: int) -> float:
        fits = loss < TUNING.dropout_loss * np.log(classes)
        return float(np.clip(strength + TUNING.dropout_step * (1 if fits else -1), 0, 1))

    def errors(
        self,
        machine: Machine,
        inputs: Array,
        labels: Array,
        strength: float,
        generator: np.random.Generator,
        shifts: Array | float = 0.0,
        counted: Array | bool = True,
    ) -> tuple[Mixture, Array, Array]:
        """Return rows whose weighted products average to the slope of ln P(category | inputs), the
        means of the clamped units, and ln P of each row and category.

        `shifts` add to the later units' log-odds. Only rows that are `counted` have a slope.
        """
        wiring, each = machine.wiring, np.arange(len(inputs))
        strength = strength if self.adapts else 1
        of_inputs, of_hidden = strength * self.inputs, strength * self.hidden
        kinds, boost = wiring.n_categories, np.float32(1 / (1 - of_hidden))
        inputs = _thinned(machine, inputs, of_inputs, generator)
        fields = product(inputs, machine.weights[wiring.inputs]) + machine.biases[wiring.n_inputs :]
        fields += shifts
        direct, odds = fields[:, :kinds], fields[:, kinds:]
        if of_hidden:
            odds += np.float32(_OFF) * (generator.random(odds.shape, np.float32) < of_hidden)
        pulls = machine.weights[wiring.categories, kinds:]
        logs = log_softmax(direct + boost * summed_out(odds, pulls), axis=1)

        # A row's slope is its clamped state less one with a rival category, times its miss.
        misses, rivals = -np.expm1(logs[each, labels]), logs + generator.gumbel(size=logs.shape)
        rivals[each, labels] = -np.inf
        kept = np.flatnonzero(counted * misses > TUNING.least_miss * generator.random(len(misses)))
        weights = np.maximum(misses[kept], TUNING.least_miss)
        owners, shown = np.tile(kept, 2), np.append(labels[kept], rivals[kept].argmax(axis=1))
        one_hot = np.eye(kinds, dtype=np.float32)
        hidden = boost * logistic(odds[owners] + pulls[shown])
        values = np.hstack([inputs[owners], one_hot[shown], hidden])
        layers = inputs, one_hot[labels], boost * logistic(odds + pulls[labels])
        means = np.concatenate([layer.mean(axis=0) for layer in layers])
        return Mixture(values, np.append(weights, -weights), owners), means, logs


def _thinned(
    machine: Machine, inputs: Array, share: float, generator: np.random.Generator
) -> Array:
    """Drop a share of the inputs to their commoner value, and set missing ones to their mean."""
    centres = machine.centres[machine.wiring.inputs]
    if share:
        usual, kept = centres.round(), generator.random(inputs.shape, np.float32) >= share
        inputs = usual + (inputs - usual) * kept * np.float32(1 / (1 - share))
    return np.where(np.isnan(inputs), centres, inputs)
