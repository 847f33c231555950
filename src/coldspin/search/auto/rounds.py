"""Rounds of growing length, so that a good answer comes early and the last has most of the time.

After each, a subsolver that ended behind another loses some of its share, and soon all of it.
HiGHS works beside the rounds on cores of its own, and has the others too while that pays.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from ...runtime.pool import UNRANKED, Rank, energy_of
from ...runtime.shares import Share
from ...runtime.state import Names
from ...runtime.steps import Once, Series, Stepper, Work
from .scheduler import Scheduler
from .turns import Turn


class Settings:
    # Where rounds end, as shares of the time: among several sites, and for a single one.
    marks, lone_marks = (0.03, 0.11, 0.25, 0.55, 1.0), tuple(8.0**-k for k in range(9, -1, -1))
    # Where they end for one site with the companion beside it. A long anneal is worth many short.
    accompanied_marks = 0.03, 0.11, 0.25, 1.0
    # A round of a site that is alone has at least these sweeps. Memetic search on clustered states
    # improves all the time, so it starts afresh only with this many for each unit.
    least_sweeps, clustered_sweeps_per_unit = 1000, 2
    # Any other turn takes this long, and this long for each term, or setting up would be most.
    least_seconds, term_seconds = 0.02, 1e-7
    # With a target, any round may end the run. So the first is this share of the least one, and
    # they grow by this factor until this share of the time is gone.
    first_trial, trial_growth, trial_share = 0.3, 1.7, 1 / 3
    # Of the time: for a search that proves its answer if it ends, and for the last polish.
    exact_share, polish_share = 0.8, 0.03
    # Of a round: what the searches keep of their cores while HiGHS is ahead, and otherwise.
    trailing_share, leading_share = 0.12, 0.6
    # Of the time: after this, HiGHS is judged if it is on trial.
    highs_trial = 0.2


def schedule_of(run: Scheduler) -> Stepper:
    """Return all that the default search does, in order."""
    numbers = range(len(run.sites))

    def first(number: int) -> Stepper:
        share = math.inf if run.is_alone else Settings.exact_share
        seconds = share * run.budget.seconds_left if run.is_timed else math.inf
        return Turn(run, number, "first", seconds)

    plan: list[Callable[[], Stepper]] = [partial(first, number) for number in numbers]
    plan += [partial(Turn, run, 0, "opening")] * run.is_alone
    if run.is_timed:
        plan.append(partial(Rounds, run))
    else:
        plan += [partial(Turn, run, number, "rounds") for number in numbers]
    plan += [partial(Turn, run, number, "last") for number in numbers]
    return Series(*plan, partial(Once, run.finish))


class Rounds(Stepper):
    saved: ClassVar[Names] = "_began", "_end", "_until", "_searched", "_trial", "_weights"
    saved += "_is_judged", "_steps", "_highs", "_highs_rank", "_round", "is_done"
    is_done = False

    def __init__(self, run: Scheduler) -> None:
        self._run, budget = run, run.budget
        lasts = (site.due("last", run.features(site)) for site in run.sites)
        # The polish of a site that is alone takes a few sweeps, and needs no time set aside.
        polishes = any(len(due) > run.is_alone for due in lasts)
        self._began, self._until, self._searched = budget.spent, 0.0, 0.0
        """When the rounds began, when this one ends, and when its searches do."""
        self._end = budget.part_way(budget.total, 1 - Settings.polish_share * polishes)
        self._trial, self._is_judged, self._steps = 0.0, False, -1
        self._weights: list[float] = []
        """The claim of each site on this round, or nothing between rounds."""
        self._highs, self._highs_rank = Share(), UNRANKED
        self._round = self._turns()

    def _turns(self) -> Stepper:
        turns = (partial(self._turn, number) for number in range(len(self._run.sites)))
        return Series(*turns, partial(Once, self._give_way))

    def step(self) -> Work:
        if not self._weights:
            self._plan()
        if not self.is_done:
            yield from self._round.step()
        if self._round.is_done:
            self._compare()
            self._round, self._weights = self._turns(), []

    @property
    def _least(self) -> float:
        """The seconds of the shortest turn that is worth taking."""
        run = self._run
        if not run.is_alone:
            return Settings.least_seconds + Settings.term_seconds * run.job.instance.model.num_terms
        seen = run.features(run.sites[0])
        sweeps = Settings.clustered_sweeps_per_unit * seen.n * seen.clustered
        return max(Settings.least_sweeps, sweeps) * run.budget.per_step

    def _plan(self) -> None:
        run, budget, now = self._run, self._run.budget, self._run.budget.spent
        self._weights = [float(site.weight(run.features(site))) for site in run.sites]
        count, length = sum(map(bool, self._weights)), self._end - self._began
        has_highs, least = bool(run.linear and run.linear.processes(1)), self._least * max(count, 1)
        self._accompany(count > 1 and not has_highs)
        # A search, or HiGHS, may have ended before its share did. Another round takes up the rest.
        is_idle = self._end - now < least or self._steps == budget.steps
        is_over = self._until >= self._end and is_idle
        self.is_done = bool(is_over or run.is_proven or not (count or has_highs))
        marks = Settings.marks if count + has_highs > 1 else Settings.lone_marks
        marks = Settings.accompanied_marks if count == 2 and run.is_accompanied else marks
        ends = [self._began + mark * length for mark in marks[:-1]]
        nearest = now + max(least, now - self._began if count + has_highs < 2 else 0)
        is_first = self._steps < 0
        self._until = min([end for end in ends if end >= nearest] + [self._end])
        is_clustered = any(run.features(site).clustered for site in run.sites)
        if run.job.target_energy is not None and not is_clustered:
            first = least * (Settings.first_trial if run.is_alone else 1)
            self._trial = self._trial * Settings.trial_growth or first
            if now + self._trial < self._began + Settings.trial_share * length:
                self._until = now + self._trial
        self._is_judged, self._steps = any(now < end <= self._until for end in ends), budget.steps
        share = self._share(is_first) if has_highs else 1
        self._searched = self._until - (1 - share) * (self._until - now)
        self._highs_rank = run.linear.rank if run.linear else UNRANKED

    def _accompany(self, is_possible: bool) -> None:
        """Give the companion cores in place of a turn, which would shorten the others' anneals."""
        run, site = self._run, self._run.companion
        has_cores = is_possible and run.budget.workers.count > 1
        run.is_accompanied = bool(
            has_cores and site and site.engine and self._weights[run.sites.index(site)]
        )
        if site is not None and run.is_accompanied:
            self._weights[run.sites.index(site)] = 0

    def _share(self, is_first: bool) -> float:
        """Return the searches' share of a round. In the rest, HiGHS has their cores too."""
        run = self._run
        assert run.linear is not None
        if run.linear.is_on_trial:
            return Settings.leading_share if run.budget.workers.count == 1 else 1
        if run.linear.rank < self._lowest or (run.linear.has_amounts and is_first):
            return Settings.trailing_share
        # At first HiGHS has only the relaxation to do, on cores of its own if there are any.
        is_hopeful = not self._highs.is_out() and (not is_first or run.budget.workers.count == 1)
        return Settings.leading_share if is_hopeful else 1

    @property
    def _lowest(self) -> Rank:
        ranks = (each.rank for site in self._run.sites for each in site.rivals)
        return min(ranks, default=UNRANKED)

    def _turn(self, number: int) -> Stepper:
        run, weights = self._run, self._weights[number:]
        if not weights[0]:
            return Series()
        seconds = (self._searched - run.budget.spent) * weights[0] / sum(weights)
        seconds = seconds if run.is_alone else max(seconds, self._least)
        return Turn(run, number, "rounds", seconds, run.budget.workers.count // 2)

    def _give_way(self) -> Work:
        run, linear = self._run, self._run.linear
        if linear is not None and self._searched < self._until and not run.is_proven:
            yield from map(run.shown, linear.work(self._until - run.budget.spent))
            if self._is_judged:
                self._highs.record(linear.rank == self._highs_rank and run.pool.energy < math.inf)

    def _compare(self) -> None:
        run, companion = self._run, self._run.companion
        if companion is not None and run.is_accompanied:
            run.is_accompanied, energy = False, companion.engine.energy
            for entrant in companion.rivals:
                entrant.finish((0, energy) if energy < math.inf else UNRANKED)
        others = [each for site in run.sites if site is not companion for each in site.rivals]
        lowest, best_other = self._lowest, min((each.rank for each in others), default=UNRANKED)
        for entrant in [each for site in run.sites for each in site.rivals] * self._is_judged:
            has_hope = entrant in others and entrant.may_reach(lowest)
            entrant.compare(best_other if has_hope else lowest, run.budget.seconds_left)
        # Branch and bound seldom overtakes a search for covers, once that is ahead.
        if run.linear and run.forms.cover and self._highs.is_out() and lowest <= run.linear.rank:
            run.linear.close()
        is_due = self._until - self._began > Settings.highs_trial * (self._end - self._began)
        if run.linear and run.linear.is_on_trial and is_due:
            # Longer anneals will gain too. So HiGHS stays only if it is half way to its bound.
            run.linear.is_on_trial = False
            if 2 * energy_of(run.linear.rank) > energy_of(lowest) + run.pool.bound:
                run.linear.close()
