"""Threads that share the streams of a run."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

from ..checks import whole_number

T = TypeVar("T")
R = TypeVar("R")

MAX_WORKERS = 1024

# Less work than this is done sooner than another thread wakes.
_SECONDS_PER_THREAD = 5e-4


def thread_count(workers: object) -> int:
    """The user's number of workers, or else the cores that this process may use."""
    if workers is not None:
        return whole_number("workers", workers, 1, MAX_WORKERS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def even_ranges(items: int, parts: int) -> list[tuple[int, int]]:
    parts = max(1, min(parts, items))
    return list(pairwise(items * part // parts for part in range(parts + 1)))


class Workers:
    """The calling thread and `count - 1` others, which start when first needed."""

    latency = 0.0
    """The seconds that a piece of work should last to hide the cost of handing it out."""

    def __init__(self, count: int, threads: int | None = None) -> None:
        self.count, self._threads = count, threads or count
        self._pool: ThreadPoolExecutor | None = None

    def share(self, items: int, seconds: float, work: Callable[[int, int, int], None]) -> None:
        """Call `work(worker, first, end)` on disjoint ranges that cover `range(items)`.

        `seconds` estimates the whole work on one thread.
        """
        ranges = even_ranges(items, min(self._threads, int(seconds / _SECONDS_PER_THREAD)))
        futures = []
        for worker in range(1, len(ranges)):
            self._pool = self._pool or ThreadPoolExecutor(self._threads - 1, "coldspin")
            futures.append(self._pool.submit(work, worker, *ranges[worker]))
        work(0, *ranges[0])
        for future in futures:
            future.result()

    def map(self, work: Callable[[T], R], items: Sequence[T], seconds: float) -> list[R]:
        """The results of `work` on each item, in order. One item takes about `seconds`."""
        results: dict[int, list[R]] = {}

        def part(worker: int, first: int, end: int) -> None:
            results[worker] = [work(item) for item in items[first:end]]

        self.share(len(items), seconds * len(items), part)
        return [result for worker in sorted(results) for result in results[worker]]

    def close(self) -> None:
        """Wait until no thread is at work."""
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None
