"""Genetic renormalisation (Houdayer and Martin, 2001).

Connected units that a few good states flip together become one block. Annealing the blocks moves
whole domains in one step, which single flips on a mesh seldom do.
"""

import numpy as np

from ..arrays import LANES, Array
from ..lowering.contraction import Contraction
from ..replicas.base import Replicas
from ..runtime.places import Place, resumable
from ..runtime.run import Work
from .annealing import anneal
from .crossover import Clusters
from .population import Features, Population, Stage


class Settings:
    # Its share of an epoch that has time for enough generations, and that of its founders in turn.
    share, least_generations, founders_share = 0.75, 50, 0.1
    # A generation, which is a child for each thread, takes these seconds and these sweeps.
    generation = 2e-3, 60
    # Only as many members breed as can each be replaced this often, and at least so many.
    turnover, least_members = 3, 16
    # The least and the most parents of a child. More give smaller blocks.
    parents = 3, 7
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


@resumable
def _breed(place: Place, population: Population, mark: float, children: int) -> Work:
    """A child replaces its nearest parent, which keeps the variety, or else its worst one."""
    budget, generator, clusters = population.budget, population.generator, Clusters(population)
    contraction, members, began = (
        Contraction(population.network),
        population.set_aside(),
        budget.spent,
    )
    size, first_variety = len(members.scores), 0.0
    breeders = np.argsort(members.scores)[
        : max(children // Settings.turnover, Settings.least_members)
    ]
    lanes = members.states[np.arange(LANES) % size]
    helpers = [population.helper(None, lanes, k) for k in range(min(budget.workers.count, size))]

    def child(task: tuple[Array, Replicas, int]) -> tuple[Array, float]:
        return _child(population, contraction, members.states[task[0]], *task[1:])

    took = 0.0
    while (now := budget.spent) + took < mark:
        first_variety, breeders = place.mark(first_variety, breeders)
        tasks = [
            (
                generator.permutation(breeders)[
                    : generator.integers(*Settings.parents, endpoint=True)
                ],
                helper,
                int(generator.integers(2**62)),
            )
            for helper in helpers[: None if took else 1]  # The first compiles, on this thread.
        ]
        children = budget.workers.map(child, tasks, 1.0)
        for (family, *_), (state, score) in zip(tasks, children, strict=True):
            parents = members.states[family]
            distances = np.count_nonzero(clusters.aligned(parents, state[None]) != state, axis=1)
            first_variety = first_variety or float(distances.mean())
            left = 1 - (now - began) / (mark - began) / Settings.converged_at
            hurry = distances.mean() > first_variety * left
            old = family[members.scores[family].argmax() if hurry else distances.argmin()]
            if score <= members.scores[old]:
                members.states[old], members.scores[old] = state, score
        yield population.note(members)
        yield population.sweep(np.zeros(1))  # It keeps the trace and the callbacks going.
        took = max(budget.spent - now, 1e-9)
    population.restore()


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    founding = int(Settings.founders_share * population.budget.steps_until(mark))
    yield from place.part(anneal, population, founding, afresh=True)
    children = int(Settings.share * _generations(seen) * population.budget.workers.count)
    yield from place.part(_breed, population, mark, children)


def _share(seen: Features) -> float:
    suits = seen.timed and seen.mesh and not (seen.clustered or seen.lone)
    return Settings.share * (suits and _generations(seen) >= Settings.least_generations)


STAGE = Stage("renormalisation", _share, _advance)
