"""Annealing with truncation selection: go with the winners (Aldous and Vazirani, 1994).

Round by round, the worst replicas give way to copies of the best. They are ranked by their mean
energy over the round, since heat moves one reading by more than two valleys differ.
"""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..ising.continuous import Continuous
from ..runtime.places import Place, resumable
from ..runtime.run import Work
from .cooling import Cooling
from .population import Population

Breeder = Callable[[Array, Array, float], None]
"""Copies some replicas over others. It is told what share of the run is done."""


class Settings:
    # A round has up to this many readings. Each follows some sweeps, and enough seconds that
    # Python's part stays small.
    readings, least_sweeps, least_seconds = 12, 4, 8e-4
    # Early readings count less, as a new copy has yet to settle.
    settling_share = 1 / 3
    # The replicas compete in islands of this size, which keeps more valleys alive.
    # Bifurcation is chaotic enough to keep its variety in larger ones.
    island, continuous_island, replaced_share = 32, 128, 1 / 4


@resumable
def select_until(
    place: Place,
    population: Population,
    mark: float | None,
    cooling: Cooling,
    rounds: int,
    breed: Breeder,
    values: Continuous | None = None,
) -> Work:
    """With no `mark`, the cooling keeps its length. With `values`, those move in place of flips."""
    replicas, budget, count = population.replicas, population.budget, cooling.remaining
    least = int(Settings.least_seconds / replicas.sweep_seconds), Settings.least_sweeps
    between = max(count // rounds // Settings.readings, *least, budget.least_steps)
    readings = max(count // rounds // between, 1)
    weights = np.minimum(np.arange(1, readings + 1) / readings / Settings.settling_share, 1)
    island = Settings.island if values is None else Settings.continuous_island
    island = replicas.size if replicas.size % island else island
    firsts = np.arange(0, replicas.size, island)[:, None]
    replaced = int(Settings.replaced_share * island)
    while cooling.remaining:
        place.mark(cooling, values)
        totals = np.zeros(replicas.size)
        for weight in weights:
            for temperatures in cooling.pieces(between, mark, budget):
                yield population.sweep(temperatures, values)
            scores = replicas.scores
            totals += weight * (scores - scores.min())
        if cooling.remaining and replaced:
            order = firsts + totals.reshape(-1, island).argsort(kind="stable")
            breed(order[:, :replaced].ravel(), order[:, -replaced:].ravel(), cooling.progress)
