"""Where a search stands in its nested generators, so that another process can get there again.

A generator cannot be saved, but it can be run again with its finished parts left out. A function
that is `resumable` does its work in parts, one after the other, or else in one loop with a mark at
its top. Its other locals must follow from its arguments, the budget and what its parts return.
Any other function is a part that starts again from its beginning.
"""

from collections.abc import Callable, Generator, Iterator
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from ..arrays import Array
from .budget import Budget, Reading
from .clock import Spacing
from .memory import Lost, captured, restore
from .run import Steps, Work

P = ParamSpec("P")
T = TypeVar("T")


class Settings:
    # Between two copies of a run's memory, it works this many times as long as one takes.
    work_per_copy = 300


class Bookmark(NamedTuple):
    """A point from which a search can go on. All but the `arrays` is fit for JSON."""

    path: list[list[Any]]
    """For each open function, the name and the budget's reading at the start of each part so far.
    Finished parts also have the reading at their end, and what they returned."""
    readings: list[Reading]
    """Of the run's budget, and then of those of the searches within it."""
    memory: Any
    arrays: list[Array]


class Trail:
    """Keeps the `latest` bookmark of a search, after it has led the search to the `goal`."""

    def __init__(self, budget: Budget, goal: Bookmark | None = None, seconds: float = 0.0) -> None:
        """`seconds` is how far the budget's clock had run when the search broke off."""
        self.budget, self.goal, self.latest, self._seconds = budget, goal, goal, seconds
        self.path: list[list[Any]] = []
        self.budgets = [budget]
        self._roots: tuple[Any, ...] = ()
        self._copies = Spacing(Settings.work_per_copy)
        self.on_arrival: Callable[[], None] = lambda: None

    def follow(self, work: Work, *roots: Any) -> Work:
        """`roots` hold all that the search changes, but for the locals of its generators."""
        self._roots = roots
        for steps in self.within(work):
            if self.goal is not None and len(steps.energies):
                raise Lost
            yield steps
        if self.goal is not None:
            raise Lost

    def within(self, work: Iterator[Steps]) -> Generator[Steps, None, Any]:
        if not isinstance(work, _Resumable):
            if self.goal is not None:
                raise Lost
            return (yield from work)
        work.place.trail = self
        self.path.append([])
        value = yield from work.generator
        self.path.pop()
        return value

    @property
    def ahead(self) -> list[Any]:
        """The parts of the innermost function that still lie on the way to the goal."""
        if self.goal is None or len(self.path) > len(self.goal.path):
            return []
        return self.goal.path[len(self.path) - 1][len(self.path[-1]) :]

    def wind(self, reading: Any) -> None:
        """Set the innermost budget back or forward. The time of this process still counts."""
        self._seconds += self.budget.clock.elapsed
        self.budgets[-1].wind(Reading(*reading))
        self._seconds -= self.budget.clock.elapsed

    def mark(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.goal is not None:
            return self._arrive(self.goal, values)
        if (began := self.budget.clock.elapsed) >= self._copies.due and self.budget.steps:
            path = [[list(part) for part in parts] for parts in self.path]
            readings = [budget.reading for budget in self.budgets]
            self.latest = Bookmark(path, readings, *captured((self._roots, values)))
            self._copies.record(began, self.budget.clock.elapsed)
        return values

    def _arrive(self, goal: Bookmark, values: tuple[Any, ...]) -> tuple[Any, ...]:
        readings = [Reading(*reading) for reading in goal.readings]
        is_alike = [r.fits_clock for r in readings] == [b.fits_clock for b in self.budgets]
        if len(self.path) != len(goal.path) or self.ahead or not is_alike:
            raise Lost
        values = restore((self._roots, values), goal.memory, goal.arrays)[1]
        since = self.budget.clock.elapsed + self._seconds - readings[0].seconds
        for budget, reading in zip(self.budgets, readings, strict=True):
            budget.wind(reading._replace(seconds=reading.seconds + since))
        self.goal = None
        self.on_arrival()
        return values


class Place:
    """A resumable function's hold on the trail. It has none if some caller is not resumable."""

    trail: Trail | None = None

    def mark(self, *values: Any) -> tuple[Any, ...]:
        """At the top of a loop. It returns the values, or those that they had before a break."""
        return values if self.trail is None else self.trail.mark(values)

    def each(self, items: Iterator[T], *values: Any) -> Iterator[T]:
        """With a mark before each item. The iterator and the values are restored in place."""
        self.mark(items, *values)
        for item in items:
            yield item
            self.mark(items, *values)

    def noted(self, *values: Any) -> list[Any]:
        """For locals that depend on the states: the values, or those that they had before a
        break. They must be fit for JSON."""
        if (trail := self.trail) is None:
            return list(values)
        if trail.goal is not None and not (trail.ahead and trail.ahead[0][0] is None):
            raise Lost
        trail.path[-1].append(entry := trail.ahead[0] if trail.goal else [None, *values])
        return entry[1:]

    def through(self, work: Work, budget: Budget | None = None) -> Work:
        """Work that is entered again at once after a break. It may have a `budget` of its own."""
        if (trail := self.trail) is None:
            yield from work
            return
        trail.budgets += [budget] if budget else []
        depths = len(trail.path), len(trail.budgets) - bool(budget)
        try:
            yield from trail.within(work)
        finally:  # The caller may break off.
            del trail.path[depths[0] :], trail.budgets[depths[1] :]

    def part(
        self, function: Callable[P, Iterator[Steps]], *args: P.args, **kwargs: P.kwargs
    ) -> Generator[Steps, None, Any]:
        """The function's work and what it returns, which must be fit for JSON."""
        if (trail := self.trail) is None:
            return (yield from function(*args, **kwargs))
        name = f"{function.__module__}.{getattr(function, '__qualname__', '')}"
        ahead, parts = trail.ahead, trail.path[-1]
        if trail.goal is not None:
            if not ahead or ahead[0][0] != name:
                raise Lost
            if len(ahead[0]) > 2:
                parts.append(ahead[0])
                trail.wind(ahead[0][2])
                return ahead[0][3]
            trail.wind(ahead[0][1])
        parts.append(entry := [name, trail.budgets[-1].reading])
        if trail.goal is None or len(trail.path) == len(trail.goal.path):
            trail.mark(())
        value = yield from trail.within(function(*args, **kwargs))
        entry += [trail.budgets[-1].reading, value]
        return value


class _Resumable(Iterator[Steps]):
    def __init__(self, place: Place, work: Iterator[Steps]) -> None:
        self.place, self.generator = place, cast(Generator[Steps, None, Any], work)

    def __iter__(self) -> Iterator[Steps]:
        return self.generator  # So that `yield from` gets what it returns.

    def __next__(self) -> Steps:
        return next(self.generator)


def resumable(function: Callable[Concatenate[Place, P], Work]) -> Callable[P, Work]:
    """For a generator function whose first argument is its `Place`. Callers leave that out."""

    @wraps(function)
    def start(*args: P.args, **kwargs: P.kwargs) -> Work:
        return _Resumable(place := Place(), function(place, *args, **kwargs))

    return start
