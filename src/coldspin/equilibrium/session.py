"""What every equilibrium calculation starts from: the free units, a clock, threads and progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

from ..checks import flag, positive_number
from ..errors import InputError, Interrupted
from ..problem import Problem
from ..problem.problem import checked_problem
from ..runtime.clock import Clock
from ..runtime.progress import Report, show_progress
from ..runtime.subspace import Subspace
from ..runtime.workers import Workers, thread_count

T = TypeVar("T")
R = TypeVar("R")

_PIECE_SECONDS = 0.1


@dataclass
class Session:
    problem: Problem
    subspace: Subspace
    workers: Workers
    clock: Clock
    time_limit: float | None
    bar: Report | None
    so_far: Callable[[], object] = lambda: None
    """Makes the result that Ctrl-C gives."""

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.time_limit is None else self.time_limit - self.clock.elapsed

    def report(self, fraction: float | None, note: str = "") -> None:
        if self.bar is not None:
            self.bar(None if fraction is None else min(fraction, 0.999), self.clock.elapsed, note)

    def map(self, work: Callable[[T], R], items: Sequence[T], seconds: float) -> Iterator[R]:
        """`work` on all threads, in order, with progress. An item takes about `seconds`."""
        yield work(items[0])  # This thread compiles the kernels, which stops the clock.
        size = max(int(_PIECE_SECONDS / seconds), 1) * self.workers.count
        for first in range(1, len(items), size):
            self.report(first / len(items))
            yield from self.workers.map(work, items[first : first + size], seconds)


@contextmanager
def open_session(
    title: str, problem: Any, clamp: Any, workers: Any, progress: Any, time_limit: Any = None
) -> Iterator[Session]:
    clock, threads = Clock(), Workers(thread_count(workers))
    problem = checked_problem(problem)
    if time_limit is not None:
        time_limit = positive_number("time_limit", time_limit)
    subspace = Subspace(problem, clamp)
    with show_progress(title) if flag("progress", progress) else nullcontext() as bar:
        session = Session(problem, subspace, threads, clock, time_limit, bar)
        try:
            yield session
        except KeyboardInterrupt:
            threads.close()
            raise Interrupted(session.so_far()) from None
        finally:
            threads.close()
        if bar is not None:
            bar(1, clock.elapsed, "")


def no_feasible_state() -> InputError:
    return InputError("No state meets all the constraints, so there is no distribution.")
