"""Cluster crossover of rows of states, on all threads."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import Array
from ..runtime.workers import Workers
from .kernels.clusters import recombine

# Short enough to stop close to a deadline.
_PIECE_SECONDS = 0.01


def cross_clusters(
    network: Network,
    weak: int,
    kept: tuple[Array, Array],
    offered: Array,
    mirrored: bool,
    generator: np.random.Generator,
    workers: Workers,
) -> Iterator[Array]:
    """Give each `kept` state the better side of every cluster on which it differs from its offer,
    and update its score. Weights up to `weak` do not join clusters.

    After each piece of work it yields the size of the largest cluster of each row so far.
    """
    (states, scores), n, sizes = kept, network.n, np.zeros(len(offered), np.int64)
    seconds = costs.CROSSOVER_ENTRY * (len(network.rows.weights) + n)
    key = np.uint64(generator.bit_generator.random_raw())

    def work(base: int, _: int, first: int, end: int) -> None:
        rows = slice(base + first, base + end)
        scratch = np.empty(n, np.int8), np.empty(n + 1, np.uint32), sizes[rows]
        pairs = states[rows], scores[rows], offered[rows]
        recombine(network.rows, weak, *pairs, mirrored, key, *scratch)

    work(0, 0, 0, 0)  # Compiles on this thread.
    piece = max(int(_PIECE_SECONDS / (seconds or 1)), 1) * workers.count
    for first in range(0, len(states), piece):
        count = min(piece, len(states) - first)
        workers.share(count, count * seconds, partial(work, first))
        yield sizes
