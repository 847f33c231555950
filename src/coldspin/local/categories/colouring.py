"""Tabu search under partition crossover (Galinier and Hao, 1999), with the two parents and two
elite colourings of HEAD (Moalic and Gondran, 2018)."""

import math

import numpy as np

from ...arrays import Array
from ...replicas.population import Members, Population
from ...runtime.engine import Features
from ...runtime.state import Stateful
from ...runtime.steps import Progress, Stepper, Work
from .tabu import Colourings


class Settings:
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
    """Make a child, to which the two parents in turn give their largest class of the vertices that
    it still lacks. What is left takes random colours."""
    overlaps, turns = _overlaps(parents, colours), np.full((2, colours), colours)
    sizes = np.array([overlaps.sum(axis=1), overlaps.sum(axis=0)]) + generator.random((2, colours))
    for turn in range(colours):
        side = turn % 2
        largest = sizes[side].argmax()
        turns[side, largest], sizes[side, largest] = turn, -math.inf
        sizes[1 - side] -= overlaps[:, largest] if side else overlaps[largest]
    child = np.minimum(turns[0, parents[0]], turns[1, parents[1]])
    return np.where(child < colours, child, generator.integers(colours, size=len(child)))


class _Couple(Stateful):
    """Two parents, and the best colourings of this cycle and of the one before."""

    saved = "restarts", "children", "_generation", "_rank", "_elite", "_older"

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


class Head(Stepper):
    """Couples of tabu searches, from the population's members. A step is a generation."""

    saved = "_searches", "_couples", "_record", "is_done"
    is_done = False

    def __init__(self, population: Population, mark: float, seen: Features) -> None:
        self._population, self._mark, self._record = population, mark, math.inf
        workers, generator, n = population.budget.workers, population.generator, seen.n
        # An untimed run must not depend on the number of workers.
        size = 2 * math.ceil(workers.count / 2) if seen.timed else 2
        key = generator.bit_generator.random_raw()
        self._searches = searches = Colourings(population.replicas, size, key, workers)
        founders = np.resize(searches.from_states(population.members().states), (size // 2, 2, n))
        founders[0, 0] = searches.from_states(population.best())
        self._couples = [_Couple(two, searches.colours, generator) for two in founders]
        self.is_done = searches.conflicts(founders[0, 0]).sum() > min(n, Settings.most_conflicts)

    def step(self) -> Work:
        population, searches, couples = self._population, self._searches, self._couples
        budget, replicas = population.budget, population.replicas
        turns = np.repeat([couple.restarts + k for k, couple in enumerate(couples)], 2)
        children = np.concatenate([couple.children for couple in couples])
        searches.start(children, np.take(Settings.spreads, turns, mode="wrap"))
        doublings = min(couple.restarts for couple in couples) // len(Settings.spreads)
        moves = min(Settings.moves_per_vertex * replicas.n * 2**doublings, Settings.most_moves)
        due = max(math.ceil(moves / searches.moves), budget.least_steps)
        while steps := min(due, budget.piece, budget.steps_until(self._mark)):
            searches.advance(steps)
            due, (colourings, ranks) = due - steps, searches.best()
            if ranks.min() < self._record:
                self._record = ranks.min()
                state, score = searches.scored(colourings[ranks.argmin()])
                population.note(Members(state[None], np.array([score])))
            yield Progress.at(replicas.energy_of(population.incumbent[0]), steps)
        self.is_done = due > 0
        for k, couple in enumerate(couples * (not due)):
            couple.breed(colourings[2 * k : 2 * k + 2], ranks[2 * k : 2 * k + 2])
