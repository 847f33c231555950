"""Reheating the best states at the end of a run, in the problem's own energy.

A penalty that is too weak shows here, as a lower state that breaks it.
"""

import numpy as np

from ..runtime.engine import Features
from ..runtime.steps import Once, Stepper, Work
from .annealing import anneal
from .population import Population


class Settings:
    # Each anneal starts from the best states again, at these fractions of the schedule.
    reheats = 0.5, 0.7, 0.9
    descent_sweeps, untimed_sweeps = 4, 100


def start(population: Population, mark: float, seen: Features) -> Stepper:
    budget, replicas = population.budget, population.replicas

    def polish() -> Work:
        end = mark if seen.timed else min(mark, budget.steps + Settings.untimed_sweeps)
        # States that another search has found may not even be local minima here.
        for _ in range(Settings.descent_sweeps * (not seen.alone)):
            yield population.sweep(np.zeros(1))
        members = population.members()
        for number, begin in enumerate(Settings.reheats):
            if (sweeps := budget.steps_until(end) // (len(Settings.reheats) - number)) > 1:
                replicas.load(*members)
                yield from anneal(population, sweeps, begin).work()

    return Once(polish)
