"""Replicas under linear constraints: swaps keep the groups, and adaptive penalties the rest."""

import math
from typing import Any

import numpy as np

from ... import costs
from ...arrays import Array
from ...ising.scalar import ScalarReplicas, is_dense, replica_seconds
from ...replicas.base import Replicas, Setup
from ...replicas.dispatch import Call, Piece
from ...replicas.kernels.chains import Sweeps
from .kernels.sweeps import Tallies, fit_groups, start_tallies, sweep_constrained


class Settings:
    # Times the largest field. It keeps the penalty of a row that cannot hold finite.
    highest_penalty = 1e6
    # A probe descends and then watches. Random moves need more sweeps than single flips do, and
    # above this many units it makes do with fewer.
    descent_sweeps, watched_sweeps, large = 24, 8, 20_000
    # If fewer units than this have a move that breaks nothing, the search has to pass through
    # infeasible states, so the costs of plain flips count.
    least_found = 0.01
    # With fewer neighbours, the partner that a unit needs is seldom among them.
    scanned_degree = 16
    # Chains close where most rows are this short, and a unit is in this few.
    chained_length, chained_rows = 6, 16


class ConstrainedReplicas(ScalarReplicas):
    """Replicas under rows. One that is infeasible for now shows the best state that it has seen."""

    buffers = "_fields", "_counts", "_kept"
    quiet_sweeps = 32  # Moves are drawn at random.

    def __init__(self, setup: Setup, starts: Array) -> None:
        constraints, (size, n) = setup.instance.constraints, starts.shape
        assert constraints is not None
        # Groups change a start state that breaks them, which a mere look must not.
        self._linear = constraints.ungrouped if setup.purpose == "look" else constraints.grouped
        # At first no gain in energy pays for breaking a row by a typical coefficient.
        first = setup.network.max_reach + 1.0
        sums, holders = np.zeros((2, size, len(self._linear.lower)), np.int64)
        order, places = np.zeros((2, size, n), np.int64)
        penalties = np.tile(first * self._linear.scales, (size, 1))
        broken = np.zeros(size, np.int64)
        highest = Settings.highest_penalty * first
        self._kept = sums, holders, penalties, order, places, broken, highest
        self._gaps, rows = np.empty((0, 0)), setup.network.rows
        free = (self._linear.groups < 0).any() or (self._linear.group_counts > 1).any()
        is_crowded = len(rows.weights) > Settings.scanned_degree * n
        self._scans = bool(setup.moves.loose and free and is_crowded)
        lengths = np.diff(self._linear.row_starts)
        is_short = len(lengths) and np.median(lengths) <= Settings.chained_length
        is_thin = len(self._linear.row_units) <= Settings.chained_rows * n
        may_chain = setup.moves.loose or setup.purpose == "probe"
        self._makes_chains = bool(may_chain and is_short and is_thin)
        super().__init__(setup, starts)

    @property
    def _tallies(self) -> Tallies:
        return Tallies(self._fields, self._counts, *self._kept)

    def _wants_matrix(self) -> bool:
        return is_dense(self.network)  # It also gives the weight between two units at once.

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        if setup.instance.formula is None or setup.instance.constraints is None:
            return math.inf
        network, entries = setup.network, len(setup.instance.constraints.grouped.row_units)
        visits = costs.constrained_visits(network.n, entries, network.long_entries)
        return size * (replica_seconds(network) + visits)

    def load(self, states: Array, scores: Array | None = None) -> None:
        chains, tallies, bits = self._chains, self._tallies, np.array(states, np.int8, order="C")
        key = np.uint64(self._setup.generator.bit_generator.random_raw())
        fit_groups(self._linear, bits, tallies.order, tallies.places, key)
        # Only a state whose feasibility is known may count as the best.
        best = chains.best_energies.copy()
        chains.best_energies[:] = np.iinfo(np.int64).min
        super().load(bits)
        chains.best_energies[:] = best
        start_tallies(self._linear, chains, tallies)

    copy = Replicas.copy

    @property
    def scores(self) -> Array:
        return np.where(self._tallies.broken > 0, self._chains.best_energies, super().scores)

    def states(self, count: int | None = None) -> Array:
        infeasible = self._tallies.broken[:, None] > 0
        return np.where(infeasible, self._chains.best_states, super().states())[:count]

    def escape_costs(self) -> Array:
        """Descend, and return the cost of the cheapest move that each unit then takes part in."""

        def descend(sweeps: int, key: int) -> None:
            todo = Sweeps(np.zeros(sweeps), 0, np.uint64(key), self._rule)
            self._flips.run(todo, self.size, 0, self._setup.workers)

        haste = 1 + self.n // Settings.large
        descend(Settings.descent_sweeps // haste + 2, 0)
        self._gaps = np.full((self.size, self.n), math.inf)
        descend(Settings.watched_sweeps // haste + 1, 1)
        if (found := np.isfinite(self._gaps)).sum() < Settings.least_found * found.size:
            return np.abs(self._deltas())
        return np.where(found, self._gaps, 0)

    @property
    def _flips(self) -> Call:
        moves = self._setup.moves
        choices = (
            moves.at_random,
            (moves.pairs is not False, bool(moves.pairs), self._scans, self._makes_chains),
        )
        streams = self._chains, self._tallies, choices, self._gaps
        return Call(_sweep, (*self._problem, self._linear), streams)


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    (chains, tallies, choices, gaps), (sweeps, first, end, scratch, lowest) = streams, piece
    memory = scratch.thresholds, scratch.picks.view(np.int64), gaps, lowest
    sweep_constrained.apply(fixed, (chains, tallies, sweeps, *choices, first, end), memory)
