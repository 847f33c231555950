"""Job shops as the OR-Library has them, and flexible ones in Brandimarte's layout."""

from collections.abc import Callable

import numpy as np

from ..expression import lookup, no_overlap
from ..expression.domains import Kind
from ..expression.variables import labelled
from ..problem import Problem
from .text import Text
from .triplets import NUMBER
from .words import Words

MAX_TASKS = 50_000

Options = list[tuple[int, int]]
"""The machines that can do a task, each with its duration."""


def _header(words: Words, spare: int) -> tuple[int, int]:
    """Read the numbers of jobs and of machines, and pass over so many more on their line."""
    words.skip_title(NUMBER)
    jobs, machines = words.count("the number of jobs"), words.count("the number of machines")
    if not (jobs and machines) or max(jobs, machines) > MAX_TASKS:
        raise words.error(f"there must be 1 to {MAX_TASKS:,} jobs and machines.")
    if len(words.on_this_line()) <= spare:
        words.rest_of_line()
    return jobs, machines


def _option(words: Words, job: int, machines: range) -> tuple[int, int]:
    if (machine := words.count(f"a machine of job {job}")) not in machines:
        raise words.error(
            f"job {job} names machine {machine}, but they go from {machines[0]} to {machines[-1]}."
        )
    if (duration := words.count(f"a duration of job {job}")) >= 2**31:
        raise words.error(f"job {job} has a duration of 2^31 or more.")
    return machine, duration


def _shop(
    words: Words,
    jobs: int,
    length: Callable[[int], int],
    task: Callable[[int], Options],
    maximize: bool,
) -> Problem:
    tasks = dict[tuple[int, int], Options]()
    for job in range(jobs):
        if len(tasks) + (count := length(job)) > MAX_TASKS:
            raise words.error(f"there are more tasks than the limit of {MAX_TASKS:,}.")
        tasks |= {(job, step): task(job) for step in range(count)}
    words.check_end(f"the last of {jobs} jobs")
    if not tasks:
        raise words.error("the jobs have no tasks.")
    names, options = list(tasks), list(tasks.values())
    counts, flat = np.array(list(map(len, options))), np.concatenate(options)
    firsts = counts.cumsum() - counts
    horizon = np.maximum.reduceat(flat[:, 1], firsts).sum()
    start = labelled([("start", *name) for name in names], Kind.INTEGER, 0, horizon)
    machine, duration = flat.T
    if counts.max() > 1:
        machines = {place: [pair[0] for pair in own] for place, own in enumerate(options)}
        picks = labelled(
            [("machine", *name) for name in names], Kind.CATEGORY, 0, counts - 1, machines
        )
        machine, duration = (lookup(column, firsts + picks) for column in flat.T)
    end, inner = start + duration, np.array([step > 0 for _, step in names[1:]] + [False])
    (early,) = np.nonzero(inner)
    order = (end[early] <= start[early + 1]).named([("order", *names[k + 1]) for k in early])
    apart = no_overlap(start, duration, machine).named([("overlap", *name) for name in names])
    return Problem.from_expression(end[~inner].max(), maximize).subject_to(order, apart)


def read_job_shop(text: Text, maximize: bool) -> Problem:
    jobs, machines = _header(words := Words(text), 0)
    named = range(machines + 1)  # Some files count from 1.
    return _shop(
        words, jobs, lambda _: machines, lambda job: [_option(words, job, named)], maximize
    )


def read_flexible_shop(text: Text, maximize: bool) -> Problem:
    jobs, machines = _header(words := Words(text), 1)

    def task(job: int) -> Options:
        if not 1 <= (count := words.count(f"a number of machines of job {job}")) <= machines:
            raise words.error(f"a task of job {job} has {count} machines, not 1 to {machines}.")
        options = [_option(words, job, range(machines + 1)) for _ in range(count)]
        if len(dict(options)) < count:
            raise words.error(f"a task of job {job} names a machine twice.")
        return options

    return _shop(
        words, jobs, lambda job: words.count(f"the number of tasks of job {job}"), task, maximize
    )
