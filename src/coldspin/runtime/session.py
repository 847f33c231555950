"""What every public function starts from: the free units, a budget, progress and Ctrl-C."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ..analysis.instance import Instance
from ..analysis.subspace import Subspace, subspace_of
from ..checks import flag, positive_number, shown
from ..errors import InputError, Interrupted
from ..problem import Problem
from ..problem.problem import checked_problem
from .budget import Budget, Settings
from .clock import Clock
from .executors import workers_for
from .progress import Report, show_progress

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Session:
    title: str
    problem: Problem
    subspace: Subspace
    budget: Budget
    bar: Report | None
    so_far: Callable[[], object] = lambda: None
    """A function that makes the result that Ctrl-C gives."""

    @property
    def instance(self) -> Instance:
        return self.subspace.instance

    def report(self, fraction: float | None, note: str = "") -> None:
        if self.bar is not None:
            self.bar(fraction and min(fraction, 0.999), self.budget.clock.elapsed, note)

    def report_end(self, fraction: float | None = 1, note: str = "") -> None:
        if self.bar is not None:
            self.bar(fraction and min(fraction, 1), self.budget.clock.elapsed, note)
        self.bar = None

    def map(self, work: Callable[[T], R], items: Sequence[T], seconds: float) -> Iterator[R]:
        """Yield `work` of each item in order, on all threads. An item takes about `seconds`."""
        yield work(items[0])  # This thread compiles the kernels, which stops the clock.
        workers = self.budget.workers
        size = max(int(Settings.piece_seconds / seconds), 1) * workers.count
        for first in range(1, len(items), size):
            self.report(first / len(items))
            some = items[first : first + size]
            # A user's function is called from this thread only.
            yield from map(work, some) if self.instance.box else workers.map(work, some, seconds)


@contextmanager
def open_session(
    title: str,
    problem: Any,
    clamp: Any,
    workers: Any,
    progress: Any,
    time_limit: Any = None,
    executor: Any = None,
    takes_graphs: bool = False,
    is_search: bool = False,
) -> Iterator[Session]:
    """Open a session. Ctrl-C at any point inside stops the workers and raises `Interrupted`."""
    clock, problem, session = Clock(), checked_problem(problem), None
    if time_limit is not None:
        time_limit = positive_number("time_limit", time_limit)
    with ExitStack() as stack:
        try:
            pool = workers_for(executor, workers, clock, time_limit)
            stack.callback(pool.close)
            subspace = subspace_of(problem, clamp)
            if (graph := subspace.instance.graph) and graph.is_compound and not is_search:
                raise InputError(
                    f"There is no {title} of a problem with sequences, no_overlap or cumulative: "
                    "their moves do not keep the Boltzmann distribution. For several good states, "
                    "use solve with num_solutions."
                )
            if graph and graph.domains.has_real and not is_search:
                name = problem.labels[int(graph.domains.is_real.argmax())]
                raise InputError(
                    f"There is no {title} of a problem with a continuous variable, such as "
                    f"{shown(name)}. Use an integer on a grid."
                )
            if problem.has_priorities:
                raise InputError(f"There is no {title} of a problem with several objectives.")
            if not (subspace.instance.is_bits or takes_graphs or is_search):
                problem.formula(title[0].upper() + title[1:])
            bar = stack.enter_context(show_progress(title)) if flag("progress", progress) else None
            session = Session(title, problem, subspace, Budget(time_limit, clock, pool), bar)
            yield session
        except KeyboardInterrupt:
            if session is None:
                raise Interrupted(None) from None
            pool.close()
            raise Interrupted(session.so_far()) from None
        session.report_end()
