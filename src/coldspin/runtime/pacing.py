"""How much work the loop hands out at a time."""

from .run import Job, Run

# Long enough to hide the cost of waking threads, and short enough for a prompt Ctrl-C.
_STREAM_SECONDS = 0.005
_PIECE_SECONDS = 0.1
_MAX_STEPS, _MAX_REMOTE_STEPS = 50_000, 500_000

# Ranking and returning the states, for each value and for each term in 64 reads.
_SECONDS_PER_VALUE = 0.8e-9
_SECONDS_PER_TERM = 4e-9
# Larger arrays come straight from the operating system, a page at a time.
_REUSED_VALUES, _SECONDS_PER_FRESH_VALUE = 2**25, 4e-9


def deadline(job: Job, reads: int) -> float:
    """When to stop searching, so that ranking and returning the reads still fits the limit."""
    values, terms = reads * job.model.n, -(-reads // 64) * job.model.num_terms
    fresh = max(values - _REUSED_VALUES, 0) * _SECONDS_PER_FRESH_VALUE
    return (job.time_limit or 0) - values * _SECONDS_PER_VALUE - fresh - terms * _SECONDS_PER_TERM


def local_piece(run: Run) -> int:
    seconds = min(_STREAM_SECONDS * run.streams, _PIECE_SECONDS)
    return max(1, min(int(seconds / run.step_seconds), _MAX_STEPS))


class Pacer:
    """Without a time limit, pieces depend on the job alone, so a run stops at the same step
    whatever the machine's load or the number of workers."""

    def __init__(self, job: Job, run: Run) -> None:
        self.piece, self._latency = local_piece(run), job.workers.latency
        self._step_seconds = run.step_seconds / min(run.streams, job.workers.count)
        self._timed_steps = self._timed_seconds = 0.0
        self._deadline = None if job.time_limit is None else deadline(job, run.reads)

    def record(self, steps: int, seconds: float) -> None:
        # On an executor, a short piece is mostly the wait for it.
        if steps == 0 or (seconds < self._latency / 4 and steps < self._timed_steps / 4):
            return
        # Recent pieces count most: some kernels speed up as they cool.
        self._timed_steps = self._timed_steps / 2 + steps
        self._timed_seconds = self._timed_seconds / 2 + seconds
        self._step_seconds = max(self._timed_seconds / self._timed_steps, 1e-9)

    def out_of_time(self, now: float) -> bool:
        return self._deadline is not None and now >= self._deadline

    def next_piece(self, now: float) -> tuple[int, int | None]:
        """The steps to do next, and how many the time limit has left."""
        piece = self.piece
        if self._latency:
            piece = max(piece, min(int(self._latency / self._step_seconds), _MAX_REMOTE_STEPS))
        if self._deadline is None:
            return piece, None
        affordable = int(min(max(self._deadline - now, 0) / self._step_seconds, 2.0**53))
        # The estimate may be off, so pieces start small and shrink again toward the end.
        trusted = int(8 * self._timed_steps) or min(8, affordable // 20)
        return max(1, min(piece, trusted, affordable // 4)), affordable
