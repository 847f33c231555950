"""One turn of a site, in which each of its subsolvers works for its share of the time."""

import math
from collections.abc import Generator
from typing import ClassVar

from ...runtime.engine import Features
from ...runtime.state import Names, State
from ...runtime.steps import NO_PROGRESS, Progress, Stepper, Work
from .scheduler import Scheduler


class Turn(Stepper):
    saved: ClassVar[Names] = (
        "_phases",
        "_due",
        "_seen",
        "_end",
        "_mark",
        "_began",
        "_lent",
        "_aside",
        "_current",
    )
    saved += ("is_done",)
    is_done = False

    def __init__(
        self, run: Scheduler, number: int, when: str, seconds: float = math.inf, lent: int = 0
    ) -> None:
        """Plan a turn of so many `seconds`, during which HiGHS or else the companion may have
        `lent` of the cores."""
        self._run, self._number, self._site = run, number, run.sites[number]
        self._when, self._seconds, self._lent, self._aside = when, seconds, lent, 0
        self._phases: list[str] | None = None
        self._due: list[tuple[int, float]] = []
        """The entrants that have yet to finish in this phase, with their weights."""
        self._current: Stepper | None = None
        self._seen, self._end, self._mark, self._began = Features(), 0.0, 0.0, (0, 0.0)
        self._lowest = math.inf
        is_late = run.budget.steps and not run.is_alone and run.budget.seconds_left <= 0
        is_due = self._site.due(when, run.features(self._site))
        self.is_done = bool(is_late or not is_due or (run.is_proven and run.budget.steps))

    def step(self) -> Work:
        if self._phases is None:
            self._enter()
        while self._phases and not self._due:
            self._plan(self._phases.pop(0))
        if self._due and (yield from self._advance()):
            return
        self.is_done, run, site = True, self._run, self._site
        run.tend_companion(0)
        run.keep(site)
        if not run.is_alone:
            run.at = None
            site.leave()
            yield run.shown(NO_PROGRESS)

    def _enter(self) -> None:
        run, site, budget = self._run, self._site, self._run.budget
        if run.is_alone:
            self._end = min(budget.spent + self._seconds, budget.total)
        else:
            self._aside = self._lent * run.is_accompanied
            self._lent = run.linear.processes(self._lent) if run.linear else 0
            run.tend(self._lent)
            seconds = max(min(self._seconds, budget.seconds_left), 1e-3) if run.is_timed else None
            starts = run.pool.states if self._when == "last" else None
            seed = int(run.generator.integers(2**62))
            with run.precompiler.entering(site):
                site.enter(seconds, self._lent + self._aside, seed, starts)
            run.at, self._end = self._number, site.budget.total
            if site is run.companion or self._aside:
                run.brief_companion()
        opens = self._when == "rounds" and not site.engine.features.turns
        self._phases = ["opening"] * opens + [self._when]

    def _plan(self, when: str) -> None:
        site, budget = self._site, self._site.budget
        seen, seconds = self._run.features(site), self._end - budget.spent
        site.engine.features = seen._replace(turns=seen.turns + 1)
        self._seen = seen._replace(sweeps=budget.steps_until(self._end), seconds=seconds)
        self._due = site.due(when, self._seen)
        if when == "rounds":
            site.active = [number for number, _ in self._due]

    def _start(self) -> Stepper:
        subsolver = self._site.entrants[self._due[0][0]].subsolver
        return subsolver.start(self._site.engine, self._mark, self._seen)

    def _advance(self) -> Generator[Progress, None, bool]:
        """Take a step of the first entrant that is due, and return whether the turn goes on."""
        run, site, budget = self._run, self._site, self._site.budget
        entrant, weights = site.entrants[self._due[0][0]], [weight for _, weight in self._due]
        if self._current is None:
            self._mark = budget.part_way(self._end, weights[0] / sum(weights))
            self._began, self._current = (budget.steps, budget.clock.elapsed), self._start()
        stage = entrant.subsolver.stage or entrant.subsolver.name
        for progress in () if self._current.is_done else self._current.step():
            if stage not in run.stages and len(progress.energies) and self._seen.n:
                run.name(stage)
            yield self._watched(progress)
            if run.is_proven or (not budget.fits_clock and budget.seconds_left <= 0):
                return False
        if self._current.is_done:
            if run.is_timed and (len(site.active) > 1 or not run.is_alone):
                rank = run.job.instance.ranks(site.form.lift(site.engine.found()[None]))[0]
                steps, seconds = self._began
                entrant.finish(rank, budget.steps - steps, budget.clock.elapsed - seconds)
            self._current, self._due = None, self._due[1:]
        return True

    def _watched(self, progress: Progress) -> Progress:
        run, site = self._run, self._site
        if not run.is_alone:
            site.budget.record(len(progress.energies))
        if (lowest := progress.lowest) < self._lowest:
            self._lowest = lowest
            run.look(site, lowest)
        if site.engine.proven_optimal:
            run.keep(site)
        run.tend(self._lent)
        if self._aside:
            run.tend_companion(self._aside)
        return run.shown(progress)

    def restore(self, state: State) -> None:
        super().restore(state | {"_current": None})
        if state["_current"] is not None:
            self._current = self._start()
            self._current.restore(state["_current"])
