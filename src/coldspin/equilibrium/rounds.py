"""Population annealing in independent groups, as an estimator (Machta, 2010).

Each group's mean weight is an unbiased estimate of Z, and its weighted replicas follow the
Boltzmann distribution even across barriers that none can climb. Their spread gives the errors.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..arrays import LANES, Array
from ..replicas.base import Setup
from ..replicas.resampling import Weights, copy_counts
from ..runtime.budget import Pace
from ..runtime.session import Session
from . import stops
from .ladders import Ladder, climb
from .starts import Starts, pooled_log_weights
from .stops import NO_WEIGHT, Stop
from .walkers.balanced import GraphKind
from .walkers.paths import WalkerKind, Walkers
from .walkers.sites import site_kind
from .walkers.tempered import BitKind


class Settings:
    # Enough groups to tell their spread.
    groups = 32
    # A first round has a block of 64 for each group, or as few as this if it would otherwise take
    # longer than these rough seconds, or this share of the time.
    least_blocks, first_seconds, first_share = 2, 0.25, 0.02
    # The pilot only measures the spread of energies. It is left out if the whole time limit pays
    # for fewer sweeps of a block than this.
    pilot_blocks, least_for_pilot = 2, 200
    # Resampling waits until the weights have cost this share of the replicas.
    least_efficiency = 0.7
    # They bound a population's memory.
    most_bytes, most_blocks = 2**29, 2**17
    # Short enough for a prompt Ctrl-C.
    piece_seconds = 0.15
    # The share of the time that choosing a ladder may take before it hurries.
    ladder_share = 0.15
    # Cluster moves take this many times as long as the sweeps between them.
    cluster_effort = 1.0
    # Beyond this many temperatures above the lowest, a state is no ground state.
    frozen_gap = 20


class Rounds:
    """What the rounds of one call share. A round has a number of blocks of 64 replicas, which the
    groups share evenly, and a number of sweeps. If `is_frozen`, `coldest` stands for zero."""

    def __init__(
        self, session: Session, coldest: float, seed: int, is_frozen: bool = False
    ) -> None:
        self.session, instance = session, session.instance
        self._frozen = coldest if is_frozen else None
        tolerance = stops.Settings.rounding * coldest / math.sqrt(instance.n + 1)
        self.generator = np.random.Generator(np.random.SFC64(seed))
        workers = session.budget.workers
        setup = Setup(instance, self.generator, workers, tolerance=lambda: tolerance)
        is_plain = instance.formula is not None and instance.constraints is None
        self.kind: WalkerKind = BitKind(setup) if is_plain else site_kind(setup) or GraphKind(setup)
        most = min(Settings.most_bytes // self.kind.block_bytes, Settings.most_blocks)
        self.most_blocks = max(most, Settings.least_blocks)
        self.work, self.reserve, self.note = 0.0, 0.0, ""
        """`work` is the rough cost so far on one thread, which does not depend on timing. `reserve`
        is the seconds to leave for what comes after."""
        self._pace, self._debt = Pace(1 / workers.count), 0.0
        self.sweep_cost = self.kind.block_seconds
        """The rough cost of sweeping one block, with its share of cluster moves."""
        if self.kind.cluster_seconds is not None:
            self.sweep_cost *= 1 + Settings.cluster_effort

    @property
    def seconds_left(self) -> float:
        return self.session.budget.seconds_left - self.reserve

    def seconds(self, cost: float) -> float:
        """Return how long work of this cost would take at the pace so far."""
        return cost * self._pace.seconds

    def cost(self, blocks: int, sweeps: float) -> float:
        return blocks * (sweeps + 4) * self.sweep_cost

    @contextmanager
    def working(self, cost: float) -> Iterator[None]:
        budget = self.session.budget
        began = budget.clock.elapsed
        yield
        self.work += cost
        self._pace.record(cost, budget.clock.elapsed - began)
        self.session.report(budget.fraction, self.note)

    @contextmanager
    def sharing_time(self, parts: float, after: float = 0.0) -> Iterator[None]:
        """Limit the body to one of `parts` equal shares of the time left, less `after` seconds."""
        kept, left = self.reserve, self.seconds_left
        self.reserve += max(left, 0) * (1 - 1 / parts) + after if math.isfinite(left) else 0
        yield
        self.reserve = kept

    def first_blocks(self, ladder: Ladder) -> int:
        allowed = min(Settings.first_seconds, Settings.first_share * self.seconds_left)
        most = min(allowed / self.cost(1, ladder.first_sweeps), Settings.groups, self.most_blocks)
        return 2 ** int(math.log2(max(most, Settings.least_blocks)))

    def population(
        self, groups: int, blocks: int, last_beta: float, starts: Starts | None
    ) -> tuple[Walkers, Weights]:
        """Return new replicas and weights, with `blocks` blocks and `groups` groups per start."""
        tilts, domains = None if starts is None else starts.tilts, self.kind.domains
        logs = np.array([self.kind.log_count]) if tilts is None else tilts.log_totals(domains)
        replicas = self.kind.new(len(logs) * blocks, last_beta, tilts)
        weights = Weights(replicas, len(logs) * groups, self.generator)
        weights.logs += np.repeat(logs, groups)[:, None]
        return replicas, weights

    def ladder(self, temperatures: Array, starts: Starts | None = None, least: float = 0) -> Ladder:
        """Choose a ladder for falling temperatures, or for a single one if there are starts.

        It has no rungs between them unless there is time for the `least` sweeps of a block.
        """
        with np.errstate(over="ignore"):
            betas = np.clip(self.kind.unit / temperatures, 1e-250, 1e250)
        sweeps = self.seconds_left / self.seconds(self.kind.block_seconds)
        if sweeps < max(Settings.least_for_pilot, least) and not self.kind.is_constrained:
            rungs = np.pad(betas[:, None], ((1, 0), (0, 1)))
            return Ladder(rungs, list(range(1, len(rungs))), temperatures, starts)
        pilot, weights = self.population(1, Settings.pilot_blocks, betas[-1], starts)
        deadline = self.seconds_left * (1 - Settings.ladder_share)

        def is_late() -> bool:
            self.session.report(None, "choosing temperatures")
            return self.seconds_left < deadline

        rungs, places = climb(self.kind, pilot, weights, betas, starts, is_late)
        self.work += len(rungs) * pilot.sweep_seconds
        return Ladder(rungs, places, temperatures, starts)

    def move(self, replicas: Walkers, points: Array, logs: Array, clusters: bool = True) -> None:
        """Sweep once at each point, in short pieces, with cluster moves in proportion."""
        kind, blocks = self.kind, replicas.size // LANES
        piece = max(int(Settings.piece_seconds / replicas.sweep_seconds), 1)
        period = math.inf
        if clusters and kind.cluster_seconds is not None:
            period = kind.cluster_seconds / (Settings.cluster_effort * kind.block_seconds)
            piece = min(piece, math.ceil(period))
        for first in range(0, len(points), piece):
            some = points[first : first + piece]
            with self.working(blocks * len(some) * self.sweep_cost):
                self._debt += len(some) / period
                if self._debt >= 1 and period < math.inf:
                    self._debt -= 1
                    replicas.move_clusters()
                replicas.temper(some, logs)

    def run(self, ladder: Ladder, blocks: int, sweeps: int, settling: int = 0) -> Iterator[Stop]:
        """Run one anneal, with `settling` sweeps at equal weights before each stop.

        It takes longer strides if it would otherwise run out of time.
        """
        if ladder.guide is not None:
            yield from ladder.guide(ladder.temperatures, blocks, self.cost(blocks, sweeps))
            return
        starts, last_beta = ladder.starts, ladder.rungs[-1, 0]
        count = 1 if starts is None else len(starts.tilts.pulls)
        with self.working(self.cost(blocks, 0)):
            each = -(-blocks // min(count, Settings.groups))
            replicas, weights = self.population(Settings.groups, each, last_beta, starts)
        place, end = 0.0, len(ladder.rungs) - 1
        piece = max(int(Settings.piece_seconds / replicas.sweep_seconds), 1)
        for number, stop in enumerate(ladder.stops):
            while place < stop:
                affordable = self.seconds_left / self.seconds(count * each * self.sweep_cost)
                affordable -= (settling + 2) * (len(ladder.stops) - number)
                stride = max(end / sweeps, (end - place) / max(affordable, 1))
                # A chance to resample comes at least once a rung.
                places = place + stride * np.arange(1, min(piece, math.ceil(1 / stride)) + 1)
                if places[-1] >= stop:
                    places = np.append(places[places < stop], stop)
                with self.working(0):
                    weights.resample(Settings.least_efficiency)
                self.move(replicas, ladder.at(places), weights.logs, starts is None)
                place = places[-1]
            if starts is not None and count > 1:
                replicas, weights = self._pooled(starts, replicas, weights, blocks)
            if settling:
                weights.resample()
                self.move(replicas, np.tile(replicas.point, (settling, 1)), weights.logs)
            size = weights.logs.shape[1]
            yield self.stop(
                ladder.temperatures[number],
                (weights.logs, replicas.scores, replicas.violations),
                replicas.log_scale,
                lambda group, own=replicas, size=size: own.rows(group * size, (group + 1) * size),  # type: ignore[misc]
            )

    def stop(
        self,
        temperature: float,
        reads: tuple[Array, Array, Array],
        log_scale: float,
        rows: Callable[[int], Array],
    ) -> Stop:
        """Build a stop from the log-weight, the score and the violation of each read."""
        (logs, scores, violations), kind = reads, self.kind
        counts = (violations.reshape(logs.shape) == 0) & (logs > -1e20)
        scores = scores.reshape(logs.shape)
        least = scores[counts].min() if counts.any() else scores.min()
        excess = np.where(counts, kind.unit * (scores - least).astype(np.float64), 0)
        if temperature == self._frozen:
            counts &= excess < Settings.frozen_gap * temperature
        with np.errstate(over="ignore"):
            log_scale -= float(np.float64(kind.offset) / temperature)
        lowest = float(kind.offset + kind.unit * least)
        return Stop(
            np.where(counts, logs, NO_WEIGHT), log_scale, lowest, excess, rows, self.generator
        )

    def _pooled(
        self, starts: Starts, replicas: Walkers, weights: Weights, blocks: int
    ) -> tuple[Walkers, Weights]:
        """Return a population in which each group draws its reads from all starts, by weight."""
        states = replicas.rows(0, replicas.size)
        logs = weights.logs.reshape(len(starts.tilts.pulls), Settings.groups, -1)
        chances = (
            starts.centres.log_chances(piece, self.kind.domains)
            for piece in np.array_split(states, replicas.size // LANES)
        )
        cells = np.concatenate([piece.argmax(axis=1) for piece in chances])
        logs = pooled_log_weights(logs, cells.reshape(logs.shape)) - math.log(logs.shape[2])
        reads = np.arange(len(states)).reshape(logs.shape).swapaxes(0, 1).ravel()
        by_group = logs.ravel()[reads].reshape(Settings.groups, -1)
        pooled, even = self.population(Settings.groups, blocks, replicas.point[0], None)
        copies = copy_counts(by_group, even.logs.shape[1], self.generator)
        pooled.load(states[np.repeat(reads, copies.ravel())])
        pooled.point, pooled.log_scale = replicas.point, replicas.log_scale
        even.logs[:] = np.logaddexp.reduce(by_group, axis=1, keepdims=True)
        return pooled, even
