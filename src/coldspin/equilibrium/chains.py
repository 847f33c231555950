"""Markov chains, each a group of its own, which are far cheaper than weights where they mix.

Half start from an anneal and half from the lowest states known, so they agree only once both have
reached the distribution.
"""

import math

import numpy as np

from ..arrays import LANES
from .ladders import Ladder
from .modes import Modes
from .rounds import Rounds
from .stops import ChainStop, Stop
from .walkers.paths import Walkers


class Settings:
    # Between two cluster moves, sweeps cost little and renew the fine detail.
    sweeps_between = 2
    # Short enough for a prompt Ctrl-C.
    piece_seconds = 0.1


class Chains:
    """The Markov chains at each of a ladder's stops, in `blocks` blocks of 64."""

    def __init__(self, rounds: Rounds, ladder: Ladder, blocks: int) -> None:
        self._rounds, self._ladder, kind = rounds, ladder, rounds.kind
        self.size = blocks * LANES
        self.dtype = np.dtype(np.int8 if kind.domains.dtype == np.int8 else np.int32)
        self.step_cost = blocks * kind.block_seconds
        if kind.cluster_seconds is not None:
            sweeps = min(Settings.sweeps_between * kind.block_seconds, kind.cluster_seconds)
            self.step_cost = blocks * (kind.cluster_seconds + sweeps)
        self._replicas: list[Walkers] = []
        hot, place = kind.new(blocks, ladder.rungs[-1, 0], None), 0
        for stop in ladder.stops:
            affordable = rounds.seconds_left / rounds.seconds(4 * blocks * rounds.sweep_cost)
            sweeps = int(max(min(stop - place, affordable * (stop - place) / len(ladder.rungs)), 1))
            points = ladder.at(np.linspace(place, stop, sweeps + 1)[1:])
            rounds.move(hot, points, np.zeros(hot.size), clusters=False)
            self._replicas.append(replicas := kind.new(blocks, ladder.rungs[-1, 0], None))
            replicas.load(hot.rows(0, hot.size))
            replicas.point, place = hot.point, stop
        cold = Modes(rounds).cold_starts(hot.rows(0, self.size), ladder)
        for replicas in self._replicas:
            states = replicas.rows(0, self.size)
            states[::2] = np.resize(cold, states[::2].shape)
            replicas.load(states)

    def advance(self, number: int, steps: int) -> None:
        rounds, replicas = self._rounds, self._replicas[number]
        if rounds.kind.cluster_seconds is None:
            return rounds.move(replicas, np.tile(replicas.point, (steps, 1)), np.zeros(self.size))
        piece = max(int(Settings.piece_seconds / self.step_cost), 1)
        for first in range(0, steps, piece):
            with rounds.working(min(piece, steps - first) * self.step_cost):
                replicas.move_clusters(min(piece, steps - first), Settings.sweeps_between)

    def run(self, number: int, draws: int, gap: int) -> Stop:
        """Draw from each chain at a stop, `gap` steps apart or closer if time runs short."""
        rounds, replicas = self._rounds, self._replicas[number]
        n, places = len(rounds.kind.domains.sizes), rounds.generator.permutation(self.size * draws)
        pool, places = np.empty((len(places), n), self.dtype), places.reshape(self.size, draws)
        scores, violations = np.zeros(places.shape, replicas.scores.dtype), np.zeros(places.shape)
        began, spent = rounds.seconds_left, 0
        for draw in range(draws):
            affordable = gap
            if math.isfinite(left := rounds.seconds_left):
                keeping = max(began - left - rounds.seconds(spent * self.step_cost), 0) / max(
                    draw, 1
                )
                affordable = int((left / (draws - draw) - keeping) / rounds.seconds(self.step_cost))
            self.advance(number, steps := max(min(gap, affordable), 1))
            pool[places[:, draw]], spent = replicas.rows(0, self.size), spent + steps
            scores[:, draw], violations[:, draw] = replicas.scores, replicas.violations
        reads = np.zeros(scores.shape), scores, violations
        heat = self._ladder.temperatures[number]
        return ChainStop(rounds.stop(heat, reads, 0, lambda k: pool[places[k]]), pool, places)
