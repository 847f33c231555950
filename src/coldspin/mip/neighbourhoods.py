"""Orders in which to free the columns of a linear program, for large neighbourhood search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..analysis.quadratic import owners_of
from ..arrays import Array
from .program import Program


class Settings:
    # The spread of the logarithm of the noise on reduced costs.
    noise = 0.6
    # A path through a column that is at its lower bound is this many times longer.
    detour = 4
    # A column that fills gaps counts as this many times cheaper, among far more columns than rows.
    filler, wide = 1000, 50
    # A longer row joins pieces, and is not part of one.
    longest_inner = 8


class Outlook(NamedTuple):
    """What is known of the columns in doubt. The incumbent stands in for a missing relaxation."""

    matrix: Any
    incumbent: Array
    """The incumbent's values less the lower bounds. The relaxation is measured likewise."""
    relaxation: Array
    prices: Array
    """The sizes of the reduced costs."""
    costs: Array
    generator: np.random.Generator

    @classmethod
    def of(cls, program: Program, columns: Array, parts: tuple[Array, ...], seed: int) -> "Outlook":
        incumbent, relaxation, prices = (part[columns] for part in parts)
        lower, generator = program.lower[columns], np.random.default_rng(seed)
        matrix = program.matrix[:, columns]
        return cls(
            matrix,
            incumbent - lower,
            relaxation - lower,
            np.abs(prices),
            program.costs[columns],
            generator,
        )


def core(seen: Outlook) -> Array:
    """Put columns of low reduced cost first (Balas and Zemel, 1980). The rest stay as relaxed."""
    matrix, order = seen.matrix, seen.prices.copy()
    # The shortest column of each row fills the gaps that the others leave in an equality.
    if matrix.shape[1] > Settings.wide * matrix.shape[0] and np.ptp(np.bincount(matrix.indices)):
        keys = np.bincount(matrix.indices, minlength=len(order)) + order / (1 + order.max())
        entries = np.lexsort((keys[matrix.indices], owners_of(matrix)))
        firsts = matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
        order[matrix.indices[entries[firsts]]] /= Settings.filler
    return np.where(np.abs(seen.relaxation - np.rint(seen.relaxation)) > 1e-6, -1, order)


def induced(seen: Outlook) -> Array:
    """Put first those where incumbent and relaxation differ (Danna, Rothberg and Le Pape, 2005)."""
    noise = seen.generator.lognormal(0, Settings.noise, len(seen.prices))
    return np.where(np.abs(seen.incumbent - seen.relaxation) > 1e-6, -1, seen.prices) * noise


def _distances(seen: Outlook) -> tuple[Array, Array]:
    """Find how far rows and columns are from a random column, by short rows and cheap columns."""
    matrix, generator = seen.matrix, seen.generator
    usual = np.median(seen.prices) or 1.0
    tolls = np.where(seen.incumbent > 0, 1, Settings.detour * (1 + seen.prices / usual))
    lengths = np.log2(1 + np.diff(matrix.indptr)) * generator.lognormal(0, 1, matrix.shape[0])
    roads = scipy.sparse.csr_array(
        (tolls[matrix.indices] * lengths[owners_of(matrix)], matrix.indices, matrix.indptr),
        matrix.shape,
    )
    graph = scipy.sparse.block_array([[None, roads], [roads.T, None]], format="csr")
    found = scipy.sparse.csgraph.dijkstra(
        graph, indices=matrix.shape[0] + generator.integers(matrix.shape[1])
    )
    return found[: matrix.shape[0]], found[matrix.shape[0] :]


def nearby(seen: Outlook) -> Array:
    return _distances(seen)[1]


def enclosed(seen: Outlook) -> Array:
    """Put first the columns whose rows are all near, as those of a few machines and their jobs."""
    farthest, matrix = np.zeros(len(seen.prices)), seen.matrix
    np.maximum.at(farthest, matrix.indices, _distances(seen)[0][owners_of(matrix)])
    return farthest


def blocks(seen: Outlook) -> Array:
    """Put first a few of the pieces that only the longest rows join, as the products of a plan."""
    lengths = np.diff(seen.matrix.indptr)
    short = seen.matrix[np.flatnonzero(lengths <= Settings.longest_inner)]
    graph = scipy.sparse.block_array([[None, short], [short.T, None]], format="csr")
    count, labels = scipy.sparse.csgraph.connected_components(graph, directed=False)
    labels = labels[short.shape[0] :]
    # The more a piece costs beyond the relaxation, the more it may gain.
    excess = np.bincount(labels, seen.costs * (seen.incumbent - seen.relaxation), count)
    return (-excess * seen.generator.lognormal(0, Settings.noise / 2, count))[labels]


NEIGHBOURHOODS: tuple[Callable[[Outlook], Array], ...] = (core, induced, enclosed, nearby)
