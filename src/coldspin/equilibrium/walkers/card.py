"""Free bits on a CUDA card that follow a path of distributions by Gibbs sweeps."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...arrays import LANES, Array, unpack
from ...cuda.kernels.rules import Tilting
from ...cuda.kinds import cheapest_on_card
from ...replicas.base import Moves, Setup
from .paths import Walkers
from .tempered import BitKind, tilted_starts
from .tilts import Tilts


class Settings:
    # How many threads a card is counted as. It is far quicker with thousands of replicas, but the
    # first rounds have few, and the work of an untimed call has to stay bounded.
    threads = 16


class CardKind(BitKind):
    def __init__(self, setup: Setup) -> None:
        super().__init__(replace(setup, moves=Moves(gibbs=True)), clusters=False)
        self.block_seconds /= Settings.threads

    def new(self, blocks: int, last_beta: float, tilts: Tilts | None) -> Walkers:
        return CardWalkers(self, blocks, last_beta, tilts)


class CardWalkers(Walkers):
    def __init__(self, kind: CardKind, blocks: int, last_beta: float, tilts: Tilts | None) -> None:
        setup, self.size, self._last_beta = kind.setup, blocks * LANES, last_beta
        build, self._generator = cheapest_on_card(setup, self.size), setup.generator
        self.sweep_seconds, self.point, self.log_scale = blocks * kind.block_seconds, np.zeros(2), 0
        self._mirror = self._tilts = None
        if tilts is None:
            self._replicas = replicas = build(setup, setup.random_starts(self.size))
            self._mirror = replicas.card.uploaded(setup.network.centres[None])
            self._mirror_half = int(setup.network.centres.sum()) // 2
        else:
            words, by_bit, self._gaps = tilted_starts(tilts, blocks, last_beta, setup.generator)
            self._replicas = replicas = build(setup, unpack(words, self.size))
            self._tilts = replicas.card.uploaded(by_bit)

    def temper(self, points: Array, log_weights: Array) -> None:
        replicas, betas = self._replicas, np.append(self.point[0], points[:, 0])
        zero, flat, rise = int(replicas.scores.min()), log_weights.ravel(), betas[-1] - betas[0]
        if self._tilts is None:
            flat -= replicas.temper(betas, zero)
        else:
            share = self.size // len(self._tilts)
            flat -= np.repeat(self._gaps, share) * (rise / self._last_beta)
            for before, beta in pairwise(betas):
                flat += replicas.live.weighed(self._tilts) * (beta - before)
                lean = (self._last_beta - beta) * min(max(1 / beta, 1e-20), 1e30)
                tilting = Tilting(self._tilts, share, float(lean))
                flat -= replicas.temper(np.array([before, beta]), zero, tilting)
        log_weights -= (top := log_weights.max())
        self.log_scale += top - rise * zero
        self.point = np.array([betas[-1], 0])
        if self._mirror is not None:
            changes = self._mirror_half - replicas.live.weighed(self._mirror)
            taken = self._generator.logistic(size=self.size) > self.point[0] * changes
            replicas.mirror(np.flatnonzero(taken), changes[taken])

    def move_clusters(self, moves: int = 1, sweeps: int = 0) -> None:
        raise AssertionError("The kind has no bonds.")

    @property
    def scores(self) -> Array:
        return self._replicas.scores

    def rows(self, first: int, end: int) -> Array:
        return np.asarray(self._replicas.live[first:end])

    def load(self, states: Array) -> None:
        self._replicas.load(states)

    def copy(self, sources: Array, targets: Array) -> None:
        self._replicas.copy(sources, targets)
