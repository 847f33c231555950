"""The first anneal of a population, which gives an early answer and shows how states differ."""

from functools import partial

import numpy as np

from ...arrays import Array
from ...ising.hubs import has_hubs
from ...problem.problem import Formula
from ...replicas.annealing import anneal
from ...replicas.crossover import Clusters
from ...replicas.memetic import is_clustered
from ...replicas.population import Population
from ...replicas.population_annealing import hurry
from ...runtime.engine import Features
from ...runtime.steps import Once, Stepper, Work


class Settings:
    # It has these sweeps, and is made if the budget has room for six such. Lone replicas learn
    # nothing from it and only want an answer for Ctrl-C, so they need room for thirty.
    sweeps, least_budget, lone_budget = 128, 6 * 128, 30 * 128
    # Before all else, a target gets one try of about these seconds, within this range of sweeps.
    try_seconds, try_sweeps = 3e-3, (56, 110)
    # Sweeps come across shorter products by chance.
    long_product = 6


def _polarities(model: Formula) -> Array:
    """Set each bit as its terms pull it, if each term is shared evenly among its bits."""
    pulls = np.zeros(model.n)
    for literals, values in model.over_literals():
        shares = values.astype(float)[:, None] / max(literals.shape[1], 1)
        np.add.at(pulls, literals >> 1, np.where(literals & 1, -shares, shares))
    return (pulls < 0).astype(np.int8)


def _open(population: Population, seen: Features) -> Work:
    budget = population.budget
    replicas = population.replicas
    model = population.job.instance.formula
    plain, clustered = bool(model) and not (seen.constrained or population.has_locked_units), False
    is_few = replicas.size <= budget.workers.count
    lone = plain and seen.timed and is_few and Clusters(population).helps
    roomy = budget.steps_until() > (Settings.lone_budget if lone else Settings.least_budget)
    tries = population.job.target_energy is not None and seen.timed and not lone
    if roomy:
        if model and model.vartype != "spin" and model.degree >= Settings.long_product:
            # The energy is flat until the last bit of a long product is set.
            population.welcome(_polarities(model), None)
            yield population.note(population.members())
        if tries and plain:
            sweeps = np.clip(Settings.try_seconds / budget.per_step, *Settings.try_sweeps)
            yield from hurry(population, None, int(sweeps)).work()
        if not (tries and plain) or Clusters(population).helps:
            yield from anneal(population, Settings.sweeps, afresh=tries).work()
        clustered = not lone and (yield from is_clustered(population))
    # A look at the graph takes as long as some tens of sweeps.
    looks = plain and seen.timed and roomy and not lone
    population.features = population.features._replace(
        kind=replicas.name,
        constrained=seen.constrained or replicas.is_loose,
        clustered=clustered,
        mesh=looks and population.network.is_mesh,
        graded=looks and population.network.step < population.network.max_weight,
        lone=lone,
        hubs=looks and has_hubs(population.network),
    )
    if not budget.steps:
        budget.allow_some_work()


def start(population: Population, _: float, seen: Features) -> Stepper:
    return Once(partial(_open, population, seen))
