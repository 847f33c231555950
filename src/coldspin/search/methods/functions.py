"""What "auto" does with a black box, which depends on how many calls the run can afford."""

import math

from ...runtime.run import Job, Method
from .annealing import Annealing
from .exhaustive import Exhaustive
from .surrogate import Surrogate


class Settings:
    # Up to this many states, enumeration takes fewer calls than an anneal. It goes on to the
    # second number if max_evaluations has a call for every state.
    always_exhaustive, largest_exhaustive = 2**10, 2**20
    # With more calls or variables than these, a surrogate takes minutes and gains little.
    most_calls, most_variables = 2000, 500
    # The seconds of a call from which it pays to choose it by a surrogate, and of that choice.
    slow_call, choice_seconds = 0.02, 0.005


def method_for_function(job: Job) -> Method:
    calls = _affordable_calls(job)
    allowed = Settings.largest_exhaustive if job.allowance.calls else Settings.always_exhaustive
    if job.instance.count <= min(calls, allowed):
        return Exhaustive()
    few = calls <= Settings.most_calls and len(job.oracle.space.free) <= Settings.most_variables
    has_time = calls * Settings.choice_seconds <= (job.budget.time_limit or math.inf)
    return Surrogate() if few and has_time else Annealing()


def _affordable_calls(job: Job) -> float:
    """Estimate the calls that a run can make. A timed one makes one or two to see their speed."""
    oracle, clock, limit = job.oracle, job.budget.clock, job.budget.time_limit
    # A vectorised function may take no longer for many rows than for one.
    if limit is None or oracle.most_calls <= Settings.most_calls or oracle.is_vectorized:
        return oracle.most_calls
    states, seconds = oracle.space.random(oracle.generator, 2), math.inf
    if job.starts is not None:
        states[0] = job.starts[0]
    for state in states:  # The first call may load or compile something.
        oracle.repair(state)
        began, before = clock.elapsed, oracle.calls
        oracle.scores(state[None])
        if oracle.calls > before:
            seconds = min(seconds, clock.elapsed - began)
        if seconds < Settings.slow_call or oracle.is_done():
            break
    if not Settings.slow_call <= seconds < math.inf:
        return oracle.most_calls
    return min(oracle.most_calls, oracle.parallel_calls * limit / seconds)
