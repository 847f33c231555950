"""Tables on checkpoints, different solutions and clusters."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from distributed import Client, LocalCluster

import coldspin as cs
from coldspin.runtime import checkpoint, loop
from coldspin.runtime.run import Run
from coldspin.runtime.steps import Once, Progress

from .instances import Instances, spin_glass


@contextmanager
def _timing(owner: object, name: str, seconds: list[float]) -> Iterator[None]:
    function = getattr(owner, name)

    def timed(*given):
        began = time.perf_counter()
        found = function(*given)
        seconds.append(time.perf_counter() - began)
        return found

    with patch.object(owner, name, timed):
        yield


def checkpoints(instances: Instances) -> Iterator[tuple]:
    """Two runs differ by more than the saves cost, so those are timed within one."""
    yield "run", "seconds", "saves", "share of the time", "file, MB"
    name = instances.names(("G63",))[0]
    for label, problem, limit in (
        (f"{name}, 10 s", instances[name], 10),
        ("100,000 spins, untimed", spin_glass(100_000, 300_000), None),
    ):
        saves, rest = [], []
        with (
            tempfile.TemporaryDirectory() as folder,
            _timing(loop.Loop, "_save", saves),
            _timing(checkpoint.Checkpoint, "note_state", rest),
            _timing(checkpoint.Checkpoint, "__init__", rest),
        ):
            path = Path(folder) / "run.ckpt"
            elapsed = cs.solve(problem, time_limit=limit, seed=1, checkpoint=path).elapsed
            share, size = sum(saves + rest) / elapsed, path.stat().st_size / 1e6
        yield label, f"{elapsed:.1f}", len(saves), f"{share:.1%}", f"{size:.1f}"


def solutions(instances: Instances) -> Iterator[tuple]:
    yield "2 s", "distinct in 20 reads", "20 solutions", "a tenth of the variables apart"
    for name in instances.names(("G22", "G63", "bqp1000_1")):
        problem = instances[name]
        solve = partial(cs.solve, problem, time_limit=2, seed=1)
        apart = solve(num_solutions=20, min_distance=problem.n // 10)
        ranges = (
            f"{r.objectives[0]} to {r.objectives[-1]}" for r in (solve(num_solutions=20), apart)
        )
        yield name, len(np.unique(solve(num_reads=20).states, axis=0)), *ranges


@contextmanager
def _client(workers: int, threads: int) -> Iterator[Client]:
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options |= {"n_workers": workers, "threads_per_worker": threads, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def cluster(instances: Instances) -> Iterator[tuple]:
    yield "10 s, three seeds", "two threads", "two Dask workers"
    name = instances.names(("G63",))[0]
    solve = partial(cs.solve, instances[name], time_limit=10, workers=2)
    with _client(2, 1) as client:
        pairs = [(solve(seed=k), solve(seed=k, executor=client)) for k in range(3)]
    found = (", ".join(str(run.objective) for run in runs) for runs in zip(*pairs, strict=True))
    yield f"{name}, auto", *found


class _Asleep(Run):
    start_energy = np.inf

    def __init__(self, job) -> None:
        self._states = job.generator().integers(2, size=(64, job.instance.n), dtype=np.int8)

    def states(self):
        return self._states.copy()

    def best(self):
        return self._states[0].copy()


class Simulated(cs.Auto):
    """It sleeps in place of its sweeps, so that two cores can host a hundred islands."""

    def start(self, job):
        def work():
            job.budget.open(1e-4, 1, None, fits_clock=True)
            while (left := job.budget.seconds_left) > 0:
                time.sleep(min(left, 0.1))
                yield Progress(np.zeros(1000), np.full(1000, np.inf))

        return _Asleep(job), Once(work)


def many_workers(instances: Instances) -> Iterator[tuple]:
    """Shares of one core over 20 s. This process also runs Dask's client and its scheduler."""
    yield "workers", "coldspin's thread", "the whole process", "that process when idle"
    problem = instances[instances.names(("G63",))[0]]

    def shares(work) -> list[str]:
        clocks = time.perf_counter, time.thread_time, time.process_time
        began = [clock() for clock in clocks]
        work()
        wall, *used = (clock() - at for clock, at in zip(clocks, began, strict=True))
        return [f"{seconds / wall:.1%}" for seconds in used]

    for workers in 10, 100:
        with _client(2, workers // 2) as client:
            solve = partial(cs.solve, problem, Simulated(), executor=client)
            solve(time_limit=1)  # The workers import coldspin.
            idle = shares(partial(time.sleep, 3))[1]
            yield workers, *shares(partial(solve, time_limit=20)), idle
