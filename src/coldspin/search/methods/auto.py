"""The default method, which leaves the choice of searches to the scheduler."""

import math
from dataclasses import dataclass
from typing import ClassVar

from ...blackbox.wrapping import compiled_form
from ...checks import strict_settings
from ...exact.scan import Scan
from ...runtime.engine import Subsolver
from ...runtime.run import Job, Method, Run
from ...runtime.steps import Once, Stepper
from ..auto.rounds import schedule_of
from ..auto.scheduler import Scheduler
from ..auto.table import SUBSOLVERS
from .amounts import Amounts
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


def _for_black_box(job: Job) -> Method:
    """Choose a method by how many calls the run can afford."""
    assert job.instance.box is not None
    compiled_form(job.instance.box.user)  # Compiling must not count as a slow call.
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


@strict_settings
@dataclass(frozen=True)
class Auto(Method):
    """Exact search where that is quick, and otherwise a race among the searches that suit the
    problem, whose shares of the time follow their progress. See `result.stages`."""

    name: ClassVar[str] = "auto"
    subsolvers: ClassVar[tuple[Subsolver, ...]] = SUBSOLVERS

    def start(self, job: Job) -> tuple[Run, Stepper]:
        if job.instance.graph and job.instance.domains.has_real:
            return (amounts := Amounts(job)), Once(amounts.work)
        if job.instance.box is None:
            scheduler = Scheduler(job, self.subsolvers)
            return scheduler, schedule_of(scheduler)
        run, stepper = (method := _for_black_box(job)).start(job)
        run.stages = [method.name]
        if isinstance(run, Scan):
            run.fills_reads = True
        return run, stepper
