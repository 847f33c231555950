"""Annealing with truncation selection: go with the winners (Aldous and Vazirani, 1994).

Round by round, the worst replicas give way to copies of the best. They are ranked by their mean
energy over the round, since heat moves one reading by more than two valleys differ.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..runtime.steps import Stepper, Work
from .cooling import Cooling
from .population import Population

Breeder = Callable[[Array, Array, float], None]
"""A function that copies some replicas over others, given the share of the run that is done."""


class Settings:
    # A round has up to this many readings. Each follows enough seconds that Python's part stays
    # small.
    readings, least_seconds = 12, 8e-4
    # Early readings count less, as a new copy has yet to settle.
    settling_share = 1 / 3
    # The replicas compete in groups of this size, which keeps more valleys alive.
    group, replaced_share = 32, 1 / 4


class Selection(Stepper):
    """A cooling in `rounds`, each of which is a step and ends with selection.

    With no `mark`, the cooling keeps its length.
    """

    saved = "_cooling", "_mark", "_between", "_readings"

    def __init__(
        self,
        population: Population,
        mark: float | None,
        cooling: Cooling,
        rounds: int,
        breed: Breeder,
    ) -> None:
        self._population, self._mark, self._cooling = population, mark, cooling
        self._breed, sweeps = breed, cooling.remaining // rounds
        self._between = population.spacing(sweeps // Settings.readings, Settings.least_seconds)
        self._readings = max(sweeps // self._between, 1)

    @property
    def is_done(self) -> bool:
        return not self._cooling.remaining

    def step(self) -> Work:
        population, replicas, cooling = self._population, self._population.replicas, self._cooling
        totals = np.zeros(replicas.size)
        for reading in range(1, self._readings + 1):
            for temperatures in cooling.pieces(self._between, self._mark, population.budget):
                yield population.sweep(temperatures)
            scores, weight = replicas.scores, reading / self._readings / Settings.settling_share
            totals += min(weight, 1) * (scores - scores.min())
        group = replicas.size if replicas.size % Settings.group else Settings.group
        if cooling.remaining and (replaced := int(Settings.replaced_share * group)):
            firsts = np.arange(0, replicas.size, group)[:, None]
            order = firsts + totals.reshape(-1, group).argsort(kind="stable")
            self._breed(order[:, :replaced].ravel(), order[:, -replaced:].ravel(), cooling.progress)
