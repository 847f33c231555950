"""Genetic renormalisation (Houdayer and Martin, 2001).

Connected units that a few good states flip together become one block. Annealing the blocks moves
whole domains in one step, which single flips on a mesh seldom do.
"""

import numpy as np

from ..arrays import LANES, Array
from ..replicas.annealing import anneal
from ..replicas.base import Replicas
from ..replicas.crossover import Clusters
from ..replicas.population import Features, Members, Population, Stage
from ..runtime.places import Place, resumable
from ..runtime.run import Work
from .contraction import Contraction


class Settings:
    # Its share of an epoch that has time for enough generations, and that of its founders in turn.
    share, least_generations, founders_share = 0.75, 50, 0.1
    # A generation, which is a child for each thread, takes these seconds and these sweeps.
    generation = 2e-3, 60
    # Only as many members breed as can each be replaced this often, and at least so many.
    turnover, least_members = 3, 16
    # The range of the number of parents of a child. More give smaller blocks.
    parents = 3, 8
    # The members agree once this share has the best score. So many generations then follow.
    agreeing, with_guest = 0.5, 15
    # The blocks' anneal, and then a mild one of the units, which is the mutation: their sweeps, and
    # the fractions of the schedule at which they begin.
    of_blocks, of_units = (150, 0.2), (25, 0.55)
    # The variety of the members is used up by this share of the time.
    converged_at = 0.9


def _generations(seen: Features) -> float:
    seconds, sweeps = Settings.generation
    return 1 / (seconds / max(seen.seconds, 1e-9) + sweeps / max(seen.sweeps, 1))


def _cool(population: Population, replicas: Replicas, sweeps: int, begin: float) -> Array:
    replicas.sweep(population.cooling.at(np.linspace(begin, 1, sweeps), 2))
    return replicas.states()


def _child(
    population: Population, contraction: Contraction, parents: Array, units: Replicas, seed: int
) -> tuple[Array, float]:
    instance, blocks = contraction.of(parents)
    starts = np.empty((len(parents), instance.n), np.int8)
    starts[:, blocks] = parents ^ parents[0]
    replicas = population.helper(instance, starts[np.arange(LANES) % len(starts)], seed)
    flips = _cool(population, replicas, *Settings.of_blocks)
    children = flips.take(blocks, axis=1) ^ parents[0]
    units.load(children)
    plain = children[best := units.scores.argmin()], units.scores[best]
    mutated = _cool(population, units, *Settings.of_units)[best := units.scores.argmin()]
    return (mutated, units.scores[best]) if units.scores[best] <= plain[1] else plain


def _replace(members: Members, family: Array, child: tuple[Array, float], distances: Array) -> None:
    """Of the parent at the least distance, if the child is no worse."""
    if child[1] <= members.scores[old := family[distances.argmin()]]:
        members.states[old], members.scores[old] = child


@resumable
def _breed(place: Place, population: Population, mark: float, children: int) -> Work:
    """Until `mark`, or until the members agree. The best state so far then joins them for a while.

    A child replaces its nearest parent, which keeps the variety, or else its worst one.
    """
    budget, generator, clusters = population.budget, population.generator, Clusters(population)
    contraction, began, guest = Contraction(population.network), budget.spent, population.incumbent
    states, scores = members = population.set_aside()
    breeders = np.argsort(scores)[: max(children // Settings.turnover, Settings.least_members)]
    lanes, threads = states[np.arange(LANES) % len(states)], min(budget.workers.count, len(states))
    helpers = [population.helper(None, lanes, k) for k in range(threads)]

    def child(task: tuple[Array, Replicas, int]) -> tuple[Array, float]:
        return _child(population, contraction, states[task[0]], *task[1:])

    def family() -> Array:
        return generator.permutation(breeders)[: generator.integers(*Settings.parents)]

    took, variety, to_go = 0.0, 0.0, -1
    while (now := budget.spent) + took < mark and to_go:
        variety, to_go, breeders, guest = place.mark(variety, to_go, breeders, guest)
        # The first child compiles, which has to happen on this thread.
        tasks = [
            (family(), h, int(generator.integers(2**62))) for h in helpers[: None if took else 1]
        ]
        for (parents, *_), born in zip(tasks, budget.workers.map(child, tasks, 1.0), strict=True):
            aligned = clusters.aligned(states[parents], born[0][None])
            distances = np.count_nonzero(aligned != born[0], axis=1)
            variety = variety or float(distances.mean())
            due = variety * (1 - (now - began) / (mark - began) / Settings.converged_at)
            _replace(
                members, parents, born, -scores[parents] if distances.mean() > due else distances
            )
        if to_go > 0:
            to_go -= 1
        elif np.quantile(scores[breeders], Settings.agreeing) == scores.min():
            breeders, to_go = np.argsort(scores)[: Settings.least_members], Settings.with_guest
            scores[breeders[::3]], states[breeders[::3]] = guest
        yield population.note(members)
        yield population.sweep(np.zeros(1))  # It keeps the trace and the callbacks going.
        took = max(budget.spent - now, 1e-9)
    population.restore()


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    """Fresh founders follow each other while there is time for half of the least generations."""
    budget = population.budget
    founding = int(Settings.founders_share * budget.steps_until(mark))
    while (count := _generations(seen) * (mark - budget.spent) / seen.seconds) > (
        Settings.least_generations / 2
    ):
        yield from place.part(anneal, population, founding, afresh=True)
        yield from place.part(_breed, population, mark, int(count * budget.workers.count))


def _share(seen: Features) -> float:
    suits = seen.timed and seen.mesh and not (seen.clustered or seen.lone)
    return Settings.share * (suits and _generations(seen) >= Settings.least_generations)


STAGE = Stage("renormalisation", _share, _advance)
