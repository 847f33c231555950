"""A race among whole searches, each on the form of the problem that suits it.

They take turns in rounds of growing length. One that ends two rounds behind is dropped, so the
time goes where progress was measured. HiGHS works beside them, on cores of its own.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import costs
from ..arrays import Array
from ..exact.bounds import termwise_bound
from ..local.weighted import RowSearches
from ..local.weighting import Weighting
from ..mip.solver import Companion
from ..runtime.parts import Part
from ..runtime.places import Place, resumable
from ..runtime.pool import Elite, Rank
from ..runtime.run import NO_STEPS, Job, Run, Steps, Work
from .field import Entrant, Field


class Settings:
    # Where the rounds end, as shares of the time. The first two decide most races.
    marks = 0.03, 0.11, 0.25, 0.55, 1.0
    # A turn takes at least this long, and this long for each term, or setting up would be most.
    least_seconds, term_seconds = 0.02, 1e-7
    # Of the time: for a search that proves its answer if it ends, and for the last polish.
    exact_share, polish_share = 0.8, 0.03
    # Of a round: what the searches keep of their cores while HiGHS is ahead, and otherwise.
    trailing_share, leading_share = 0.12, 0.6
    # HiGHS gets no more of those cores after this many rounds without an improvement.
    most_misses = 2
    # The first core, as a multiple of the bits that have no reduced cost, and its growth.
    first_core, core_growth = 1.8, 1.5
    # A problem that is proven infeasible is searched this long, for a state that breaks little.
    hopeless_seconds = 0.05
    # Left for ranking the rows and for ending HiGHS: these seconds more, and at most this share.
    closing_seconds, most_reserve = 0.03, 0.04
    # A typical step, which spaces the calls of a callback.
    step_seconds = 2e-5
    # How many rows a result has unless the user says, and the most that differ.
    reads, most_kept = 16, 4096


class Portfolio(Run):
    def __init__(self, job: Job, field: Field, first: Array) -> None:
        """`first` are the states to show until a search has better ones."""
        self._job, self._budget, self._field, self._names = job, job.budget, field, list[str]()
        self._reads = job.num_reads or min(Settings.reads, job.most_reads)
        self._kept = min(self._reads, Settings.most_kept)
        self._elite, self._generator = Elite(job.instance, self._kept), job.generator()
        began = job.budget.clock.elapsed
        self._elite.offer(first)
        self._ranking_seconds = job.budget.clock.elapsed - began
        self._companion = Companion(job, self._elite, *field.linear)
        self.stages, self.start_energy = self._names, self._elite.energy
        self._floor, self._is_exhausted = termwise_bound(job.instance), False
        self._core: Entrant | None = None
        self._core_factor = Settings.first_core
        self._current: tuple[Entrant, Run] | None = None
        self._before = copy.copy(self._elite)
        """The elite as it was at the start of that turn."""

    def work(self) -> Work:
        return resumable(self._work)()

    def _work(self, place: Place) -> Work:
        budget, field, instance = self._budget, self._field, self._job.instance
        reserve = costs.results(self._reads, instance.n, instance.model.num_terms)
        reserve += min(
            2 * self._ranking_seconds + Settings.closing_seconds,
            Settings.most_reserve * (budget.time_limit or 0),
        )
        budget.open(Settings.step_seconds, 1, None, True, reserve)
        if field.exact is not None:
            yield from place.part(
                self._turn, field.exact, Settings.exact_share * budget.seconds_left
            )
        if budget.fits_clock:
            yield from place.part(resumable(self._race))
        else:
            for entrant in field.entrants:
                yield from place.part(self._turn, entrant, math.inf)
        if field.polish is not None:
            yield from place.part(self._polish, field.polish)
        yield from self.explain()
        if self._is_settled:
            budget.end_early()

    def explain(self) -> Work:
        """If nothing is feasible so far, find a state that is, or else the cause."""
        self._companion.propagate()
        if self._elite.energy == math.inf:
            yield from map(self._shown, self._companion.work(self._budget.seconds_left))
        self._name()

    def _polish(self, entrant: Entrant) -> Work:
        return self._turn(entrant, self._budget.seconds_left, starts=self._elite.states)

    def _race(self, place: Place) -> Work:
        """After a break, the first turn is the one that was under way. The clock skips the rest."""
        budget, entrants, companion = self._budget, self._field.entrants, self._companion
        began, count, misses = budget.spent, budget.workers.count, 0
        length = budget.seconds_left * (1 - Settings.polish_share * bool(self._field.polish))
        least = Settings.least_seconds + Settings.term_seconds * self._job.instance.model.num_terms
        for mark in Settings.marks:
            entrants, end = self._with_core(entrants), began + mark * length
            seconds, is_decided = end - budget.spent, len(entrants) + companion.processes(1) == 1
            if mark < 1 and (is_decided or seconds < least * len(entrants)):
                continue
            # At first HiGHS has only the relaxation to do, on cores of its own if there are any.
            is_hopeful = misses < Settings.most_misses and (mark > Settings.marks[0] or count == 1)
            share, before = self._share(entrants, is_hopeful), companion.rank
            total = sum(entrant.weight for entrant in entrants)
            for entrant in entrants:
                turn = max(share * seconds * entrant.weight / total, least)
                yield from place.through(self._turn(entrant, turn, count // 2))
            if share < 1 and not self._is_settled:
                yield from map(self._shown, companion.work(end - budget.spent))
                misses = (misses + 1) * (companion.rank == before and self._elite.energy < math.inf)
            lowest = min(entrant.rank for entrant in entrants)
            if (
                self._field.is_covering
                and misses >= Settings.most_misses
                and lowest <= companion.rank
            ):
                companion.close()
            entrants = [each for each in entrants if each.stays_in(lowest, budget.seconds_left)]
        # HiGHS may have ended before its share did.
        if (seconds := began + length - budget.spent) > least:
            leader = min(entrants, key=lambda entrant: entrant.rank)
            yield from place.through(self._turn(leader, seconds))

    def _share(self, entrants: list[Entrant], is_hopeful: bool) -> float:
        """Of a round, for the searches. In the rest, HiGHS has their cores too."""
        if not self._companion.processes(1):
            return 1
        if self._companion.rank < min(entrant.rank for entrant in entrants):
            return Settings.trailing_share
        return Settings.leading_share if is_hopeful else 1

    def _with_core(self, entrants: list[Entrant]) -> list[Entrant]:
        """The core joins once the relaxation is solved, and grows until it has a feasible state."""
        if self._field.is_covering or ((old := self._core) is not None and not old.rank[0]):
            return entrants
        if (form := self._companion.core(self._core_factor)) is None:
            return entrants
        self._core = Entrant(form, Weighting(RowSearches, self._budget.workers.count).start)
        self._core_factor *= Settings.core_growth
        self._field.entrants.append(self._core)
        return [self._core, *(entrant for entrant in entrants if entrant not in (old, self._core))]

    def _turn(
        self, entrant: Entrant, seconds: float, lent: int = 0, starts: Array | None = None
    ) -> Work:
        return resumable(self._take_turn)(entrant, seconds, lent, starts)

    def _take_turn(
        self, place: Place, entrant: Entrant, seconds: float, lent: int, starts: Array | None
    ) -> Work:
        job, budget, companion, field = self._job, self._budget, self._companion, self._field
        if budget.steps and (self._is_settled or budget.seconds_left <= 0):
            return
        companion.tend(lent := companion.processes(lent), budget.seconds_left)
        everyone = [field.exact, field.polish, *field.entrants]
        plan = everyone.index(entrant), min(seconds, budget.seconds_left), lent
        number, seconds, lent, seed = place.noted(*plan, int(self._generator.integers(2**62)))
        # A checkpoint may name a core, which has not joined this time.
        entrant = (number < len(everyone) and everyone[number]) or entrant
        form, starts = entrant.form, job.starts if starts is None else starts
        part = Part(budget, max(seconds, 1e-3) if budget.fits_clock else None, lent)
        own = replace(job, instance=form.instance, budget=part, returned=job.instance, seed=seed)
        starts = None if starts is None else form.project(starts[: self._kept])
        run, work = entrant.start(
            replace(own, starts=starts, num_reads=job.num_reads and self._kept)
        )
        self._current, self._before, lowest = (entrant, run), copy.copy(self._elite), math.inf
        part.record(0)
        for steps in place.through(work, part):
            part.record(len(steps.energies))
            # The search's energy says when to look. The instance's own decides.
            if (energy := steps.energies.min(initial=steps.best_energy)) < lowest:
                lowest = energy
                if energy < self._elite.energy:
                    self._look()
            companion.tend(lent, budget.seconds_left)
            self._name(*form.found, *run.stages)
            yield self._shown(steps)
            if budget.fits_clock and budget.clock.elapsed > Settings.hopeless_seconds:
                companion.propagate()
            if (part.seconds_left <= 0 and not part.fits_clock) or self._is_settled:
                break
        self._name(*form.found, *run.stages)
        states = np.vstack([run.best(), run.states()[: self._kept]])
        entrant.record(self._keep(form.lift(states)), part.steps, part.clock.elapsed)
        self._current, self.schedule = None, run.schedule
        self._is_exhausted |= run.proven_optimal and form.is_exact
        yield self._shown(NO_STEPS)

    def _keep(self, states: Array) -> Rank:
        """What was seen on the way depends on the size of the pieces. An untimed run must not."""
        elite, seen = self._elite, copy.copy(self._elite)
        if not self._budget.fits_clock:
            vars(elite).update(vars(self._before))
        rank = elite.offer(states)
        if seen.rank < elite.rank:
            elite.offer(seen.states[:1])
        return rank

    def _look(self) -> None:
        if self._current is not None:
            entrant, run = self._current
            self._elite.offer(entrant.form.lift(run.best()[None]))

    def _name(self, *names: str) -> None:
        every = dict.fromkeys([*names, *self._companion.stages])
        self._names += [name for name in every if name not in self._names]

    def _shown(self, steps: Steps) -> Steps:
        """With no energy below that of the best state, and that one where a search has none."""
        self._name()
        best = self._elite.energy
        energies = np.where(steps.energies < math.inf, np.maximum(steps.energies, best), best)
        return Steps(steps.temperatures, energies, best)

    @property
    def bound(self) -> float | None:  # type: ignore[override]
        bound = max(self._companion.bound, -math.inf if self._floor is None else self._floor)
        return bound if math.isfinite(bound) else None

    @property
    def proven_optimal(self) -> bool:  # type: ignore[override]
        energy = self._elite.energy
        return energy < math.inf and (self._is_exhausted or energy == self.bound)

    @property
    def proven_infeasible(self) -> bool:  # type: ignore[override]
        is_barred = self._is_exhausted or self._companion.conflict is not None
        return is_barred and self._elite.energy == math.inf

    @property
    def conflict(self) -> Sequence[int]:  # type: ignore[override]
        return self._companion.conflict.rows if self._companion.conflict else ()

    @property
    def conflict_unfinished(self) -> bool:  # type: ignore[override]
        return self._companion.conflict is not None and not self._companion.conflict.is_finished

    @property
    def _is_settled(self) -> bool:
        return self.proven_optimal or self.proven_infeasible

    def states(self) -> Array:
        elite = self._elite
        if self._current is not None:
            # A look must not change the run, so these go to a copy.
            (entrant, run), elite = self._current, copy.copy(elite)
            elite.offer(entrant.form.lift(run.states()[: self._kept]))
        return elite.states[np.arange(self._reads) % len(elite.states)]

    def best(self) -> Array:
        return self.states()[0] if self._elite.energy == math.inf else self._elite.states[0].copy()

    def welcome(self, best: Array, members: Array | None) -> None:
        self._elite.offer(best[None])
        if self._current is not None:
            entrant, run = self._current
            rows = entrant.form.project(
                best[None] if members is None else np.vstack([best, members])
            )
            run.welcome(rows[0], None if members is None else rows[1:])

    @property
    def constants(self) -> Companion:
        """A checkpoint cannot keep HiGHS, which starts again."""
        return self._companion

    def close(self) -> None:
        self._companion.close()
