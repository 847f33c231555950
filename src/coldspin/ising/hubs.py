"""A search over the states of the hubs, which freeze early in an anneal and settle its valley.

The replicas stay warm under selection, and each copy has a hub or two forced over to the other
side. Those whose neighbourhoods then relax to a lower energy spread.
"""

import numpy as np

from ..analysis.network import Network
from ..arrays import Array
from ..replicas.cooling import Cooling, part_of
from ..replicas.memetic import gather
from ..replicas.population import Features, Population, Stage
from ..replicas.selection import select_until
from ..runtime.places import Place, resumable
from ..runtime.run import Work


class Settings:
    # In multiples of the mean degree: that of the largest hub, and the least that is forced.
    hub_degree, forced_degree = 6, 2.5
    # A lone hub usually stands for the fields, and fewer than this leave little to search.
    least_hubs = 8
    # Shares of a search, and the fractions of the schedule there. It forces hubs up to the third.
    course = (0, 0.02, 0.72, 0.98, 1), (0.02, 0.15, 0.4, 0.7, 1)
    # The sweeps of a round, within which a forced replica has to relax, and the fewest rounds.
    round_sweeps, least_rounds = 200, 20
    # It leaves more to memetic search in an ample epoch, and needs so many sweeps.
    ample_share, share, least_sweeps = 0.7, 0.95, 1000
    # The sweeps of one search, for each unit.
    sweeps_per_unit = 3


def _hubs(degrees: Array) -> Array:
    return np.flatnonzero(degrees > Settings.forced_degree * degrees.mean())


def has_hubs(network: Network) -> bool:
    """With weights of one sign, population annealing does as well."""
    degrees, weights = np.diff(network.rows.starts), network.rows.weights
    if network.products is not None or degrees.max() <= Settings.hub_degree * degrees.mean():
        return False
    return bool(len(_hubs(degrees)) >= Settings.least_hubs and abs(np.sign(weights).mean()) < 0.5)


def _force(network: Network, state: Array, hub: int) -> None:
    """Its neighbours side with it, or it would flip straight back."""
    starts, neighbours, weights, _ = network.rows
    own, bit = slice(starts[hub], starts[hub + 1]), 1 - state[hub]
    state[neighbours[own]] = (weights[own] < 0) == bit
    state[hub] = bit


@resumable
def _search(place: Place, population: Population, mark: float) -> Work:
    replicas, network, generator = population.replicas, population.network, population.generator
    degrees = np.diff(network.rows.starts)
    hubs = _hubs(degrees)
    chances = degrees[hubs] / degrees[hubs].sum()

    def breed(sources: Array, targets: Array, done: float) -> None:
        if done > Settings.course[0][2]:
            return replicas.copy(sources, targets)
        states = replicas.states()
        states[targets] = states[sources]
        forced = np.concatenate([targets, targets[generator.random(len(targets)) < 0.5]])
        for row, hub in zip(forced, generator.choice(hubs, len(forced), p=chances), strict=True):
            _force(network, states[row], hub)
        replicas.load(states)

    population.scatter()
    count = max(population.budget.steps_until(mark), 2)
    cooling = Cooling(part_of(population.cooling, *Settings.course), count)
    rounds = max(count // Settings.round_sweeps, Settings.least_rounds)
    yield from place.part(select_until, population, mark, cooling, rounds, breed)
    yield from gather(population)


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    """Selection soon settles on one valley, so several searches beat a very long one."""
    count = _share(seen) * seen.sweeps / Settings.sweeps_per_unit / population.replicas.n
    for left in range(max(int(count), 1), 0, -1):
        yield from place.part(_search, population, population.budget.part_way(mark, 1 / left))


def _share(seen: Features) -> float:
    has_time = seen.sweeps > Settings.least_sweeps
    suits = seen.hubs and has_time and not seen.clustered
    return suits * (Settings.ample_share if seen.ample else Settings.share)


STAGE = Stage("hub search", _share, _advance)
