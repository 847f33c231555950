"""Pieces of work on a `concurrent.futures` executor or a Dask cluster.

A task takes its state along and brings it back, so a lost worker costs nothing but that task.
"""

import concurrent.futures
import math
import pickle
import secrets
import time
import warnings
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any

from ..errors import InputError
from ..jit.timing import off_the_clock
from .clock import Clock
from .workers import Workers, thread_count

# Values that stay with a worker between tasks. A pool cannot be told to forget, hence the bound.
_held: OrderedDict[str, Any] = OrderedDict()
_MOST_HELD = 64
_TASK_SECONDS = _GRACE_SECONDS = 0.25
_LEAST_PATIENCE = 5.0
_POLL_SECONDS, _POLLS_PER_CHECK = 0.1, 10
# An idle worker answers within this, even over a network.
_ROLL_CALL_SECONDS = 1.0


class NotHeld:
    """The answer of a worker that is new, or has dropped a value."""


def hold(values: dict[str, bytes], loads: Callable[[bytes], Any] = pickle.loads) -> None:
    for token, value in values.items():
        if token not in _held:
            _held.setdefault(token, loads(value))  # Another thread may have been quicker.
    while len(_held) > _MOST_HELD:
        _held.popitem(last=False)


def lacking(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in _held]


def forget(tokens: list[str]) -> None:
    for token in tokens:
        if close := getattr(_held.pop(token, None), "close", None):
            close()


def waiting_for_compiler(is_so: bool) -> AbstractContextManager[None]:
    """Stop this thread's clocks, if the wait inside is for workers to start or compile."""
    return off_the_clock() if is_so else nullcontext()


def run_task(
    function: Callable[..., Any], tokens: list[str], values: dict[str, bytes], arguments: Any
) -> Any:
    hold(values)
    try:
        fixed = [_held[token] for token in tokens]
    except KeyError:
        return NotHeld()
    return function(fixed, *arguments)


class Remote(Workers):
    """Workers on an executor, `count` tasks at a time. Light work stays on local threads."""

    def __init__(self, executor: Any, count: int, clock: Clock, limit: float | None) -> None:
        super().__init__(count, threads=min(count, thread_count(None)))
        self._executor, self._clock, self._limit = executor, clock, limit
        self.latency = self._task_seconds = min(_TASK_SECONDS, (limit or math.inf) / 4)
        self._known: dict[int, tuple[str, Any]] = {}
        self._tried: set[tuple[object, ...]] = set()
        self._pending: list[Any] = []
        self._roll_call: list[Any] = []
        self._longest, self._failed = 0.0, False

    @cached_property
    def local(self) -> Workers:
        return Workers(self.threads)

    def _tokens(self, fixed: Sequence[Any]) -> list[str]:
        return [self._known.setdefault(id(v), (secrets.token_hex(), v))[0] for v in fixed]

    def is_ready(self, function: Callable[..., Any], fixed: Sequence[Any], trial: Any) -> bool:
        """Tell whether the executor has room, and has run the `trial` task on each worker."""
        tokens = self._tokens(fixed)
        if not self._failed and (function, *tokens) not in self._tried:
            self._try_out(function, tokens, trial)
        return (function, *tokens) in self._tried and not self._failed

    def post(
        self,
        seat: int,
        function: Callable[..., Any],
        fixed: Sequence[Any],
        arguments: Any,
        resend: bool,
    ) -> Any:
        """Submit a task, to the seat's own worker if the executor allows. Return its future, or
        None if no worker is free. After an answer of `NotHeld`, the next task must `resend`."""
        tokens = self._tokens(fixed)
        values = self._supply(tokens) if resend else {}
        return self._submit_at(seat, partial(run_task, function, tokens, values, arguments))

    def _submit_at(self, seat: int, task: Callable[[], Any]) -> Any:
        return self._submit(seat, task)

    def lost_seats(self) -> list[int]:
        """Return the seats whose workers have gone since the last call."""
        return []

    def run(
        self,
        function: Callable[..., Any],
        fixed: Sequence[Any],
        tasks: Sequence[tuple[Any, ...]],
        trial: tuple[Any, ...],
        brief: bool = True,
    ) -> list[Any]:
        """Return `function(fixed, *task)` for each task. Each of `fixed` goes to a worker once.

        `trial` is a task with nothing to do, which makes a worker compile. A timed run does not
        wait long for `brief` tasks, and does its own work while the executor is busy.
        """
        tokens, shared = self._tokens(fixed), self.is_ready(function, fixed, trial)
        self.latency = self._task_seconds / (1 if shared else self.count)
        results, failure, began = dict[int, Any](), None, self._clock.elapsed
        if shared:
            try:
                self._gather(function, tokens, tasks, results, self._due(began, brief))
                self._longest = max(self._longest, self._clock.elapsed - began, _TASK_SECONDS)
            except Exception as error:
                self._failed, failure = True, error
                self._cancel()
        # If the fault was the task's own, it is raised again here.
        done = [results[k] if k in results else function(fixed, *t) for k, t in enumerate(tasks)]
        if failure is not None and self._clock.elapsed < (self._limit or math.inf):
            message = f"The executor failed ({failure!r}), so the run goes on in this process."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return done

    def _due(self, now: float, brief: bool) -> float:
        """Return the time at which to give up on the executor."""
        if (limit := self._limit) is None:
            return math.inf
        if brief:
            return min(max(limit, now) + _GRACE_SECONDS, now + max(_LEAST_PATIENCE, limit / 10))
        # Only the earlier tasks tell a slow function from one that waits in a queue.
        return max(limit + _GRACE_SECONDS, now + 4 * (self._longest or math.inf))

    def _try_out(self, function: Callable[..., Any], tokens: list[str], trial: Any) -> None:
        first = not (self._tried or self._roll_call)
        try:
            if not self._is_free():
                return
            with off_the_clock():
                self._gather(function, tokens, [trial] * self.count, {}, math.inf, resend=True)
        except Exception as error:
            if first:
                raise InputError(
                    f"The executor cannot run coldspin's tasks ({error!r}). It must be open, its "
                    "workers need this version of coldspin, and a black box must be picklable."
                ) from error
        self._tried.add((function, *tokens))

    def _is_free(self) -> bool:
        """Tell whether empty tasks return promptly. Only then can a wait be due to compiling."""
        if not all(future.done() for future in self._roll_call):
            return False
        starting, patience = self._prepare()
        self._roll_call = [self._submit(number, int) for number in range(self.count)]
        due = time.perf_counter() + patience
        with waiting_for_compiler(starting):
            for future in self._roll_call:
                while not self._wait(future, due - time.perf_counter()):
                    if time.perf_counter() > due:
                        return False
        return True

    def _prepare(self) -> tuple[bool, float]:
        """Tell whether a wait now would be for workers to start, and how long it may last."""
        queued = getattr(self._executor, "_pending_work_items", None)  # A process pool has these.
        if queued is not None and len(queued) < self._executor._max_workers:
            return True, math.inf
        return False, math.inf if self._limit is None else min(self._limit / 4, _ROLL_CALL_SECONDS)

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
            task = partial(run_task, function, tokens, values)
            self._pending = [self._submit(k, partial(task, tasks[k])) for k in waiting]
            for number, future in zip(waiting, self._pending, strict=True):
                polls = 0
                while not (done := self._wait(future, due - self._clock.elapsed)):
                    if self._clock.elapsed > due:
                        raise TimeoutError("no answer came in time")
                    if (polls := polls + 1) % _POLLS_PER_CHECK == 0 and self._is_orphan(number):
                        break
                if done and not isinstance(result := future.result(), NotHeld):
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
        """Return the pickled values to send along with tasks."""
        return self._pickled(tokens)

    def _submit(self, number: int, task: Callable[[], Any]) -> Any:
        return self._executor.submit(task)

    def _wait(self, future: Any, seconds: float) -> bool:
        """Wait briefly for a future, and tell whether it is done."""
        with suppress(TimeoutError, concurrent.futures.CancelledError):
            future.exception(min(max(seconds, 1e-3), _POLL_SECONDS))
        return bool(future.done())

    def cancel(self, future: Any) -> None:
        if not future.done():
            with suppress(Exception):  # A closed client has nothing left to cancel.
                future.cancel()

    def _cancel(self) -> None:
        for future in (*self._pending, *self._roll_call):
            self.cancel(future)
        self._pending, self._roll_call = [], []

    def close(self) -> None:
        super().close()
        self.local.close()
        self._cancel()
        forget([token for token, _ in self._known.values()])
