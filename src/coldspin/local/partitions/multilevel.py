"""One cycle of multilevel partitioning (Hendrickson and Leland, 1995): coarsen the graph, and then
anneal the boundary on each level back to the finest."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import scipy

from ...analysis.partitioning import Partitioning
from ...analysis.quadratic import owners_of, with_entries
from ...arrays import Array
from ...jit.sets import empty_sets
from .kernels import BEST, STIFFNESS, Division, Level, match, refine, start_division


class Settings:
    # Coarsening ends when a level keeps this share of the vertices.
    least_shrinking = 0.92
    # A part may be off by about this many mean vertices while it is annealed.
    play = 2.5
    # The last temperature of a level, over its median weight.
    cold = 0.14
    # The proposals between two turns of the loop: about a millisecond.
    proposals = 30_000


class Cycle(NamedTuple):
    parents: list[Array]
    """The partitions whose cut edges are never contracted. The search starts from the first."""
    sweeps: int
    heat: float
    """The first temperature of a level, over its median weight."""
    coarsest: int
    """The number of vertices at which coarsening ends."""
    seed: int


class Cut(NamedTuple):
    weight: float
    """The weight of the cut edges, or infinity if the parts break their bounds."""
    parts: Array


def cycle(problem: Partitioning, plan: Cycle) -> Generator[None, None, Cut]:
    generator, count = np.random.default_rng(plan.seed), len(problem.lower)
    edges, sizes = problem.edges, problem.sizes
    parts = plan.parents[0] if plan.parents else np.zeros(len(sizes), np.int32)
    classes = parts.astype(np.int64) * count + (plan.parents or [parts])[-1]
    levels, maps = [_level(problem, edges, sizes)], list[Array]()
    most = 2 * int(sizes.sum()) // plan.coarsest + 1
    while len(sizes) > plan.coarsest:
        owners, order = np.full(len(sizes), -1), generator.permutation(len(sizes))
        n = match(levels[-1], classes, order, most, _key(generator), owners)
        if n > Settings.least_shrinking * len(sizes):
            break
        edges = scipy.sparse.csr_array(
            (edges.data, (owners[owners_of(edges)], owners[edges.indices])), (n, n)
        )
        edges, members = with_entries(edges, owners_of(edges) != edges.indices), np.empty(n, int)
        members[owners] = np.arange(len(owners))
        sizes = np.bincount(owners, sizes).astype(np.int64)
        classes, parts = classes[members], parts[members]
        levels.append(_level(problem, edges, sizes))
        maps.append(owners)
        yield
    heat = plan.heat
    if not plan.parents:
        parts, heat = generator.integers(count, size=len(sizes), dtype=np.int32), 4 * heat
    while True:
        cut = yield from _anneal(levels.pop(), parts.copy(), heat, plan.sweeps, not maps, generator)
        if not maps:
            return cut
        parts, heat = cut.parts[maps.pop()], plan.heat


def _key(generator: np.random.Generator) -> np.uint64:
    return np.uint64(generator.bit_generator.random_raw())


def _level(problem: Partitioning, edges: Any, sizes: Array) -> Level:
    links = edges.indptr.astype(np.int64), edges.indices.astype(np.uint32), edges.data
    return Level(*links, sizes, problem.lower, problem.upper)


def _anneal(
    level: Level,
    parts: Array,
    heat: float,
    sweeps: int,
    is_finest: bool,
    generator: np.random.Generator,
) -> Generator[None, None, Cut]:
    n, count = len(parts), len(level.lower)
    tallies = np.zeros(n, np.int32), empty_sets(1, n)[0], np.zeros(count, np.int64), np.zeros(count)
    own = Division(parts, np.zeros(n * is_finest, np.int32), *tallies, np.zeros(3))
    softest = 0.5 / (Settings.play * level.sizes.mean()) ** 2
    own.numbers[[BEST, STIFFNESS]] = np.inf, softest
    start_division(level, own)
    usual = np.median(level.weights) if len(level.weights) else 1.0
    temperatures = usual * np.geomspace(heat, Settings.cold, sweeps)
    while len(temperatures):
        some = Settings.proposals // (int(own.boundary[0, -1]) + 16) + 1
        refine(level, own, temperatures[:some], softest, _key(generator))
        temperatures = temperatures[some:]
        yield
    return Cut(own.numbers[BEST], own.best if own.numbers[BEST] < np.inf else parts)
