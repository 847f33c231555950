"""Shares of a run's time and threads, for the searches that it is made of."""

from collections.abc import Callable
from typing import Any

from .budget import Budget
from .clock import Clock
from .state import Stateful
from .workers import SECONDS_PER_THREAD, Workers


class Part(Budget):
    """One engine's budget for a round, with a pace of its own. It pauses when the whole does."""

    saved = "time_limit", "_deadline", "_lap", "clock"

    def __init__(self, whole: Budget, seconds: float | None, lent: int = 0) -> None:
        """Make a part that does without `lent` of the workers, as HiGHS has their cores."""
        self._whole = whole
        workers = _Fewer(whole.workers, lent) if lent else whole.workers
        super().__init__(seconds, _Since(whole.clock), workers)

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
