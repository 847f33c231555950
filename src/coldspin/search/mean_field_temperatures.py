"""Temperatures for mean-field annealing, s = tanh(l / T) (Peterson and Anderson, 1987)."""

from bisect import bisect_left

import numpy as np

from ..analysis.instance import Instance
from ..arrays import LANES, random_bits
from ..ising.continuous import MeanValues
from ..replicas.base import Setup
from ..runtime.workers import Workers
from ..schedule import Tabulated
from .kinds import cheapest
from .probe import probe
from .temperatures import automatic_schedule


class Settings:
    # Without the Onsager correction, mean values order at twice the temperature that spins do.
    heat = 2.0
    # Values that will fall to zero do so within this many sweeps. Five such trials place the
    # start within a 32nd of the schedule.
    collapse_sweeps, starts = 12, 32


def mean_field_schedule(instance: Instance) -> Tabulated:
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
