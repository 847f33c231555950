"""The island model (Cohoon et al., 1987): each worker runs a whole search on its own population.

This process only passes states between them, and keeps the best. So a lost worker costs its own
population, and a new one takes its seat with the time that is left.
"""

import math
import queue
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from .. import costs
from ..arrays import Array, repeated
from ..replicas import population
from ..runtime.island import Errand, Findings, Harbour, Report, visit
from ..runtime.pool import Pool, energy_of
from ..runtime.remote import NotHeld, Remote, waiting_for_compiler
from ..runtime.run import Job, Method, Run, merged_facts
from ..runtime.steps import NO_PROGRESS, Once, Progress, Stepper, Work
from .kinds import setup_of


class Settings:
    # An island has this many visits in a run, each of which lasts within these seconds.
    visits, visit_seconds = 60, (0.05, 1.0)
    # A visit costs this process and a Dask scheduler some milliseconds. So it lasts this long for
    # each worker, if a run then still has the least visits.
    seconds_per_worker, least_visits = 0.05, 4
    # The most values in the members that an island sends to another at each visit.
    most_values = 2**20
    # Unless told, all islands together return about this many reads.
    reads = 128
    # Islands end this early, in seconds and in seconds for each worker, for their last reports
    # to come in time. Those that are this much later still are done without.
    trip, trip_per_worker, grace = 0.03, 0.002, 0.25
    # An island counts as lost if nothing has come from it for this long beyond two visits.
    silence = 1.0
    # Between two turns of the loop, and between two looks for lost workers.
    poll_seconds, roll_seconds = 0.05, 1.0


class Islands(Method):
    """A method that runs another on every worker of an executor, under a time limit."""

    name = "islands"

    def __init__(self, method: Method) -> None:
        self._method = method

    def start(self, job: Job) -> tuple[Run, Stepper]:
        run = _Archipelago(job, self._method)
        return run, Once(run.work)


_HOME = -1
"""The seat of the island in this process, which works if the executor is busy or broken."""


class _Archipelago(Run):
    def __init__(self, job: Job, method: Method) -> None:
        budget, n, remote = job.budget, job.instance.n, job.budget.workers
        assert isinstance(remote, Remote)
        assert budget.time_limit is not None
        self._job, self._budget, self._remote, seats = job, budget, remote, remote.count
        each = min(-(-(job.num_reads or Settings.reads) // seats), job.most_reads // seats + 1)
        reads = each if job.num_reads is None else -(-job.num_reads // seats)
        emigrants = min(population.Settings.immigrants, Settings.most_values // max(n, 1))
        portable = replace(job, budget=None, num_reads=job.num_reads and reads)  # type: ignore[arg-type]
        self._harbour = Harbour(portable, method, emigrants, reads)
        self._home = replace(
            self._harbour,
            job=replace(portable, num_reads=job.num_reads),
            reads=reads * seats,
            threads=remote.threads,
            islands=[],
        )
        usual = float(np.clip(budget.time_limit / Settings.visits, *Settings.visit_seconds))
        longest = budget.time_limit / Settings.least_visits
        crowded = min(Settings.seconds_per_worker * seats, longest)
        self._visit_seconds = max(usual, crowded)
        self._reserve = costs.results(reads * seats, n, job.instance.model.num_terms)
        budget.open(1.0, 1, None, True, self._reserve)

        starts = setup_of(job).random_starts(1) if job.starts is None else job.starts
        self._pool, self._starts = Pool(job.instance, 1), starts
        self.start_energy = energy_of(self._pool.offer(starts))
        self._findings: dict[int, Findings] = {}
        """The latest findings of each island, in the order in which they came."""
        self._heard: dict[int, float] = {}
        """The time of the last report of each island that is at work."""
        self._visits: dict[int, tuple[Any, bool]] = {}
        """The future of each seat's visit, and whether that may found an island."""
        self._done: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._numbers, self._lacking = count(), set[int]()
        self._compilation = self._waited = 0.0
        self._failures, self._ended, self._is_broken = 0, 0, False
        self._here: ThreadPoolExecutor | None = None

    @property
    def _seconds_left(self) -> float:
        """The seconds left, plus the wait for the compiler that has yet to be made up for."""
        return self._budget.seconds_left + self._compilation - self._waited

    def close(self) -> None:
        self._home.close()
        for future, _ in self._visits.values():
            self._remote.cancel(future)
        if self._here is not None:
            self._here.shutdown(wait=False)

    def work(self) -> Work:
        remote, is_ready, quiet_since, rolled = self._remote, False, -math.inf, 0.0
        silence = 2 * self._visit_seconds + Settings.silence
        while not self.is_proven:
            if not is_ready and remote.is_ready(visit, [self._harbour], (None,)):
                is_ready, quiet_since = True, time.perf_counter()
            now = time.perf_counter()
            if is_ready and not self._is_broken and now > rolled + Settings.roll_seconds:
                rolled = now
                self._attempt(self._drop_lost_seats)
            self._heard = {k: heard for k, heard in self._heard.items() if now < heard + silence}
            is_late = self._seconds_left < self._visit_seconds
            if self._findings and is_late and (self._ended and not self._heard):
                break
            if self._findings and self._seconds_left < -Settings.grace:
                return
            quiet_since = max([quiet_since, *self._heard.values()])
            if self._here is None and (self._is_broken or now > quiet_since + silence):
                self._here = ThreadPoolExecutor(1, "coldspin")
            for seat in (*range(remote.count * is_ready), *[_HOME] * (self._here is not None)):
                if seat not in self._visits and (seat == _HOME or not self._is_broken):
                    self._attempt(self._send, seat)
            yield from self._listen()
        if self.is_proven:
            self._budget.end_early()

    def _drop_lost_seats(self) -> None:
        for seat in self._remote.lost_seats():
            if seat in self._visits:
                self._remote.cancel(self._visits.pop(seat)[0])

    def _attempt(self, action: Any, *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:
            self._give_up(error)

    def _give_up(self, error: BaseException) -> None:
        if not self._is_broken and self._seconds_left > 0:
            message = f"The executor failed ({error!r}), so the run goes on in this process."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        self._is_broken = True

    def _send(self, seat: int) -> None:
        trip = Settings.trip + Settings.trip_per_worker * self._remote.count
        left = self._seconds_left - min(trip, (self._budget.time_limit or 0) / 4)
        founding = sum(founds for _, founds in self._visits.values())
        has_room = seat == _HOME or len(self._heard) + founding + self._ended < self._remote.count
        founds = has_room and (left > self._visit_seconds or not self._findings)
        if not (founds or self._heard):
            return
        # The latest members that do not come from the island that has just reported.
        numbers = list(self._findings)[-2:]
        emigrants = slice(1, 1 + self._harbour.emigrants)
        members = self._findings[numbers[0]].rows[emigrants] if numbers else None
        errand = Errand(
            seconds=min(self._visit_seconds, max(left + trip, Settings.poll_seconds)),
            number=next(self._numbers) if founds else None,
            time_limit=max(left, 1e-3),
            best=self.best() if self._findings else None,
            members=members,
            origin=numbers[0] if numbers else _HOME,
        )
        if seat == _HOME:
            assert self._here is not None
            future = self._here.submit(visit, [self._home], errand)
        else:
            given = visit, [self._harbour], (errand,), seat in self._lacking
            if (future := self._remote.post(seat, *given)) is None:
                return
        self._lacking.discard(seat)
        self._visits[seat] = future, founds and seat != _HOME
        done = self._done
        future.add_done_callback(lambda future: done.put((seat, future)))

    def _listen(self) -> Work:
        """Wait a little for a visit to end, and take in its report."""
        seconds, owed = Settings.poll_seconds, self._compilation - self._waited
        began, seat = time.perf_counter(), _HOME
        future: Any = None
        try:
            with waiting_for_compiler(owed > 0):
                seat, future = self._done.get(timeout=min(seconds, owed) if owed > 0 else seconds)
        except queue.Empty:
            pass
        self._waited += (time.perf_counter() - began) * (owed > 0)
        if future is not None and seat in self._visits and self._visits[seat][0] is future:
            del self._visits[seat]
            try:
                answer = future.result()
            except BaseException as error:
                if seat == _HOME or isinstance(error, KeyboardInterrupt | SystemExit):
                    raise
                # If the fault was the search's own, the island at home raises it again.
                if (failures := self._failures + 1) > self._remote.count + 1:
                    self._give_up(error)
                self._failures, answer = failures, None
            if isinstance(answer, NotHeld):
                self._lacking.add(seat)
            elif answer is not None:
                yield from self._take(answer)
        yield NO_PROGRESS

    def _take(self, report: Report) -> Work:
        budget, found = self._budget, report.findings
        self._compilation = max(self._compilation, report.compilation)
        self._heard[report.number] = time.perf_counter()
        if report.is_over:
            del self._heard[report.number]
            self._ended += found is not None
        if found is None:
            return
        self._findings.pop(report.number, None)
        self._findings[report.number] = found
        self._pool.offer(found.rows[:1], found.ranks[:1])
        vars(self).update(merged_facts(self.facts(), found.facts))
        if not budget.steps and found.steps:
            # The callback's usual interval follows from this.
            budget.open(budget.clock.elapsed / found.steps, 1000, None, True, self._reserve)
        energy, best = energy_of(min(found.ranks[1:] or found.ranks)), self._pool.energy
        yield NO_PROGRESS._replace(best_energy=best)
        while (steps := budget.until_pause(found.steps - budget.steps)) > 0:
            yield Progress(np.full(steps, found.temperature), np.full(steps, energy), best)

    def states(self) -> Array:
        if not self._findings:
            return repeated(self._starts, self._job.num_reads or 1)
        findings = self._findings.values()
        ranked = [pair for f in findings for pair in zip(f.ranks[1:], f.rows[1:], strict=True)]
        ranked.sort(key=lambda pair: pair[0])
        if not ranked or self._pool.rank < ranked[0][0]:
            ranked = [(self._pool.rank, self.best()), *ranked[:-1]]
        count = self._job.num_reads or min(len(ranked), self._home.reads)
        return np.array([ranked[k % len(ranked)][1] for k in range(count)])

    def best(self) -> Array:
        return self._pool.states[0].copy()
