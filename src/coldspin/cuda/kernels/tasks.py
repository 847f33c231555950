"""The rows of a sparse network, laid out so that a warp reads them together."""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from . import block
from .compiling import inlined

_u32 = np.uint32


class Tasks(NamedTuple):
    """A task is one warp's work on units of one colour class. A team of threads shares each unit.

    Entry k of a thread is at `starts[task] + k * WARP + lane`. Threads with no unit have unit n.
    """

    phases: Array
    """The first task of each colour class, and then the number of tasks."""
    starts: Array
    teams: Array
    units: Array


@inlined
def lane() -> Any:
    return _u32(block.thread() % _u32(block.WARP))


@inlined
def first_task(first: Any) -> Any:
    """Return this warp's first task from `first` on. A `range` would cost a slow division."""
    return _u32(first + block.thread() // _u32(block.WARP))


@inlined
def next_task(task: Any) -> Any:
    return _u32(task + block.threads() // _u32(block.WARP))


@inlined
def seat_of(task: Any) -> Any:
    """Return this thread's place in arrays that have an item for each thread of each task."""
    return _u32(_u32(task) * _u32(block.WARP) + lane())


@inlined
def leads(team: Any) -> Any:
    return lane() & _u32(team - _u32(1)) == 0
