"""HiGHS (Huangfu and Hall, 2018) in a child process.

There it can be stopped at any moment, which keeps time limits and Ctrl-C, and its library cannot
clash with the one that OR-Tools ships.
"""

import pickle
import queue
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..analysis.quadratic import is_whole
from ..arrays import Array
from ..runtime.children import start_python
from .program import Program

# A thread that is still making a task ends by itself, and need not hold up the result.
_JOIN_SECONDS = 0.02


class Task(NamedTuple):
    """A program to solve, with all but the `free` columns held at their values in `base`."""

    program: Program
    seconds: float
    is_relaxed: bool = False
    free: Array | None = None
    base: Array | None = None
    start: Array | None = None
    cutoff: float = np.inf
    """The energy below which solutions are of interest."""
    suspects: Array | None = None
    """Rows of an infeasible program. If given, the task is to find few that cannot all hold."""
    seed: int = 0
    is_loose: bool = False
    """Whether whole amounts may be fractions until the end, as they may in any subproblem."""
    cuts: int = 0
    """How many of the last rows of a relaxed task need join only once they are broken."""
    nodes: int = 0
    """If not 0, the most nodes of branch and bound."""


class Answer(NamedTuple):
    is_solved: bool | None = None
    """Whether the task was solved, or None while it goes on."""
    values: Array | None = None
    bound: float = -np.inf
    """A lower bound on the task's energy, which is its cutoff if nothing is below that."""
    prices: Array | None = None
    """The reduced costs of a relaxed task."""
    multipliers: Array | None = None
    """The duals of a relaxed task's rows, or a ray if it is infeasible, to check the answer by."""
    conflict: Array | None = None
    error: str | None = None
    seconds: float = 0.0
    is_unbounded: bool = False


class Highs:
    """A process that does one task at a time, and puts each answer in `answers` with its tag."""

    def __init__(self, answers: "queue.SimpleQueue[tuple[Any, Answer]]") -> None:
        self._answers, self._thread = answers, threading.Thread()
        self._sending = threading.Lock()
        script = Path(__file__).with_name("highs_process.py")
        if not script.is_file():
            raise OSError("The package is not a folder, so HiGHS's script cannot be run.")
        self._process = start_python(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def submit(self, tag: Any, make: Callable[[], Task]) -> None:
        """Make a task and send it, on another thread, since making it takes time too."""
        self._thread = threading.Thread(target=self._talk, args=(tag, make), daemon=True)
        self._thread.start()

    def hint(self, values: Array) -> None:
        """Offer a solution to a task that has all columns free."""
        threading.Thread(target=self._send, args=[{"hint": values}], daemon=True).start()

    def _send(self, message: dict[str, Any]) -> None:
        requests = self._process.stdin
        assert requests is not None
        # If the child has ended, the thread that reads its answers says so.
        with self._sending, suppress(OSError, ValueError):
            pickle.dump(message, requests)
            requests.flush()

    def _talk(self, tag: Any, make: Callable[[], Task]) -> None:
        replies, answer = self._process.stdout, Answer()
        assert replies is not None
        try:
            request, whole = _request(make())
            self._send(request)
            while answer.is_solved is None:
                self._answers.put((tag, answer := whole(Answer(**pickle.load(replies)))))
        except Exception as error:
            self._answers.put((tag, Answer(False, error=repr(error))))

    def close(self) -> None:
        self._process.kill()
        if self._thread.is_alive():
            self._thread.join(_JOIN_SECONDS)
        with self._sending, suppress(OSError), self._process:
            pass


def _request(task: Task) -> tuple[dict[str, Any], Callable[[Answer], Answer]]:
    """Return the request for the child, and a map from its answer to one on the whole program."""
    program, free = task.program, slice(None) if task.free is None else task.free
    held = np.zeros(len(program.costs)) if task.base is None else task.base.copy()
    held[free] = 0
    matrix = program.matrix if task.free is None else program.matrix[:, free]
    sums, offset = program.matrix @ held, program.offset + float(program.costs @ held)
    # HiGHS takes costs from 1e20 on as infinite, and its tolerances are absolute.
    largest = np.abs(program.costs).max()
    is_plain = (
        is_whole(program.costs) or (np.any(program.is_real) and largest >= 1)
    ) and largest <= 2**30
    scale = 1.0 if is_plain else 2.0 ** (20 - np.frexp(largest)[1])
    options: dict[str, Any] = {"time_limit": max(task.seconds, 1e-3), "random_seed": task.seed}
    if task.free is not None:
        # These pay in a long proof, and a subproblem has no time for one.
        options |= {"mip_pscost_minreliable": 0, "mip_detect_symmetry": False}
        options |= {"mip_allow_restart": False}
    amounts = program.is_amount
    is_part_with_amounts = task.free is not None and amounts.any()
    if is_part_with_amounts and task.start is not None:  # It has a start already.
        searches = "feasibility_jump", "rins", "rens", "root_reduced_cost"
        options |= {f"mip_heuristic_run_{name}": False for name in searches}
    if task.is_relaxed:
        options["presolve"] = "off"  # It takes longer than it saves on programs of bits.
    if task.cutoff < np.inf:
        options["objective_bound"] = float((task.cutoff - offset) * scale)
    if task.nodes:
        options["mip_max_nodes"] = task.nodes
    is_amount = amounts[free]
    is_integer = ~np.broadcast_to(program.is_real, len(held))[free]
    # Branching on amounts is slow, so a subproblem rounds them only once its choices are made.
    is_whole_now = is_integer & ~(is_amount & (task.free is not None or task.is_loose))
    floors, ceilings = program.floors - sums, program.ceilings - sums
    if is_part_with_amounts:  # Most rows are left without a column.
        rows = np.flatnonzero((np.diff(matrix.indptr) > 0) | (np.maximum(floors, -ceilings) > 1e-5))
        matrix, floors, ceilings = matrix[rows], floors[rows], ceilings[rows]
    request = {
        "costs": program.costs[free] * scale,
        "lower": program.lower[free],
        "upper": program.upper[free],
        "floors": floors,
        "ceilings": ceilings,
        "matrix": (matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data),
        "whole": (is_whole_now & (not task.is_relaxed)).astype(np.int32),
        "settled": (~is_amount, is_integer) if is_amount.any() else None,
        "cuts": task.cuts,
        "is_relaxed": task.is_relaxed,
        "start": None if task.start is None else task.start[free],
        "suspects": task.suspects,
        "options": options,
    }

    def whole(answer: Answer) -> Answer:
        values = None
        if answer.values is not None:
            values = held.copy()
            values[free] = answer.values
        bound = min(answer.bound / scale + offset, task.cutoff)
        prices, duals = (a if a is None else a / scale for a in (answer.prices, answer.multipliers))
        return answer._replace(values=values, bound=bound, prices=prices, multipliers=duals)

    return request, whole
