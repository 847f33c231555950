"""Pieces of work on a `concurrent.futures` executor or a Dask cluster.

A task takes its state along and brings it back, so a lost worker costs nothing but that task.
"""

import concurrent.futures
import math
import pickle
import secrets
import warnings
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ..errors import InputError
from ..kernels.jit import off_the_clock
from .clock import Clock
from .workers import Workers, thread_count

# Values that stay with a worker between tasks. A pool cannot be told to forget, hence the bound.
_held: OrderedDict[str, Any] = OrderedDict()
_MOST_HELD = 64
_GRACE_SECONDS = 0.25
_LEAST_PATIENCE = 5.0
POLL_SECONDS, _POLLS_PER_CHECK = 0.1, 10


class _NotHeld:
    """The answer of a worker that is new, or has dropped a value."""


def hold(values: dict[str, bytes], loads: Callable[[bytes], Any] = pickle.loads) -> None:
    for token, value in values.items():
        if token not in _held:
            _held[token] = loads(value)
    while len(_held) > _MOST_HELD:
        _held.popitem(last=False)


def lacking(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in _held]


def forget(tokens: list[str]) -> None:
    for token in tokens:
        _held.pop(token, None)


def run_task(
    function: Callable[..., Any], tokens: list[str], values: dict[str, bytes], arguments: Any
) -> Any:
    hold(values)
    try:
        fixed = [_held[token] for token in tokens]
    except KeyError:
        return _NotHeld()
    return function(fixed, *arguments)


class Remote(Workers):
    """`count` tasks run at a time. Light work between them stays on local threads."""

    latency = 0.25

    def __init__(self, executor: Any, count: int, clock: Clock, limit: float | None) -> None:
        super().__init__(count, threads=min(count, thread_count(None)))
        self._executor, self._clock, self._limit = executor, clock, limit
        self._known: dict[int, tuple[str, Any]] = {}
        self._tried: set[tuple[object, ...]] = set()
        self._pending: list[Any] = []
        self._failed = False

    def run(
        self,
        function: Callable[..., Any],
        fixed: Sequence[Any],
        tasks: Sequence[tuple[Any, ...]],
        trial: tuple[Any, ...],
        brief: bool = True,
    ) -> list[Any]:
        """`function(fixed, *task)` for each task. Each of `fixed` goes to a worker once.

        `trial` is a task with nothing to do, which makes a worker compile. A timed run does not
        wait long for `brief` tasks.
        """
        tokens = [self._known.setdefault(id(v), (secrets.token_hex(), v))[0] for v in fixed]
        if (key := (function, *tokens)) not in self._tried and not self._failed:
            self._tried.add(key)
            with off_the_clock():
                self._try_out(function, tokens, trial)
        results, failure, due = dict[int, Any](), None, math.inf
        if brief and (limit := self._limit) is not None:
            now = self._clock.elapsed
            due = min(max(limit, now) + _GRACE_SECONDS, now + max(_LEAST_PATIENCE, limit / 10))
        if not self._failed:
            try:
                self._gather(function, tokens, tasks, results, due)
            except Exception as error:
                self._failed, failure = True, error
                self._cancel()
        # If the fault was the task's own, it is raised again here.
        done = [results[k] if k in results else function(fixed, *t) for k, t in enumerate(tasks)]
        if failure is not None and self._clock.elapsed < (self._limit or math.inf):
            message = f"The executor failed ({failure!r}), so the run goes on in this process."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return done

    def _try_out(self, function: Callable[..., Any], tokens: list[str], trial: Any) -> None:
        try:
            self._gather(function, tokens, [trial] * self.count, {}, math.inf, resend=True)
        except Exception as error:
            if len(self._tried) == 1:
                raise InputError(
                    f"The executor cannot run coldspin's tasks ({error!r}). It must be open, its "
                    "workers need this version of coldspin, and a black box must be picklable."
                ) from error

    def _gather(
        self,
        function: Callable[..., Any],
        tokens: list[str],
        tasks: Sequence[Any],
        results: dict[int, Any],
        due: float,
        resend: bool = False,
    ) -> None:
        while waiting := [number for number in range(len(tasks)) if number not in results]:
            values = self._supply(tokens) if resend else {}
            self._pending = [self._submit(k, function, tokens, values, tasks[k]) for k in waiting]
            for number, future in zip(waiting, self._pending, strict=True):
                polls = 0
                while not (done := self._wait(future)):
                    if self._clock.elapsed > due:
                        raise TimeoutError("no answer came in time")
                    if (polls := polls + 1) % _POLLS_PER_CHECK == 0 and self._is_orphan(number):
                        break
                if done and not isinstance(result := future.result(), _NotHeld):
                    results[number] = result
            self._cancel()
            resend = True

    def _is_orphan(self, number: int) -> bool:
        return False

    def _pickled(self, tokens: list[str]) -> dict[str, bytes]:
        return {token: self._dumps(v) for token, v in self._known.values() if token in tokens}

    def _dumps(self, value: Any) -> bytes:
        return pickle.dumps(value, protocol=4)

    def _supply(self, tokens: list[str]) -> dict[str, bytes]:
        """The values to send along with tasks."""
        return self._pickled(tokens)

    def _submit(self, number: int, *arguments: Any) -> Any:
        return self._executor.submit(run_task, *arguments)

    def _wait(self, future: Any) -> bool:
        concurrent.futures.wait([future], POLL_SECONDS)
        return bool(future.done())

    def _cancel(self) -> None:
        for future in self._pending:
            if not future.done():
                with suppress(Exception):  # A closed client has nothing left to cancel.
                    future.cancel()
        self._pending = []

    def close(self) -> None:
        super().close()
        self._cancel()
        forget([token for token, _ in self._known.values()])
