"""Discrete simulated bifurcation (Goto et al., 2021): mean field with momentum, in which a unit
feels the signs of its neighbours.

Each unit's forces are scaled to its own weights here, so that hubs and leaves order together.
"""

import numpy as np

from ..analysis.network import Network
from ..arrays import Array
from ..replicas.annealing import anneal
from ..replicas.base import Replicas
from ..replicas.cooling import Cooling
from ..replicas.population import Features, Population, Stage
from ..replicas.selection import select_until
from ..runtime.places import Place, resumable
from ..runtime.run import NO_STEPS, Work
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
    # It finds the best states of dense problems and of formulas more often than annealing does.
    dense_share, share = 0.9, 0.55


def bifurcation_schedule(network: Network, pulls: tuple[float, float] = Settings.pulls) -> Linear:
    per_pull = network.quantum * network.spreads[1] / (2 * Settings.push)
    return Linear(pulls[0] * per_pull, pulls[1] * per_pull)


def oscillators(
    replicas: Replicas, network: Network, generator: np.random.Generator
) -> Oscillators:
    spreads, typical = network.spreads
    forces = (-Settings.push / spreads).astype(np.float32), 2 * Settings.push / typical
    return Oscillators(replicas, *forces, Settings.start_spread, generator)


def _share(seen: Features) -> float:
    plain = not (seen.locked or seen.constrained or seen.clustered or seen.lone)
    share = Settings.dense_share if seen.dense else Settings.share * seen.clauses
    return share * (seen.timed and plain)


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    budget, network = population.budget, population.network
    values = oscillators(population.replicas, network, population.generator)
    yield NO_STEPS  # Making the values is no measure of the speed of sweeps.
    pulls = Settings.pulls
    if seen.dense:
        in_lanes = population.replicas.size > population.replicas.streams
        pulls = Settings.lane_pulls if in_lanes else Settings.dense_pulls
    count = max(budget.steps_until(mark), 2)
    cooling = Cooling(bifurcation_schedule(network, pulls), count)

    def breed(sources: Array, targets: Array, done: float) -> None:
        if done > Settings.free_share and population.replicas.size >= Settings.least_population:
            noise = population.generator.standard_normal((len(targets), 2), np.float32)
            values.copy(sources, targets, 1 + Settings.jolt * noise)

    yield from place.part(select_until, population, mark, cooling, Settings.rounds, breed, values)
    yield from anneal(population, Settings.polish_sweeps, Settings.polish_from)


STAGE = Stage("mean field", _share, _advance)
