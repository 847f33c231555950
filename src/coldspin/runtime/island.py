"""A whole search that lives on a worker, and the tasks that visit it.

It runs on a thread of its own, so it does not wait while the client answers. A visit holds the
worker's place with its scheduler. An island with no visits soon rests, and later ends itself.
"""

import copy
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..jit.timing import compilation_meter
from .budget import Budget
from .clock import Clock
from .run import Job, Method, Run, derived_seed
from .workers import Workers


class Settings:
    # Seconds with no visit after which an island rests, and after which it ends.
    lease, lifetime = 0.5, 20.0
    # A visit waits this long for the piece of work that is under way.
    piece_seconds = 0.15
    # A visit that finds no island waits this long, so that the next goes to another worker.
    miss_seconds = 0.01


class Findings(NamedTuple):
    """What a search has to show. Rows rank by their distance from feasibility, then by energy."""

    rows: Array
    """The best state so far, and then some current ones."""
    ranks: list[tuple[float, float]]
    steps: int
    temperature: float
    facts: dict[str, Any]


class Errand(NamedTuple):
    seconds: float
    """The seconds that the visit should last."""
    number: int | None
    """The number of an island to found if the worker has none free, or None if there are enough."""
    time_limit: float
    """The time limit of a newly founded island."""
    best: Array | None
    members: Array | None
    origin: int
    """The number of the island that `members` come from."""


class Report(NamedTuple):
    number: int
    findings: Findings | None
    """The island's latest findings, or None if there is nothing new."""
    compilation: float
    """The seconds that it has spent compiling so far."""
    is_over: bool


_registry = threading.Lock()


@dataclass(eq=False)
class Harbour:
    """What each worker's process keeps of a run. The job has no budget."""

    job: Job
    method: Method
    emigrants: int
    reads: int
    """The rows that an island reports at its end. On the way it reports `emigrants` of them."""
    threads: int = 1
    islands: list["_Island"] = field(default_factory=list)

    def close(self) -> None:
        for island in list(self.islands):
            island.close()


def visit(fixed: Any, errand: Errand | None) -> Report | None:
    """Visit whichever island is free, so that an executor need not keep a task to one worker."""
    harbour: Harbour = fixed[0]
    if errand is None:
        return None
    with _registry:
        free = [island for island in harbour.islands if not island.has_visitor]
        island = min(free, key=lambda island: island.left_at, default=None)
        if island is None and errand.number is not None:
            harbour.islands.append(island := _Island(harbour, errand))
        if island is not None:
            island.has_visitor = True
    if island is None:
        time.sleep(Settings.miss_seconds)
        return None
    return island.visit(errand)


class _Island:
    def __init__(self, harbour: Harbour, errand: Errand) -> None:
        self._harbour, self._number = harbour, errand.number or 0
        self.has_visitor, self.left_at = True, time.perf_counter()
        self._changed = threading.Condition()
        self._mail: Errand | None = None
        self._findings: Findings | None = None
        self._error: BaseException | None = None
        self._is_asked = self._is_over = False
        self._compilation: Callable[[], float] = float
        threading.Thread(target=self._live, args=[errand], name="coldspin", daemon=True).start()

    def visit(self, errand: Errand) -> Report:
        with self._changed:
            self._mail = errand
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_over or self._findings, errand.seconds)
            self._is_asked = not self._findings
            self._changed.wait_for(lambda: self._is_over or self._findings, Settings.piece_seconds)
            report = Report(self._number, self._findings, self._compilation(), self._is_over)
            self._findings = None
            self.has_visitor, self.left_at = False, time.perf_counter()
            if self._is_over:
                self.close()
        if self._error is not None:
            raise self._error
        return report

    def close(self) -> None:
        with self._changed, _registry:
            self._is_over = True
            self._changed.notify_all()
            if self in self._harbour.islands:
                self._harbour.islands.remove(self)

    def _live(self, errand: Errand) -> None:
        workers, findings = Workers(self._harbour.threads), None
        self._compilation = compilation_meter()
        try:
            findings = self._search(Budget(errand.time_limit, Clock(), workers))
        except Exception as error:
            self._error = error
        finally:
            workers.close()
        with self._changed:
            self._findings, self._is_over = findings, True
            self._changed.notify_all()
            # Its last visitor may never come.
            self._changed.wait_for(lambda: self not in self._harbour.islands, Settings.lifetime)
        self.close()

    def _search(self, budget: Budget) -> Findings | None:
        harbour, job, number = self._harbour, self._harbour.job, self._number
        starts = None if job.starts is None else np.roll(job.starts, -number * harbour.reads, 0)
        job = replace(job, budget=budget, starts=starts, seed=derived_seed(job.seed, number))
        run, stepper = harbour.method.start(job)
        generator, temperature, lowest = job.generator(), 0.0, math.inf
        target = -math.inf if job.target_energy is None else job.target_energy

        def findings(states: Array, count: int) -> Findings:
            ranks = job.instance.ranks(rows := np.concatenate([run.best()[None], states]))
            kept = [0, *sorted(range(1, len(rows)), key=ranks.__getitem__)[:count]]
            ranks = [ranks[k] for k in kept]
            facts = copy.deepcopy(run.facts())
            return Findings(rows[kept], ranks, budget.steps, temperature, facts)

        with closing(run):
            budget.record(0)
            for steps in stepper.work():
                budget.record(len(steps.energies))
                temperature = float(steps.temperatures[-1]) if len(steps.energies) else temperature
                energy = steps.lowest
                may_be_met = energy < lowest and energy <= target + run.rounding
                lowest = min(lowest, energy)
                if may_be_met or (self._is_asked and budget.steps):
                    members = generator.permutation(run.states())[: harbour.emigrants]
                    found = findings(members, harbour.emigrants)
                    with self._changed:
                        self._findings, self._is_asked = found, False
                        self._changed.notify_all()
                if not self._attend(run):
                    return None
                if budget.steps and budget.seconds_left <= 0 and not budget.fits_clock:
                    break
            return findings(run.states(), harbour.reads)

    def _attend(self, run: Run) -> bool:
        """Take in the mail, and rest if visits have stopped. Return whether to go on."""
        with self._changed:
            mail, self._mail = self._mail, None
            if not self.has_visitor and time.perf_counter() > self.left_at + Settings.lease:
                self._changed.wait_for(lambda: self.has_visitor or self._is_over, Settings.lifetime)
                if not self.has_visitor:
                    self.close()
        if mail is not None and mail.best is not None and not self._is_over:
            run.welcome(mail.best, None if mail.origin == self._number else mail.members)
        return not self._is_over
