"""Discrete simulated bifurcation (Goto et al., 2021): mean field with momentum, in which a unit
feels the signs of its neighbours.

Each unit's forces are scaled to its own weights here, so that hubs and leaves order together.
"""

import numpy as np

from ..lowering.network import Network
from ..replicas.base import Replicas
from ..replicas.continuous import Oscillators
from ..runtime.places import Place, resumable
from ..runtime.run import NO_STEPS, Work
from ..schedule import Linear
from .annealing import anneal
from .cooling import Cooling
from .population import Features, Population, Stage


class Settings:
    # A field of one standard deviation pushes this hard. The pull to zero falls from just above
    # that, where a typical unit leaves zero, to where all are held at their walls.
    push, first_pull, last_pull = 0.9, 1.05, 0.1
    # On a dense problem, the restless sweeps above this would take most of the time for nothing.
    dense_first_pull = 0.75
    # Small, so that the start state only breaks the symmetry.
    start_spread = 0.1
    # The signs end next to a local minimum, which a few cold sweeps reach.
    polish_sweeps, polish_from = 4, 0.98
    # Of a time limit: the most that making the values should take.
    start_up_share = 0.25
    # It finds the best states of dense problems and of formulas more often than annealing does.
    share = 0.55
    # Hubs freeze early in an anneal, so it is a second opinion on them, if there is time for one.
    # A hub has this many times the mean degree.
    hub_degree = 6


def bifurcation_schedule(network: Network, first_pull: float = Settings.first_pull) -> Linear:
    per_pull = network.quantum * network.spreads[1] / (2 * Settings.push)
    return Linear(first_pull * per_pull, Settings.last_pull * per_pull)


def oscillators(
    replicas: Replicas, network: Network, generator: np.random.Generator
) -> Oscillators:
    spreads, typical = network.spreads
    forces = (-Settings.push / spreads).astype(np.float32), 2 * Settings.push / typical
    return Oscillators(replicas, *forces, Settings.start_spread, generator)


def has_hubs(network: Network) -> bool:
    """With weights of one sign, bifurcation does worse on hubs than annealing."""
    degrees, weights = np.diff(network.rows.starts), network.rows.weights
    if not len(weights) or degrees.max() < Settings.hub_degree * degrees.mean():
        return False
    return bool(abs(np.sign(weights).mean()) < 0.5)


def _share(seen: Features) -> float:
    plain = not (seen.locked or seen.constrained or seen.clustered or seen.lone)
    suits = seen.dense or seen.clauses or (seen.hubs and (seen.ample or seen.trial))
    return Settings.share * (seen.timed and plain and suits)


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    budget, network = population.budget, population.network
    values = oscillators(population.replicas, network, population.generator)
    yield NO_STEPS  # Making the values is no measure of the speed of sweeps.
    pull = Settings.dense_first_pull if seen.dense else Settings.first_pull
    cooling = Cooling(bifurcation_schedule(network, pull), max(budget.steps_until(mark), 2))
    while cooling.remaining:
        place.mark(cooling, values)
        yield population.sweep(cooling.take_until(mark, budget), values)
    yield from anneal(population, Settings.polish_sweeps, Settings.polish_from)


STAGE = Stage("mean field", _share, _advance)
