"""Replicas of any graph of expressions, which move by ejection chains under adaptive penalties."""

import math
from functools import cache
from typing import Any

import numpy as np

from ... import costs
from ...analysis.dense_forms import with_dense_forms
from ...analysis.kernels.propagation import MOST_WORSENED, WORK, Journal, Wiring
from ...analysis.permutations import assignment_of
from ...analysis.wiring import wiring_of
from ...arrays import Array
from ...expression.graph import Graph
from ...replicas.base import Moves, Setup
from ...replicas.dispatch import Call, Piece
from ...replicas.kernels.chains import Sweeps
from ...replicas.values import ValueReplicas
from ...runtime.oracle import UNSCORED
from ..permutations.tours import is_tour
from .batches import batch_call, tape_of
from .kernels.moves import Movers
from .kernels.sweeps import MOST_LINKS, Rules, Tallies, start_general, sweep_general
from .movers import movers_of


class Settings:
    # A first penalty, times the objective's range for each variable: more than most moves gain.
    # The highest, times that, keeps the penalty of a row that cannot hold finite.
    first_penalty, highest_penalty = 4, 1e9
    # A probe descends and then watches, with fewer sweeps above this many terms.
    descent_sweeps, watched_sweeps, large = 24, 8, 200_000
    # If that would take more than this share of a time limit, it makes these few sweeps of a part.
    probe_share, hurried_sweeps = 0.1, (4, 2)
    # The cost of a visit is estimated from this many.
    trial_visits = 48
    # A timed run has at least this many sweeps, each of at most these seconds. If need be, a sweep
    # visits only a part of the variables.
    least_sweeps, longest_sweep = 50, 0.1
    # A batch of moves, of which one is made at most, does as much good as so many in turn.
    batch_worth = 5


class GeneralReplicas(ValueReplicas):
    name, buffers = "general", ("_tallies",)
    quiet_sweeps = 32  # Moves are drawn at random.

    def __init__(self, setup: Setup, starts: Array) -> None:
        graph, size, moves = setup.instance.graph, len(starts), setup.moves
        assert graph is not None
        (wiring, movers, rules), self._tallies = prepared(graph, moves, size, first_penalty(graph))
        self._fixed, self._gaps = (with_dense_forms(graph, wiring), movers, rules), np.empty((0, 0))
        super().__init__(setup, starts)
        self._batches: Call | None = None
        orders_only = (graph.domains.permutations[movers.free] >= 0).all() and len(movers.free)
        visit = cache(self._visit_seconds)
        if (
            moves.loose
            and orders_only
            and not (len(graph.rows) or wiring.drifts or graph.is_compound)
        ):
            self._try_batches(visit())
        if setup.time_limit is not None and setup.purpose == "search" and not self._batches:
            seconds = min(setup.time_limit / Settings.least_sweeps, Settings.longest_sweep)
            self._shorten(seconds * min(setup.workers.count, size), visit(), moves_on=True)

    def _try_batches(self, alone: float) -> None:
        """Score moves in batches, if following one `alone` takes nearly as many seconds."""
        wiring, movers, _ = self._fixed
        if costs.batch_visit(self.n, len(wiring.ops), 0) > Settings.batch_worth * alone:
            return
        tape, limit = tape_of(self._setup.instance), self._setup.time_limit or math.inf
        seconds = costs.batch_visit(self.n, len(wiring.ops), len(tape.places))
        if seconds < Settings.batch_worth * alone:
            longest = min(limit / Settings.least_sweeps, Settings.longest_sweep) / self.size
            visits = max(int(min(len(movers.free) / Settings.batch_worth, longest / seconds)), 1)
            fixed, self.sweep_seconds = (wiring, movers, tape, visits), self.size * visits * seconds
            self._batches = batch_call(fixed, self._chains, self._tallies.records)

    def _visit_seconds(self) -> float:
        """Estimate a visit's cost from the work of a few, made on a copy of the first replica."""
        (wiring, movers, rules), journal = self._fixed, new_journal(self._fixed[0])
        streams = (type(own)(*(a[:1].copy() for a in own)) for own in (self._chains, self._tallies))
        count = min(Settings.trial_visits, len(movers.free))
        fixed = wiring, movers, rules._replace(visits=count, at_random=True)
        memory = journal, np.empty((self.n + 2, 2)), np.zeros(1)
        sweep_general.apply(fixed, streams, (np.empty((0, 0)), Sweeps.cold(1), 0, 1), memory)
        return costs.general_visit(journal.counts[WORK] / max(count, 1))

    def _shorten(self, seconds: float, visit: float, moves_on: bool) -> None:
        """Cut a sweep of all replicas down to these seconds, if one visit takes `visit`."""
        (wiring, movers, rules), each = self._fixed, self.size * visit
        if (visits := max(int(seconds / each), 1)) >= len(movers.free):
            return
        self._fixed = wiring, movers, rules._replace(visits=visits, stride=visits * moves_on)
        self.sweep_seconds = visits * each
        self.quiet_sweeps *= -(-len(movers.free) // visits)

    @classmethod
    def cost(cls, setup: Setup, size: int) -> float:
        # The kinds for one permutation do far more in a sweep, even where theirs takes longer.
        instance = setup.instance
        if (graph := instance.graph) is None or assignment_of(instance) or is_tour(instance):
            return math.inf
        return size * costs.general_sweep(graph.n, graph.num_terms)

    def _start(self) -> None:
        start_general(self._fixed[0], self._fixed[2], self._chains, self._tallies)

    def escape_costs(self) -> Array:
        haste = 1 + self._setup.instance.model.num_terms // Settings.large
        descent, watched = (
            s // haste + 1 for s in (Settings.descent_sweeps, Settings.watched_sweeps)
        )
        if (limit := self._setup.time_limit) is not None:
            seconds, visit = Settings.probe_share * limit, self._visit_seconds()
            if self.size * self.n * visit * (descent + watched) > seconds:
                (descent, watched), self.is_hurried = Settings.hurried_sweeps, True
                self._shorten(seconds / (descent + watched), visit, moves_on=False)
        self.sweep(np.zeros(descent))
        self._gaps = np.full((self.size, self.n), math.inf)
        self.sweep(np.zeros(watched))
        return np.where(np.isfinite(self._gaps), self._gaps, 0)

    @property
    def _flips(self) -> Call:
        return self._batches or Call(
            sweep_piece, self._fixed, (self._chains, self._tallies, self._gaps)
        )


def first_penalty(graph: Graph) -> float:
    spread = float(graph.outputs.upper[0] - graph.outputs.lower[0]) or 1.0
    return Settings.first_penalty * spread / max(graph.n, 1)


def prepared(
    graph: Graph, moves: Moves, size: int, first: float
) -> tuple[tuple[Wiring, Movers, Rules], Tallies]:
    """Return what `sweep_general` takes for so many replicas, whose penalties start at `first`."""
    wiring, rows = wiring_of(graph), graph.forms.taken(np.append(graph.objective, graph.rows))
    sizes = rows.totals(np.abs(rows.values)) + (rows.lengths == 0)
    scales, movers = np.maximum(rows.lengths, 1) / sizes, movers_of(graph)
    limits = Settings.highest_penalty * first, UNSCORED
    rules = Rules(scales, *limits, moves.pairs is not False, moves.at_random, len(movers.free), 0)
    # Padding keeps two threads off one cache line.
    broken, places = np.zeros((2, size, rows.size + 16), np.int32)
    memory, penalties = np.zeros((size, len(wiring.readers))), np.tile(first * scales, (size, 1))
    tallies = Tallies(memory, penalties, broken, places, np.ones((size, 3, MOST_LINKS)))
    return (wiring, movers, rules), tallies


def new_journal(wiring: Wiring) -> Journal:
    slots, steps, levels = len(wiring.readers), len(wiring.ops), len(wiring.levels) - 1
    changed, worsened = np.empty(slots + 1, np.uint32), np.empty(MOST_WORSENED, np.uint32)
    lists = changed, worsened, np.zeros(WORK + 1, np.int64)
    queues = np.empty(steps, np.uint32), np.zeros(steps, bool), np.zeros(levels, int)
    return Journal(np.zeros(slots, np.int64), np.empty(slots), *lists, *queues)


def sweep_piece(fixed: Any, streams: Any, piece: Piece) -> None:
    memory = new_journal(fixed[0]), np.empty((fixed[0].n + 2, 2)), piece.lowest
    sweep_general.apply(fixed, streams, piece[:3], memory)
