"""Thermal cycling with partial transcription (Möbius et al., 1997 and 1999).

A mild reheat changes a large state in many separate places, some for the better. The state keeps
those, so each cycle gains in proportion to n, where the best of many anneals gains as its root.
"""

from functools import partial

import numpy as np

from ..replicas.annealing import Anneal
from ..replicas.cooling import Cooling, part_of
from ..replicas.crossover import Clusters
from ..replicas.population import Population
from ..runtime.engine import Features
from ..runtime.steps import Series, Stepper, Work


class Settings:
    # The share of the first anneal, unless that leaves it fewer sweeps than this.
    anneal_share, least_sweeps = 0.5, 300
    # The part of the schedule that it dwells on. Cycles settle what a slow end would.
    anneal_span = 0.08, 0.5
    # Reheats begin here at first and at last. Hotter ones change connected regions.
    reheats, cycle_sweeps, cycle_end = (0.22, 0.45), 30, 0.75
    # Of each cooling: the quench at its end.
    quench_share = 0.1


def _cooling(population: Population, begin: float, end: float, sweeps: int) -> Cooling:
    course = (0, 1 - Settings.quench_share, 1), (begin, end, 1)
    return Cooling(part_of(population.cooling, *course), max(sweeps, 2))


class Cycles(Stepper):
    """Reheats of the best state, whose gains the members pass round a ring. A step is one cycle."""

    saved = "_began", "_took", "is_done"
    is_done = False

    def __init__(self, population: Population, mark: float) -> None:
        self._population, self._mark, self._clusters = population, mark, Clusters(population)
        self._began = population.budget.spent
        self._took = Settings.cycle_sweeps * population.budget.per_step
        population.set_aside()
        population.parents.scores[:], population.parents.states[:] = population.incumbent

    def step(self) -> Work:
        population = self._population
        replicas = self._population.replicas
        kept = self._population.parents
        if (now := population.budget.spent) + 1.5 * self._took >= self._mark:
            population.put_back()
            self.is_done = True
            return
        replicas.load(*kept)
        begin = float(np.interp(now, [self._began, self._mark], Settings.reheats))
        cooling = _cooling(population, begin, Settings.cycle_end, Settings.cycle_sweeps)
        yield from Anneal(population, cooling).work()
        yield from self._clusters.merge(kept, replicas.states())
        if replicas.size > 1:
            shift = population.generator.integers(1, replicas.size)
            yield from self._clusters.merge(kept, np.roll(kept.states, shift, axis=0))
        self._took = population.budget.spent - now


def start(population: Population, mark: float, seen: Features) -> Stepper:
    def cool() -> Stepper:
        share = min(max(Settings.anneal_share, Settings.least_sweeps / max(seen.sweeps, 1)), 1)
        end = population.budget.part_way(mark, share)
        cooling = _cooling(population, *Settings.anneal_span, population.budget.steps_until(end))
        return Anneal(population, cooling, end)

    return Series(cool, partial(Cycles, population, mark))
