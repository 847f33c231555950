"""Genetic renormalisation (Houdayer and Martin, 2001).

Connected units that a few good states flip together become one block. Annealing the blocks moves
whole domains in one step, which single flips on a mesh seldom do.
"""

import numpy as np

from ..analysis.instance import Instance
from ..analysis.kernels.connections import find_blocks
from ..analysis.network import Network
from ..arrays import LANES, Array, pack, repeated
from ..problem.polynomial import Polynomial, Terms
from ..replicas.annealing import anneal
from ..replicas.base import Replicas
from ..replicas.crossover import Clusters
from ..replicas.population import Members, Population
from ..runtime.engine import Features
from ..runtime.steps import Stepper, Work


class Settings:
    # It needs time for this many generations, of which the founders get this share.
    least_generations, founders_share = 50, 0.1
    # On clustered states, it needs this many to beat genetic search.
    clustered_generations = 100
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
    of_blocks, of_units = (150, 0.2), (10, 0.65)
    # The variety of the members is used up by this share of the time.
    converged_at = 0.9


class Contraction:
    def __init__(self, network: Network) -> None:
        starts, neighbours, weights, _ = network.rows
        owners = np.repeat(np.arange(network.n), np.diff(starts))
        once, self._network = owners < neighbours, network
        self._pairs = owners[once], neighbours[once].astype(np.intp)
        # Over spins, with a quarter of the quantum as the unit.
        self._couplings, self._fields = weights[once].astype(np.int64), network.centres

    def of(self, states: Array) -> tuple[Instance, Array]:
        """Contract the network by up to 64 states. Return the energy of flipping blocks of the
        first state, where a set bit is a flip, and the block of each unit."""
        network, (first, second) = self._network, self._pairs
        blocks, queue = np.full(network.n, -1), np.empty(network.n, np.int64)
        kinds = np.ascontiguousarray(pack(states ^ states[0])[0])
        count = find_blocks(network.rows.starts, network.rows.neighbours, kinds, blocks, queue)
        spins, across = 2 * states[0] - 1, np.flatnonzero(kinds[first] != kinds[second])
        first, second, scale = first[across], second[across], network.quantum / 4
        couplings = self._couplings[across] * (spins[first] * spins[second])
        pieces = (
            Terms(np.arange(count)[:, None], -scale * np.bincount(blocks, self._fields * spins)),
            Terms(np.stack([blocks[first], blocks[second]], axis=1), scale * couplings),
        )
        return Instance(Polynomial.collect(count, "spin", pieces)), blocks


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
    replicas = population.helper(instance, repeated(starts, LANES), seed)
    flips = _cool(population, replicas, *Settings.of_blocks)
    children = flips.take(blocks, axis=1) ^ parents[0]
    units.load(children)
    plain = children[best := units.scores.argmin()], units.scores[best]
    mutated = _cool(population, units, *Settings.of_units)[best := units.scores.argmin()]
    return (mutated, units.scores[best]) if units.scores[best] <= plain[1] else plain


def _replace(members: Members, family: Array, child: tuple[Array, float], distances: Array) -> None:
    """Put a child in the place of the parent at the least distance, if it is no worse."""
    if child[1] <= members.scores[old := family[distances.argmin()]]:
        members.states[old], members.scores[old] = child


def suits_renormalisation(seen: Features) -> bool:
    """Clustered states have genetic search too, which is the better with weights of one size."""
    least = Settings.clustered_generations if seen.clustered else Settings.least_generations
    return seen.mesh and (seen.graded or not seen.clustered) and _generations(seen) >= least


class Renormalisation(Stepper):
    """Breeding until the members agree, after which the best state so far joins them for a while.

    Fresh founders follow while there is time for half of the least generations. A child replaces
    its nearest parent, which keeps the variety, or else its worst one.
    """

    saved = "_began", "_variety", "_to_go", "_breeders", "_guest", "is_done"
    is_done = False

    def __init__(self, population: Population, mark: float, seen: Features) -> None:
        self._population, self._mark, self._seen = population, mark, seen
        self._clusters, self._contraction = Clusters(population), Contraction(population.network)
        self._began, self._variety, self._took, self._to_go = 0.0, 0.0, 0.0, 0
        """`_to_go` counts the generations left for these members, or is -1 until they agree."""
        self._breeders, self._guest = np.empty(0, np.intp), population.incumbent
        lanes = np.tile(self._guest[1], (LANES, 1))
        threads = min(population.budget.workers.count, population.replicas.size)
        self._helpers = [population.helper(None, lanes, k) for k in range(threads)]

    def step(self) -> Work:
        population, seen, now = self._population, self._seen, self._population.budget.spent
        if self._to_go:
            self._breed()
            yield population.note(population.parents)
            yield population.sweep(np.zeros(1))  # It keeps the trace and the callbacks going.
            self._took = max(population.budget.spent - now, 1e-9)
            if not self._to_go or now + 2 * self._took >= self._mark:
                self._to_go = 0
                population.put_back()
            return
        count = _generations(seen) * (self._mark - now) / max(seen.seconds, 1e-9)
        self.is_done = count <= Settings.least_generations / 2
        if not self.is_done:
            sweeps = int(Settings.founders_share * seen.sweeps)
            yield from anneal(population, sweeps, afresh=True).work()
            population.set_aside()
            size = max(int(count * len(self._helpers)) // Settings.turnover, Settings.least_members)
            self._breeders = population.parents.scores.argsort()[:size]
            self._guest = population.incumbent
            self._began, self._variety, self._to_go = population.budget.spent, 0.0, -1

    def _breed(self) -> None:
        population = self._population
        budget = self._population.budget
        generator = self._population.generator
        states, scores = members = population.parents
        done = (budget.spent - self._began) / max(self._mark - self._began, 1e-9)

        def child(task: tuple[Array, Replicas, int]) -> tuple[Array, float]:
            return _child(population, self._contraction, states[task[0]], *task[1:])

        def family() -> Array:
            return generator.permutation(self._breeders)[: generator.integers(*Settings.parents)]

        # The first child compiles, which has to happen on this thread.
        helpers = self._helpers[: None if self._took else 1]
        tasks = [(family(), helper, int(generator.integers(2**62))) for helper in helpers]
        for (parents, *_), born in zip(tasks, budget.workers.map(child, tasks, 1.0), strict=True):
            aligned = self._clusters.aligned(states[parents], born[0][None])
            distances = np.count_nonzero(aligned != born[0], axis=1)
            self._variety = self._variety or float(distances.mean())
            is_varied = distances.mean() > self._variety * (1 - done / Settings.converged_at)
            _replace(members, parents, born, -scores[parents] if is_varied else distances)
        if self._to_go > 0:
            self._to_go -= 1
        elif np.quantile(scores[self._breeders], Settings.agreeing) == scores.min():
            self._breeders = np.argsort(scores)[: Settings.least_members]
            scores[self._breeders[::3]], states[self._breeders[::3]] = self._guest
            self._to_go = Settings.with_guest
