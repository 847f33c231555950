"""Tabu search under partition crossover (Galinier and Hao, 1999), with the two parents and two
elite colourings of HEAD (Moalic and Gondran, 2018)."""

import math

import numpy as np

from ...arrays import Array
from ...replicas.population import Features, Members, Population, Stage
from ...runtime.places import Place, resumable
from ...runtime.run import Steps, Work
from .tabu import Colourings


class Settings:
    # The other stages have the rest of an epoch, for graphs that annealing suits better.
    share = 0.85
    # A move looks at every vertex in conflict, so with more conflicts than this, or than there
    # are vertices, sweeps do better.
    most_conflicts = 1000
    # The moves that improve a child, for each vertex. They double at every other restart, up to
    # what the kernel can count.
    moves_per_vertex, most_moves = 20, 2**28
    # Restarts take turns with these ranges for the random part of the tenure. The first is the
    # published one, and the second frees searches that cycle among a few conflicts.
    spreads = 10, 80
    # In generations: how long an elite colouring waits before it comes back as a parent.
    cycle = 10
    # Parents that agree on this share of the vertices have nothing more to give each other.
    converged = 0.99


def _overlaps(parents: Array, colours: int) -> Array:
    cells = parents[0].astype(np.intp) * colours + parents[1]
    return np.bincount(cells, minlength=colours**2).reshape(colours, colours)


def cross_partitions(parents: Array, colours: int, generator: np.random.Generator) -> Array:
    """The two parents in turn give the child their largest class of vertices that it still lacks.
    What is left takes random colours."""
    overlaps, turns = _overlaps(parents, colours), np.full((2, colours), colours)
    sizes = np.array([overlaps.sum(axis=1), overlaps.sum(axis=0)]) + generator.random((2, colours))
    for turn in range(colours):
        side = turn % 2
        largest = sizes[side].argmax()
        turns[side, largest], sizes[side, largest] = turn, -math.inf
        sizes[1 - side] -= overlaps[:, largest] if side else overlaps[largest]
    child = np.minimum(turns[0, parents[0]], turns[1, parents[1]])
    return np.where(child < colours, child, generator.integers(colours, size=len(child)))


class _Couple:
    """Two parents, and the best colourings of this cycle and of the one before."""

    def __init__(self, founders: Array, colours: int, generator: np.random.Generator) -> None:
        self._colours, self._generator, self.restarts = colours, generator, 0
        self._begin(founders)

    def _begin(self, founders: Array) -> None:
        self.children, self._generation, self._rank = founders, 0, math.inf
        self._elite = self._older = self._generator.integers(self._colours, size=founders.shape[1])

    def breed(self, parents: Array, ranks: Array) -> None:
        colours, generator = self._colours, self._generator
        if ranks.min() < self._rank:
            self._rank, self._elite = ranks.min(), parents[ranks.argmin()].copy()
        self._generation += 1
        if self._generation % Settings.cycle == 0:
            parents[0], self._older, self._rank = self._older, self._elite, math.inf
        if _overlaps(parents, colours).max(axis=1).sum() > Settings.converged * parents.shape[1]:
            self.restarts += 1
            self._begin(generator.integers(colours, size=parents.shape))
        else:
            pairs = parents, parents[::-1]
            self.children = np.array([cross_partitions(pair, colours, generator) for pair in pairs])


@resumable
def _advance(place: Place, population: Population, mark: float, seen: Features) -> Work:
    budget, generator, n = population.budget, population.generator, population.replicas.n
    # An untimed run must not depend on the number of workers.
    size = 2 * math.ceil(budget.workers.count / 2) if seen.timed else 2
    key = generator.bit_generator.random_raw()
    searches = Colourings(population.replicas, size, key, budget.workers)
    best = searches.from_states(population.best())
    if place.noted(int(searches.conflicts(best).sum()))[0] > min(n, Settings.most_conflicts):
        return
    founders = np.resize(searches.from_states(population.members().states), (size // 2, 2, n))
    founders[0, 0] = best
    couples, record = [_Couple(two, searches.colours, generator) for two in founders], math.inf
    while budget.steps_until(mark):
        record = place.mark(record, searches, couples)[0]
        turns = np.repeat([couple.restarts + k for k, couple in enumerate(couples)], 2)
        children = np.concatenate([couple.children for couple in couples])
        searches.start(children, np.take(Settings.spreads, turns, mode="wrap"))
        doublings = min(couple.restarts for couple in couples) // len(Settings.spreads)
        moves = min(Settings.moves_per_vertex * n * 2**doublings, Settings.most_moves)
        due = max(math.ceil(moves / searches.moves), budget.least_steps)
        while steps := min(due, budget.piece, budget.steps_until(mark)):
            searches.advance(steps)
            due, (colourings, ranks) = due - steps, searches.best()
            if ranks.min() < record:
                record, (state, score) = ranks.min(), searches.scored(colourings[ranks.argmin()])
                population.note(Members(state[None], np.array([score])))
            energy = population.replicas.energy_of(population.incumbent[0])
            yield Steps(np.zeros(steps), np.full(steps, energy))
        if due:
            return
        for k, couple in enumerate(couples):
            couple.breed(colourings[2 * k : 2 * k + 2], ranks[2 * k : 2 * k + 2])


STAGE = Stage("tabu search", lambda seen: Settings.share * (seen.kind == "colouring"), _advance)
