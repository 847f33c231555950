"""The entry point: checks the arguments and hands a job to the loop."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..analysis.instance import Instance
from ..analysis.routing import for_annealing
from ..analysis.subspace import Subspace
from ..arrays import Array
from ..checks import (
    choice,
    finite_number,
    positive_number,
    shown,
    strict_keywords,
    whole_number,
)
from ..errors import InputError
from ..files import PathLike, checked_path
from ..problem import Problem
from ..problem.problem import FormulatedProblem, checked_problem
from ..problem.states import read_states
from ..result import Result, Snapshot
from ..runtime.answers import allowance_of
from ..runtime.checkpoint import Checkpoint, call_of
from ..runtime.locking import held
from ..runtime.loop import Loop, Watchers
from ..runtime.remote import Remote
from ..runtime.run import MAX_READS, Job, Method, check_reads, checked_seed
from ..runtime.session import open_session
from ..runtime.solutions import Solutions
from .alternatives import for_solutions
from .islands import Islands
from .methods.amounts import check_linear
from .methods.annealing import Annealing
from .methods.auto import Auto
from .methods.exhaustive import Exhaustive
from .methods.genetic import Genetic
from .methods.greedy import Greedy
from .methods.mean_field import MeanField
from .methods.surrogate import Surrogate
from .priorities import in_order

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (Auto, Annealing, MeanField, Genetic, Greedy, Exhaustive, Surrogate)
}

# Unless asked, a result's states take no more memory than this.
_DEFAULT_STATE_BYTES = 2**28


@strict_keywords
def solve(
    problem: Problem,
    method: str | Method = "auto",
    *,
    time_limit: float | None = None,
    target: float | None = None,
    gap: float | None = None,
    max_evaluations: int | None = None,
    known: Any = None,
    num_reads: int | None = None,
    num_solutions: int | None = None,
    min_distance: int = 1,
    initial_states: Any = None,
    clamp: Mapping[Any, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    executor: Any = None,
    callback: Callable[[Snapshot], object] | None = None,
    callback_interval: int | None = None,
    on_solution: Callable[[Snapshot], object] | None = None,
    progress: bool = False,
    checkpoint: PathLike | None = None,
) -> Result:
    """Search for the state with the best objective.

    Args:
        problem: What to solve.
        method: A method with settings, or the name of one, such as "annealing" or "greedy".
        time_limit: Seconds, without first-time compilation. An open schedule is fitted to it.
        target: Stop once the objective is at least this good.
        gap: Stop once a bound shows that no state is better by more than this share.
        max_evaluations: The most states to ask a black box about.
        known: A black box's answers so far: `result.evaluations`, or states and their objectives.
        num_reads: How many states to return.
        num_solutions: Return the best so many distinct feasible states in place of the reads.
        min_distance: The fewest variables in which any two of those may differ.
        initial_states: One start state for all reads or a row for each, as arrays or dicts.
        clamp: Labels to hold, and their values. They replace those of the start states.
        seed: Any whole number from 0. Without a time limit, it fixes the result.
        workers: The number of threads; all cores by default. With an executor, of tasks.
        executor: A `concurrent.futures` executor or a Dask client to do the work.
        callback: Called with a `Snapshot` as the run goes on. It returns True to stop.
        callback_interval: Sweeps between calls of the callback.
        on_solution: Called likewise as better feasible states are found. Its `states` has that one.
        progress: Show progress on standard error.
        checkpoint: A file to save the run in as it goes. If it exists, the run carries on from it.

    Raises:
        InputError: An argument is bad, or the method cannot finish.
        Interrupted: Ctrl-C was pressed. Its `result` holds the best so far, if there is one yet.
    """
    options = {name: value for name, value in locals().items() if name != "problem"}
    problem, settings = checked_problem(problem), _method(method)
    seed = None if seed is None else checked_seed(seed)
    path = None if checkpoint is None else checked_path(checkpoint)
    if target is not None:
        target = finite_number("target", target)
    if gap is not None and not 0 <= (gap := finite_number("gap", gap)) < 1:
        raise InputError(f"gap is a share from 0 to below 1, such as 0.01 for 1%, not {gap}.")
    if num_reads is not None:
        num_reads = whole_number("num_reads", num_reads, 1, MAX_READS)
        check_reads(num_reads, problem.n)
    min_distance = whole_number("min_distance", min_distance, 1)
    if num_solutions is not None:
        num_solutions = whole_number("num_solutions", num_solutions, 1, MAX_READS)
        check_reads(num_solutions, problem.n)
    elif min_distance > 1:
        raise InputError("min_distance keeps solutions apart, so it needs num_solutions.")
    for name, function in ("callback", callback), ("on_solution", on_solution):
        if function is not None and not callable(function):
            raise InputError(f"{name} must be a function of one argument, not {shown(function)}.")
    if callback_interval is not None:
        callback_interval = whole_number("callback_interval", callback_interval, 1)
        if callback is None:
            raise InputError("callback_interval is set, but there is no callback.")
    if isinstance(problem, FormulatedProblem) and problem.has_priorities:
        limit = None if time_limit is None else positive_number("time_limit", time_limit)
        return in_order(problem, solve, **options | {"time_limit": limit})
    stated = problem
    if isinstance(settings, Auto | Annealing):
        problem = for_annealing(problem)
    given = problem, clamp, workers, progress, time_limit, executor
    with held(path), open_session(settings.name, *given, is_search=True) as session:
        budget, starts = session.budget, None
        budget.pauses, budget.pause_steps = callback is not None, callback_interval
        if has_amounts := not session.instance.is_bits and session.instance.domains.has_real:
            _check_amounts(problem, session.instance, settings, num_solutions)
        if initial_states is not None:
            starts, num_reads = _starts(problem, session.subspace, initial_states, num_reads)
        most_reads = max(1, _DEFAULT_STATE_BYTES // max(problem.n, 1))
        energy = None if target is None else problem.goal.energy_of(target)
        allowance, kept = allowance_of(session, max_evaluations, known), None
        if path is not None:
            call = call_of(session, settings, num_reads, num_solutions, min_distance)
            kept = Checkpoint(path, stated, session, call, seed)
        seed, watchers = (
            kept.seed if kept else checked_seed(seed),
            Watchers(target, callback, kept, gap, on_solution),
        )
        job = Job(session.instance, budget, num_reads, most_reads, starts, seed, energy)
        job = replace(job, allowance=allowance)
        if num_solutions is not None:
            solutions = Solutions(num_solutions, min_distance, session)
            job, settings, watchers = for_solutions(solutions, job, settings, watchers)
        # A black box's calls are shared out one by one, so that they can be counted.
        on_islands = isinstance(budget.workers, Remote) and time_limit and not job.instance.box
        if on_islands and isinstance(settings, Auto) and not has_amounts:
            settings = Islands(settings)
        return Loop(session, job, settings, watchers).result()


def _check_amounts(problem: Problem, instance: Instance, method: Method, count: int | None) -> None:
    assert problem.variables.layout is not None
    name = (title := problem.variables.layout.title)(int(instance.domains.is_real.argmax()))
    if not isinstance(method, Auto):
        raise InputError(
            f'{name} is continuous, and {method.name} moves only discrete variables. Use "auto".'
        )
    if count is not None:
        raise InputError(
            f"num_solutions lists distinct states, but {name} is continuous, so the next best one "
            "differs by next to nothing."
        )
    check_linear(instance, title)


def _method(method: object) -> Method:
    if isinstance(method, Method):
        return method
    if isinstance(method, type) and issubclass(method, Method):
        raise InputError(f"method must be an instance: write {method.__name__}().")
    return METHODS[choice("method", method, METHODS)]()


def _starts(
    problem: Problem, subspace: Subspace, given: Any, num_reads: int | None
) -> tuple[Array, int | None]:
    """Return the start states as methods hold them, and the number of reads that goes with them."""
    states = read_states(
        given, problem.variables, problem.vartype, "initial_states", subspace.clamped
    )
    if states.ndim == 1:
        return subspace.to_bits(states[None]), num_reads
    if len(states) == 0:
        raise InputError("initial_states has no rows. Leave it out to start at random.")
    if num_reads is not None and len(states) not in (1, num_reads):
        raise InputError(
            f"initial_states has {len(states)} rows, but num_reads is {num_reads}. "
            "Give one state for all reads, or one for each."
        )
    return subspace.to_bits(states), num_reads or len(states)
