"""A sweep kernel with its arguments, to run on local threads or on an executor."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import LANES, Array, aligned_copy, aligned_zeros
from ..jit.simd.acceptance import TILE
from ..jit.simd.random import key_from_stream
from ..runtime.remote import Remote
from ..runtime.workers import Workers, even_ranges
from .kernels.chains import Sweeps
from .kernels.team import ROW, Team

HIGHEST = np.iinfo(np.int64).max


class Scratch(NamedTuple):
    """One thread's working memory."""

    thresholds: Array
    picks: Array
    table: Array
    team: Team

    @classmethod
    def new(cls, team: Team | None = None) -> "Scratch":
        thresholds, picks, table, board = aligned_zeros((4, TILE * LANES), np.uint32)
        team = team or Team(0, 1, board.view(np.int64))
        return cls(thresholds.view(np.float32), picks, table.view(np.uint8), team)


def _teams(size: int) -> list[Team]:
    """Return a new team as each of its members sees it."""
    board = aligned_zeros((size * ROW,), np.int64)
    return [Team(member, size, board) for member in range(size)]


class Piece(NamedTuple):
    """Sweeps of the streams from `first` up to `end`. `lowest` gets each sweep's least energy."""

    sweeps: Sweeps
    first: int
    end: int
    scratch: Scratch
    lowest: Array


class Call(NamedTuple):
    """A call of `function(fixed, streams, piece)`. Arrays in `streams` have a row per stream."""

    function: Callable[[Any, Any, Piece], None]
    fixed: Sequence[Any]
    streams: tuple[Any, ...]
    worst: float = HIGHEST
    """A score above all others, which also gives their type."""
    largest_team: int = 1
    """The number of threads that can usefully share one stream."""

    def compile(self, sweeps: Sweeps) -> None:
        """Compile the kernel on this thread, whose clock then stands still."""
        none = sweeps._replace(temperatures=np.empty(0))
        nothing = none, 0, 0, Scratch.new(), np.full(0, self.worst)
        self.function(self.fixed, self.streams, Piece(*nothing))

    def score(self, count: int) -> None:
        """Call a kernel that scores the states of its streams when it has no sweeps to make."""
        self.function(
            self.fixed, self.streams, Piece(Sweeps.cold(0), 0, count, Scratch.new(), np.empty(0))
        )

    def run(self, sweeps: Sweeps, count: int, seconds: float, workers: Workers) -> Array:
        """Sweep all `count` streams, and return the lowest energy after each sweep."""
        if isinstance(workers, Remote):
            return self._run_remotely(sweeps, count, workers)
        if (size := min(self.largest_team, workers.count // count)) > 1:
            return self._run_in_teams(sweeps, count, size, seconds, workers)
        lowest = np.full((min(workers.count, count), len(sweeps.temperatures)), self.worst)

        def work(worker: int, first: int, end: int) -> None:
            piece = Piece(sweeps, first, end, Scratch.new(), lowest[worker])
            self.function(self.fixed, self.streams, piece)

        workers.share(count, seconds, work)
        return lowest.min(axis=0)

    def _run_in_teams(
        self, sweeps: Sweeps, count: int, size: int, seconds: float, workers: Workers
    ) -> Array:
        members = [(stream, team) for stream in range(count) for team in _teams(size)]
        lowest = np.full((count, len(sweeps.temperatures)), self.worst)

        def work(member: tuple[int, Team]) -> None:
            stream, team = member
            piece = Piece(sweeps, stream, stream + 1, Scratch.new(team), lowest[stream])
            self.function(self.fixed, self.streams, piece)

        workers.map(work, members, seconds / len(members))
        return lowest.min(axis=0)

    def _run_remotely(self, sweeps: Sweeps, count: int, remote: Remote) -> Array:
        def task(first: int, end: int, todo: Sweeps) -> tuple[Any, ...]:
            rows = _mapped(lambda array: array[first:end], self.streams)
            own = todo._replace(key=key_from_stream(todo.key, first))
            return self.function, rows, own, self.worst

        tasks = [task(*bounds, sweeps) for bounds in even_ranges(count, remote.count)]
        trial = task(0, 1, sweeps._replace(temperatures=np.empty(0)))
        results = remote.run(_sweep_copies, self.fixed, tasks, trial)
        for (_, rows, *_), (swept, _) in zip(tasks, results, strict=True):
            for old, new in zip(_arrays(rows), swept, strict=True):
                old[:] = new
        return np.min([lowest for _, lowest in results], axis=0)


def _sweep_copies(
    fixed: Any, function: Any, streams: Any, sweeps: Sweeps, worst: float
) -> tuple[list[Array], Array]:
    """Sweep copies, which keep a retried task right. What comes over a network may be read-only."""
    streams, sweeps = _mapped(aligned_copy, (streams, sweeps))
    arrays, lowest = list(_arrays(streams)), np.full(len(sweeps.temperatures), worst)
    function(fixed, streams, Piece(sweeps, 0, len(arrays[0]), Scratch.new(), lowest))
    return arrays, lowest


def _mapped(change: Callable[[Array], Array], value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_mapped(change, item) for item in value)
    return change(value) if isinstance(value, np.ndarray) else value


def _arrays(value: Any) -> Iterator[Array]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _arrays(item)
