"""Population annealing (Hukushima and Iba, 2003): as the temperature falls, replicas of high
Boltzmann weight replace those of low."""

from functools import partial

from ..arrays import Array
from ..runtime.engine import Features
from ..runtime.steps import Once, Series, Stepper, Work
from .cooling import Cooling, part_of
from .memetic import gather
from .population import Population
from .resampling import Weights
from .selection import Selection


class Settings:
    # Chances to resample in an anneal, with enough seconds between two that Python's part stays
    # small.
    resamplings, least_seconds = 400, 1e-3
    # The effective share of the replicas below which they are resampled.
    least_efficiency = 0.9
    # Of a turn: the anneal's share. The last crossovers take the rest.
    share = 0.99
    # The end of an anneal is left alone, so that crossover has varied states to work on.
    free_share = 0.1
    # With fewer sweeps for each unit than this, Boltzmann weights select too gently. The worst are
    # then replaced in so many rounds, on this course through the schedule.
    hurried, rounds, course = 1, 30, ((0, 0.97, 1), (0.08, 0.7, 1))
    # Fewer replicas than this would soon be copies of one.
    least_size = 16


def hurry(population: Population, mark: float | None, sweeps: int) -> Stepper:
    """Make a short anneal from random states, with hard selection."""
    population.scatter()
    cooling = Cooling(part_of(population.cooling, *Settings.course), max(sweeps, 2))

    def breed(sources: Array, targets: Array, _: float) -> None:
        population.replicas.copy(sources, targets)

    return Selection(population, mark, cooling, Settings.rounds, breed)


class Resampling(Stepper):
    saved = "_cooling", "_weights", "_beta", "_mark", "_between", "_free"

    def __init__(self, population: Population, mark: float) -> None:
        self._population, self._mark, self._beta = population, mark, 0.0
        sweeps = max(population.budget.steps_until(mark), 2)
        self._cooling = Cooling(population.cooling, sweeps)
        self._free = Settings.free_share * sweeps
        self._weights = Weights(population.replicas, 1, population.generator)
        self._between = population.spacing(sweeps // Settings.resamplings, Settings.least_seconds)

    @property
    def is_done(self) -> bool:
        return not self._cooling.remaining

    def step(self) -> Work:
        population, replicas = self._population, self._population.replicas
        for temperatures in self._cooling.pieces(self._between, self._mark, population.budget):
            yield population.sweep(temperatures)
        beta, scores = replicas.unit / temperatures[-1], replicas.scores
        self._weights.logs -= min(beta - (self._beta or beta), 1e30) * (scores - scores.min())
        self._beta = beta
        if self._cooling.remaining > self._free:
            self._weights.resample(Settings.least_efficiency)


def start(population: Population, mark: float, seen: Features) -> Stepper:
    def cool() -> Stepper:
        budget, size = population.budget, population.replicas.size
        end = budget.part_way(mark, Settings.share)
        is_hurried = seen.sweeps < Settings.hurried * seen.n and size >= Settings.least_size
        if is_hurried and seen.kind == "bits" and not population.has_locked_units:
            return hurry(population, end, budget.steps_until(end))
        return Resampling(population, end)

    return Series(cool, partial(Once, partial(gather, population)))
