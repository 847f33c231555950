"""Population annealing (Hukushima and Iba, 2003): as the temperature falls, replicas of high
Boltzmann weight replace those of low."""

from ..arrays import Array
from ..ising import hubs
from ..runtime.places import Place, resumable
from ..runtime.run import Work
from .cooling import Cooling, part_of
from .memetic import gather
from .population import Features, Population, Stage
from .resampling import Weights
from .selection import select_until


class Settings:
    # Chances to resample in an anneal. Copies need a few sweeps between two of them to drift
    # apart, and enough seconds that Python's part stays small.
    resamplings, least_sweeps, least_seconds = 400, 4, 1e-3
    # The effective share of the replicas below which they are resampled.
    least_efficiency = 0.9
    # The end of an anneal is left alone, so that crossover has varied states to work on.
    free_share = 10
    # Memetic search follows: as an equal in an ample epoch, and otherwise only to refine.
    ample_share, share = 0.5, 0.92
    # With fewer sweeps for each unit than this, Boltzmann weights select too gently. The worst are
    # then replaced in so many rounds, on this course through the schedule.
    hurried, rounds, course = 1, 30, ((0, 0.97, 1), (0.08, 0.7, 1))
    # Fewer replicas than this would soon be copies of one.
    least_size = 16


def _share(seen: Features) -> float:
    if seen.constrained or seen.clustered or seen.lone or seen.kind == "general":
        return 0
    if hubs.STAGE.share(seen):
        return 0
    return Settings.ample_share if seen.ample else Settings.share


@resumable
def hurry(place: Place, population: Population, mark: float | None, sweeps: int) -> Work:
    """A short anneal, from random states."""
    population.scatter()
    cooling = Cooling(part_of(population.cooling, *Settings.course), sweeps)

    def breed(sources: Array, targets: Array, _: float) -> None:
        population.replicas.copy(sources, targets)

    yield from place.part(select_until, population, mark, cooling, Settings.rounds, breed)


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    count = max(population.budget.steps_until(mark), 2)
    replicas = population.replicas
    is_hurried = count < Settings.hurried * replicas.n and replicas.size >= Settings.least_size
    if is_hurried and seen.kind == "bits" and not seen.locked:
        yield from place.part(hurry, population, mark, count)
    else:
        yield from place.part(_resample, population, mark)
    yield from gather(population)


@resumable
def _resample(place: Place, population: Population, mark: float) -> Work:
    replicas, budget, beta = population.replicas, population.budget, None
    count = max(budget.steps_until(mark), 2)
    cooling, weights = (
        Cooling(population.cooling, count),
        Weights(replicas, 1, population.generator),
    )
    least = int(Settings.least_seconds / replicas.sweep_seconds), Settings.least_sweeps
    between = max(count // Settings.resamplings, *least, budget.least_steps)
    while cooling.remaining:
        beta = place.mark(beta, cooling, weights)[0]
        for temperatures in cooling.pieces(between, mark, budget):
            yield population.sweep(temperatures)
        before, beta = beta, replicas.unit / temperatures[-1]
        scores = replicas.scores
        weights.logs -= min(beta - (before or beta), 1e30) * (scores - scores.min())
        if cooling.remaining > count // Settings.free_share:
            weights.resample(Settings.least_efficiency)


STAGE = Stage("population annealing", _share, _advance)
