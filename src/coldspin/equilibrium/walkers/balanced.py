"""Replicas of any graph, or of bits under constraints, whose moves keep detailed balance."""

from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from ... import costs
from ...analysis.instance import Instance
from ...analysis.tables import needs_of, tables_view
from ...analysis.wiring import wiring_of
from ...arrays import LANES, Array, aligned_zeros
from ...expression.domains import Kind
from ...expression.expression import Expression
from ...expression.forms import Forms
from ...expression.graph import Graph
from ...expression.nodes import Op
from ...expression.variables import Layout, Variables
from ...local.general.movers import movers_of
from ...problem.polynomial import symmetric_matrix
from ...replicas.base import Setup
from ..kernels.clusters import recolour_clusters
from ..kernels.graph import STAMP, Pairs, Workspace
from ..kernels.metropolis import MOST_CHANGES, Fellows, Model, Walk, temper_graph
from .bonds import bonds_of_tables
from .paths import WalkerKind, Walkers
from .tilts import Tilts

# The relative error of a sum that is kept up to date in float64.
_DRIFT = 1e-15


def is_faithful(setup: Setup, size: float) -> bool:
    """Tell whether a running sum of terms of this total size keeps the digits that matter."""
    return _DRIFT * size <= 100 * setup.tolerance()


class GraphKind(WalkerKind):
    unit, offset = 1.0, 0.0

    def __init__(self, setup: Setup) -> None:
        self.model, graph = _model_of(setup.instance)
        self.graph, self.domains, self.is_constrained = graph, graph.domains, len(graph.rows) > 0
        wiring, pairs, _, _, fellows = self.model
        size = float(graph.outputs.size[0] + np.abs(pairs.weights).sum())
        self.reach = float(np.ptp([graph.outputs.lower[0], graph.outputs.upper[0]]))
        self.reach = self.reach + float(np.abs(pairs.weights).sum()) or 1.0
        whole = graph.is_whole and not len(pairs.weights)
        self.is_faithful = whole or is_faithful(setup, size)
        moves = 1 + 2 * bool(len(fellows.sets) or graph.domains.orders)
        lookups = int(np.count_nonzero(graph.ops == Op.LOOKUP))
        self.block_seconds = costs.balanced_sweep(
            graph.n, graph.num_terms, lookups, len(pairs.weights), moves
        )
        self.block_bytes = 4 * LANES * (graph.n + 8)
        tables = tables_view(setup.instance).whole if setup.instance.graph else None
        super().__init__(setup, None if tables is None else bonds_of_tables(tables))
        self._spaces: dict[int, Workspace] = {}
        self._shape = len(wiring.readers) + 1, LANES

    def workspace(self, worker: int) -> Workspace:
        if worker not in self._spaces:
            slots, wiring = self._shape[0], self.model.wiring
            memory, olds = (aligned_zeros(self._shape, np.float64).ravel() for _ in range(2))
            marks = np.empty(slots, np.uint32), np.zeros(slots, np.int64), np.zeros(16, np.int64)
            marks[2][STAMP] = 1
            queue = np.empty(len(wiring.ops), np.uint32), np.zeros(len(wiring.ops), bool)
            waiting = np.zeros(len(wiring.levels) - 1, np.int64)
            self._spaces[worker] = Workspace(memory, olds, *marks, *queue, waiting)
        return self._spaces[worker]

    def new(self, blocks: int, last_beta: float, tilts: Tilts | None) -> "BalancedReplicas":
        return BalancedReplicas(self, blocks, last_beta, tilts)


class BalancedReplicas(Walkers):
    def __init__(self, kind: Any, blocks: int, last_beta: float, tilts: Tilts | None) -> None:
        self._kind: Any = kind
        self._last_beta, self._sweeps = last_beta, 0
        generator, n = kind.setup.generator, len(kind.domains.sizes)
        self.size, self.sweep_seconds = blocks * LANES, blocks * kind.block_seconds
        self.point, self.log_scale = np.zeros(2), 0.0
        self._key = np.uint64(generator.bit_generator.random_raw())
        self._values = aligned_zeros((blocks, n, LANES), np.int32)
        self._energies, self._violations = np.zeros((2, self.size))
        self._tilts = Tilts(np.empty((1, 0)), np.empty((1, 0))) if tilts is None else tilts
        self._scatter(tilts)

    def _scatter(self, tilts: Tilts | None) -> None:
        generator, domains, blocks = (
            self._kind.setup.generator,
            self._kind.domains,
            len(self._values),
        )
        for block, values in enumerate(self._values):
            if tilts is None:
                values[:] = domains.random(generator, LANES).T
            else:
                row = block * len(tilts.pulls) // blocks
                values[:] = tilts.drawn(row, domains, generator, LANES).T
        self._refresh()

    def _refresh(self) -> None:
        self._walk(self.point[None], np.zeros(self.size), 0.0)

    def _walk(self, points: Array, log_weights: Array, zero: float) -> None:
        kind, (anchors, pulls), blocks = self._kind, self._tilts, len(self._values)
        points = np.column_stack([points, np.maximum(1 - points[:, 0] / self._last_beta, 0)])
        totals = self._energies, self._violations, log_weights.ravel()

        def work(worker: int, first: int, end: int) -> None:
            size, picked = blocks // len(pulls), np.empty(MOST_CHANGES, np.int64)
            memory = kind.workspace(worker), picked, np.empty(MOST_CHANGES * LANES)
            for row in range(first // size, max(-(-end // size), 1)):
                tilt = anchors[row].astype(np.float64), pulls[row]
                walk = Walk(points, *tilt, zero, self._key, self._sweeps)
                span = max(first, row * size), min(end, (row + 1) * size)
                temper_graph.apply((kind.model, self._values, totals, walk), span, memory)

        if not self._sweeps:
            work(0, 0, 0)  # Compiles on this thread.
        kind.setup.workers.share(blocks, self.sweep_seconds * (len(points) - 0.7), work)
        self._sweeps += len(points)

    def temper(self, points: Array, log_weights: Array) -> None:
        points, zero = np.vstack([self.point, points]), float(self._energies.min())
        if self._violations.min() == 0:
            zero = float(self._energies[self._violations == 0].min())
        self._walk(points, log_weights, zero)
        log_weights -= (top := log_weights.max())
        self.log_scale += top - (points[-1, 0] - self.point[0]) * zero
        self.point = points[-1]

    def move_clusters(self, moves: int = 1, sweeps: int = 0) -> None:
        kind, bonds, blocks = self._kind, self._kind.bonds, len(self._values)
        assert bonds is not None
        assert kind.cluster_seconds is not None
        given = bonds, kind.domains.lower, kind.domains.sizes, self._values
        counts = range(self._sweeps + 1, self._sweeps + 1 + moves)

        def work(worker: int, first: int, end: int) -> None:
            for count in counts:
                step = float(self.point[0]), self._key, count
                recolour_clusters(*given, step, first, end, kind.forest(worker))

        work(0, 0, 0)  # Compiles on this thread.
        kind.setup.workers.share(blocks, moves * blocks * kind.cluster_seconds, work)
        self._sweeps = counts.stop
        # A sweep costs more than a cluster move here, so one serves for all of them.
        self._walk(np.tile(self.point, (1 + bool(sweeps), 1)), np.zeros(self.size), 0.0)

    @property
    def scores(self) -> Array:
        return self._energies.copy()

    @property
    def violations(self) -> Array:
        return self._violations.copy()

    def rows(self, first: int, end: int) -> Array:
        blocks, skipped = self._values[first // LANES : -(-end // LANES)], first % LANES
        if len(blocks) == 1:
            blocks, skipped = blocks[:, :, skipped : skipped + end - first], 0
        dtype = np.int8 if self._kind.domains.dtype == np.int8 else np.int32
        states = blocks.transpose(0, 2, 1).astype(dtype, "C")
        return states.reshape(-1, blocks.shape[1])[skipped : skipped + end - first]

    def load(self, states: Array) -> None:
        self._values[:] = states.reshape(len(self._values), LANES, -1).transpose(0, 2, 1)
        self._refresh()

    def copy(self, sources: Array, targets: Array) -> None:
        values = self._values
        values[targets // LANES, :, targets % LANES] = values[sources // LANES, :, sources % LANES]
        for totals in self._energies, self._violations:
            totals[targets] = totals[sources]


class Settings:
    # A row that misses by one typical coefficient counts as this many steps of violation, so that
    # nearer misses can be told apart.
    steps = 16


def _model_of(instance: Instance) -> tuple[Model, Graph]:
    """Return the model and its graph, less the pairs of bits, which are quicker to sum apart."""
    n, graph = instance.n, instance.graph or graph_of_bits(instance)
    ends, weights = pairs_of(instance)
    links = symmetric_matrix(n, ends, weights)
    pairs = Pairs(links.indptr.astype(np.int64), links.indices.astype(np.uint32), links.data)
    rows = graph.forms.taken(np.append(graph.objective, graph.rows))
    sizes = rows.totals(np.abs(rows.values)) + (rows.lengths == 0)
    scales = Settings.steps * np.maximum(rows.lengths, 1) / sizes
    return Model(wiring_of(graph), pairs, scales, movers_of(graph), _fellows(graph)), graph


def pairs_of(instance: Instance) -> tuple[Array, Array]:
    """Return the products of two bits, which the graph of a formula leaves out."""
    if instance.graph is not None:
        return np.empty((0, 2), np.int64), np.empty(0)
    ends, weights = instance.terms.split()[0].over("binary").of_degree(2)
    return ends.astype(np.int64), weights.astype(np.float64)


def graph_of_bits(instance: Instance) -> Graph:
    assert instance.constraints is not None
    block = Variables("x", [range(instance.n)], Kind.BINARY, 0, 1)
    x, (short, long) = block.expression(), instance.terms.split()
    short = short.over("binary")
    (units, linear), constant = short.of_degree(1), short.of_degree(0).coefficients.sum()
    energy = (linear.astype(np.float64) * x[units[:, 0]]).sum() + float(constant)
    spin = instance.terms.vartype == "spin"
    for literals, values in long:
        negated = (literals & 1).astype(np.int64)
        truths = x[(literals >> 1).astype(np.int64)] * (1 - 2 * negated) + negated
        factors = [(2 * truths - 1 if spin else truths)[:, k] for k in range(literals.shape[1])]
        while len(factors) > 2:  # A balanced tree has the shortest paths.
            factors = [*factors[2:], factors[0] * factors[1]]
        energy += (values.astype(np.float64) * reduce(mul, factors)).sum()
    starts, units, values, lower, upper = instance.constraints.rows
    nodes = block.first + units.astype(np.int64)
    forms = Forms(starts, nodes, values.astype(np.float64), np.zeros(len(lower)))
    rows = Expression(forms, (len(lower),), x.blocks)
    return Graph.of(Layout([block]), [energy, rows], lower, upper)


def _fellows(graph: Graph) -> Fellows:
    """Return the variables of each row and of each long sum, such as a count that is squared."""
    long = np.flatnonzero(graph.forms.lengths[: graph.objective] > 2)
    forms = graph.forms.taken(np.append(graph.rows, long))
    if (needs := needs_of(graph, forms)) is None:
        needs = forms.matrix(graph.n + len(graph.ops)).astype(bool)
    movable = (graph.domains.sizes > 1) & (graph.domains.permutations < 0)
    sets = needs[:, : graph.n].multiply(movable).tocsr()
    sets.eliminate_zeros()
    sets = sets[np.flatnonzero(np.diff(sets.indptr) > 1)]
    sets.sort_indices()
    by_variable = sets.tocsc()
    arrays = by_variable.indptr, by_variable.indices, sets.indptr, sets.indices
    return Fellows(*(array.astype(np.int64) for array in arrays))
