"""The base of the kinds of replica that move some variables themselves, and leave all others to
the general sweeps."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ...expression.graph import Graph
from ...replicas.base import Setup
from ...replicas.dispatch import Piece
from ...replicas.kernels.chains import Chains
from ...replicas.values import ValueReplicas
from ...runtime.state import Names
from .kernels.sweeps import Tallies
from .replicas import first_penalty, prepared, sweep_piece


class Settings:
    # A probe descends and then watches, for at most this share of a time limit.
    descent_sweeps, watched_sweeps, probe_share = 10, 4, 0.1
    # The outer quantiles of the gaps would only waste sweeps.
    quantiles = 0.1, 0.8
    untimed_size = 2


class RebuildingReplicas(ValueReplicas):
    """Replicas whose moves rebuild much of a state, and are priced by the `rest` of the graph."""

    buffers: ClassVar[Names] = "_tallies", "_habits"
    quiet_sweeps = 32  # Moves are drawn at random.
    heat = 1.0
    """A factor for the gaps, since such moves climb less readily than flips."""

    def _prepare(self, setup: Setup, rest: Graph, size: int) -> tuple[Any, float]:
        """Return what the general sweeps take, and a first penalty."""
        assert setup.instance.graph is not None
        first = first_penalty(setup.instance.graph)
        general, self._tallies = prepared(rest, setup.moves, size, first)
        self._gaps = np.empty((size, 0))
        return general, first

    @classmethod
    def default_size(cls, setup: Setup, timed: int | None) -> int:
        return Settings.untimed_size if timed is None else setup.workers.count

    def _start(self) -> None:
        self._flips.score(self.size)

    def escape_costs(self) -> Array:
        allowed = Settings.probe_share * (self._setup.time_limit or math.inf) / self.sweep_seconds
        share = min(allowed / (Settings.descent_sweeps + Settings.watched_sweeps), 1)
        self.is_hurried = share < 1
        self.sweep(np.zeros(int(share * Settings.descent_sweeps)))
        self._gaps = np.full((self.size, self.n), math.inf)
        self.sweep(np.zeros(math.ceil(share * Settings.watched_sweeps)))
        is_seen = np.isfinite(self._gaps)
        ends = np.quantile(self._gaps[is_seen], Settings.quantiles) if is_seen.any() else (0, 0)
        return self.heat * is_seen * self._gaps.clip(*ends)


def unseen(chains: Chains) -> Chains:
    """Return the chains for a sweep that sees only part of the problem, and so keeps no score."""
    best = np.full(len(chains.states), -math.inf)
    return chains._replace(energies=chains.energies.copy(), best_energies=best)


def in_turns(
    general: Any, chains: Chains, tallies: Tallies, gaps: Array, piece: Piece, is_cut: bool = False
) -> Iterator[Piece]:
    """Yield the piece whole, or else a sweep at a time, each after a general one if that has
    variables to move."""
    sweeps, has_free = piece.sweeps, len(general[1].free)
    if not (len(sweeps.temperatures) and (has_free or is_cut)):
        yield piece
        return
    for step in range(len(sweeps.temperatures)):
        own = sweeps._replace(
            temperatures=sweeps.temperatures[step:][:1], first=sweeps.first + step
        )
        if has_free:
            part = piece._replace(sweeps=own._replace(key=~own.key), lowest=np.zeros(1))
            sweep_piece(general, (unseen(chains), tallies, gaps[: gaps.size]), part)
        yield piece._replace(sweeps=own, lowest=piece.lowest[step:][:1])
