"""A search over the states of the hubs, which freeze early in an anneal and settle its valley.

The replicas stay warm under selection, and each copy has a hub or two forced over to the other
side. Those whose neighbourhoods then relax to a lower energy spread.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..analysis.network import Network
from ..arrays import Array
from ..replicas.cooling import Cooling, part_of
from ..replicas.memetic import gather
from ..replicas.population import Population
from ..replicas.selection import Selection
from ..runtime.engine import Features
from ..runtime.steps import Once, Series, Stepper


class Settings:
    # In multiples of the mean degree: that of the largest hub, and the least that is forced.
    hub_degree, forced_degree = 6, 2.5
    # A lone hub usually stands for the fields, and fewer than this leave little to search.
    least_hubs = 8
    # Shares of a search, and the fractions of the schedule there. It forces hubs up to the third.
    course = (0, 0.02, 0.72, 0.98, 1), (0.02, 0.15, 0.4, 0.7, 1)
    # The sweeps of a round, within which a forced replica has to relax, and the fewest rounds.
    round_sweeps, least_rounds = 200, 20
    # The sweeps of one search, for each unit.
    sweeps_per_unit = 3


def _hubs(degrees: Array) -> Array:
    return np.flatnonzero(degrees > Settings.forced_degree * degrees.mean())


def has_hubs(network: Network) -> bool:
    """Tell whether there are hubs and weights of both signs. With one sign they need no search."""
    degrees, weights = np.diff(network.rows.starts), network.rows.weights
    if network.products is not None or degrees.max() <= Settings.hub_degree * degrees.mean():
        return False
    return bool(len(_hubs(degrees)) >= Settings.least_hubs and abs(np.sign(weights).mean()) < 0.5)


def _force(network: Network, state: Array, hub: int) -> None:
    """Flip a hub, and make its neighbours side with it so that it does not flip straight back."""
    starts, neighbours, weights, _ = network.rows
    own, bit = slice(starts[hub], starts[hub + 1]), 1 - state[hub]
    state[neighbours[own]] = (weights[own] < 0) == bit
    state[hub] = bit


def _search(population: Population, mark: float, share: float) -> Stepper:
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
    mark = population.budget.part_way(mark, share)
    count = max(population.budget.steps_until(mark), 2)
    cooling = Cooling(part_of(population.cooling, *Settings.course), count)
    rounds = max(count // Settings.round_sweeps, Settings.least_rounds)
    return Selection(population, mark, cooling, rounds, breed)


def start(population: Population, mark: float, seen: Features) -> Stepper:
    """Search several times if there is room, since selection soon settles on one valley."""
    parts: list[Callable[[], Stepper]] = []
    for left in range(max(seen.sweeps // (Settings.sweeps_per_unit * seen.n), 1), 0, -1):
        parts.append(partial(_search, population, mark, 1 / left))
        parts.append(partial(Once, partial(gather, population)))
    return Series(*parts)
