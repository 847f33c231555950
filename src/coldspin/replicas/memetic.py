"""Memetic search (Moscato, 1989): genetic search in which a short anneal is the mutation.

A child competes with its mother only, which keeps the population varied. The worst members give
way to copies of good ones just fast enough for the variety to be used up at the end.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..runtime.engine import Features
from ..runtime.steps import Progress, Series, Stepper, Work
from .annealing import anneal, anneal_until
from .crossover import Clusters, from_father
from .population import Members, Population


class Breeding(NamedTuple):
    crossover: str
    reheat: tuple[float, float]
    """The range of fractions of the schedule at which a mutation starts."""
    generations: int
    """The number of generations to aim for, if the run can afford the least sweeps for each."""
    least_sweeps: int
    mutate: Callable[[Population, int, float], Stepper] = anneal


class Settings:
    # Where two states differ in many small clusters, choosing among those does most of the work,
    # and mutation can be short and mild. Elsewhere a child has to melt and freeze again.
    clustered = Breeding("cluster", (0.5, 0.7), 400, 60)
    blind = Breeding("uniform", (0.3, 0.55), 60, 100)
    # Crossover takes as long as hundreds of sweeps, so a timed run mutates harder: from these
    # fractions, and for this share of its sweeps, within a range.
    timed_reheat, mutation_share, mutation_sweeps = (0.25, 0.65), 1 / 40, (60, 400)
    # Penalties need long anneals to settle, for the children and for the founders.
    constrained, constrained_founders_share = blind._replace(generations=20), 0.3
    # States are clustered if, in this many pairs, the largest cluster is less than this share of
    # the difference.
    tested_pairs, clustered_share = 8, 0.85
    # A square lattice is close to percolating, and is told from a mesh of cells by its degree.
    planar_degree, planar_share = 4.5, 0.97
    # Of the members: those that may be replaced in a generation, and the best, which replace them.
    truncated_share, good_share = 1 / 20, 1 / 4
    # Founders need only be decent, and the last crossovers take little time.
    founders_share, breeding_share = 1 / 25, 0.98


def is_clustered(population: Population) -> Generator[Progress, None, bool]:
    """Tell whether the members differ in many small clusters."""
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


class Evolution(Stepper):
    """Breeding until a mark, or for some generations. The best state so far joins half way."""

    saved = "_mark", "_began", "_sweeps", "_generation", "_guest", "_first_distance", "is_done"
    is_done = False

    def __init__(
        self, population: Population, breeding: Breeding, mark: float, generations: int = 0
    ) -> None:
        self._population = population
        self._breeding = breeding
        self._clusters = Clusters(population)
        self._mark, self._began = mark, population.budget.spent
        self._generations, self._generation, self._first_distance = generations, 0, 0
        self._sweeps = population.budget.steps_until(mark) // (generations or breeding.generations)
        self._guest: tuple[float, Array] | None = population.incumbent
        population.set_aside()

    def step(self) -> Work:
        population, budget, count = self._population, self._population.budget, self._generations
        if budget.steps_until(self._mark) < (1 if count else 2) or self._generation == count > 0:
            population.put_back()
            yield from gather(population)
            self.is_done = True
        else:
            share = (budget.spent - self._began) / (self._mark - self._began)
            yield from self._breed(self._generation / count if count else share)
            self._generation += 1

    def _breed(self, done: float) -> Work:
        population, breeding, clusters = self._population, self._breeding, self._clusters
        replicas, budget, generator = population.replicas, population.budget, population.generator
        parents, size = population.parents, replicas.size
        if self._guest is not None and done >= 0.5:
            worst = parents.scores.argmax()
            (parents.scores[worst], parents.states[worst]), self._guest = self._guest, None
        population.admit(parents)
        partners = (np.arange(size) + generator.integers(1, max(size, 2), size)) % size
        fathers = clusters.aligned(parents.states[partners], parents.states)
        distance = int(np.count_nonzero(fathers != parents.states))
        self._first_distance = self._first_distance or distance
        if breeding.crossover == "cluster" and clusters.applies:
            children = parents if clusters.is_exact else population.members()
            yield from clusters.merge(children, fathers, clusters.symmetric)
            replicas.load(children.states, children.scores if clusters.is_exact else None)
        else:
            taken = from_father(breeding.crossover, size, replicas.n, generator)
            replicas.load(replicas.cross(parents.states, fathers, taken))
        length = max(self._sweeps, breeding.least_sweeps, budget.least_steps)
        length = min(length, budget.steps_until(self._mark))
        begin = generator.uniform(*breeding.reheat)
        yield from breeding.mutate(population, length, begin).work()
        children = Members(replicas.states(), replicas.scores)
        better = children.scores <= parents.scores
        for old, new in zip(parents, children, strict=True):
            old[better], new[better] = new[better], old[better]
        if clusters.helps:
            yield from clusters.merge(parents, clusters.aligned(children.states, parents.states))
        if distance > self._first_distance * (1 - done):
            _truncate(parents, generator)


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


def start(population: Population, mark: float, seen: Features) -> Stepper:
    budget, breeding = population.budget, Settings.clustered if seen.clustered else Settings.blind
    if seen.clustered and seen.timed:
        sweeps = int(np.clip(seen.sweeps * Settings.mutation_share, *Settings.mutation_sweeps))
        breeding = breeding._replace(reheat=Settings.timed_reheat, least_sweeps=sweeps)
    breeding = Settings.constrained if seen.constrained else breeding

    def found() -> Stepper:
        if seen.constrained:
            is_short = seen.sweeps < 2 * breeding.least_sweeps
            end = mark if is_short else budget.part_way(mark, Settings.constrained_founders_share)
            return anneal_until(population, end)
        if seen.clustered and seen.turns == 1:
            return Series()  # The opening anneal has just made founders.
        return anneal(population, int(Settings.founders_share * seen.sweeps), afresh=True)

    def breed() -> Stepper:
        return Evolution(population, breeding, budget.part_way(mark, Settings.breeding_share))

    return Series(found, breed)
