"""Trying each long product that is rewarded. No chain of single flips leads to one, as the energy
is flat until its last bit is set."""

import numpy as np

from ..analysis.instance import Instance
from ..arrays import Array
from ..replicas.population import Features, Population, Stage
from ..runtime.run import Work


class Settings:
    # Sweeps come across shorter products by chance.
    least_degree = 6
    # Each round builds on the best state so far, and ends with a descent.
    most_rounds, descent_sweeps = 16, 3


def _rewarded(instance: Instance) -> list[Array]:
    """The literals of each, the most rewarding first."""
    model = instance.formula
    if model is None or model.vartype == "spin" or model.degree < Settings.least_degree:
        return []
    groups = [group for group in model.over_literals() if group.degree >= Settings.least_degree]
    terms = [
        (v, row)
        for rows, values in groups
        for row, v in zip(rows[values < 0], values[values < 0], strict=True)
    ]
    return [literals for _, literals in sorted(terms, key=lambda term: term[0])]


def _advance(population: Population, mark: float, _: Features) -> Work:
    replicas, waiting = population.replicas, _rewarded(population.job.instance)
    if not waiting:
        return
    population.set_aside()
    for _round in range(Settings.most_rounds):
        best = population.best()
        waiting = [literals for literals in waiting if (best[literals >> 1] == literals & 1).any()]
        if not waiting or (
            _round and population.budget.steps_until(mark) < Settings.descent_sweeps
        ):
            break
        states = np.tile(best, (replicas.size, 1))
        for state, literals in zip(states, waiting, strict=False):
            state[literals >> 1] = 1 - (literals & 1)
        replicas.load(states)
        for _sweep in range(Settings.descent_sweeps):
            yield population.sweep(np.zeros(1))
        if np.array_equal(best, population.best()):
            waiting = waiting[replicas.size :]
    population.restore()


STAGE = Stage("rewarded products", lambda seen: 0.1 * (seen.kind == "bits"), _advance)
