"""Tabu searches for a colouring, beside a set of replicas of the same problem."""

import numpy as np

from ... import costs
from ...arrays import Array, aligned_zeros
from ...replicas.base import Replicas
from ...replicas.dispatch import Call
from ...replicas.kernels.chains import Sweeps
from ...runtime.state import Stateful
from ...runtime.workers import Workers
from .kernels.tabu import LEAST, MOVES, NEVER, SPREAD, WIDTH, Edges, Walks, search_colourings
from .replicas import CategoryReplicas


class Colourings(Stateful):
    """Independent searches, whose colours count from zero. A step's `moves` take about a sweep."""

    saved = "_key", "_steps"

    def __init__(self, replicas: Replicas, size: int, key: int, workers: Workers) -> None:
        assert isinstance(replicas, CategoryReplicas)
        self._replicas, self._workers, terms, n = replicas, workers, replicas.terms, replicas.n
        self.colours, self._ends = int(terms.slots[1]), terms.owners[terms.members].reshape(-1, 2).T
        starts = terms.link_starts[len(terms.owners) :]
        # Prices are rounded to fit narrow vectors. Scores are worked out afresh.
        weights = np.maximum(terms.prices, 1)[terms.links]
        weights = np.maximum(
            weights // max(weights.max() * int(np.diff(starts).max()) // (NEVER // 4), 1), 1
        )
        neighbours = terms.owners[terms.partners].astype(np.uint32)
        edges = Edges(starts, neighbours, weights.astype(np.int32), self.colours)
        width = -(-self.colours // WIDTH) * WIDTH
        seconds = costs.tabu_move(len(weights) / n, width)
        self.moves = 1 + int(replicas.sweep_seconds / size / seconds)
        colours, troubled, ranks, best = aligned_zeros((4, size, n), np.int32)
        table, expiries = aligned_zeros((2, size, n * width), np.int32)
        counts = np.zeros((size, 16), np.int64)  # Wide, to keep two threads off one cache line.
        self._walks = Walks(colours, table, expiries, troubled, ranks, counts, best)
        self._call = Call(search_colourings.on_piece, (edges, self.moves), (self._walks,))
        self._key, self._steps = key, 0
        self._call.compile(Sweeps.cold(0, 0, key))

    def start(self, colours: Array, spreads: Array) -> None:
        """Restart each search. The random part of its tenures is below its entry in `spreads`."""
        walks = self._walks
        walks.colours[:], walks.counts[:, MOVES], walks.counts[:, SPREAD] = colours, -1, spreads

    def advance(self, steps: int) -> None:
        sweeps, self._steps = Sweeps.cold(steps, self._steps, self._key), self._steps + steps
        seconds = steps * self._replicas.sweep_seconds
        self._call.run(sweeps, len(self._walks.best), seconds, self._workers)

    def best(self) -> tuple[Array, Array]:
        """Return each search's best colours since its start, and numbers that rank them."""
        return self._walks.best.copy(), self._walks.counts[:, LEAST].copy()

    def from_states(self, states: Array) -> Array:
        return self._replicas.numbers(states)

    def conflicts(self, colours: Array) -> Array:
        """Tell for each edge whether its ends have the same colour."""
        return colours[self._ends[0]] == colours[self._ends[1]]

    def scored(self, colours: Array) -> tuple[Array, float]:
        """Return the state of one colouring, and its score."""
        terms = self._replicas.terms
        units = self._replicas.units
        conflicts = self.conflicts(colours)
        score = units.offset + units.quantum * int(terms.prices[conflicts].sum())
        if terms.first_hard == 0 and conflicts.any():
            score = units.unscored * (1 + min(int(conflicts.sum()), 1e6))
        return (units.lower + units.steps * colours).astype(np.int32), score
