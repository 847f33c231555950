"""The searches that race in a portfolio, and when one drops out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ..analysis.recovery.reformulation import Reformulation
from ..mip.program import Program
from ..runtime.pool import UNRANKED, Rank
from ..runtime.run import Job, Run, Work

Start = Callable[[Job], tuple[Run, Work]]


class Settings:
    # What ending a round behind leaves of a search's share, and how often in a row it may.
    setback, most_setbacks = 0.4, 2
    # A shorter turn says nothing about a search, unless all the time left gives it too few steps.
    least_steps, useful_steps = 50, 100


@dataclass(eq=False)
class Entrant:
    form: Reformulation
    start: Start
    setbacks: int = 0
    rank: Rank = UNRANKED
    """The best that it reached by itself in its last turn."""
    earlier: Rank = UNRANKED
    steps: int = 0
    seconds: float = 0.0

    @property
    def weight(self) -> float:
        return Settings.setback**self.setbacks

    def record(self, rank: Rank, steps: int, seconds: float) -> None:
        self.earlier, self.rank, self.steps, self.seconds = self.rank, rank, steps, seconds

    def stays_in(self, lowest: Rank, seconds_left: float) -> bool:
        """After a round. One that is still improving may lose once more."""
        could_make = self.steps * seconds_left / max(self.seconds, 1e-9)
        is_judged = self.steps >= Settings.least_steps or could_make < Settings.useful_steps
        has_lost = self.rank > lowest and not lowest[0] and is_judged
        self.setbacks = (self.setbacks + 1) * has_lost
        return self.setbacks < Settings.most_setbacks + (self.rank < self.earlier)


class Field(NamedTuple):
    """Who takes part. An `exact` search goes first, and the `polish` last, from the best states."""

    entrants: list[Entrant]
    linear: tuple[Reformulation, Program | None]
    exact: Entrant | None = None
    polish: Entrant | None = None
    is_covering: bool = False
    """Branch and bound seldom overtakes a search for covers, once that is ahead."""
