"""Replicas of a sum of small tables, which need no graph to be kept up to date."""

import math
from functools import cached_property

import numpy as np

from ... import costs
from ...analysis.composition import composition_of
from ...analysis.instance import Instance
from ...analysis.kernels.sites import Sites
from ...analysis.network import Network
from ...analysis.sites import sites_of
from ...analysis.tables import Tables, tables_view
from ...analysis.views import Remainder, without
from ...arrays import LANES, Array, aligned_zeros
from ...jit.simd.acceptance import LAST_DELTA
from ...replicas.base import Setup
from ..kernels.metropolis import Walk
from ..kernels.sites import temper_sites
from ..kernels.swaps import temper_swaps
from .balanced import BalancedReplicas, GraphKind, graph_of_bits, is_faithful, pairs_of
from .bonds import bonds_of_tables
from .paths import WalkerKind, Walkers
from .tilts import Tilts


class Settings:
    # A heat bath looks at every value. With more, random proposals do as well.
    most_values = 64


def site_kind(setup: Setup) -> "SiteKind | None":
    """Return the kind for tables with no constraints, or with none but a fixed composition."""
    instance, counts = setup.instance, None
    if instance.graph is None and (instance.num_constraints > 1 or instance.terms.degree > 2):
        return None
    graph = instance.graph or graph_of_bits(instance)
    if graph.domains.sizes.max() > Settings.most_values:
        return None
    if len(graph.rows) and (counts := composition_of(graph)) is None:
        return None
    rows = np.arange(len(graph.rows))
    free = Instance(without(graph, Remainder(rows))) if len(rows) else instance
    if (tables := tables_view(free).whole) is None:
        return None
    sites = sites_of(tables, *pairs_of(instance))
    return SiteKind(setup, sites, counts, tables, graph.is_whole and instance.graph is not None)


def _swapped_network(setup: Setup) -> Network | None:
    if setup.instance.graph is not None or setup.instance.n < 2:
        return None
    network = setup.network
    return network if network.is_plain and network.step_error <= setup.tolerance() else None


class SiteKind(WalkerKind):
    """With `counts`, moves are swaps, and every state has so many variables with each value."""

    unit, offset = 1.0, 0.0

    def __init__(
        self, setup: Setup, sites: Sites, counts: Array | None, tables: Tables, is_whole: bool
    ) -> None:
        self.swaps = counts is not None
        self.sites, self.counts, self.domains = sites, counts, tables.domains
        size = sum(
            float(np.abs(each).sum()) for each in (sites.fields, sites.prices, sites.entries)
        )
        self.reach, self.is_faithful = (
            size or 1.0,
            is_whole or is_faithful(setup, size + abs(sites.constant)),
        )
        work = 3 * np.diff(sites.starts) + 12 * np.diff(sites.use_starts)
        self.block_seconds = costs.site_sweep(tables.domains.sizes, work, self.swaps)
        self.network = _swapped_network(setup) if self.swaps else None
        """The network, if the quicker swaps of bits can be used."""
        if (network := self.network) is not None:
            is_small = 2 * network.max_reach <= LAST_DELTA
            self.block_seconds = costs.swap_sweep(network.n, len(network.rows.weights), is_small)
        self.block_bytes = 4 * LANES * (tables.n + 8)
        super().__init__(setup, bonds_of_tables(tables) if counts is None else None)

    @property
    def log_count(self) -> float:
        if self.counts is None:
            return super().log_count
        return math.lgamma(self.counts.sum() + 1) - sum(map(math.lgamma, self.counts + 1))

    @cached_property
    def _general(self) -> GraphKind:
        return GraphKind(self.setup)

    def new(self, blocks: int, last_beta: float, tilts: Tilts | None) -> Walkers:
        if tilts is not None:
            return self._general.new(blocks, last_beta, tilts)
        return SiteReplicas(self, blocks, last_beta, None)


class SiteReplicas(BalancedReplicas):
    _kind: SiteKind

    def _scatter(self, _: Tilts | None) -> None:
        kind, sites = self._kind, self._kind.sites
        self._values[:] = sites.lower[:, None]
        if kind.counts is None:  # A sweep at infinite temperature is a fair draw.
            return self._walk(np.zeros((2, 2)), np.zeros(self.size), 0.0)
        numbers = np.tile(
            np.repeat(np.arange(len(kind.counts)), kind.counts), (len(self._values), LANES, 1)
        )
        numbers = kind.setup.generator.permuted(numbers, axis=2).swapaxes(1, 2)
        self._values[:, sites.free] += (numbers * sites.steps[sites.free, None]).astype(np.int32)
        return self._refresh()

    def load(self, states: Array) -> None:
        """A state with another composition stays infeasible."""
        super().load(states)
        if (counts := self._kind.counts) is not None:
            sites = self._kind.sites
            numbers = ((states - sites.lower) // sites.steps)[:, sites.free]
            self._violations[:] = sum(
                (numbers == k).sum(axis=1) != count for k, count in enumerate(counts)
            )

    def _walk(self, points: Array, log_weights: Array, zero: float) -> None:
        kind, blocks, none = self._kind, len(self._values), np.empty(0)
        walk = Walk(np.ascontiguousarray(points), none, none, zero, self._key, self._sweeps)
        given = self._values, (self._energies, log_weights.ravel()), walk

        def work(_: int, first: int, end: int) -> None:
            if (network := kind.network) is None:
                prices = aligned_zeros((2 * Settings.most_values * LANES,), np.float64)
                memory = np.empty(LANES, np.int32), prices
                return temper_sites(kind.sites, kind.swaps, *given, first, end, memory)
            scale = network.max_reach, float(network.quantum), network.offset
            memory = np.empty(network.n, np.uint64), np.empty(LANES, np.uint8)
            return temper_swaps(network.rows, scale, *given, first, end, *memory)

        if not self._sweeps:
            work(0, 0, 0)  # Compiles on this thread.
        kind.setup.workers.share(blocks, self.sweep_seconds * (len(points) - 0.7), work)
        self._sweeps += len(points)
