"""Simulated annealing of independent replicas (Kirkpatrick, Gelatt and Vecchi, 1983)."""

from collections.abc import Callable

from ..arrays import Array
from ..runtime.places import Place, resumable
from ..runtime.run import Steps, Work
from .cooling import Cooling
from .population import Features, Population, Stage


class Settings:
    # Each constrained replica has penalties of its own, so there is no common weight to resample
    # by. Plain annealing takes this share to found a population instead.
    constrained_share = 0.3


@resumable
def anneal(
    place: Place, population: Population, sweeps: int, begin: float = 0.0, afresh: bool = False
) -> Work:
    """From this fraction of the schedule on. The deadline may hurry it."""
    budget = population.budget
    if afresh:
        population.scatter()
    cooling = Cooling(population.cooling, max(sweeps, 2), begin=begin)
    while cooling.remaining:
        place.mark(cooling)
        if budget.fits_clock and cooling.remaining > (left := budget.steps_until()):
            cooling.refit(left)
        yield population.sweep(cooling.take(budget.piece))


@resumable
def cool_until(
    place: Place, population: Population, mark: float, step: Callable[[Array], Steps]
) -> Work:
    """Sweeps speed up as they cool, so a timed run keeps fitting the rest to its mark."""
    budget = population.budget
    cooling = Cooling(population.cooling, max(budget.steps_until(mark), 2))
    while cooling.remaining:
        place.mark(cooling)
        yield step(cooling.take_until(mark, budget))


def _advance(population: Population, mark: float, _: Features) -> Work:
    return cool_until(population, mark, population.sweep)


def _share(seen: Features) -> float:
    if seen.kind == "general":
        return 1  # Its sweeps are slow, and crossover breaks what its chains have kept.
    return Settings.constrained_share * seen.constrained


STAGE = Stage("annealing", _share, _advance)
