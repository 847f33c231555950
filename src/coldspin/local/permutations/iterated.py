"""Iterated local search of a permutation: kicks and descents for a tour, and tabu search under
crossover for an assignment."""

from functools import partial

import numpy as np

from ...arrays import Array
from ...replicas.annealing import anneal, cool_until
from ...replicas.memetic import Breeding, evolve
from ...replicas.population import Features, Population, Stage
from ...runtime.run import Steps, Work
from .replicas import PermutationReplicas


class Settings:
    # Tabu search alone is best among similar flows, but it cannot move very heavy ones. So in the
    # generations whose draw from the schedule is this hot, an anneal takes half of the sweeps.
    breeding, annealed_until = Breeding("uniform", (0.0, 1.0), 25, 100), 0.35


def _iterate(population: Population, temperatures: Array) -> Steps:
    replicas = population.replicas
    assert isinstance(replicas, PermutationReplicas)
    return Steps(temperatures, replicas.iterate(temperatures), replicas.best_energy)


def _kick(population: Population, mark: float, _: Features) -> Work:
    return cool_until(population, mark, partial(_iterate, population))


def _improve(population: Population, sweeps: int, begin: float) -> Work:
    budget, left = population.budget, sweeps
    if begin < Settings.annealed_until:
        left //= 2
        yield from anneal(population, sweeps - left, begin)
    while count := min(left, budget.piece, budget.steps_until()):
        left -= count
        yield _iterate(population, np.zeros(count))


def _breed(population: Population, mark: float, _: Features) -> Work:
    return evolve(population, Settings.breeding._replace(mutate=_improve), mark)


KICKS = Stage("iterated local search", lambda _: 1, _kick)
TABU = Stage("genetic tabu search", lambda _: 1, _breed)
