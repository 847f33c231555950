"""The run of the default search: its sites, its pool, and what those have proven.

A site that is alone works in the run's own budget, and its states are the reads. Among several,
each turn has a budget of its own, and the reads are the best states of the pool.
"""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ...analysis.recovery.reformulation import Reformulation
from ...arrays import Array, repeated
from ...exact.bounds import termwise_bound
from ...local.rows.core import greedy_state
from ...mip.solver import LinearSolver
from ...runtime.clock import Spacing
from ...runtime.engine import Companion, Features, Subsolver
from ...runtime.pool import Pool, energy_of
from ...runtime.run import Job, PooledRun
from ...runtime.steps import Progress, Work
from .compiling import Precompiler
from .forms import Forms
from .sites import Entrant, Site


class Settings:
    # Left for ranking the rows and for ending HiGHS: these seconds more, and at most this share.
    closing_seconds, most_reserve = 0.03, 0.04
    # A typical step, which spaces the calls of a callback.
    step_seconds = 2e-5
    # How many rows a result has unless the user says, and the most that differ.
    reads, most_kept = 16, 4096
    # A problem that is proven infeasible is searched this long, for a state that breaks little.
    hopeless_seconds = 0.05
    # The first round has ended by this share of a time limit.
    first_share = 0.025
    # Between two looks at the companion's best state, it works this many times as long as one.
    work_per_trade = 20


def _first_states(job: Job) -> Array:
    if job.starts is not None:
        return job.starts
    if not job.instance.is_bits:
        return job.instance.domains.random(job.generator(), 1)
    bits = greedy_state(job.instance)
    if (constraints := job.instance.constraints) is not None:
        constraints.repair(bits, job.generator().bit_generator.random_raw(), len(bits))
    return bits[None]


def _entries(
    subsolvers: Sequence[Subsolver], forms: Forms
) -> Iterator[tuple[tuple[Any, ...], Subsolver, Reformulation]]:
    """Yield each subsolver with each of its forms, and a key that those of one site share."""
    if forms.relaxed is not None:
        way, relaxed = forms.relaxed
        for key, row, form in _entries([r for r in subsolvers if r.when != "last"], relaxed):
            yield key, row, way.then(form)
    for row in subsolvers:
        for form in filter(None, row.forms(forms)):
            yield (form.instance, form.lift, row.engine), row, form


class Scheduler(PooledRun):
    saved = "pool", "_glimpsed", "sites", "generator", "stages", "at", "is_accompanied"

    def __init__(self, job: Job, subsolvers: Sequence[Subsolver]) -> None:
        self._reads = job.num_reads or min(Settings.reads, job.most_reads)
        self.pool = Pool(job.instance, min(self._reads, Settings.most_kept))
        self.job = job = replace(job, pool=self.pool)
        self.budget, self.generator, self.forms = job.budget, job.generator(), Forms(job)
        self.stages = self.forms.found
        self._beside = [row for row in subsolvers if row.when == "beside"]
        self.linear: LinearSolver | None = None
        sites: dict[tuple[Any, ...], Site] = {}
        for key, row, form in _entries(subsolvers, self.forms):
            if row.when == "beside":
                self.linear = row.engine(job, form)
            else:
                sites.setdefault(key, Site(job, form, row.engine)).entrants.append(Entrant(row))
        self.sites = list(sites.values())
        self.precompiler = Precompiler(job, self.sites)
        is_companion = (
            isinstance(engine, type) and issubclass(engine, Companion) for *_, engine in sites
        )
        self.companion = next(compress(self.sites, is_companion), None)
        self.is_accompanied, self._trades = False, Spacing(Settings.work_per_trade)
        """Whether the companion works beside the turns of this round, and has none itself."""
        self.is_alone = len(self.sites) == 1 and self.linear is None and self.companion is None
        self.at: int | None = 0 if self.is_alone else None
        """The number of the site whose turn it is."""
        self._glimpsed = Pool(job.instance, 1)
        """What was seen during turns. That depends on the pieces, as an untimed run must not."""
        is_searched = not self.is_alone or self.forms.annealed
        if is_searched and (bound := termwise_bound(job.instance)) is not None:
            self.pool.bounds["terms"] = bound
        self._open()
        self.is_timed = self.budget.fits_clock

    def _open(self) -> None:
        budget, instance = self.budget, self.job.instance
        if self.is_alone:
            (site := self.sites[0]).build(self.job)
            self.start_energy = site.engine.start_energy
            self.rounding = site.engine.rounding + site.form.rounding
            if self.pool.bounds:
                budget.keep_pieces_short()
            return
        began = budget.clock.elapsed
        self.start_energy = energy_of(self.pool.offer(_first_states(self.job)))
        closing = 2 * (budget.clock.elapsed - began) + Settings.closing_seconds
        reserve = instance.ranking_seconds(self._reads)
        reserve += min(closing, Settings.most_reserve * (budget.time_limit or 0))
        budget.open(Settings.step_seconds, 1, None, True, reserve)

    @property
    def layout(self) -> list[Any]:
        rows = [
            [site.form.instance.n, *(each.subsolver.name for each in site.entrants)]
            for site in self.sites
        ]
        workers = self.is_timed * self.budget.workers.count
        return rows + (self.sites[0].engine.layout if self.is_alone else [workers])

    def features(self, site: Site) -> Features:
        """Return what is known of a site: by its engine if it has one, and by the run."""
        instance, seen = site.form.instance, site.engine.features if site.engine else Features()
        return seen._replace(
            timed=self.is_timed,
            alone=self.is_alone,
            relaxed=self.pool.relaxation is not None,
            stuck=self.pool.energy == math.inf and self.budget.has_spent(Settings.first_share),
            n=instance.n,
            constrained=seen.constrained or instance.is_constrained,
        )

    def look(self, site: Site, energy: float) -> None:
        """Score a site's best state, if its `energy` on that form says that it matters."""
        if energy <= self.pool.bound if self.is_alone else energy < self._leading.energy:
            pool = self.pool if self.is_timed else self._glimpsed
            pool.offer(site.form.lift(site.engine.best()[None]))

    def keep(self, site: Site) -> None:
        """Put what a site has found and proven in the pool."""
        engine, pool, is_proven = site.engine, self.pool, site.engine.proven_optimal
        if is_proven or not self.is_alone:
            states = [] if self.is_alone else [engine.states()[: pool.size]]
            pool.offer(site.form.lift(np.vstack([engine.best(), *states])))
        if self._glimpsed.rank < pool.rank:
            pool.offer(self._glimpsed.states)
        pool.is_exhausted |= is_proven and site.form.is_exact

    def tend(self, processes: int) -> None:
        """Trade with HiGHS, which works on so many cores."""
        if self.linear is not None:
            self.linear.tend(processes, self.budget.seconds_left)
            if self.is_timed and self.budget.clock.elapsed > Settings.hopeless_seconds:
                self.linear.propagate()

    def brief_companion(self) -> None:
        assert self.companion is not None
        self.companion.engine.welcome(self.companion.form.project(self.pool.states[:1])[0], None)

    def tend_companion(self, threads: int) -> None:
        """Let the companion work on so many threads, and keep what it has found."""
        site, began = self.companion, self.budget.clock.elapsed
        if site is None or site.engine is None or (threads and began < self._trades.due):
            return
        site.engine.tend(threads)
        if site.engine.energy < self.pool.energy or site.engine.proven_optimal:
            self.keep(site)
        self._trades.record(began, self.budget.clock.elapsed)

    def name(self, *stages: str) -> None:
        beside = self.linear.stages if self.linear else []
        self.stages = list(dict.fromkeys([*self.stages, *stages, *beside]))

    def shown(self, progress: Progress) -> Progress:
        """Report no energy below that of the best state, and that one where a search has none."""
        if self.is_alone:
            return progress
        self.name()
        best, energies = self._leading.energy, progress.energies
        energies = np.where(energies < math.inf, np.maximum(energies, best), best)
        return Progress(progress.temperatures, energies, best)

    def finish(self) -> Work:
        """If nothing is feasible so far, find a state that is, or else the cause."""
        if self.linear is None and self.proven_infeasible and (form := self.forms.constraints):
            self.linear = next((row.engine(self.job, form) for row in self._beside), None)
        if self.linear is not None:
            self.linear.propagate()
            if self.pool.energy == math.inf:
                yield from map(self.shown, self.linear.work(self.budget.seconds_left))
            self.name()
        self.precompiler.wait()  # The next run may need those kernels.
        if self.is_proven:
            self.budget.end_early()

    @property
    def _leading(self) -> Pool:
        return self._glimpsed if self._glimpsed.rank < self.pool.rank else self.pool

    def states(self) -> Array:
        if self.is_alone:
            states, lift = self.sites[0].engine.states(), self.sites[0].form.lift
            return lift(repeated(states, self._reads) if self.job.num_reads else states)
        pool = self.pool
        if self.at is not None:
            # A look from outside must not change the run, so these go to a copy.
            site, pool = self.sites[self.at], copy(pool)
            pool.offer(self._glimpsed.states)
            pool.offer(site.form.lift(site.engine.states()[: pool.size]))
        return repeated(pool.states, self._reads)

    def best(self) -> Array:
        if self.is_alone:
            return self.sites[0].form.lift(self.sites[0].engine.best()[None])[0]
        leading = self._leading
        return self.states()[0] if leading.energy == math.inf else leading.states[0].copy()

    def welcome(self, best: Array, members: Array | None) -> None:
        if not self.is_alone:
            self.pool.offer(best[None])
        if self.at is not None:
            site = self.sites[self.at]
            rows = site.form.project(best[None] if members is None else np.vstack([best, members]))
            site.engine.welcome(rows[0], None if members is None else rows[1:])

    def close(self) -> None:
        self.precompiler.close()
        self.tend_companion(0)
        if self.linear is not None:
            self.linear.close()
