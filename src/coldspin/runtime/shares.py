"""The one rule by which rivals share time: falling behind shrinks a share, and leading mends it."""

from typing import ClassVar

from .state import Names, Stateful


class Settings:
    # What one setback leaves of a share, and how many in a row count.
    setback, most_setbacks = 0.4, 2


class Share(Stateful):
    """The weight of a subsolver, or of a neighbourhood of HiGHS, by its measured progress."""

    saved: ClassVar[Names] = ("setbacks",)

    def __init__(self) -> None:
        self.setbacks = 0

    def record(self, is_behind: bool) -> None:
        self.setbacks = (self.setbacks + 1) * is_behind

    @property
    def weight(self) -> float:
        return Settings.setback ** min(self.setbacks, Settings.most_setbacks)

    def is_out(self, is_improving: bool = False) -> bool:
        """Tell whether it has lost too often. One that still improves may lose once more."""
        return self.setbacks >= Settings.most_setbacks + is_improving
