"""Threads that share the streams of a run."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from ..checks import whole_number

T = TypeVar("T")
R = TypeVar("R")

MAX_WORKERS = 1024

# Less work than this is done sooner than another thread wakes.
SECONDS_PER_THREAD = 1.5e-4

# Read once, as OpenMP does: a local Dask cluster later sets it here, meaning it for its workers.
_OPENMP_THREADS = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]


@cache
def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """Return the cores that a container may keep busy. joblib knows, but takes 0.1 s to import."""
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / f).read_text() for f in files).split())
            if quota > 0:
                return math.ceil(quota / period)
    return math.inf


def thread_count(workers: object) -> int:
    """Return the user's number of workers, or else the cores that this process may use."""
    if workers is not None:
        return whole_number("workers", workers, 1, MAX_WORKERS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    names = "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"
    texts = _OPENMP_THREADS, *(os.environ.get(name, "") for name in names)
    limits = [int(text) for text in texts if text.strip().isdecimal() and int(text)]
    return int(min(cores or 1, cpu_quota(), MAX_WORKERS, *limits))


def even_ranges(items: int, parts: int) -> list[tuple[int, int]]:
    parts = max(1, min(parts, items))
    return list(pairwise(items * part // parts for part in range(parts + 1)))


class Workers:
    """The calling thread and `count - 1` others, which start when first needed."""

    latency = 0.0
    """The seconds that a piece of work should last to hide the cost of handing it out."""

    def __init__(self, count: int, threads: int | None = None) -> None:
        self.count, self.threads = count, threads or count
        self._pool: ThreadPoolExecutor | None = None

    @property
    def local(self) -> "Workers":
        """This process's threads, for work in pieces that are too short to send anywhere."""
        return self

    def share(self, items: int, seconds: float, work: Callable[[int, int, int], None]) -> None:
        """Call `work(worker, first, end)` on disjoint ranges that cover `range(items)`.

        `seconds` estimates the whole work on one thread.
        """
        ranges = even_ranges(items, min(self.threads, int(seconds / SECONDS_PER_THREAD)))
        futures = []
        for worker in range(1, len(ranges)):
            self._pool = self._pool or ThreadPoolExecutor(self.threads - 1, "coldspin")
            futures.append(self._pool.submit(work, worker, *ranges[worker]))
        work(0, *ranges[0])
        for future in futures:
            future.result()

    def map(self, work: Callable[[T], R], items: Sequence[T], seconds: float) -> list[R]:
        """Return the results of `work` on each item, in order. One takes about `seconds`."""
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
