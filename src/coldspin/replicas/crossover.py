"""Crossovers: blind ones, and one over the clusters on which two states differ (Houdayer and
Martin, 1999; the partition crossover of Whitley, Hains and Howe, 2009)."""

from collections.abc import Generator, Iterator
from functools import partial

import numpy as np

from .. import costs
from ..analysis.network import Network
from ..arrays import Array, chunks, random_bits
from ..runtime.steps import NO_PROGRESS, Progress
from ..runtime.workers import Workers
from .kernels.clusters import recombine
from .population import Members, Population

BLIND = "uniform", "one-point", "two-point"


class Settings:
    # Fields that add up to less than this share of the couplings leave the mirror image of a
    # good state nearly as good.
    nearly_symmetric = 0.01
    # A weight below the temperature at this point of the schedule holds no cluster together.
    late = 0.9
    # With more strong links than this for each unit, any difference is a single cluster.
    most_links = 64


def from_father(kind: str, count: int, n: int, generator: np.random.Generator) -> Array:
    """Draw a row of bits for each child, which are set where it takes after its father."""
    if kind not in ("one-point", "two-point"):
        return random_bits(generator, count, n)
    cuts = generator.integers(n + 1, size=(2, count, 1))
    is_past = np.arange(n) >= cuts
    return (is_past[0] ^ (is_past[1] & (kind == "two-point"))).view(np.int8)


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


def _is_sparse(network: Network, weak: int) -> bool:
    """Tell whether some weights are above `weak`, but not too many."""
    strong, most = 0, Settings.most_links * network.n
    for weights in chunks(network.rows.weights):
        strong += int(np.count_nonzero(np.abs(weights) > weak))
        if strong > most or (strong and len(network.rows.weights) <= most):
            break
    return 0 < strong <= most


class Clusters:
    def __init__(self, population: Population) -> None:
        self._population, self.applies = population, population.job.instance.formula is not None
        self.is_exact = self.symmetric = self.helps = False
        if not self.applies:
            return
        network = population.network
        constrained = population.job.instance.constraints is not None
        self.is_exact = network.products is None and not constrained
        """Whether the scores from crossover are true. Its kernel sees only the pairwise terms."""
        weights = None if constrained else network.mirror_weights()
        most = Settings.nearly_symmetric * network.reach.sum()
        self.symmetric = weights is not None and bool(np.abs(weights).sum() <= most)
        late = population.cooling.at(np.array([Settings.late]), 2)[0]
        self._weak = int(min(late / network.quantum, 2.0**62))
        self.helps = self.is_exact and _is_sparse(network, self._weak)
        """Whether states may differ in separate clusters, and the kernel can find them."""

    def aligned(self, others: Array, states: Array) -> Array:
        """Mirror each of the others if that costs nothing and brings it nearer to its state."""
        if not self.symmetric:
            return others
        far = 2 * np.count_nonzero(others != states, axis=1) > states.shape[1]
        return others ^ far[:, None].view(np.int8)

    def merge(
        self, kept: Members, offered: Array, mirrored: bool = False
    ) -> Generator[Progress, None, int]:
        """Cross into `kept` while there is time. Return the total size of the largest clusters."""
        population, budget, sizes = self._population, self._population.budget, np.zeros(0)
        given = population.network, self._weak, kept, offered, mirrored, population.generator
        pieces = cross_clusters(*given, budget.workers)
        while not (budget.fits_clock and budget.is_overdrawn):
            if (found := next(pieces, None)) is None:
                break
            sizes = found
            yield population.note(kept) if self.is_exact else NO_PROGRESS
        return int(sizes.sum())
