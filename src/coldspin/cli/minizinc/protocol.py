"""The `coldspin flatzinc` command, which MiniZinc runs. It speaks that handbook's protocol."""

import _thread
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ...arrays import Array
from ...errors import Interrupted
from ...formats.flatzinc import FlatZinc
from ...formats.text import open_text
from ...result import Result, Snapshot
from ...search.listing import feasible_states
from ...search.proving import until_proven
from ...signals import postponed_signals
from ..common import plain_errors


class Settings:
    # Of a time limit, these seconds or at most this share are left for loading kernels and ending.
    reserve_seconds, reserve_share = 0.6, 0.25


class _Answers:
    """The solutions that have been printed, and a better one that is held back until the end."""

    def __init__(self, model: FlatZinc, is_prompt: bool) -> None:
        self._model, self._is_prompt, self.printed = model, is_prompt, set[str]()
        self.best: Array | None = None
        self.result: Result | None = None
        self.energy = math.inf

    def show(self, state: Array) -> None:
        with postponed_signals():
            if (text := self._model.text_of(state)) not in self.printed:
                self.printed.add(text)
                print(f"{text}----------", flush=True)

    def offer(self, state: Array, energy: float) -> None:
        if energy < self.energy:
            self.best, self.energy = state, energy
            if self._is_prompt:
                self.show(state)

    def hear(self, snapshot: Snapshot) -> None:
        self.offer(snapshot.states[0], snapshot.best_energy)

    def close(self, result: Result | None) -> None:
        self.result = result or self.result
        if result is not None and result.feasible:
            self.offer(result.state, result.energy)


@contextmanager
def _stopped_after(seconds: float) -> Iterator[None]:
    """End quietly at a signal or at the time. A search's own clock stops while it compiles."""
    timer = threading.Timer(
        min(seconds, threading.TIMEOUT_MAX), _thread.interrupt_main, [signal.SIGTERM]
    )
    with suppress(KeyboardInterrupt):
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _search(model: FlatZinc, answers: _Answers, end: float, **options: Any) -> bool:
    """Return whether it has ended with a proof."""
    if (left := end - time.monotonic()) < math.inf:
        reserve = min(Settings.reserve_seconds, Settings.reserve_share * left)
        options["time_limit"] = max(left - reserve, 0.01)
    try:
        for result in until_proven(model.problem, on_solution=answers.hear, **options):
            answers.close(result)
    except Interrupted as stopped:
        answers.close(stopped.result)
        raise
    return result.proven_optimal or result.proven_infeasible


def _list(model: FlatZinc, answers: _Answers, most: float) -> bool:
    """Print further solutions, and return whether those are all."""
    if (states := feasible_states(model.problem)) is None:
        return False
    for state in states:
        answers.show(state)
        if len(answers.printed) >= most:
            return False
    return True


def _flag(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help)


def flatzinc(
    path: Annotated[Path, typer.Argument(metavar="FILE", readable=False)],
    every: Annotated[bool, _flag("-a", help="Print all solutions, or each better one.")] = False,
    intermediate: Annotated[bool, _flag("-i", help="Print each better solution.")] = False,
    free: Annotated[bool, _flag("-f", help="Search freely, as it always does.")] = False,
    most: Annotated[
        int | None, typer.Option("-n", min=0, help="Print up to so many solutions.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option("-p", min=0, help="Threads; all cores by default.")
    ] = None,
    seed: Annotated[int | None, _flag("-r", help="The random seed.")] = None,
    statistics: Annotated[bool, _flag("-s", help="Print statistics.")] = False,
    limit: Annotated[int | None, typer.Option("-t", min=0, help="Milliseconds in all.")] = None,
) -> None:
    """Solve a FlatZinc file, as MiniZinc asks a solver to."""
    # Starting Python and importing have kept one core busy until now.
    began, answers, is_complete = time.monotonic() - time.process_time(), None, False
    end = began + limit / 1000 if limit else math.inf
    with plain_errors():
        with _stopped_after(end - time.monotonic()):
            with open_text(path) as text:
                model = FlatZinc(text)
            answers, read = _Answers(model, every or intermediate or bool(most)), time.monotonic()
            options = {"workers": workers or None, "seed": None if seed is None else seed % 2**64}
            is_proven = _search(model, answers, end, **options)
            wanted = most or (math.inf if every or most == 0 else 1)
            if model.has_objective or answers.best is None:
                is_complete = is_proven and (
                    answers.best is None or not model.is_at_limit(answers.best)
                )
            elif wanted > 1:
                answers.show(answers.best)
                is_complete = _list(model, answers, wanted)
        if answers is not None and answers.best is not None:
            answers.show(answers.best)
            print("==========\n" * is_complete, end="", flush=True)
        else:
            print("=====UNSATISFIABLE=====" if is_complete else "=====UNKNOWN=====", flush=True)
        if statistics and answers is not None:
            facts = {"initTime": read - began, "solveTime": time.monotonic() - read}
            facts |= {"variables": model.problem.n, "nSolutions": len(answers.printed)}
            if model.has_objective and answers.best is not None:
                facts["objective"] = model.problem.goal.of(answers.energy)
            if model.has_objective and answers.result and answers.result.bound is not None:
                facts["objectiveBound"] = answers.result.bound
            print(*(f"%%%mzn-stat: {k}={v}" for k, v in facts.items()), "%%%mzn-stat-end", sep="\n")
