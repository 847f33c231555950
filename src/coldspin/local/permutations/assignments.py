"""Replicas of a quadratic assignment, which move by swaps."""

import math
from functools import cached_property

import numpy as np

from ... import costs
from ...analysis.instance import Instance
from ...analysis.permutations import Assignment, assignment_of
from ...analysis.views import cached_view
from ...arrays import LANES, Array, aligned_zeros
from ...replicas.base import Setup
from ...replicas.dispatch import Call
from .kernels import swaps, tabu
from .kernels.swaps import WIDTH, Matrices
from .replicas import PermutationReplicas, slots_of
from .tours import is_tour


class Settings:
    # Gathering a flow costs as much as this many entries of a dense row.
    sparse_ratio = 40
    # Large problems try fewer swaps in a sweep, to read about this many entries.
    sweep_entries = 2**22
    # The probe's descent, and the quantile of a slot's swaps that stands for its gap. The cheapest
    # swap would leave problems with several scales far too cold.
    descent_sweeps, gap_quantile = 30, 0.1
    # Tabu search keeps n^2 changes, so it is for dense flows among no more slots than these.
    most_tabu_slots = 300
    # A few long walks beat many short ones. This is the share of the usual number of replicas.
    timed_share = 1 / 5
    # For each slot: the iterations of a walk, the swaps before it, and the range of tenures. On
    # random matrices, these short tenures halve the gap that Taillard's leave.
    walk, kicks, tenures = 20, 0.12, (0.1, 0.3)


@cached_view
def _matrices_of(instance: Instance) -> Matrices | None:
    found = assignment_of(instance)
    return _matrices(found) if found and not is_tour(instance) else None


class AssignmentReplicas(PermutationReplicas):
    name = "assignment"

    def __init__(self, setup: Setup, starts: Array) -> None:
        given = _matrices_of(setup.instance)
        assert given is not None
        self._given, self._ages, slots = given, np.zeros(len(starts), int), len(given.distance)
        self.quiet_sweeps = math.ceil(slots // 2 / given.partners)
        if not 0 < len(given.flow) <= Settings.most_tabu_slots:
            self.name = "large assignment"
        super().__init__(setup, starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if (given := _matrices_of(setup.instance)) is None:
            return math.inf
        return size * len(given.distance) * given.partners * _swap_seconds(given)

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        return super().default_size(setup, timed and max(int(timed * Settings.timed_share), 2))

    def _start(self) -> None:
        self._ages[:] = 0
        super()._start()

    @property
    def _flips(self) -> Call:
        return Call(swaps.sweep, [self._given], self._chains)

    @cached_property
    def _walks(self) -> Call:
        given, n = self._given, len(self._given.distance)
        changes = aligned_zeros((self.size, n, n + -n % WIDTH), given.flow.dtype.type)
        until = np.zeros((self.size, n, n), np.int32)
        walks = tabu.Walks(np.zeros_like(self._chains.states), changes, until, self._ages)
        iterations = math.ceil(given.partners / costs.TABU_SWAPS)
        least, most = (math.ceil(share * n) for share in Settings.tenures)
        lengths = math.ceil(Settings.walk * n / iterations), math.ceil(Settings.kicks * n) + 1
        rules = tabu.Tabu(iterations, *lengths, least, most - least + 2)
        return Call(tabu.sweep, (given, rules), (self._chains, walks))

    def iterate(self, temperatures: Array) -> Array:
        """Sweep by tabu search, which has no use for the temperatures."""
        return self.sweep(temperatures, self._walks)

    def escape_costs(self) -> Array:
        self.sweep(np.zeros(Settings.descent_sweeps))
        changes = swaps.some_changes(self._given, self._chains.states)
        gaps = np.zeros((self.size, self.n))
        # Swaps that change nothing say nothing about the temperature.
        changes = np.sort(np.where(changes > 0, changes, np.inf))
        ranks = np.isfinite(changes).sum(axis=2, keepdims=True) * Settings.gap_quantile
        chosen = np.take_along_axis(changes, ranks.astype(np.intp), 2)[:, :, 0]
        gaps[:, self._given.slots.variables] = np.nan_to_num(chosen, posinf=0)
        return gaps

    def cross(self, mothers: Array, fathers: Array, from_father: Array) -> Array:
        """Give a slot its father's item unless the mother's slots hold that. The slots that are
        left share the items that are left, so all that the parents agree on stays."""
        rows, taken = np.arange(len(mothers))[:, None], from_father != 0
        used = np.zeros(mothers.shape, bool)
        used[rows, mothers] = ~taken
        left = taken & used[rows, fathers]
        used[rows, fathers] |= taken
        children = np.where(taken, fathers, mothers)
        children[left] = fathers[~used[rows, fathers]]
        return children


def _swap_seconds(given: Matrices) -> float:
    return costs.swap(given.flow[:1].nbytes, len(given.columns) / len(given.distance))


def _matrices(found: Assignment) -> Matrices:
    from scipy.sparse import hstack  # Slow to import.

    flow, n = found.flow, len(found.values)
    distance = found.distance.copy()
    np.fill_diagonal(distance, 0)
    # If either matrix is symmetric, the other may as well be.
    if found.is_symmetric:
        flow = flow + flow.T
    elif not (flow != flow.T).nnz:
        distance = distance + distance.T
    else:
        flow, distance = hstack([flow, flow.T], "csr"), np.hstack([distance, distance.T])
    linear = np.zeros((n * bool(len(found.priced)), n))
    linear[found.priced] = found.linear
    width, none = flow.shape[1], np.empty(0, np.uint32)
    if flow.nnz * Settings.sparse_ratio < n * width:
        rows = flow.indptr.astype(np.uint32), flow.indices.astype(np.uint32), flow.data
        distance = np.ascontiguousarray(distance)
        dense, entries = np.empty((0, 0)), Settings.sparse_ratio * flow.nnz
    else:
        # Float32 is twice as quick, and is used if it holds every change exactly.
        reach = 8 * abs(flow).sum(axis=1).max() * np.abs(distance).max() + 4 * np.abs(linear).max(
            initial=0
        )
        whole = all((np.rint(part) == part).all() for part in (flow.data, distance, linear))
        dtype = np.float32 if whole and reach < 2**24 else np.float64
        dense, padded = aligned_zeros((2, n, width + -width % WIDTH), dtype)
        dense[:, :width], padded[:, :width] = flow.toarray(), distance
        rows, distance, entries = (none, none, np.empty(0)), padded, dense.size
    partners = min(Settings.sweep_entries // (entries + 1) + 1, n // 2, LANES)
    slots = slots_of(found.variables, found.values)
    return Matrices(slots, dense, *rows, distance, width // n, linear, found.constant, partners)
