"""Sweeps along a path of distributions, with the importance weight of each lane."""

from typing import NamedTuple

import numpy as np

from ...analysis.kernels.circuit import Circuit
from ...analysis.kernels.rows import Rows
from ...arrays import LANES, Array
from ...ising.kernels.lanes import sweep_tile, tile_by_table
from ...jit.kernel import Kernel, inlined
from ...jit.simd.acceptance import TILE, Rule, fill_thresholds, make_table, suits_table
from ...jit.simd.random import scalar_seed, seeded
from ...jit.simd.vectors import Vector, convert, load, retyped, select, splat, store

# Metropolis mixes faster than Gibbs if every rise in energy is a real hurdle. Where it is hotter,
# nearly all units would flip in each sweep, which changes nothing.
_HOTTEST_METROPOLIS, _DAMPING = 1.0, 0.1


class Path(NamedTuple):
    """At each of `betas` but the first, a lane is reweighted and then swept.

    The log-probability is -beta * E - (last_beta - beta) * (the sum of `tilts` over the set bits),
    so the path starts from independent units. No tilts make those fair coins. The weights count
    energy from `zero`, which keeps them small.
    """

    betas: Array
    tilts: Array
    last_beta: float
    zero: int
    key: np.uint64
    first_sweep: int


@inlined
def _tilt_energies(tilts: Array, words: Array) -> Vector:
    total = splat(0, np.float64, LANES)
    for unit in range(np.uint64(len(tilts))):
        total = select(words[unit], total + tilts[unit], total)
    return total


@Kernel
def temper_lanes(
    rows: Rows,
    circuit: Circuit | None,
    reaches: Array,
    states: Array,
    all_energies: Array,
    log_weights: Array,
    path: Path,
    first_block: int,
    end_block: int,
    thresholds: Array,
) -> None:
    n, betas, tilts = len(rows.biases), path.betas, path.tilts
    for block in range(first_block, end_block):
        words = states[block]
        energies = load(all_energies, block * LANES, LANES)
        weights = load(log_weights, block * LANES, LANES)
        for step in range(1, len(betas)):
            excess = convert(energies - path.zero, np.float64) - _tilt_energies(tilts, words)
            weights = weights - excess * (betas[step] - betas[step - 1])
            seed = scalar_seed(path.key, block, path.first_sweep + step)
            temperature = min(max(1 / betas[step], 1e-20), 1e30)
            lean = (path.last_beta - betas[step]) * temperature
            rule = Rule(temperature > _HOTTEST_METROPOLIS, _DAMPING)
            table = make_table(rule, temperature, retyped(thresholds, np.uint8))
            for tile in range(len(reaches)):
                first, size, reach = tile * TILE, min(TILE, n - tile * TILE), reaches[tile]
                generator, units = seeded(seed, tile, 0), (first, first + size)
                if not len(tilts) and suits_table(rule, temperature, reach):
                    setting = rule, temperature, table
                    change = tile_by_table(rows, circuit, words, units, generator, setting, reach)
                else:
                    fill_thresholds(generator, Rule(True, 0.0), temperature, size, thresholds)
                    for k in range(size if len(tilts) else 0):
                        limits, shift = load(thresholds, k * LANES, LANES), lean * tilts[first + k]
                        tilted = select(words[first + k], limits + shift, limits - shift)
                        store(thresholds, k * LANES, tilted)
                    change = sweep_tile(rows, circuit, words, units, thresholds, reach)
                energies = energies + change
        store(all_energies, block * LANES, energies)
        store(log_weights, block * LANES, weights)
