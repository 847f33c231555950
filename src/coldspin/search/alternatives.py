"""How a run is arranged to return several different solutions."""

import math
from dataclasses import replace
from functools import partial

from ..runtime.loop import Watchers
from ..runtime.run import Job, Method
from ..runtime.solutions import Solutions
from .auto.forms import is_enumerable
from .excursions import Excursions
from .methods.auto import Auto
from .methods.exhaustive import Exhaustive


class Settings:
    # Of a time limit, for the method's own search. Solutions that must lie apart are not found
    # beside its best state, so the excursions need more.
    search_share, search_share_apart = 0.85, 0.6
    # Enumeration lists no more states than these to choose distant ones from.
    most_listed = 2**18


def for_solutions(
    solutions: Solutions, job: Job, method: Method, watchers: Watchers
) -> tuple[Job, Method, Watchers]:
    """Arrange a run to find several solutions. Enumeration lists enough states to be exact. Any
    other search is followed by excursions, unless that would cost a black box's calls."""
    instance, limit = job.instance, job.budget.time_limit
    watchers = watchers._replace(solutions=solutions)
    if instance.box:
        return replace(job, allowance=job.allowance._replace(needs_all=True)), method, watchers
    if isinstance(method, Auto) and is_enumerable(instance, limit):
        method = Exhaustive()
    if isinstance(method, Exhaustive):
        needed = _states_needed(solutions, job)
        most = max(Settings.most_listed, 2 * solutions.count)
        job = replace(job, num_reads=min(needed, most))
        if needed <= most:
            return job, method, watchers
    else:
        watchers = watchers._replace(looks=True)
        # An untimed run looks at its states after fixed numbers of sweeps.
        job.budget.pauses |= limit is None
    if limit is not None:
        share = Settings.search_share if solutions.distance == 1 else Settings.search_share_apart
        job = replace(job, budget=job.budget.leg(share * limit))
    return job, method, watchers._replace(sequel=partial(Excursions, solutions))


def _states_needed(solutions: Solutions, job: Job) -> int:
    """Count the states to list: each solution and its mirror image may rule out all near them."""
    instance = job.instance
    values = int(instance.domains.sizes.max(initial=1))
    changes = range(min(solutions.distance, instance.n + 1, 64))
    near = sum(math.comb(instance.n, k) * (values - 1) ** k for k in changes)
    return int(min(2 * solutions.count * near, instance.count))
