"""The effort that a run may spend, and how much of it one piece of work may take."""

import math
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar

from .clock import Clock
from .state import Names, Stateful
from .workers import SECONDS_PER_THREAD, Workers


class Settings:
    # For each stream: long enough to hide the waking of threads.
    stream_seconds = 0.005
    # Short enough for a prompt Ctrl-C.
    piece_seconds = 0.1
    # A piece keeps a temperature and an energy for each step.
    most_steps, most_remote_steps = 50_000, 500_000
    # The estimate of speed may be off, so pieces grow by this factor at most, and each takes
    # this share of the time left at most.
    growth, largest_share = 8, 1 / 4
    # However late preparation ends, the work gets this share of its time, up to so many seconds.
    # A few more sweeps then make a far better answer.
    grace_share, most_grace = 0.1, 0.004
    # Copying the states for a callback costs about a sweep, yet a short run should be seen to move.
    least_pause_steps, least_pauses = 10, 32


class Pace(Stateful):
    """The seconds that a unit of work takes: a guess at first, and then a running mean."""

    saved = "seconds", "work", "_total"

    def __init__(self, guess: float, latency: float = 0.0) -> None:
        self.seconds, self._latency = guess, latency
        self.work = self._total = 0.0

    def record(self, work: float, seconds: float) -> None:
        # On an executor, a short piece is mostly the wait for it.
        if work == 0 or (seconds < self._latency / 4 and work < self.work / 4):
            return
        # Recent pieces count most: some kernels speed up as they cool.
        self.work, self._total = self.work / 2 + work, self._total / 2 + seconds
        self.seconds = max(self._total / self.work, 1e-9)


class Budget(Stateful):
    """A run's effort: in seconds if it `fits_clock`, and otherwise in steps such as sweeps. A mark
    is a point on that scale.

    Without a time limit, pieces depend on the job alone, so a run stops at the same step whatever
    the machine's load or the number of workers.
    """

    saved: ClassVar[Names] = "steps", "fits_clock", "_pace"

    def __init__(self, time_limit: float | None, clock: Clock, workers: Workers) -> None:
        self.time_limit, self.clock, self.workers = time_limit, clock, workers
        self.run_limit = time_limit
        """The time limit of the run, of which this budget may be a part."""
        self.steps, self.pauses = 0, False
        self.pause_steps: int | None = None
        self.open(1.0, 1, None)

    def leg(self, time_limit: float | None, workers: Workers | None = None) -> "Budget":
        """Return a new budget with the same pauses, and its own clock that shows the same time."""
        leg = Budget(time_limit, copy(self.clock), workers or self.workers)
        leg.pauses, leg.pause_steps = self.pauses, self.pause_steps
        return leg

    def open(
        self,
        step_seconds: float,
        streams: int,
        total_steps: int | None,
        fits_clock: bool = False,
        reserve: float = 0.0,
    ) -> None:
        """Say what a step costs on one thread, how many threads can share it, and how long the
        run is. `reserve` seconds are left for returning the result."""
        self.fits_clock = fits_clock and self.time_limit is not None
        self.total_steps = None if self.fits_clock else total_steps
        self._deadline = (self.time_limit or math.inf) - reserve
        self._short_pieces = False
        self._pace = Pace(step_seconds / min(streams, self.workers.count), self.workers.latency)
        seconds = min(Settings.stream_seconds * streams, Settings.piece_seconds)
        self._piece = max(1, min(int(seconds / step_seconds), Settings.most_steps))
        self._lap = self.clock.elapsed

    def allow_some_work(self) -> None:
        """Grant a little time after preparation, which may have used up a short limit."""
        if self.fits_clock:
            grace = min(Settings.grace_share * self.clock.elapsed, Settings.most_grace)
            self._deadline = max(self._deadline, self.clock.elapsed + grace)

    def keep_pieces_short(self) -> None:
        """Keep an executor from lengthening pieces, for an untimed run that any piece may end."""
        self._short_pieces = not self.fits_clock

    @property
    def _latency(self) -> float:
        return 0.0 if self._short_pieces else self.workers.latency

    @property
    def sweep_seconds(self) -> float:
        return self._pace.seconds

    def end_early(self) -> None:
        """Stop fitting to the clock, as the run has nothing to gain from the rest of its time."""
        self.fits_clock = False

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.clock.elapsed

    def has_spent(self, share: float) -> bool:
        """Tell whether this share of the time limit is gone, for steps that may be very slow."""
        return self.time_limit is not None and self.clock.elapsed >= share * self.time_limit

    @property
    def total(self) -> float:
        return self._deadline if self.fits_clock else self.total_steps or 0

    @property
    def spent(self) -> float:
        return self.clock.elapsed if self.fits_clock else self.steps

    @property
    def is_overdrawn(self) -> bool:
        return self.spent > self.total

    @property
    def per_step(self) -> float:
        return self._pace.seconds if self.fits_clock else 1.0

    def steps_until(self, mark: float = math.inf) -> int:
        return int(min(max(min(mark, self.total) - self.spent, 0) / self.per_step, 2.0**53))

    def part_way(self, mark: float, share: float) -> float:
        return self.spent + share * (mark - self.spent)

    @property
    def least_steps(self) -> int:
        """The steps that are worth a trip to an executor. Only a timed run may depend on that."""
        return int(self._latency / 2 / self.per_step) if self.fits_clock else 0

    @property
    def _interval(self) -> int:
        """The steps between pauses for a callback."""
        usual = max(self._piece, Settings.least_pause_steps)
        fitted = usual if not self.total_steps else self.total_steps // Settings.least_pauses
        return self.pause_steps or max(1, min(usual, fitted))

    @property
    def is_paused(self) -> bool:
        return self.pauses and self.steps % self._interval == 0

    @property
    def piece(self) -> int:
        """The most steps to do before yielding to the loop."""
        seconds = self._pace.seconds
        piece = max(self._piece, min(int(self._latency / seconds), Settings.most_remote_steps))
        if self.fits_clock:  # The cost of a black box is unknown until it has been timed.
            piece = max(piece, min(int(Settings.stream_seconds / seconds), Settings.most_steps))
        if self.time_limit is not None:
            left = int(min(max(self.seconds_left, 0) / seconds, 2.0**53))
            trusted = int(Settings.growth * self._pace.work) or min(Settings.growth, left // 20)
            piece = max(1, min(piece, trusted, int(left * Settings.largest_share)))
        return self.until_pause(piece)

    def until_pause(self, piece: int) -> int:
        return min(piece, self._interval - self.steps % self._interval) if self.pauses else piece

    def record(self, steps: int) -> tuple[float, float]:
        """Count a piece of work, and return the times at which it began and ended."""
        began, self._lap = self._lap, self.clock.elapsed
        self.steps += steps
        self._pace.record(steps, self._lap - began)
        return began, self._lap

    @property
    def fraction(self) -> float | None:
        """The share of the run that is done, if that can be told."""
        by_steps = [self.steps / self.total_steps] if self.total_steps else []
        by_time = [self.clock.elapsed / self.time_limit] if self.time_limit else []
        return max(by_steps + by_time, default=None)


class Part(Budget):
    """One engine's budget for a round, with a pace of its own. It pauses when the whole does."""

    saved = "time_limit", "_deadline", "_lap", "clock"

    def __init__(self, whole: Budget, seconds: float | None, lent: int = 0) -> None:
        """Make a part that does without `lent` of the workers, as HiGHS has their cores."""
        self._whole = whole
        workers = _Fewer(whole.workers, lent) if lent else whole.workers
        super().__init__(seconds, _Since(whole.clock), workers)
        self.run_limit = whole.run_limit

    def open(self, *args: Any, **kwargs: Any) -> None:
        """Count the part's time from here, so that setting up does not decide a race."""
        if self.time_limit is not None:
            self.clock.set(0)
            self.time_limit = max(min(self.time_limit, self._whole.seconds_left), 1e-4)
        super().open(*args, **kwargs)

    @property
    def piece(self) -> int:
        return self._whole.until_pause(super().piece)


class _Since(Clock, Stateful):
    """The time that has passed on another clock since some moment."""

    saved = ("_began",)

    def __init__(self, whole: Clock) -> None:
        self._whole, self._began = whole, whole.elapsed

    def _now(self) -> float:
        return self._whole.elapsed


class _Fewer(Workers):
    def __init__(self, whole: Workers, lent: int) -> None:
        super().__init__(max(whole.count - lent, 1), whole.threads)
        self._whole = whole

    def share(self, items: int, seconds: float, work: Callable[[int, int, int], None]) -> None:
        self._whole.share(items, min(seconds, (self.count + 0.5) * SECONDS_PER_THREAD), work)
