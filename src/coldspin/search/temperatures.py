"""The automatic schedules.

A move that takes the energy g does its useful work while T falls from about g / 2.7 to g / 8. The
schedule spends its sweeps where many moves are in that range, so it follows the scale of a problem,
or each of several scales, and skips the temperatures at which nothing is decided.
"""

import math
from bisect import bisect_left

import numpy as np

from ..analysis.instance import Instance
from ..arrays import LANES, Array, random_bits
from ..ising.continuous import MeanValues
from ..replicas.base import Setup
from ..runtime.workers import Workers
from ..schedule import Tabulated
from .kinds import cheapest
from .probe import Gaps, probe


class Settings:
    # The range of T, over a move's gap, in which the move is useful.
    hot, cold = 1 / 2.7, 1 / 8
    # Below 1, so that a few units on a scale of their own still get their sweeps.
    power = 0.85
    # Of the sweeps: for every gap, the contested ones and those of pairs. Most go where good
    # states disagree.
    shares = 1, 9, 18
    # The run ends with a quench, down to where the cheapest flip has a chance of 2e-9.
    frozen = 1 / 20
    points, quench_points = 980, 20
    # In ln T: far finer than the range in which a move is useful.
    bin_width = 0.05
    # Without the Onsager correction, mean values order at twice the temperature that spins do.
    heat = 2.0
    # Values that will fall to zero do so within this many sweeps. Five such trials place the
    # start within a 32nd of the schedule.
    collapse_sweeps, starts = 12, 32


def automatic_schedule(gaps: Gaps) -> Tabulated:
    kinds = gaps.every, gaps.contested, gaps.paired
    together = np.concatenate(kinds)
    smallest = together.min()
    bins = int(math.log(together.max() / smallest) / Settings.bin_width) + 1
    pairs = zip(Settings.shares, kinds, strict=True)
    density = sum(share * _density(kind / smallest, bins) for share, kind in pairs if len(kind))
    spent = np.concatenate([[0], np.cumsum(density)])
    places = np.interp(np.linspace(spent[-1], 0, Settings.points), spent, np.arange(len(spent)))
    cooling = places * Settings.bin_width + math.log(Settings.cold)
    quench = np.linspace(cooling[-1], math.log(Settings.frozen), Settings.quench_points + 1)[1:]
    temperatures = np.exp(np.concatenate([cooling, quench])) * (smallest * gaps.unit)
    return Tabulated(np.maximum(temperatures, math.ulp(0)))


def _density(gaps: Array, bins: int) -> Array:
    """Return the sweeps' share for each bin of ln T, counted from the cold end of a gap of 1."""
    places = np.minimum((np.log(gaps) / Settings.bin_width).astype(np.intp), bins - 1)
    window = np.ones(round(math.log(Settings.hot / Settings.cold) / Settings.bin_width))
    active = np.convolve(np.bincount(places, minlength=bins), window) ** Settings.power
    return active / active.sum()


def mean_field_schedule(instance: Instance) -> Tabulated:
    """Return temperatures for s = tanh(l / T) (Peterson and Anderson, 1987)."""
    temperatures = Settings.heat * automatic_schedule(probe(instance)).values
    if instance.graph or instance.network.products is None:
        return Tabulated(temperatures)

    def collapses(temperature: float) -> bool:
        setup = Setup(instance, np.random.Generator(np.random.SFC64(0)), Workers(1), purpose="tanh")
        starts = random_bits(setup.generator, LANES, instance.n)
        values = MeanValues(cheapest(setup, LANES)(setup, starts), 0.0)
        values.sweep(np.full(Settings.collapse_sweeps, temperature))
        return bool(np.median(np.abs(values.means()).max(axis=1)) < 0.5)

    # Products of three small values vanish, so zero may be stable at every temperature. The run
    # then has to start cold enough never to fall into it.
    step = len(temperatures) // Settings.starts
    first = step * bisect_left(temperatures[::step][:-1], True, key=lambda t: not collapses(t))
    return Tabulated(temperatures[first:])
