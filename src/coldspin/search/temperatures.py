"""The automatic schedule.

A move that takes the energy g does its useful work while T falls from about g / 2.7 to g / 8. The
schedule spends its sweeps where many moves are in that range, so it follows the scale of a problem,
or each of several scales, and skips the temperatures at which nothing is decided.
"""

import math

import numpy as np

from ..arrays import Array
from ..schedule import Tabulated
from .probe import Gaps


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


def automatic_schedule(gaps: Gaps) -> Tabulated:
    kinds = gaps.every, gaps.contested, gaps.paired
    together = np.concatenate(kinds)
    smallest = together.min()
    bins = int(math.log(together.max() / smallest) / Settings.bin_width) + 1
    density = sum(
        share * _density(kind / smallest, bins)
        for share, kind in zip(Settings.shares, kinds, strict=True)
        if len(kind)
    )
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
