"""Shares of a run's time and threads, for the searches that it is made of."""

from collections.abc import Callable
from typing import Any

from .budget import Budget
from .clock import Clock
from .workers import SECONDS_PER_THREAD, Workers


class Part(Budget):
    """It has a clock and a pace of its own, and pauses when the whole does."""

    def __init__(self, whole: Budget, seconds: float | None, lent: int = 0) -> None:
        """`lent` of the workers are busy with something else."""
        self._whole = whole
        super().__init__(seconds, Clock(), _Fewer(whole.workers, lent) if lent else whole.workers)

    def open(self, *args: Any, **kwargs: Any) -> None:
        """Its time counts from here, so that a race is not decided by setting up."""
        if self.time_limit is not None:
            self.clock, self.time_limit = (
                Clock(),
                max(min(self.time_limit, self._whole.seconds_left), 1e-4),
            )
        super().open(*args, **kwargs)

    @property
    def piece(self) -> int:
        return self._whole.until_pause(super().piece)


class _Fewer(Workers):
    def __init__(self, whole: Workers, lent: int) -> None:
        super().__init__(max(whole.count - lent, 1))
        self._whole = whole

    def share(self, items: int, seconds: float, work: Callable[[int, int, int], None]) -> None:
        self._whole.share(items, min(seconds, (self.count + 0.5) * SECONDS_PER_THREAD), work)
