"""Discrete simulated bifurcation (Goto et al., 2021): mean field with momentum, in which a unit
feels the signs of its neighbours.

Each unit's forces are scaled to its own weights here, so that hubs and leaves order together.
"""

from functools import partial

import numpy as np

from ..analysis.network import Network
from ..arrays import Array
from ..replicas.annealing import anneal
from ..replicas.base import Replicas
from ..replicas.cooling import Cooling
from ..replicas.population import Population
from ..replicas.selection import Selection
from ..runtime.engine import Features
from ..runtime.steps import Series, Stepper
from ..schedule import Linear
from .continuous import Oscillators


class Settings:
    # A field of one standard deviation pushes this hard. The pull to zero falls from just above
    # that, where a typical unit leaves zero, to where all are held at their walls.
    push, pulls = 0.9, (1.05, 0.1)
    # A dense problem orders below this. Where each flip takes time, which is not so in lanes, the
    # restless sweeps are cut shorter still.
    lane_pulls, dense_pulls = (0.9, 0.2), (0.75, 0.1)
    # Rounds of selection, of which the first share is left out, and the fewest replicas for any.
    # A jolt sets each copy on its own way.
    rounds, free_share, least_population, jolt = 40, 0.15, 16, 0.15
    # Small, so that the start state only breaks the symmetry.
    start_spread = 0.1
    # The signs end next to a local minimum, which a few cold sweeps reach.
    polish_sweeps, polish_from = 4, 0.98
    # Of a time limit: the most that making the values should take.
    start_up_share = 0.25


def bifurcation_schedule(network: Network, pulls: tuple[float, float] = Settings.pulls) -> Linear:
    per_pull = network.quantum * network.spreads[1] / (2 * Settings.push)
    return Linear(pulls[0] * per_pull, pulls[1] * per_pull)


def oscillators(
    replicas: Replicas, network: Network, generator: np.random.Generator
) -> Oscillators:
    spreads, typical = network.spreads
    forces = (-Settings.push / spreads).astype(np.float32), 2 * Settings.push / typical
    return Oscillators(replicas, *forces, Settings.start_spread, generator)


def start(population: Population, mark: float, seen: Features) -> Stepper:
    replicas, network = population.replicas, population.network
    values, pulls = oscillators(replicas, network, population.generator), Settings.pulls
    if seen.dense:
        pulls = Settings.lane_pulls if replicas.size > replicas.streams else Settings.dense_pulls

    def breed(sources: Array, targets: Array, done: float) -> None:
        if done > Settings.free_share and replicas.size >= Settings.least_population:
            noise = population.generator.standard_normal((len(targets), 2), np.float32)
            values.copy(sources, targets, 1 + Settings.jolt * noise)

    def select() -> Stepper:
        sweeps = max(population.budget.steps_until(mark), 2)
        cooling = Cooling(bifurcation_schedule(network, pulls), sweeps)
        return Selection(population, mark, cooling, Settings.rounds, breed, values)

    return Series(select, partial(anneal, population, Settings.polish_sweeps, Settings.polish_from))
