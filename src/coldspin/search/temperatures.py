"""The automatic schedule, from the energy gaps of a few local minima.

A unit that takes the energy g to flip does its useful moving while T falls from about g / 4 to
g / 12. The schedule spends its sweeps where many units are in that range, so it follows the scale
of a problem, or each of several scales, and skips the temperatures at which nothing is decided.
Coefficients alone would mislead: penalty terms are large, yet cancel in every good state.
"""

import math

import numpy as np

from ..kernels.acceptance import Rule
from ..kernels.jit import Array
from ..kernels.walk import Sweeps
from ..runtime.workers import Workers
from ..schedule import Tabulated
from .network import Network
from .walk import random_bits
from .walkers import ReplicaWalkers

_HOT, _COLD = 1 / 4, 1 / 12
_POWER = 0.7
_SETTLED_SHARE = 0.1
_QUENCH = 0.02
# At this fraction of the smallest gap, a flip uphill has a chance of 2e-9.
_FROZEN = 1 / 20
# A gap this far below the median is lost in the rounding of a float64 energy.
_NEGLIGIBLE = 1e-13

_PROBE_SWEEPS = 4
_MAX_GAPS = 50_000
_BIN = 0.05
_POINTS = 1000


def automatic_schedule(network: Network) -> Tabulated:
    """It depends on the network alone: the probe has a seed of its own."""
    first, second, differ = _probe(network)
    gaps = np.concatenate([first, second])
    gaps = gaps[gaps < math.inf]
    if len(gaps) == 0:
        gaps = np.array([max(network.max_reach, 1)], np.float64)
    floor = _NEGLIGIBLE * np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]
    gaps = gaps[gaps > floor]
    # The units on which two minima disagree are the hard ones. Each yields by its cheaper side.
    contested = np.minimum(first, second)[differ]
    contested = contested[(floor < contested) & (contested < math.inf)]

    smallest = gaps.min()
    bins = int(math.log(gaps.max() / smallest) / _BIN) + 1
    density = _density(gaps / smallest, bins)
    if len(contested):
        density = _SETTLED_SHARE * density + (1 - _SETTLED_SHARE) * _density(
            contested / smallest, bins
        )
    spent = np.concatenate([[0], np.cumsum(density)])
    logs = np.interp(
        np.linspace(spent[-1], 0, round(_POINTS * (1 - _QUENCH))), spent, np.arange(len(spent))
    )
    logs = logs * _BIN + math.log(_COLD)
    quench = np.linspace(logs[-1], math.log(_FROZEN), round(_POINTS * _QUENCH))
    temperatures = np.exp(np.concatenate([logs, quench])) * (smallest * network.quantum)
    return Tabulated(np.maximum(temperatures, 5e-324))


def _probe(network: Network) -> tuple[Array, Array, Array]:
    """The gaps of the units in pairs of local minima (inf for none), and where the pairs differ."""
    pairs = min(max(500 // max(network.n, 1), 1), 8)
    starts = random_bits(np.random.Generator(np.random.SFC64(0)), 2 * pairs, network.n)
    walkers = ReplicaWalkers(network, starts, dense=False, random_order=False)
    walkers.sweep(Sweeps(np.zeros(_PROBE_SWEEPS), 0, np.uint64(0), Rule(False, 0.0)), Workers(1))
    sample = np.s_[:, :: network.n // _MAX_GAPS + 1]
    states, rises = walkers.states()[sample].reshape(2, -1), walkers.rises()[sample].reshape(2, -1)
    first, second = np.where(rises > 0, rises, math.inf)
    return first, second, states[0] != states[1]


def _density(gaps: Array, bins: int) -> Array:
    """The share of the sweeps for each bin of ln T, counted from the cold end of a gap of 1."""
    counts = np.bincount(
        np.minimum((np.log(gaps) / _BIN).astype(np.intp), bins - 1), minlength=bins
    )
    active = np.convolve(counts, np.ones(round(math.log(_HOT / _COLD) / _BIN))) ** _POWER
    shares: Array = active / active.sum()
    return shares
