"""Simulated annealing of independent replicas (Kirkpatrick, Gelatt and Vecchi, 1983)."""

from collections.abc import Callable

from ..arrays import Array
from ..runtime.engine import Features
from ..runtime.steps import Progress, Stepper, Work
from .cooling import Cooling
from .population import Population


class Anneal(Stepper):
    """A population's pass through a cooling.

    Sweeps speed up as they cool, so a timed run keeps fitting the rest to the `mark`. Without one,
    the cooling keeps its length unless the deadline hurries it.
    """

    saved = "_cooling", "_mark"

    def __init__(
        self,
        population: Population,
        cooling: Cooling,
        mark: float | None = None,
        move: Callable[[Array], Progress] | None = None,
    ) -> None:
        self._budget, self._move = population.budget, move or population.sweep
        self._cooling, self._mark = cooling, mark

    @property
    def is_done(self) -> bool:
        return not self._cooling.remaining

    def step(self) -> Work:
        budget, cooling = self._budget, self._cooling
        if budget.fits_clock and cooling.remaining > (left := budget.steps_until()):
            cooling.refit(left)
        yield self._move(cooling.take_until(self._mark, budget))


def anneal(population: Population, sweeps: int, begin: float = 0.0, afresh: bool = False) -> Anneal:
    """Anneal for some sweeps, from the fraction `begin` of the schedule on."""
    if afresh:
        population.scatter()
    return Anneal(population, Cooling(population.cooling, max(sweeps, 2), begin=begin))


def anneal_until(
    population: Population, mark: float, move: Callable[[Array], Progress] | None = None
) -> Anneal:
    sweeps = max(population.budget.steps_until(mark), 2)
    return Anneal(population, Cooling(population.cooling, sweeps), mark, move)


def start(population: Population, mark: float, _: Features) -> Stepper:
    return anneal_until(population, mark)
