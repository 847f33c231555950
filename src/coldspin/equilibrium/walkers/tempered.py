"""Free bits in lanes that follow a path of distributions."""

import numpy as np

from ... import costs
from ...arrays import LANES, Array, pack, unpack
from ...ising.lanes import LaneReplicas, block_seconds
from ...jit.simd.acceptance import LAST_DELTA
from ...problem.kernels import add_terms
from ...replicas.base import Setup
from ...replicas.dispatch import Scratch
from ..kernels.clusters import flip_clusters
from ..kernels.tempering import Path, temper_lanes
from .bonds import bonds_of_bits
from .paths import WalkerKind, Walkers
from .tilts import Tilts


class Settings:
    # A flip of all units costs as much as a sweep, so it is offered once in this many.
    mirror_period = 4


class BitKind(WalkerKind):
    def __init__(self, setup: Setup) -> None:
        self.domains, network = setup.instance.domains, setup.network
        self.unit, self.offset = network.quantum, network.offset
        self.reach, self.block_bytes = max(network.max_reach, 1), 8 * (network.n + 8)
        self.is_faithful = network.step_error <= 100 * setup.tolerance()
        by_thresholds = int(np.count_nonzero(network.reach > LAST_DELTA))
        self.block_seconds = block_seconds(network) + by_thresholds * costs.TEMPERED_UNIT
        self.bond_weights: Array
        bonds, self.bond_weights = bonds_of_bits(network) or (None, np.empty(0))
        super().__init__(setup, bonds)

    def new(self, blocks: int, last_beta: float, tilts: Tilts | None) -> "TemperedReplicas":
        return TemperedReplicas(self, blocks, last_beta, tilts)


class TemperedReplicas(LaneReplicas, Walkers):
    def __init__(self, kind: BitKind, blocks: int, last_beta: float, tilts: Tilts | None) -> None:
        n, generator = kind.setup.instance.n, kind.setup.generator
        if tilts is None:
            words, self._tilts = generator.bit_generator.random_raw((blocks, n)), np.empty((1, 0))
        else:
            log_odds = tilts.pulls * (2 * tilts.anchors - 1)
            rows = np.repeat(log_odds, blocks // len(log_odds), axis=0)
            words = np.concatenate(
                [pack(generator.logistic(size=(LANES, n)) < row) for row in rows]
            )
            self._tilts = -log_odds / last_beta
        super().__init__(kind.setup, np.broadcast_to(np.int8(0), (blocks * LANES, n)), words)
        self._kind, self._last_beta, self.point, self.log_scale = kind, last_beta, np.zeros(2), 0.0
        self._mirror = self.network.mirror_weights() if tilts is None else None
        self.sweep_seconds = blocks * kind.block_seconds
        # The kernel counts log-odds from a clear bit, and not from one that is off its anchor.
        self._gaps = None if tilts is None else (tilts.pulls * (1 - tilts.anchors)).sum(axis=1)
        self.temper(np.empty((0, 2)), np.zeros(self.size))  # Compiles on this thread.

    def rows(self, first: int, end: int) -> Array:
        words = self._chains.states[first // LANES : -(-end // LANES), : self.n]
        if len(words) == 1:
            return unpack(words >> np.uint64(first % LANES), end - first)
        return unpack(words, end - first + first % LANES)[first % LANES :]

    def temper(self, points: Array, log_weights: Array) -> None:
        chains, zero = self._chains, int(self.scores.min())
        betas = np.append(self.point[0], points[:, 0])
        problem = self.network.rows, self.network.circuit, self._plan
        replicas = chains.states, chains.energies, log_weights.ravel()

        def work(_: int, first: int, end: int) -> None:
            size, thresholds = self.streams // len(self._tilts), Scratch.new().thresholds
            for start in range(first // size, -(-end // size)):
                path = Path(
                    betas, self._tilts[start], self._last_beta, zero, self._key, self._sweeps
                )
                blocks = max(first, start * size), min(end, (start + 1) * size)
                temper_lanes(*problem, *replicas, path, *blocks, thresholds)

        self._setup.workers.share(self.streams, self.sweep_seconds * len(points), work)
        rise = betas[-1] - betas[0]
        if self._gaps is not None:
            by_start = log_weights.reshape(len(self._gaps), -1)
            by_start -= self._gaps[:, None] * (rise / self._last_beta)
        log_weights -= (top := log_weights.max())
        self.log_scale += top - rise * zero
        self.point, self._sweeps = np.array([betas[-1], 0]), self._sweeps + len(points)
        if self._mirror is not None and self._sweeps % Settings.mirror_period < len(points):
            self._offer_mirror_image(self._mirror)

    def _offer_mirror_image(self, weights: Array) -> None:
        """Try a Gibbs step that flips all units, to join the two modes that a weak field leaves."""
        states, units = self._chains.states, np.flatnonzero(weights).astype(np.uint32)
        over_set = np.zeros(self.size, np.int64)
        add_terms(units[:, None], weights[units], False, states, over_set)
        deltas = int(weights.sum()) // 2 - over_set
        taken = self._setup.generator.logistic(size=self.size) > self.point[0] * deltas
        states ^= np.packbits(taken, bitorder="little").view("<u8")[:, None]
        self._chains.energies.ravel()[:] += deltas * taken

    def move_clusters(self, moves: int = 1, sweeps: int = 0) -> None:
        kind, bonds, chains, network = self._kind, self._kind.bonds, self._chains, self.network
        assert bonds is not None
        assert kind.cluster_seconds is not None
        energy, beta = (kind.bond_weights, network.rows.biases.astype(np.int64)), self.point[0]
        problem, replicas = (network.rows, network.circuit, self._plan), chains[:2]
        counts = range(self._sweeps + 1, self._sweeps + 1 + moves * (sweeps + 1), sweeps + 1)
        stay = np.full(sweeps + 1, beta), np.empty(0), self._last_beta, 0, self._key

        def work(worker: int, first: int, end: int) -> None:
            unused, thresholds = np.zeros(self.size), Scratch.new().thresholds
            for count in counts[: 1 if first == end else None]:
                step = float(beta), self._key, count
                flip_clusters(bonds, *energy, *replicas, step, first, end, kind.forest(worker))
                if sweeps:
                    path = Path(*stay, count)
                    temper_lanes(*problem, *replicas, unused, path, first, end, thresholds)

        work(0, 0, 0)  # Compiles on this thread.
        seconds = moves * (self.streams * kind.cluster_seconds + sweeps * self.sweep_seconds)
        self._setup.workers.share(self.streams, seconds, work)
        self._sweeps = counts.stop
        if sweeps and self._mirror is not None:
            self._offer_mirror_image(self._mirror)
