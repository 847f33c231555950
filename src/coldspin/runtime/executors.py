"""What is particular to each kind of executor."""

import concurrent.futures
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..checks import shown
from ..errors import InputError
from .clock import Clock
from .remote import Remote, forget, hold, lacking
from .workers import MAX_WORKERS, Workers, thread_count

# An adaptive cluster on this machine has its first worker by then. A batch queue may take hours.
_SCALING_SECONDS = 15.0


class _Threads(Remote):
    """A pool of threads, which share this process's memory, so that nothing needs pickling."""

    def _supply(self, tokens: list[str]) -> dict[str, bytes]:
        hold(dict(self._known.values()), lambda value: value)
        return {}


def _in_turns(counts: Mapping[str, int]) -> list[str]:
    rounds = range(max(counts.values(), default=0))
    return [place for turn in rounds for place in counts if turn < counts[place]]


class _Dask(Remote):
    _places: Sequence[str] = ()
    _vacancies: Sequence[str] = ()
    _supplied = False

    def _dumps(self, value: Any) -> bytes:
        import cloudpickle  # It comes with Dask, whose users expect lambdas to travel.

        return bytes(cloudpickle.dumps(value, protocol=4))

    def _find_places(self) -> None:
        """List a worker's address for each idle thread, or for each thread if none is idle."""
        threads, busy = self._executor.nthreads(), self._executor.processing()
        idle = {place: count - len(busy.get(place, ())) for place, count in threads.items()}
        self._places = _in_turns(idle) or _in_turns(threads)

    def _prepare(self) -> tuple[bool, float]:
        self._find_places()
        if not self._places and self._limit is None:
            return True, _SCALING_SECONDS
        return super()._prepare()

    def _supply(self, tokens: list[str]) -> dict[str, bytes]:
        client, self._supplied = self._executor, True
        self._find_places()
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

    def _submit(self, number: int, task: Callable[[], Any]) -> Any:
        place = self._places[number % len(self._places)] if self._places else ""
        return self._submit_to(place, task)

    def _submit_to(self, place: str, task: Callable[[], Any]) -> Any:
        options = {"workers": [place] if place else None, "allow_other_workers": bool(place)}
        return self._executor.submit(_Opaque(task), pure=False, **options)

    @cached_property
    def _seats(self) -> dict[int, str]:
        return {}

    def lost_seats(self) -> list[int]:
        threads = self._executor.nthreads()
        lost = [seat for seat, place in self._seats.items() if place not in threads]
        for seat in lost:
            del self._seats[seat]
        room = Counter(threads) - Counter(self._seats.values())
        idle = Counter(self._places) & room
        self._vacancies = [*_in_turns(idle), *_in_turns(room - idle)]
        return lost

    def _submit_at(self, seat: int, task: Callable[[], Any]) -> Any:
        if seat not in self._seats and self._vacancies:
            self._seats[seat], *self._vacancies = self._vacancies
        return self._submit_to(self._seats[seat], task) if seat in self._seats else None

    def _is_orphan(self, number: int) -> bool:
        """Tell whether a task's preferred worker is gone. Dask would not give it to a new one."""
        places = self._places
        return bool(places) and places[number % len(places)] not in self._executor.nthreads()

    def close(self) -> None:
        super().close()
        tokens, self._known = [token for token, _ in self._known.values()], {}
        with suppress(Exception):  # The answer matters more than a failed cluster's memory.
            if self._supplied and tokens:
                self._executor.run(forget, tokens, on_error="ignore")


class _Opaque:
    """A task that hides its arguments. Dask would search them for futures and rebuild tuples."""

    def __init__(self, task: Callable[[], Any]) -> None:
        self._task, self.__name__ = task, "coldspin"

    def __call__(self) -> Any:
        return self._task()


def _may_grow(cluster: Any) -> bool:
    """Tell whether a cluster may gain workers. A client made from an address has none to ask."""
    return cluster is None or bool(getattr(cluster, "_adaptive", True) or cluster.plan)


def workers_for(executor: Any, workers: object, clock: Clock, limit: float | None) -> Workers:
    count = thread_count(workers)
    if executor is None:
        return Workers(count)
    kind: type[Remote] = Remote
    if hasattr(executor, "nthreads") and hasattr(executor, "submit"):
        if executor.status != "running":
            raise InputError("The Dask client is closed.")
        if not (size := sum(executor.nthreads().values())) and not _may_grow(executor.cluster):
            raise InputError("The Dask cluster has no workers. Call its scale() or adapt().")
        size = size or count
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
