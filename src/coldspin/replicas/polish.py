"""Reheating the best states of another form of a problem, in the problem's own energy. A penalty
that is too weak shows here, as a lower state that breaks it."""

import numpy as np

from ..runtime.run import Job, Run, Work
from .annealing import anneal
from .population import Population


class Settings:
    # Each anneal starts from the best states again, at these fractions of the schedule.
    reheats = 0.9, 0.7, 0.5
    descent_sweeps, untimed_sweeps = 4, 100


def start_polish(job: Job) -> tuple[Run, Work]:
    population = Population(job, None, None if job.budget.time_limit else Settings.untimed_sweeps)

    def work() -> Work:
        budget, replicas = job.budget, population.replicas
        while budget.steps < Settings.descent_sweeps:
            yield population.sweep(np.zeros(1))
        members = replicas.states()
        for number, begin in enumerate(Settings.reheats):
            if (sweeps := budget.steps_until() // (len(Settings.reheats) - number)) > 1:
                replicas.load(members)
                yield from anneal(population, sweeps, begin)

    return population, work()
