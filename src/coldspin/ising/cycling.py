"""Thermal cycling with partial transcription (Möbius et al., 1997 and 1999).

A mild reheat changes a large state in many separate places, some for the better. The state keeps
those, so each cycle gains in proportion to n, where the best of many anneals gains as its root.
"""

import numpy as np

from ..replicas.cooling import Cooling, part_of
from ..replicas.crossover import Clusters
from ..replicas.population import Features, Population, Stage
from ..runtime.places import Place, resumable
from ..runtime.run import Work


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


@resumable
def _anneal(place: Place, population: Population, mark: float) -> Work:
    budget = population.budget
    cooling = _cooling(population, *Settings.anneal_span, budget.steps_until(mark))
    while cooling.remaining:
        place.mark(cooling)
        yield population.sweep(cooling.take_until(mark, budget))


@resumable
def _cycle(place: Place, population: Population, mark: float) -> Work:
    """All members start as the best, and pass their gains round a ring."""
    replicas, budget, clusters = population.replicas, population.budget, Clusters(population)
    began, kept = budget.spent, population.set_aside()
    kept.scores[:], kept.states[:] = population.incumbent
    took = Settings.cycle_sweeps * budget.per_step
    while (now := budget.spent) + 1.5 * took < mark:
        place.mark()
        replicas.load(*kept)
        begin = float(np.interp(now, [began, mark], Settings.reheats))
        cooling = _cooling(population, begin, Settings.cycle_end, Settings.cycle_sweeps)
        while cooling.remaining:
            yield population.sweep(cooling.take(budget.piece))
        yield from clusters.merge(kept, replicas.states())
        if replicas.size > 1:
            step = population.generator.integers(1, replicas.size)
            yield from clusters.merge(kept, np.roll(kept.states, step, axis=0))
        took = budget.spent - now
    population.restore()


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    share = min(max(Settings.anneal_share, Settings.least_sweeps / max(seen.sweeps, 1)), 1)
    yield from place.part(_anneal, population, population.budget.part_way(mark, share))
    if population.budget.steps_until(mark) > 2 * Settings.cycle_sweeps:
        yield from place.part(_cycle, population, mark)


STAGE = Stage("thermal cycling", lambda seen: seen.lone, _advance)
