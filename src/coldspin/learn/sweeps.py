"""Sweeps that move rows toward a machine's distribution, by sampling or by mean field."""

from typing import NamedTuple

import numpy as np

from ..arrays import LANES, Array, aligned_zeros, pack
from .arithmetic import noise
from .kernels.conditional import Draws, Lanes, settle_lanes
from .machine import Machine
from .units import Units


class RandomKey(NamedTuple):
    """A source of random numbers. With a `period`, they repeat after so many rows, so that an
    answer does not depend on a row's place in the data."""

    value: int
    period: int = 0

    def branch(self, number: int) -> "RandomKey":
        return RandomKey((self.value * 0x5851F42D4C957F2D + 2 * number + 1) % 2**64, self.period)

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.value)

    def draw(self, units: Units, odds: Array, stream: int = 0) -> Array:
        rows, columns = odds.shape
        period = self.period or rows
        shaped = odds.reshape(rows // period, period, columns)
        return units.draw(shaped, noise(self.value, stream, period, columns)).reshape(odds.shape)


def opening_odds(machine: Machine, rows: Array) -> Array:
    """Return log-odds to anneal from: inputs as in the data, and hidden units given those."""
    hidden, odds = machine.wiring.hidden, np.empty_like(rows)
    odds[:] = machine.wiring.units.odds(machine.centres)
    odds[:, hidden] = machine.fields(np.where(np.isnan(rows), machine.centres, rows), hidden)
    return odds


def sweep(machine: Machine, values: Array, free: Array, count: int, key: RandomKey | None) -> None:
    """Sweep in place at a temperature of 1. Without `key`, units take their means."""
    anneal(machine, values, free, None, np.ones(count + 1), key)


def anneal(
    machine: Machine,
    values: Array,
    free: Array,
    odds: Array | None,
    betas: Array,
    key: RandomKey | None,
) -> Array:
    """Sweep in place at `betas[1:]`, where 0 stands for `odds` and 1 for the machine.

    For samples, it returns what their importance log-weights gain over those of the first states.
    """
    if not machine.wiring.layered:
        return _by_lanes(machine, values, free, odds, betas, key)
    gain, logs = np.zeros((2, len(values)))
    layers = machine.wiring.inputs, machine.wiring.hidden
    masks = [True if free[:, layer].all() else free[:, layer] for layer in layers]
    weighed = odds is not None and key is not None
    for step in range(1, len(betas)):
        logs += gain * (betas[step] - betas[step - 1])
        for number, layer in enumerate(layers):
            fields = pull = machine.fields(values, layer)
            if odds is not None:
                pull -= odds[:, layer]
                fields = odds[:, layer] + float(betas[step]) * pull
            units = machine.wiring.units_of(layer)
            new = units.means(fields) if key is None else key.draw(units, fields, 2 * step + number)
            if weighed:
                gain -= np.einsum("ij,ij->i", values[:, layer], pull)
            np.copyto(values[:, layer], new, where=masks[number])
            if weighed:
                gain += np.einsum("ij,ij->i", values[:, layer], pull)
    return logs


def _by_lanes(
    machine: Machine,
    values: Array,
    free: Array,
    odds: Array | None,
    betas: Array,
    key: RandomKey | None,
) -> Array:
    (count, n), blocks = values.shape, -(-len(values) // LANES)
    arrays = aligned_zeros((2, blocks, n, LANES), np.float32)
    padded = np.zeros((blocks * LANES, n), np.float32)
    for array, rows in zip(arrays, (values, odds), strict=True):
        if rows is not None:
            padded[:count] = rows
            array[:] = padded.reshape(blocks, LANES, n).transpose(0, 2, 1)
    lanes = Lanes(arrays[0], arrays[1], pack(free).copy(), np.empty((blocks, LANES), np.float32))
    value, period = key or (0, 0)
    draws = Draws(key is not None, np.uint64(value), period // LANES or blocks)
    weights, biases = (np.asarray(a, np.float32) for a in (machine.symmetric(), machine.biases))
    fields, thresholds = aligned_zeros((2, n, LANES), np.float32)
    sizes = machine.wiring.units.sizes(n)
    pulls = aligned_zeros((2, sizes.max(), LANES), np.float32)
    scratch = np.empty(n, np.uint32), fields, thresholds, pulls
    settle_lanes(weights, biases, sizes, lanes, betas, draws, *scratch)
    np.copyto(values, lanes.values.transpose(0, 2, 1).reshape(-1, n)[:count], where=free)
    return lanes.log_weights.ravel()[:count]
