"""Replicas of any graph of expressions, which move by ejection chains under adaptive penalties."""

import math
from typing import Any

import numpy as np

from ... import costs
from ...analysis.kernels.propagation import MOST_WORSENED, Journal, Wiring
from ...analysis.permutations import assignment_of
from ...analysis.wiring import wiring_of
from ...arrays import Array
from ...replicas.base import Setup
from ...replicas.dispatch import Call, Piece
from ...replicas.values import ValueReplicas
from ...runtime.oracle import UNSCORED
from .kernels.sweeps import MOST_LINKS, Rules, Tallies, start_general, sweep_general
from .movers import movers_of


class Settings:
    # A first penalty, times the objective's range for each variable: more than most moves gain.
    # The highest, times that, keeps the penalty of a row that cannot hold finite.
    first_penalty, highest_penalty = 4, 1e9
    # A probe descends and then watches, with fewer sweeps above this many terms.
    descent_sweeps, watched_sweeps, large = 24, 8, 200_000


class GeneralReplicas(ValueReplicas):
    name, buffers = "general", ("_tallies",)
    quiet_sweeps = 32  # Moves are drawn at random.

    def __init__(self, setup: Setup, starts: Array) -> None:
        graph, size, moves = setup.instance.graph, len(starts), setup.moves
        assert graph is not None
        wiring, rows = wiring_of(graph), graph.forms.taken(np.append(graph.objective, graph.rows))
        sizes = rows.totals(np.abs(rows.values)) + (rows.lengths == 0)
        scales = np.maximum(rows.lengths, 1) / sizes
        spread = float(graph.outputs.upper[0] - graph.outputs.lower[0]) or 1.0
        first = Settings.first_penalty * spread / max(graph.n, 1)
        limits = Settings.highest_penalty * first, UNSCORED
        rules = Rules(scales, *limits, moves.pairs is not False, moves.at_random)
        self._fixed, self._gaps = (wiring, movers_of(graph), rules), np.empty((0, 0))
        # Padding keeps two threads off one cache line.
        broken, places = np.zeros((2, size, rows.size + 16), np.int32)
        memory = np.zeros((size, len(wiring.readers)))
        penalties = np.tile(first * scales, (size, 1))
        self._tallies = Tallies(memory, penalties, broken, places, np.ones((size, 3, MOST_LINKS)))
        super().__init__(setup, starts)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        # The kinds for one permutation do far more in a sweep, even where theirs takes longer.
        if (graph := setup.instance.graph) is None or assignment_of(setup.instance):
            return math.inf
        return size * costs.general_sweep(graph.n, graph.num_terms)

    def _start(self) -> None:
        start_general(self._fixed[0], self._fixed[2], self._chains, self._tallies)

    def escape_costs(self) -> Array:
        haste = 1 + self._setup.instance.model.num_terms // Settings.large
        self.sweep(np.zeros(Settings.descent_sweeps // haste + 1))
        self._gaps = np.full((self.size, self.n), math.inf)
        self.sweep(np.zeros(Settings.watched_sweeps // haste + 1))
        return np.where(np.isfinite(self._gaps), self._gaps, 0)

    @property
    def _flips(self) -> Call:
        return Call(_sweep, self._fixed, (self._chains, self._tallies, self._gaps))


def _new_journal(wiring: Wiring) -> Journal:
    slots, steps, levels = len(wiring.readers), len(wiring.ops), len(wiring.levels) - 1
    changed, worsened = np.empty(slots + 1, np.uint32), np.empty(MOST_WORSENED, np.uint32)
    lists = changed, worsened, np.zeros(3, np.int64)
    queues = np.empty(steps, np.uint32), np.zeros(steps, bool), np.zeros(levels, int)
    return Journal(np.zeros(slots, np.int64), np.empty(slots), *lists, *queues)


def _sweep(fixed: Any, streams: Any, piece: Piece) -> None:
    memory = _new_journal(fixed[0]), np.empty((fixed[0].n + 2, 2)), piece.lowest
    sweep_general.apply(fixed, streams, piece[:3], memory)
