"""Searching without end until there is a proof, as users of exact solvers expect."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from ..problem import Problem
from ..result import Result
from .solve import solve


class Settings:
    # A search must know its length. So they follow each other, each this many times longer.
    first_seconds, growth = 10, 3


def until_proven(problem: Problem, **options: Any) -> Iterator[Result]:
    """Yield the result of each search. With a `time_limit`, there is only one."""
    for turn in count():
        seconds = options.get("time_limit") or Settings.first_seconds * Settings.growth**turn
        yield (result := solve(problem, **options | {"time_limit": seconds}))
        is_over = result.proven_optimal or result.proven_infeasible or options.get("time_limit")
        if is_over or result.stop_reason not in ("completed", "time_limit"):
            return
        options |= {"seed": result.seed + 1, "initial_states": result.state}
