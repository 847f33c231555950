"""What is particular to each kind of executor."""

import concurrent.futures
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..checks import shown
from ..errors import InputError
from .clock import Clock
from .remote import POLL_SECONDS, Remote, forget, hold, lacking, run_task
from .workers import MAX_WORKERS, Workers, thread_count


class _Threads(Remote):
    """They share this process's memory, so nothing needs pickling."""

    def _supply(self, tokens: list[str]) -> dict[str, bytes]:
        hold(dict(self._known.values()), lambda value: value)
        return {}


class _Dask(Remote):
    _places: Sequence[str] = ()

    def _dumps(self, value: Any) -> bytes:
        import cloudpickle  # It comes with Dask, whose users expect lambdas to travel.

        return bytes(cloudpickle.dumps(value, protocol=4))

    def _supply(self, tokens: list[str]) -> dict[str, bytes]:
        client = self._executor
        threads = client.nthreads()
        rounds = range(max(threads.values(), default=0))
        self._places = [place for turn in rounds for place in threads if turn < threads[place]]
        alike: dict[tuple[str, ...], list[str]] = {}
        for place, lacks in client.run(lacking, tokens, on_error="return").items():
            if isinstance(lacks, list) and lacks:
                alike.setdefault(tuple(lacks), []).append(place)
        for lacks, places in alike.items():
            values = self._pickled(list(lacks))
            for error in client.run(hold, values, workers=places, on_error="return").values():
                if error is not None and not isinstance(error, OSError):  # Not a lost worker.
                    raise error
        return {}

    def _submit(self, number: int, *arguments: Any) -> Any:
        place = [self._places[number % len(self._places)]] if self._places else None
        options = {"workers": place, "allow_other_workers": bool(place), "pure": False}
        return self._executor.submit(_Opaque(arguments), **options)

    def _is_orphan(self, number: int) -> bool:
        """Dask does not give a task to a new worker if the one that it prefers is gone."""
        places = self._places
        return bool(places) and places[number % len(places)] not in self._executor.nthreads()

    def _wait(self, future: Any) -> bool:
        with suppress(TimeoutError):
            future.exception(POLL_SECONDS)
        return bool(future.done())

    def close(self) -> None:
        super().close()
        tokens, self._known = [token for token, _ in self._known.values()], {}
        with suppress(Exception):  # The answer matters more than a failed cluster's memory.
            if tokens:
                self._executor.run(forget, tokens, on_error="ignore")


class _Opaque:
    """Dask would search plain arguments for futures, and rebuild their tuples."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        self._arguments, self.__name__ = arguments, "coldspin"

    def __call__(self) -> Any:
        return run_task(*self._arguments)


def workers_for(executor: Any, workers: object, clock: Clock, limit: float | None) -> Workers:
    count = thread_count(workers)
    if executor is None:
        return Workers(count)
    kind: type[Remote] = Remote
    if hasattr(executor, "nthreads") and hasattr(executor, "submit"):
        if executor.status != "running" or not (size := sum(executor.nthreads().values())):
            raise InputError(
                "The Dask client is closed or has no workers. Start some, and call "
                "client.wait_for_workers(1)."
            )
        kind = _Dask
    elif isinstance(executor, concurrent.futures.Executor):
        size = getattr(executor, "_max_workers", count)
        kind = _Threads if isinstance(executor, concurrent.futures.ThreadPoolExecutor) else Remote
    else:
        raise InputError(
            "executor must be a concurrent.futures executor or a Dask client, not "
            f"{shown(executor)}."
        )
    return kind(executor, min(size, MAX_WORKERS) if workers is None else count, clock, limit)
