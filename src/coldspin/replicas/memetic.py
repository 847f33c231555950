"""Memetic search (Moscato, 1989): genetic search in which a short anneal is the mutation.

A child competes with its mother only, which keeps the population varied. The worst members give
way to copies of good ones just fast enough for the variety to be used up at the end.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from ..runtime.places import Place, resumable
from ..runtime.run import Steps, Work
from .annealing import anneal
from .crossover import Clusters, from_father
from .population import Features, Members, Population, Stage


class Breeding(NamedTuple):
    crossover: str
    reheat: tuple[float, float]
    """The range of fractions of the schedule at which a mutation starts."""
    generations: int
    """How many a run should have, if it can afford the least sweeps for each."""
    least_sweeps: int
    mutate: Callable[[Population, int, float], Work] = anneal


class Settings:
    # Where two states differ in many small clusters, choosing among those does most of the work,
    # and mutation can be short and mild. Elsewhere a child has to melt and freeze again.
    clustered = Breeding("cluster", (0.5, 0.7), 400, 60)
    blind = Breeding("uniform", (0.3, 0.55), 60, 100)
    # Crossover takes as long as hundreds of sweeps, so a timed run mutates harder: from these
    # fractions, and for this share of its sweeps, within a range.
    timed_reheat, mutation_share, mutation_sweeps = (0.25, 0.65), 1 / 40, (60, 400)
    # Penalties need long anneals to settle, and refining has only the end of an epoch.
    constrained, refining = blind._replace(generations=20), clustered._replace(generations=12)
    # States are clustered if, in this many pairs, the largest cluster is less than this share of
    # the difference.
    tested_pairs, clustered_share = 8, 0.85
    # A square lattice is close to percolating, and is told from a mesh of cells by its degree.
    planar_degree, planar_share = 4.5, 0.97
    # Of the members: those that may be replaced in a generation, and the best, which replace them.
    truncated_share, good_share = 1 / 20, 1 / 4
    # Founders need only be decent, and the last crossovers take little time.
    founders_share, breeding_share = 1 / 25, 0.98


def is_clustered(population: Population) -> Generator[Steps, None, bool]:
    """Look at how the members differ."""
    replicas, clusters = population.replicas, Clusters(population)
    pairs = min(Settings.tested_pairs, replicas.size // 2)
    if not clusters.helps or not pairs:
        return False
    states, others = np.split(replicas.states(2 * pairs), 2)
    offered = clusters.aligned(others, states)
    differing = np.count_nonzero(offered != states)
    largest = yield from clusters.merge(Members(states, replicas.scores[:pairs]), offered)
    network = population.network
    planar = len(network.rows.weights) < Settings.planar_degree * network.n and network.is_mesh
    share = Settings.planar_share if planar else Settings.clustered_share
    return bool(largest < share * differing)


@resumable
def evolve(
    place: Place,
    population: Population,
    breeding: Breeding,
    mark: float,
    generations: int | None = None,
) -> Work:
    """Breed until `mark`, or for some generations. The best state so far joins half way."""
    replicas, budget, generator = population.replicas, population.budget, population.generator
    clusters, size, began = Clusters(population), replicas.size, budget.spent
    guest: tuple[float, np.ndarray] | None = population.incumbent
    parents, first_distance = population.set_aside(), None
    sweeps = budget.steps_until(mark) // (generations or breeding.generations)
    generation = -1
    while (generation := generation + 1) < (generations or 2**62):
        generation, guest, first_distance = place.mark(generation, guest, first_distance)
        if budget.steps_until(mark) < (1 if generations else 2):
            break
        done = generation / generations if generations else (budget.spent - began) / (mark - began)
        if guest is not None and done >= 0.5:
            worst = parents.scores.argmax()
            (parents.scores[worst], parents.states[worst]), guest = guest, None
        population.admit(parents)
        partners = (np.arange(size) + generator.integers(1, max(size, 2), size)) % size
        fathers = clusters.aligned(parents.states[partners], parents.states)
        distance = np.count_nonzero(fathers != parents.states)
        first_distance = first_distance or distance
        if breeding.crossover == "cluster" and clusters.applies:
            children = parents if clusters.is_exact else population.members()
            yield from clusters.merge(children, fathers, clusters.symmetric)
            replicas.load(children.states, children.scores if clusters.is_exact else None)
        else:
            taken = from_father(breeding.crossover, size, replicas.n, generator)
            replicas.load(replicas.cross(parents.states, fathers, taken))
        length = max(sweeps, breeding.least_sweeps, budget.least_steps)
        begin = generator.uniform(*breeding.reheat)
        yield from breeding.mutate(population, min(length, budget.steps_until(mark)), begin)
        children = Members(replicas.states(), replicas.scores)
        better = children.scores <= parents.scores
        for old, new in zip(parents, children, strict=True):
            old[better], new[better] = new[better], old[better]
        if clusters.helps:
            yield from clusters.merge(parents, clusters.aligned(children.states, parents.states))
        if distance > first_distance * (1 - done):
            _truncate(parents, generator)
    population.restore()
    yield from gather(population)


def _truncate(members: Members, generator: np.random.Generator) -> None:
    size = len(members.scores)
    order = np.lexsort((generator.random(size), members.scores))
    worst = order[size - generator.binomial(size - 1, Settings.truncated_share) :]
    good = order[generator.integers(max(int(size * Settings.good_share), 1), size=len(worst))]
    for array in members:
        array[worst] = array[good]


def gather(population: Population) -> Work:
    """Merge the members in a knockout, so that one gets the best clusters of all."""
    if population.budget.is_overdrawn or not (clusters := Clusters(population)).helps:
        return
    states, scores = population.members()
    scores[-1], states[-1] = population.incumbent
    while (half := len(states) // 2) and not population.budget.is_overdrawn:
        offered, states, scores = states[:half], states[half:], scores[half:]
        kept = Members(states[-half:], scores[-half:])
        yield from clusters.merge(kept, clusters.aligned(offered, kept.states))


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    budget = population.budget
    if seen.clustered:
        breeding, afresh = Settings.clustered, not seen.first
        if seen.timed:
            sweeps = int(np.clip(seen.sweeps * Settings.mutation_share, *Settings.mutation_sweeps))
            breeding = breeding._replace(reheat=Settings.timed_reheat, least_sweeps=sweeps)
    elif seen.constrained:
        breeding, afresh = Settings.constrained, False
    else:
        breeding, afresh = Settings.blind if seen.ample else Settings.refining, seen.ample
    if afresh:
        founding = int(Settings.founders_share * budget.steps_until(mark))
        yield from place.part(anneal, population, founding, afresh=True)
    if budget.steps_until(mark) >= breeding.least_sweeps:
        yield from place.part(
            evolve, population, breeding, budget.part_way(mark, Settings.breeding_share)
        )


STAGE = Stage("genetic search", lambda seen: seen.kind != "general" and not seen.lone, _advance)
