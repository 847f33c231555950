"""Iterated local search: kicks and descents for a tour, and tabu search under crossover for an
assignment or a shop."""

from functools import partial

import numpy as np

from ..arrays import Array
from ..replicas.annealing import anneal, anneal_until
from ..replicas.memetic import Breeding, Evolution
from ..replicas.population import Population
from ..replicas.values import ValueReplicas
from ..runtime.engine import Features
from ..runtime.steps import Once, Progress, Stepper, Work


class Settings:
    # Tabu search alone is best among similar flows, but it cannot move very heavy ones. So in the
    # generations whose draw from the schedule is this hot, an anneal takes half of the sweeps.
    breeding, annealed_until = Breeding("uniform", (0.0, 1.0), 25, 100), 0.35
    # Tabu search of a shop needs no anneals.
    shop_breeding = Breeding("uniform", (1.0, 1.0), 6, 20)


def _iterate(population: Population, temperatures: Array) -> Progress:
    replicas = population.replicas
    assert isinstance(replicas, ValueReplicas)
    return Progress(temperatures, replicas.iterate(temperatures), replicas.best_energy)


def start_kicks(population: Population, mark: float, _: Features) -> Stepper:
    return anneal_until(population, mark, partial(_iterate, population))


def _improve(population: Population, sweeps: int, begin: float) -> Stepper:
    def work() -> Work:
        budget, left = population.budget, sweeps
        if begin < Settings.annealed_until:
            left //= 2
            yield from anneal(population, sweeps - left, begin).work()
        while count := min(left, budget.piece, budget.steps_until()):
            left -= count
            yield _iterate(population, np.zeros(count))

    return Once(work)


def start_tabu(population: Population, mark: float, _: Features) -> Stepper:
    return Evolution(population, Settings.breeding._replace(mutate=_improve), mark)


def start_shop(population: Population, mark: float, _: Features) -> Stepper:
    return Evolution(population, Settings.shop_breeding._replace(mutate=_improve), mark)
